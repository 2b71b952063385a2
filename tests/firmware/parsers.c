// The firmware's parsers, built for the host with sanitizers.
//   parsers fuzz SEED ROUNDS   mutates valid inputs, and checks what callers rely on
//   parsers layout BLOCKS...   prints each size's new layout, and its format 1 layout
#include <assert.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "parse/drive.h"
#include "parse/log_block.h"
#include "parse/superblock.h"

static uint64_t state;

static uint64_t draw(void) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state ^ state >> 29) * 0xBF58476D1CE4E5B9u >> 16;
}

// Changes up to three of the given fields' bytes, mostly to values at the edges.
static void mutate(void* object, size_t size) {
  static const uint8_t EDGES[] = {0, 1, 2, 9, 12, 0x7F, 0x80, 0xFE, 0xFF};
  uint8_t* bytes = object;
  for (uint64_t changes = draw() % 4; changes > 0; changes--) {
    size_t place = draw() % size, run = draw() % 4 ? 1 : 1 + draw() % 8;
    uint8_t value = draw() % 3 ? EDGES[draw() % sizeof EDGES] : (uint8_t)draw();
    for (; run > 0 && place < size; run--) bytes[place++] = value;
  }
}

typedef struct {
  extent_t taken[32];
  size_t count;
} regions_t;

static void take(regions_t* regions, uint32_t first, uint32_t blocks) {
  extent_t region = {first, first + blocks};
  for (size_t i = 0; i < regions->count; i++) {
    extent_t shared = extent_overlap(region, regions->taken[i]);
    assert(shared.first >= shared.end);
  }
  regions->taken[regions->count++] = region;
}

static void check_that_no_regions_overlap(const layout_t* layout, uint32_t blocks) {
  regions_t regions = {0};
  for (uint32_t copy = 0; copy < COPIES; copy++) {
    take(&regions, header_block(copy, blocks), HEADER_BLOCKS + 1);
  }
  take(&regions, layout->log_start[0], layout->log_blocks);
  take(&regions, layout->log_start[1], layout->log_blocks);
  take(&regions, layout->journal_start, layout->journal_blocks);
  take(&regions, layout->spare_start, layout->spare_blocks);
  take(&regions, layout->data_start, layout->data_blocks);
  for (uint32_t level = 1; level <= layout->top_level; level++) {
    uint32_t size = 2 * layout_nodes(layout, level);
    take(&regions, layout->level_start[level - 1], size);
    if (layout->mirror_start[level - 1]) take(&regions, layout->mirror_start[level - 1], size);
  }
}

static bool fuzz_layout(void) {
  uint64_t size = (draw() << 16 | draw() % 65536) >> (draw() % 56);
  if (size < MIN_DRIVE_BLOCKS || size > MAX_DRIVE_BLOCKS) return false;
  uint32_t blocks = (uint32_t)size;
  layout_t layout = draw() % 2 ? layout_of_new_volume(blocks) : layout_after_migration(blocks);
  assert(layout_is_valid(&layout, blocks));
  check_that_no_regions_overlap(&layout, blocks);
  assert(layout.top_level >= 2 && layout.top_level <= MAX_LEVELS);
  assert(layout.mirror_start[layout.top_level - 1] != 0);
  uint32_t block = draw() % 2 ? layout.data_blocks - 1 : (uint32_t)(draw() % layout.data_blocks);
  for (uint32_t level = 1; level <= layout.top_level; level++) {
    uint32_t node = index_above(block, level);
    extent_t below = layout_extent(&layout, level, node);
    assert(below.first <= block && block < below.end && below.end <= layout.data_blocks);
    entry_t entry = {.flags = ENTRY_STORED | ENTRY_SLOT};
    uint32_t end = level < layout.top_level ? layout.level_start[level] : layout.data_start;
    assert(layout_node_block(&layout, level, node, &entry, false) < end);
  }
  return true;
}

static bool fuzz_superblock(void) {
  enum { BLOCKS = 8192 };
  const unlock_t unlock = {.uuid = {1, 2, 3, 4}, .drive_blocks = BLOCKS};
  const anchor_t anchor = {.unlock_id = {7}, .place = 5};
  static stored_superblock_t stored;
  superblock_t* superblock = &stored.superblock;
  past_unlock_t* past = stored.history.unlocks;
  superblock_init(superblock, &unlock);
  superblock->tail = 5;
  superblock->unlock_id[0] = draw() % 2 ? 7 : 8;
  *past = (past_unlock_t){.unlock_id = {7}, .reached = 5};
  mutate(&stored, sizeof *superblock + sizeof *past);
  if (superblock_check(&stored, &unlock) || superblock->version == 1 ||
      anchor_check(&anchor, superblock, &stored.history, superblock->tail)) {
    return false;
  }
  assert(memcmp(superblock->magic, "DSHSUPER", 8) == 0 && superblock->version == 2);
  assert(memcmp(superblock->uuid, unlock.uuid, 16) == 0 && superblock->drive_blocks >= BLOCKS);
  assert(__builtin_popcount(superblock->root.flags & (ENTRY_STORED | ENTRY_ZEROS | ENTRY_LOST)) ==
         1);
  assert((uint64_t)superblock->layout.data_start + superblock->layout.data_blocks <=
         superblock->drive_blocks);
  assert(superblock->layout.top_level <= MAX_LEVELS && superblock->layout.journal_blocks != 0);
  assert(superblock->tail >= 5);
  assert(!memcmp(superblock->unlock_id, anchor.unlock_id, 16) ||
         (!memcmp(past->unlock_id, anchor.unlock_id, 16) && past->reached >= 5));
  return true;
}

enum { DATA_BLOCKS = 5120 };

static bool is_safe(const record_t* record) {
  return record->kind == RECORD_NOTHING ||
         (record->blocks.first < record->blocks.end && record->blocks.end <= DATA_BLOCKS &&
          (record->kind == RECORD_TRIM || record->entry.flags == ENTRY_STORED));
}

static bool fuzz_log(void) {
  static const uint32_t ID[4] = {9};
  static log_block_t block;
  // The low bytes of a record's nonce wrap past the base's.
  block.header = (log_header_t){.unlock_id = {9}, .base_nonce = {0xFFFFFFF0, 0xFFFFFFFF, 3}};
  block.header.count = (uint32_t)(1 + draw() % LOG_RECORDS);
  mutate(&block, offsetof(log_header_t, base_nonce));
  if (draw() % 4 == 0) mutate(&block.header.count, sizeof block.header.count);
  if (!log_block_belongs(&block, ID) || block.header.count == 0) return false;
  assert(memcmp(block.header.unlock_id, ID, sizeof ID) == 0);

  uint32_t number = block.header.count - 1;
  record_head_t* head = &block.pairs[number / 2].heads[number % 2];
  record_body_t* body = &block.pairs[number / 2].bodies[number % 2];
  *head = (record_head_t){(uint32_t)(draw() % DATA_BLOCKS), {2, 0, 0}, (uint8_t)(draw() % 3)};
  body->words[0] = 1;
  mutate(head, sizeof *head);
  mutate(body, sizeof *body);
  record_t record;
  if (!log_block_record(&block, number, DATA_BLOCKS, &record)) return false;
  assert(is_safe(&record));
  if (record.kind == RECORD_WRITE && memcmp(head->nonce_low, "\2\0\0", 3) == 0) {
    assert(record.entry.nonce[0] == 2 && record.entry.nonce[1] == 0 && record.entry.nonce[2] == 4);
  }
  return true;
}

static bool fuzz_old_log(void) {
  static const uint32_t CHAIN[4] = {9};
  static old_log_block_t block;
  memcpy(block.chain, CHAIN, sizeof block.chain);
  block.count = (uint32_t)(1 + draw() % OLD_LOG_RECORDS);
  mutate(&block, offsetof(old_log_block_t, records));
  if (!old_log_block_follows(&block, CHAIN) || block.count == 0) return false;
  assert(memcmp(block.chain, CHAIN, sizeof block.chain) == 0);

  old_log_record_t* old = &block.records[block.count - 1];
  *old = (old_log_record_t){
      draw() % DATA_BLOCKS, 1, (uint32_t)(1 + draw() % 2), {.flags = ENTRY_STORED}};
  mutate(old, offsetof(old_log_record_t, entry.tag));
  record_t record;
  if (!old_log_block_record(&block, block.count - 1, DATA_BLOCKS, &record)) return false;
  assert(is_safe(&record) && record.kind != RECORD_NOTHING);
  return true;
}

static bool is_printable(const char* text, size_t size) {
  while (size > 0 && *text >= ' ' && *text <= '~') text++, size--;
  return size == 0;
}

static bool fuzz_drive(void) {
  enum { BAR_BYTES = 16384 };
  uint64_t cap = 1ull << 37 | 1023;
  nvme_controller_t controller = {.mdts = 5, .sqes = 0x66, .cqes = 0x44, .nn = 1};
  nvme_namespace_t space = {.nsze = 1 << 20, .nlbaf = 1, .lbaf = {{.lbads = 9}, {.lbads = 12}}};
  mutate(&cap, sizeof cap);
  mutate(&controller, offsetof(nvme_controller_t, cntlid));
  size_t sqes = offsetof(nvme_controller_t, sqes);
  mutate((uint8_t*)&controller + sqes, sizeof controller - sqes);
  mutate(&space, offsetof(nvme_namespace_t, rsvd46));
  mutate(space.lbaf, 8);
  drive_t drive;
  if (!drive_parse_capabilities(&drive, cap, BAR_BYTES) ||
      !drive_parse_controller(&drive, &controller) || !drive_parse_namespace(&drive, &space)) {
    return false;
  }
  assert(drive.queue_entries >= 2 && drive.queue_entries <= 256);
  assert(drive.merged_blocks >= 1 && drive.merged_blocks <= 32);
  assert(0x1000 + 5ull * drive.doorbell_stride < BAR_BYTES);
  assert(drive.sector_shift == 0 || drive.sector_shift == 3);
  assert(!drive.offers_large_sectors || (drive.large_sector_format <= space.nlbaf &&
                                         space.lbaf[drive.large_sector_format].lbads == 12));
  assert(drive.blocks << drive.sector_shift <= space.nsze);
  assert(is_printable(drive.model, 40) && is_printable(drive.serial, 20));
  assert(is_printable(drive.firmware, 8));
  return true;
}

static void fuzz(const char* name, bool (*round)(void), uint64_t rounds) {
  uint64_t accepted = 0;
  for (uint64_t i = 0; i < rounds; i++) accepted += round();
  printf("%s %" PRIu64 "\n", name, accepted);
}

static void print_layout(layout_t layout) {
  printf("%u %u %u", layout.log_blocks, layout.data_start, layout.data_blocks);
  printf(" %u %u", layout.journal_blocks, layout.spare_blocks);
  const entry_t second_slot = {.flags = ENTRY_SLOT};
  for (uint32_t level = 1; level <= layout.top_level; level++) {
    printf(" %u", layout_node_block(&layout, level, 0, &second_slot, false));
    printf(" %u", layout.mirror_start[level - 1]);
  }
  printf("\n");
}

int main(int argc, char** argv) {
  if (argc == 4 && strcmp(argv[1], "fuzz") == 0) {
    state = strtoull(argv[2], NULL, 10);
    uint64_t rounds = strtoull(argv[3], NULL, 10);
    fuzz("layout", fuzz_layout, rounds);
    fuzz("superblock", fuzz_superblock, rounds);
    fuzz("log", fuzz_log, rounds);
    fuzz("old_log", fuzz_old_log, rounds);
    fuzz("drive", fuzz_drive, rounds);
    return 0;
  }
  if (argc < 2 || strcmp(argv[1], "layout") != 0) return 1;
  for (int i = 2; i < argc; i++) {
    uint32_t blocks = (uint32_t)strtoul(argv[i], NULL, 10);
    print_layout(layout_of_new_volume(blocks));
    print_layout(layout_of_format_1(blocks));
  }
  return 0;
}
