#include "ssd/start_up.h"

#include "base/words.h"
#include "hal/bus.h"
#include "hal/console.h"
#include "ssd/commands.h"
#include "ssd/control.h"
#include "ssd/pcie.h"
#include "ssd/queues.h"

#define PERST_TIME MICROSECONDS(200)
#define TRAINING_TIME SECONDS(1)
// PCIe gives a device this long after training before the first configuration request.
#define SETTLING_TIME MILLISECONDS(100)

static ssd_step_t configure(void) {
  uint32_t link = bus_link_status(BUS_ROOT_PORT);
  REG(shown_ssd_link) = link;
  console_print_link("SSD", link);

  uint32_t bar_bytes = 0;
  ssd_step_t failed = pcie_configure(&bar_bytes);
  if (failed) return failed;
  uint32_t low = bus_read(BUS_SSD, NVME_REG_CAP);
  uint32_t high = bus_read(BUS_SSD, NVME_REG_CAP + 4);
  if (low == 0 || low == BUS_NO_ANSWER) return STEP_BAR;
  if (!drive_parse_capabilities(&ssd.drive, join_halves(low, high), bar_bytes)) return STEP_ENABLE;
  return ssd_disable() ? STEP_NONE : STEP_ENABLE;
}

static ssd_step_t identify(void) {
  if (!ssd_identify_controller()) return STEP_IDENTIFY;
  if (!ssd_identify_namespace()) return STEP_NAMESPACE;
  if (!ssd_create_io_queues(after(ADMIN_TIME)) || !ssd_find_headers()) return STEP_QUEUES;
  return STEP_NONE;
}

static deadline_t finish_start_up(void) {
  ssd_enter(SSD_IDENTIFYING);
  ssd_step_t failed = identify();
  if (failed) return ssd_fail(failed);
  ssd_start_data_path(true);
  ssd.failed_step = STEP_NONE;
  return ssd_enter(SSD_UP);
}

static deadline_t keep_waiting(uint32_t limit, ssd_step_t step) {
  if (expired(ssd.phase_start + limit)) return ssd_fail(step);
  if (step != STEP_LINK && !ssd_link_is_up()) return ssd_fail(STEP_LINK);
  return next_look(ssd.phase_start);
}

deadline_t ssd_advance(void) {
  switch (ssd.phase) {
    case SSD_POWER_ON:
    case SSD_LOST:
      REG(ssd) = MASK(SSD__PERST);
      ssd = (ssd_t){0};
      return ssd_enter(SSD_IN_RESET) + PERST_TIME;
    case SSD_IN_RESET:
      if (!expired(ssd.phase_start + PERST_TIME)) return ssd.phase_start + PERST_TIME;
      REG(ssd) = 0;
      return ssd_enter(SSD_TRAINING) + PERST_TIME;
    case SSD_TRAINING: {
      bool trained = ssd_link_is_up();
      pcie_apply_speed_limit();
      if (!trained) return keep_waiting(TRAINING_TIME, STEP_LINK);
      return ssd_enter(SSD_SETTLING) + SETTLING_TIME;
    }
    case SSD_SETTLING: {
      if (!expired(ssd.phase_start + SETTLING_TIME)) return ssd.phase_start + SETTLING_TIME;
      // A device that is not ready yet asks for configuration requests to be sent again.
      if (!pcie_find_device()) return keep_waiting(SETTLING_TIME + ADMIN_TIME, STEP_CONFIGURATION);
      ssd_step_t failed = configure();
      return failed ? ssd_fail(failed) : ssd_enter(SSD_DISABLING);
    }
    case SSD_DISABLING:
      if (!ssd_is_disabled()) return keep_waiting(ssd_ready_time(), STEP_ENABLE);
      return ssd_enable() ? ssd_enter(SSD_ENABLING) : ssd_fail(STEP_ENABLE);
    case SSD_ENABLING:
      if (ssd_is_ready()) return finish_start_up();
      return keep_waiting(ssd_ready_time(), STEP_ENABLE);
    case SSD_ABSENT:
      if (ssd_link_is_up() && expired(ssd.phase_start + LINK_POLL_TIME)) {
        // An access that lost its link holds the bridge until PERST resets that too.
        if (ssd.link_bounced) return ssd_enter(SSD_POWER_ON);
        ssd = (ssd_t){0};
        return ssd_enter(SSD_SETTLING) + SETTLING_TIME;
      }
      // Keeps the start of the phase within reach of the wrapping clock.
      if (!ssd_link_is_up()) ssd.phase_start = after(0) - LINK_POLL_TIME;
      return after(LINK_POLL_TIME);
    case SSD_UNUSABLE:
      return ssd_link_is_up() ? after(SECONDS(4)) : ssd_fail(STEP_LINK);
    default:
      return after(SECONDS(4));
  }
}

void ssd_try_again(void) {
  if (ssd.phase == SSD_UNUSABLE) ssd_enter(SSD_POWER_ON);
}
