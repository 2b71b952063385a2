#include "metadata/metadata.h"

#include "base/words.h"
#include "engine/engine.h"

metadata_t metadata;

bool metadata_has_tree(void) { return !DS_LAB || metadata.superblock.rung >= RUNG_FRESHNESS; }

uint16_t metadata_key_flag(void) {
  return metadata.superblock.flags & SUPERBLOCK_KEY_BIT ? ENTRY_KEY : 0;
}

bool metadata_is_earlier(uint32_t flags) {
  return (flags & ENTRY_STORED) && (flags & ENTRY_KEY) != metadata_key_flag();
}

uint64_t metadata_place(uint32_t low) {
  uint64_t tail = metadata.superblock.tail;
  uint32_t ahead = low - low_half(tail);
  return ahead <= REG(log_head) - low_half(tail) ? tail + ahead : tail;
}

bool metadata_is_stored(void) {
  return engine_has_log() && !metadata.leaves_touched &&
         REG(log_head) == low_half(metadata.superblock.tail);
}
