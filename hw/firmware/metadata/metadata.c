#include "metadata/metadata.h"

#include "base/words.h"
#include "engine/engine.h"

metadata_t metadata;

bool metadata_has_tree(void) { return !DS_LAB || metadata.superblock.rung >= RUNG_FRESHNESS; }

uint64_t metadata_place(uint32_t low) {
  uint64_t tail = metadata.superblock.tail;
  uint32_t ahead = low - low_half(tail);
  return ahead <= REG(log_head) - low_half(tail) ? tail + ahead : tail;
}

bool metadata_is_stored(void) {
  return engine_has_log() && !metadata.leaves_touched &&
         REG(log_head) == low_half(metadata.superblock.tail);
}
