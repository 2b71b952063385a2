// The volume's state, and the anchor that the card keeps of it.
#pragma once

#include "metadata/metadata.h"
#include "volume/open.h"

// These two are as Status reports them.
typedef enum {
  STATE_NO_SSD,
  STATE_UNFORMATTED,
  STATE_LOCKED,
  STATE_RECOVERED,
  STATE_UNLOCKED,
  STATE_READ_ONLY,
} state_t;

typedef enum {
  REASON_POWER_ON,
  REASON_COMMAND,
  REASON_SSD_LOST,
  REASON_WRITE_FAILED,
  REASON_LOG_CUT_SHORT,
  REASON_SELF_TEST,
} reason_t;

enum { NEWS_NAMESPACE = 1 << 0, NEWS_READ_ONLY = 1 << 1 };

typedef struct {
  reason_t reason;
  opened_t opened;
  uint32_t hmb_grant;  // The grant that the table lies in.
  uint32_t news;       // Until the host's side clears them.
  bool attached;       // The namespace exists.
  bool wants_hmb;
  bool hmb_offered;  // The host has granted memory, and volume_maintain() has yet to move in.
  bool parked;       // The table's memory is not to be touched, and I/O waits.
  bool self_test_failed;
} volume_t;

extern volume_t volume;

state_t volume_state(void);
void volume_erase_key(reason_t reason);

// The newest state that is known to be durable, or else that of the superblock last refused.
anchor_t volume_anchor(void);
// The anchor that the card has kept of this volume since its key was erased, or NULL.
const anchor_t* volume_kept_anchor(const uint32_t uuid[4]);
