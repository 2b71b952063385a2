#include "metadata/replay.h"

#include "base/words.h"
#include "engine/log.h"
#include "metadata/checkpoint.h"
#include "metadata/doubt.h"
#include "metadata/metadata.h"
#include "metadata/table.h"
#include "metadata/tree.h"
#include "metadata/zeroing.h"
#include "ssd/commands.h"

// Reading the log so often costs about as much as fetching and storing a leaf for each record.
enum { MOST_PASSES = 32 };

typedef struct {
  const log_places_t* places;
  extent_t range;       // Of the volume, for this pass.
  uint64_t kept;        // No record below this was dropped.
  extent_t journalled;  // The log blocks, counted from the horizon, with data only in the journal.
} pass_t;

typedef enum { DATA_AT_HOME, DATA_IN_JOURNAL, DATA_NOWHERE, DATA_UNKNOWN } data_place_t;

bool replay_restart_tree(uint32_t table_lines) {
  if (!engine_await(EVENT(ENGINE_QUIET))) return false;
  engine_switch_tree(true);
  metadata.leaves_touched = false;
  metadata.resealed = metadata.superblock.resealed;
  return table_open(table_lines) && tree_restart(&metadata.superblock.root);
}

bool replay_record(const record_t* record, bool* forgot_slots) {
  if (record->kind != RECORD_TRIM) return tree_put(0, record->blocks.first, &record->entry);
  return metadata.read_only ? zeroing_apply_in_table(record->blocks)
                            : zeroing_apply(&record->blocks, 1, forgot_slots);
}

static block_t data_of(const record_t* record, uint32_t address) {
  return (block_t){.kind = KIND_DATA, .address = address, .position = record->blocks.first};
}

static uint32_t home_of(const record_t* record) {
  return metadata.layout.data_start + record->blocks.first;
}

static uint32_t journal_slot_of(uint32_t number) {
  const layout_t* layout = &metadata.layout;
  return layout->journal_start + (OPEN_LOG_BLOCK->header.journal + number) % layout->journal_blocks;
}

static data_place_t find_data(const record_t* record, uint32_t number) {
  finding_t home = doubt_check(data_of(record, home_of(record)), &record->entry);
  if (home == FOUND_GOOD) return DATA_AT_HOME;
  finding_t journal = doubt_check(data_of(record, journal_slot_of(number)), &record->entry);
  if (journal == FOUND_GOOD) return DATA_IN_JOURNAL;
  // RULE 16: many I/O errors are not many mismatches.
  bool unknown = home == FOUND_NO_DRIVE || journal == FOUND_NO_DRIVE ||
                 (home == FOUND_UNREADABLE && !doubt_allows_loss(home_of(record))) ||
                 (journal == FOUND_UNREADABLE && !doubt_allows_loss(journal_slot_of(number)));
  return unknown ? DATA_UNKNOWN : DATA_NOWHERE;
}

static bool read_record(uint32_t number, record_t* record) {
  if (!log_block_record(OPEN_LOG_BLOCK, number, metadata.layout.data_blocks, record)) return false;
  // A change of key empties the log.
  if (record->kind == RECORD_WRITE) record->entry.flags |= metadata_key_flag();
  return true;
}

static bool apply_record(pass_t* pass, uint64_t block, uint32_t number) {
  record_t record;
  if (!read_record(number, &record)) return false;
  if (record.kind == RECORD_NOTHING) return true;
  record.blocks = extent_overlap(record.blocks, pass->range);
  if (record.blocks.first >= record.blocks.end) return true;

  // RULE 5: past the horizon, a write counts only if its data reached the SSD.
  data_place_t place = record.kind == RECORD_WRITE ? find_data(&record, number) : DATA_AT_HOME;
  if (place == DATA_UNKNOWN) return false;
  if (place == DATA_NOWHERE && block >= pass->places->final) {
    if (block < pass->kept) pass->kept = block;
    return true;
  }
  if (place == DATA_IN_JOURNAL && metadata.read_only) {
    record.entry.spare = (uint16_t)(journal_slot_of(number) - metadata.layout.journal_start + 1);
    engine_read_journal();
  } else if (place == DATA_IN_JOURNAL) {
    uint32_t offset = low_half(block - pass->places->horizon);
    pass->journalled.first = min_u32(pass->journalled.first, offset);
    pass->journalled.end = max_u32(pass->journalled.end, offset + 1);
  }
  bool forgot_slots = false;
  if (!log_await_replay() || !replay_record(&record, &forgot_slots)) return false;
  // RULE 7: a later write could hit the last checkpoint's slots. A new one takes the scratch page.
  return !forgot_slots || (checkpoint_from(0) && log_open(block) < LOG_MISSING);
}

static bool apply_block(pass_t* pass, uint64_t block) {
  uint32_t count = OPEN_LOG_BLOCK->header.count;
  if (pass->range.first == 0) metadata.replayed_records += count;
  for (uint32_t number = 0; number < count; number++) {
    // RULE 5: before the horizon a record is final, or the SSD could undo a flushed write.
    if (block < pass->places->horizon && !log_replay(&number, count, pass->range)) return false;
    if (number < count && !apply_record(pass, block, number)) return false;
  }
  return !engine_tree_is_off() && !happened(EVENT(HMB_LOST));
}

static bool apply_pass(pass_t* pass) {
  for (uint64_t block = metadata.superblock.tail; block < pass->places->end; block++) {
    metadata.progress.done++;
    log_finding_t found = log_open(block);
    if (found == LOG_FOUND_IN_MIRROR && pass->range.first == 0) metadata.mended++;
    // RULE 5: a gap in what was durable is damage, and is said.
    if (found == LOG_MISSING && !metadata.accepts_damage) {
      metadata.damage = (damage_t){KIND_LOG, block};
      return false;
    }
    if (found == LOG_NO_DRIVE || (found != LOG_MISSING && !apply_block(pass, block))) return false;
  }
  return log_await_replay() && !engine_tree_is_off() && !happened(EVENT(HMB_LOST));
}

// RULE 14: only a block's final version is copied home. An earlier one could land on a later one.
static bool copy_home(uint32_t number) {
  record_t record;
  entry_t entry;
  if (!read_record(number, &record) || record.kind != RECORD_WRITE) return true;
  // Only a record that was dropped can lie below a leaf that was not rescued.
  if (!tree_get(0, record.blocks.first, &entry)) return doubt_drive_works();
  if (!same_words(&entry, &record.entry, WORDS_OF(entry))) return true;
  data_place_t place = find_data(&record, number);
  if (place != DATA_IN_JOURNAL) return place != DATA_UNKNOWN;
  // A block that cannot be written reads as an error, and does not end the volume.
  return ssd_copy_block(journal_slot_of(number), home_of(&record)) ||
         (doubt_drive_works() && !engine_frozen());
}

static bool empty_journal(const pass_t* pass) {
  for (uint32_t offset = pass->journalled.first; offset < pass->journalled.end; offset++) {
    log_finding_t found = log_open(pass->places->horizon + offset);
    if (found == LOG_MISSING && metadata.accepts_damage) continue;
    if (found >= LOG_MISSING) return false;
    for (uint32_t number = 0; number < OPEN_LOG_BLOCK->header.count; number++) {
      if (!copy_home(number)) return false;
    }
  }
  return !happened(EVENT(HMB_LOST));
}

// With a table smaller than the volume, a long log is applied to one range of it at a time.
static uint32_t leaves_in_a_pass(uint32_t log_blocks) {
  uint32_t leaves = layout_nodes(&metadata.layout, 1), span = 1;
  while (2 * span <= metadata.table_lines) span *= 2;
  bool pays = metadata.table_lines != 0 && metadata.table_lines < leaves &&
              log_blocks > leaves / LOG_RECORDS && leaves / span < MOST_PASSES;
  return pays ? span : leaves;
}

static bool apply_log(log_places_t* places) {
  uint32_t log_blocks = low_half(places->end - metadata.superblock.tail);
  uint32_t leaves = layout_nodes(&metadata.layout, 1), span = leaves_in_a_pass(log_blocks);
  pass_t pass = {.places = places, .kept = places->end, .journalled = {UINT32_MAX, 0}};
  metadata.leaves_touched = log_blocks != 0;
  metadata.replayed_records = metadata.progress.done = 0;
  metadata.progress.total = log_blocks * ((leaves - 1) / span + 1);
  for (uint32_t leaf = 0; leaf < leaves; leaf += span) {
    pass.range =
        (extent_t){leaf * ENTRIES_PER_NODE, min_u32(leaf + span, leaves) * ENTRIES_PER_NODE};
    if (!apply_pass(&pass)) return false;
  }
  if (!empty_journal(&pass)) return false;
  places->final = pass.kept;
  return true;
}

// The user has given up an inner node by trimming all of it, so it is no damage.
static bool forsake_if_trimmed(const log_places_t* places, damage_t node) {
  if (node.kind < 2 || node.kind >= metadata.layout.top_level) return false;
  extent_t below = layout_extent(&metadata.layout, node.kind, low_half(node.position));
  for (uint64_t block = metadata.superblock.tail; block < places->end; block++) {
    if (log_open(block) >= LOG_MISSING) return false;
    for (uint32_t number = 0; number < OPEN_LOG_BLOCK->header.count; number++) {
      record_t record;
      if (read_record(number, &record) && record.kind == RECORD_TRIM &&
          extent_holds(record.blocks, below)) {
        return tree_forsake(record.blocks);
      }
    }
  }
  return false;
}

status_t replay(log_places_t* places, uint32_t table_lines) {
  bool done;
  metadata.replaying = true;
  do {
    metadata.damage.kind = 0;
    done = replay_restart_tree(table_lines) && apply_log(places);
    // The records that are on their way must not meet the next try.
    if (!done) engine_switch_tree(false);
  } while (!done && log_await_replay() && forsake_if_trimmed(places, metadata.damage));
  tree_forsake_nothing();
  metadata.replaying = false;
  metadata.progress.done = metadata.progress.total = 0;
  if (done) return STATUS_OK;
  return metadata.damage.kind ? STATUS_DAMAGE : STATUS_SSD_FAILED;
}
