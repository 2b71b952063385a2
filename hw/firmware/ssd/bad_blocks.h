// The SSD's blocks that could not be written.
#pragma once

#include <stdint.h>

enum { KNOWN_UNWRITABLE = 256 };

typedef struct {
  uint32_t count;  // Past KNOWN_UNWRITABLE, a block may be counted twice.
  uint32_t first[KNOWN_UNWRITABLE];
} ssd_unwritable_t;

const ssd_unwritable_t* ssd_unwritable(void);
// At unlock.
void ssd_forget_unwritable(void);
// Many new ones at once mean a failing drive, and freeze the engine.
void ssd_note_unwritable(uint32_t block);
// Call it every few minutes at least, since the clock wraps.
void ssd_age_unwritable(void);
