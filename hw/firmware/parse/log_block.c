#include "parse/log_block.h"

#include "base/words.h"

bool log_block_belongs(const log_block_t* block, const uint32_t unlock_id[4]) {
  return same_words(block->header.unlock_id, unlock_id, 4) && block->header.count <= LOG_RECORDS;
}

bool old_log_block_follows(const old_log_block_t* block, const uint32_t chain[4]) {
  return same_words(block->chain, chain, 4) && block->count <= OLD_LOG_RECORDS;
}

static bool take_blocks(record_t* record, uint64_t first, uint32_t count, uint32_t data_blocks) {
  record->blocks = (extent_t){low_half(first), low_half(first) + count};
  return first < data_blocks && count != 0 && count <= data_blocks - first;
}

static void add_to_nonce(uint32_t nonce[3], uint32_t step) {
  nonce[0] += step;
  if (nonce[0] < step && ++nonce[1] == 0) nonce[2]++;
}

bool log_block_record(const log_block_t* block, uint32_t number, uint32_t data_blocks,
                      record_t* record) {
  const record_head_t* head = &block->pairs[number / 2].heads[number % 2];
  const uint32_t* body = block->pairs[number / 2].bodies[number % 2].words;
  record->kind = head->kind;
  if (head->kind == RECORD_TRIM) return take_blocks(record, head->block, body[0], data_blocks);
  if (head->kind != RECORD_WRITE) return head->kind == RECORD_NOTHING;

  entry_t* entry = &record->entry;
  uint32_t low =
      head->nonce_low[0] | (uint32_t)head->nonce_low[1] << 8 | (uint32_t)head->nonce_low[2] << 16;
  *entry = (entry_t){.flags = ENTRY_STORED};
  copy_words(entry->nonce, block->header.base_nonce, COUNT_OF(entry->nonce));
  add_to_nonce(entry->nonce, (low - entry->nonce[0]) % (1u << NONCE_LOW_BITS));
  copy_words(entry->tag, body, COUNT_OF(entry->tag));
  return take_blocks(record, head->block, 1, data_blocks);
}

bool old_log_block_record(const old_log_block_t* block, uint32_t number, uint32_t data_blocks,
                          record_t* record) {
  const old_log_record_t* old = &block->records[number];
  record->kind = old->kind;
  record->entry = old->entry;
  bool is_write = old->kind == RECORD_WRITE && old->count == 1 &&
                  old->entry.flags == ENTRY_STORED && old->entry.spare == 0;
  return (is_write || old->kind == RECORD_TRIM) &&
         take_blocks(record, old->first, old->count, data_blocks);
}
