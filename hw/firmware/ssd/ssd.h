// What is known of the SSD, and where in its life it is.
#pragma once

#include "hal/hardware.h"
#include "parse/drive.h"

#define LINK_POLL_TIME MILLISECONDS(250)
// What Linux gives an admin command, and a device that answers with Configuration Retry Status.
#define ADMIN_TIME SECONDS(60)

// The start-up step that failed, as Status reports it.
typedef enum {
  STEP_NONE,
  STEP_LINK,
  STEP_CONFIGURATION,
  STEP_BAR,
  STEP_ENABLE,
  STEP_IDENTIFY,
  STEP_NAMESPACE,
  STEP_QUEUES,
} ssd_step_t;

typedef enum {
  SSD_POWER_ON,
  SSD_IN_RESET,
  SSD_TRAINING,
  SSD_SETTLING,
  SSD_DISABLING,
  SSD_ENABLING,
  SSD_IDENTIFYING,
  SSD_UP,
  SSD_LOST,     // It was up; the volume has yet to let go of it.
  SSD_ABSENT,   // Waiting for a link.
  SSD_UNUSABLE  // Waiting for this link to go.
} ssd_phase_t;

typedef struct {
  ssd_phase_t phase;
  ssd_step_t failed_step;
  deadline_t phase_start;
  uint32_t nsid;
  uint32_t temperature;
  bool asleep;        // Up, but shut down until the host enables the card again.
  bool has_health;    // A SMART log of its has arrived.
  bool link_bounced;  // Since PERST. Start-up is then worth another try, from there.
  bool has_header[3];
  drive_t drive;
} ssd_t;

extern ssd_t ssd;

static inline bool ssd_is_up(void) { return ssd.phase == SSD_UP; }
static inline bool ssd_is_awake(void) { return ssd_is_up() && !ssd.asleep; }
// CAP.TO: how long it may take to become ready, or to stop being so.
static inline uint32_t ssd_ready_time(void) {
  return ssd.drive.ready_half_seconds * MILLISECONDS(500);
}
// Whether it is too early to say if there is an SSD.
static inline bool ssd_is_starting(void) { return ssd.phase < SSD_UP || ssd.phase == SSD_LOST; }

static inline bool ssd_link_is_up(void) { return REG(ssd_status) & MASK(SSD_STATUS__LINK_UP); }

// Returns the time.
deadline_t ssd_enter(ssd_phase_t phase);
// Ends start-up, and returns when to look for an SSD again.
deadline_t ssd_fail(ssd_step_t step);
// Names the step that failed, on the console.
void ssd_print_failure(void);
// Cuts the SSD off. Requests from the data path stay open, for the supervisor to fail.
void ssd_give_up(void);
