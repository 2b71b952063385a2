// The card's state as the host and the bench see it: in Status, in BAR4, on the LEDs and the
// console.
#pragma once

#include <stdint.h>

enum {
  FLAG_PRO = 1 << 0,
  FLAG_AFTER_CRASH = 1 << 1,
  FLAG_REPAIRED = 1 << 2,
  FLAG_NEEDS_ANCHOR = 1 << 3,
  FLAG_LAB = 1 << 4,
  FLAG_ATOMIC_WRITES = 1 << 5,
  FLAG_DISCARDS = 1 << 6,
  FLAG_HLS = 1 << 7,
  FLAG_DRAM = 1 << 8,
  FLAG_SSD_STARTING = 1 << 9,
  FLAG_SSD_WANTS_MEMORY = 1 << 10,
  FLAG_OUT_OF_REACH = 1 << 11,
  FLAG_JOURNAL = 1 << 12,
  FLAG_MIGRATED = 1 << 13,
  FLAG_LACKS_MIRRORS = 1 << 14,
  FLAG_OFFERS_LARGE_SECTORS = 1 << 15,
  FLAG_EARLIER_KEY = 1 << 16,
  FLAG_WRITES_NOTHING = 1 << 17,
};

uint32_t display_flags(void);
// The console hears only of changes.
void display_update(void);
// Says, until the next power-on, that the host has given an address which the card cannot reach.
void display_out_of_reach(void);
