// Format and Recover. Both load the key, and leave it to the caller to erase.
#pragma once

#include "parse/superblock.h"

typedef struct {
  bool after_crash, repaired;
  bool began;  // The superblocks and the log are this unlock's.
} opened_t;

status_t open_new(const unlock_t* unlock, opened_t* opened);
// Writes nothing unless the key, the superblock and the anchors agree. `own` is the card's, or
// NULL.
status_t open_existing(const unlock_t* unlock, const anchor_t* own, opened_t* opened);
