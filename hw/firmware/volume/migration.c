#include "volume/migration.h"

#include "base/words.h"
#include "metadata/checkpoint.h"
#include "metadata/doubt.h"
#include "metadata/metadata.h"
#include "metadata/replay.h"
#include "metadata/superblocks.h"
#include "metadata/tree.h"

#define OPEN_BLOCK ((const old_log_block_t*)SCRATCH_PAGE)

typedef struct {
  uint64_t number;
  uint32_t chain[4];
} cursor_t;

typedef enum { LOG_CONTINUES, LOG_ENDS, LOG_UNREADABLE } step_t;

static cursor_t log_start(const old_superblock_t* old) {
  cursor_t cursor = {.number = old->log_number};
  copy_words(cursor.chain, old->chain, 4);
  return cursor;
}

// Opens the block at the cursor as OPEN_BLOCK, and moves past it.
static step_t step(cursor_t* cursor) {
  const layout_t* layout = &metadata.layout;
  uint32_t address = layout->log_start[0] + (uint32_t)(cursor->number % layout->log_blocks);
  finding_t found = doubt_open((block_t){KIND_LOG, address, cursor->number});
  // RULE 5: this log has one copy, so a block that cannot be read may not be its end.
  if (found == FOUND_NO_DRIVE || (found == FOUND_UNREADABLE && !metadata.accepts_damage)) {
    if (found == FOUND_UNREADABLE) metadata.damage = (damage_t){KIND_LOG, cursor->number};
    return LOG_UNREADABLE;
  }
  if (found != FOUND_GOOD || !old_log_block_follows(OPEN_BLOCK, cursor->chain)) return LOG_ENDS;
  entry_t entry;
  engine_read_entry(&entry);
  copy_words(cursor->chain, entry.tag, COUNT_OF(entry.tag));
  cursor->number++;
  return LOG_CONTINUES;
}

static bool apply_record(uint32_t number, bool final) {
  record_t record;
  if (!old_log_block_record(OPEN_BLOCK, number, metadata.layout.data_blocks, &record)) return false;
  if (record.kind == RECORD_WRITE && !final) {
    uint32_t block = record.blocks.first;
    block_t data = {KIND_DATA, metadata.layout.data_start + block, block};
    finding_t found = doubt_check(data, &record.entry);
    if (found == FOUND_NO_DRIVE ||
        (found == FOUND_UNREADABLE && !doubt_allows_loss(data.address))) {
      return false;
    }
    if (found != FOUND_GOOD) return true;
  }
  // In this format no write follows the trim of an inner node in the same log.
  bool forgot_slots = false;
  return replay_record(&record, &forgot_slots);
}

bool migration_replay_log(old_superblock_t* old) {
  // The horizon that counts is in the last block, so that is found first.
  cursor_t head = log_start(old), cursor = head;
  uint64_t horizon = 0;
  for (uint32_t seen = 0; seen < metadata.layout.log_blocks; seen++) {
    step_t found = step(&head);
    if (found == LOG_UNREADABLE) return false;
    if (found == LOG_ENDS) break;
    horizon = OPEN_BLOCK->horizon;
  }
  while (cursor.number < head.number) {
    bool final = cursor.number < horizon;
    if (step(&cursor) != LOG_CONTINUES) return false;
    for (uint32_t number = 0; number < OPEN_BLOCK->count; number++) {
      if (!apply_record(number, final)) return false;
    }
    metadata.replayed_records += OPEN_BLOCK->count;
  }
  old->log_number = head.number;
  copy_words(old->chain, head.chain, 4);
  return true;
}

status_t migration_retire_log(old_superblock_t* old) {
  // RULE 8: the outdated copy names the very slots that are about to be written.
  if (superblocks_differ() && !superblocks_store_format_1(old)) return STATUS_SSD_FAILED;
  if (old->flags & SUPERBLOCK_CLEAN) return STATUS_OK;
  if (!migration_replay_log(old) || !checkpoint_tree(&old->root)) {
    return metadata.damage.kind ? STATUS_DAMAGE : STATUS_SSD_FAILED;
  }
  old->flags |= SUPERBLOCK_CLEAN;
  old->checkpoint++;
  if (!superblocks_store_format_1(old)) return STATUS_SSD_FAILED;
  superblock_from_format_1(&metadata.superblock, &metadata.history, old);
  checkpoint_taken();
  return STATUS_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_LEVELS deep.
static bool touch_from(uint32_t level, uint32_t index) {
  const layout_t* layout = &metadata.layout;
  entry_t entry;
  if (level < 2 || layout->mirror_start[level - 1] == 0) return true;
  if (!tree_get(level, index, &entry)) return false;
  if (!(entry.flags & ENTRY_STORED)) return true;
  // A node that is bad stays so, and fails the reads below it as it did.
  if (!tree_touch(level, index)) return !engine_frozen() && doubt_drive_works();
  uint32_t end = min_u32((index + 1) * ENTRIES_PER_NODE, layout_nodes(layout, level - 1));
  for (uint32_t child = index * ENTRIES_PER_NODE; child < end; child++) {
    if (!touch_from(level - 1, child)) return false;
  }
  return true;
}

bool migration_add_mirrors(superblock_t* next) {
  uint32_t top_level = metadata.layout.top_level;
  next->version = FORMAT_VERSION;
  next->flags |= SUPERBLOCK_MIGRATED;
  next->layout = metadata.layout = layout_after_migration(low_half(next->drive_blocks));
  metadata.layout.top_level = top_level;
  engine_set_layout(&metadata.layout);
  // The first copy comes first, since that is where the last release looks for a newer format.
  superblocks_forget();
  return !metadata_has_tree() || touch_from(top_level, 0);
}
