#include "host/display.h"

#include "engine/engine.h"
#include "hal/console.h"
#include "ssd/ssd.h"
#include "volume/volume.h"

static bool out_of_reach;

uint32_t display_flags(void) {
  bool up = ssd_is_up();
  bool dram = engine_running() ? engine_uses_dram() : board_has_dram();
  bool has_table = metadata.table_lines != 0 && !happened(EVENT(HMB_LOST));
  return (has_table ? FLAG_PRO : 0u) | (engine_uses_journal() ? FLAG_JOURNAL : 0u) |
         (metadata.superblock.flags & SUPERBLOCK_MIGRATED ? FLAG_MIGRATED : 0u) |
         (layout_lacks_mirrors(&metadata.superblock.layout) ? FLAG_LACKS_MIRRORS : 0u) |
         (volume.opened.after_crash ? FLAG_AFTER_CRASH : 0u) |
         (volume.opened.repaired ? FLAG_REPAIRED : 0u) |
         (metadata.superblock.flags & SUPERBLOCK_NEEDS_ANCHOR ? FLAG_NEEDS_ANCHOR : 0u) |
         (DS_LAB ? FLAG_LAB : 0u) | (up && ssd.drive.atomic_blocks ? FLAG_ATOMIC_WRITES : 0u) |
         (up && ssd.drive.discards ? FLAG_DISCARDS : 0u) |
         (REG(build) & MANAGEMENT__BUILD__HLS_bm ? FLAG_HLS : 0u) | (dram ? FLAG_DRAM : 0u) |
         (ssd_is_starting() ? FLAG_SSD_STARTING : 0u) |
         (up && ssd.drive.wants_memory ? FLAG_SSD_WANTS_MEMORY : 0u) |
         (up && ssd.drive.offers_large_sectors ? FLAG_OFFERS_LARGE_SECTORS : 0u) |
         (metadata.superblock.flags & SUPERBLOCK_EARLIER_KEY ? FLAG_EARLIER_KEY : 0u) |
         (metadata.read_only ? FLAG_WRITES_NOTHING : 0u) | (out_of_reach ? FLAG_OUT_OF_REACH : 0u);
}

void display_update(void) {
  static const char* const STATES[] = {"no SSD",    "unformatted", "locked",
                                       "recovered", "unlocked",    "read-only"};
  static const char* const REASONS[] = {
      "", "", " (SSD lost)", " (write failed)", " (log cut short)", " (self-test failed)"};
  enum { LED_RUNNING = 1, LED_HOST = 2, LED_SSD = 4, LED_FAULT = 8, LED_STATE_SHIFT = 4 };
  static uint32_t printed;

  state_t state = volume_state();
  uint32_t shown = state | volume.reason << 8;
  REG(shown_state) = shown | display_flags() << 16;
  uint32_t links = REG(ssd_status);
  REG(leds) = LED_RUNNING | (links & MASK(SSD_STATUS__HOST_LINK_UP) ? LED_HOST : 0u) |
              (links & MASK(SSD_STATUS__LINK_UP) ? LED_SSD : 0u) |
              (volume.reason > REASON_COMMAND || ssd.failed_step ? LED_FAULT : 0u) |
              state << LED_STATE_SHIFT;
  // The first two reasons are not printed.
  if (volume.reason <= REASON_COMMAND) shown = state;
  if (shown == printed) return;
  printed = shown;
  console_print("state: ");
  console_print(STATES[state]);
  console_print(REASONS[volume.reason]);
  console_print("\n");
}

void display_out_of_reach(void) {
  if (!out_of_reach) console_print("host address above 48 bits\n");
  out_of_reach = true;
  display_update();
}
