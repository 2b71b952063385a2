// The SSD's blocks that could not be written.
#pragma once

#include "base/block_set.h"

const block_set_t* ssd_unwritable(void);
// At unlock.
void ssd_forget_unwritable(void);
// Many new ones at once mean a failing drive, and freeze the engine.
void ssd_note_unwritable(uint32_t block);
// Call it every few minutes at least, since the clock wraps.
void ssd_age_unwritable(void);
