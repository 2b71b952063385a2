// Counts distinct blocks.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { BLOCKS_REMEMBERED = 256 };

typedef struct {
  uint32_t count;  // Past BLOCKS_REMEMBERED, a block may be counted twice.
  uint32_t first[BLOCKS_REMEMBERED];
} block_set_t;

// Returns whether it is new.
bool block_set_add(block_set_t* set, uint32_t block);
