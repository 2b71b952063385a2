#include "ssd/ssd.h"

#include "hal/bus.h"
#include "hal/console.h"

ssd_t ssd;

deadline_t ssd_enter(ssd_phase_t phase) {
  ssd.phase = phase;
  ssd.phase_start = after(0);
  return ssd.phase_start;
}

void ssd_print_failure(void) {
  static const char* const NAMES[] = {"",       "link",     "configuration", "BAR",
                                      "enable", "identify", "namespace",     "queues"};
  console_print("SSD failed at step: ");
  console_print(NAMES[ssd.failed_step]);
  console_print("\n");
}

deadline_t ssd_fail(ssd_step_t step) {
  REG(ssd) = 0;
  REG(shown_ssd_link) = bus_link_status(BUS_ROOT_PORT);
  ssd.failed_step = step;
  ssd_print_failure();
  return ssd_enter(step == STEP_LINK || ssd.link_bounced ? SSD_ABSENT : SSD_UNUSABLE) +
         LINK_POLL_TIME;
}

void ssd_give_up(void) {
  if (ssd.phase == SSD_UP) {
    REG(ssd) = MASK(SSD__PERST) | MASK(SSD__ACCEPT);
    REG(shown_ssd_link) = 0;
    ssd_enter(SSD_LOST);
  } else if (ssd.phase >= SSD_SETTLING && ssd.phase != SSD_LOST) {
    ssd.link_bounced = true;
    if (ssd.phase == SSD_UNUSABLE) ssd_fail(STEP_LINK);
  }
}
