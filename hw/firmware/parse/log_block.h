// One block of the write-ahead log, in today's format and in format 1 (docs/format.md).
#pragma once

#include "parse/layout.h"

typedef struct {
  uint32_t kind;
  extent_t blocks;
  entry_t entry;  // Of a write.
} record_t;

// Whether an authentic block is one of this unlock's.
bool log_block_belongs(const log_block_t* block, const uint32_t unlock_id[4]);
// Whether an authentic block of format 1 is the one that this chain value asks for.
bool old_log_block_follows(const old_log_block_t* block, const uint32_t chain[4]);

// These are false unless the record stays inside the volume, and is of a kind that we know.
bool log_block_record(const log_block_t* block, uint32_t number, uint32_t data_blocks,
                      record_t* record);
bool old_log_block_record(const old_log_block_t* block, uint32_t number, uint32_t data_blocks,
                          record_t* record);
