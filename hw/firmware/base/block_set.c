#include "base/block_set.h"

#include "base/words.h"

bool block_set_add(block_set_t* set, uint32_t block) {
  for (uint32_t i = 0; i < min_u32(set->count, BLOCKS_REMEMBERED); i++) {
    if (set->first[i] == block) return false;
  }
  if (set->count < BLOCKS_REMEMBERED) set->first[set->count] = block;
  set->count++;
  return true;
}
