// Marks ranges of blocks as zeros in the tree. All I/O must be held and drained.
#pragma once

#include <stddef.h>

#include "parse/layout.h"

// Keeps the ranges that may not be zeros already. False if a node that one needs cannot be had.
bool zeroing_survey(extent_t* ranges, size_t* count);
// If it sets `forgot_slots`, no node may be stored before a checkpoint.
bool zeroing_apply(const extent_t* ranges, size_t count, bool* forgot_slots);
// The same with no node stored, for a table that holds every leaf.
bool zeroing_apply_in_table(extent_t range);
