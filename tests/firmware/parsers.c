// The firmware's parsers, built for the host with sanitizers.
//   parsers fuzz SEED ROUNDS   mutates valid inputs, and checks what callers rely on
//   parsers layout BLOCKS...   prints each layout
#include <assert.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "parse/drive.h"
#include "parse/log_block.h"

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

static bool fuzz_layout(void) {
  uint64_t blocks = (draw() << 16 | draw() % 65536) >> (draw() % 56);
  layout_t layout;
  if (!layout_compute(blocks, &layout)) return false;
  assert((uint64_t)layout.data_start + layout.data_blocks <= blocks);
  assert(layout.top_level >= 2 && layout.top_level <= MAX_LEVELS);
  uint32_t block = draw() % 2 ? layout.data_blocks - 1 : (uint32_t)(draw() % layout.data_blocks);
  for (uint32_t level = 1; level <= layout.top_level; level++) {
    uint32_t node = index_above(block, level);
    extent_t below = layout_extent(&layout, level, node);
    assert(below.first <= block && block < below.end && below.end <= layout.data_blocks);
    uint32_t end = level < layout.top_level ? layout.level_start[level] : layout.data_start;
    assert(layout.level_start[level - 1] + 2 * node + 1 < end);
  }
  return true;
}

static bool fuzz_superblock(void) {
  unlock_t unlock = {.uuid = {1, 2, 3, 4}, .drive_blocks = 8192, .flags = UNLOCK_HAS_ANCHOR};
  superblock_t superblock;
  superblock_init(&superblock, &unlock);
  superblock.checkpoint = 5;
  superblock.unlock_id[0] = 7;
  unlock.anchor = superblock_anchor(&superblock);
  mutate(&superblock, sizeof superblock);
  if (superblock_check(&superblock, &unlock) || superblock_check_anchor(&superblock, &unlock)) {
    return false;
  }
  assert(memcmp(superblock.magic, "DSHSUPER", 8) == 0 && superblock.version == 1);
  assert(memcmp(superblock.uuid, unlock.uuid, 16) == 0 && superblock.drive_blocks == 8192);
  assert(__builtin_popcount(superblock.root.flags >> 1) == 1);
  assert(
      (superblock.checkpoint >= 5 && !memcmp(superblock.unlock_id, unlock.anchor.unlock_id, 16)) ||
      (superblock.origin.checkpoint == 5 && superblock.origin.unlock_id[0] == 7));
  return true;
}

static bool fuzz_log(void) {
  enum { DATA_BLOCKS = 5120 };
  static log_block_t block;
  const log_position_t position = {.chain = {9}};
  memcpy(block.header.chain, position.chain, sizeof block.header.chain);
  block.header.count = (uint32_t)(1 + draw() % LOG_RECORDS);
  mutate(&block, offsetof(log_block_t, records));
  if (!log_block_follows(&block, &position) || block.header.count == 0) return false;
  assert(memcmp(block.header.chain, position.chain, sizeof block.header.chain) == 0);

  log_record_t* record = &block.records[block.header.count - 1];
  *record =
      (log_record_t){draw() % DATA_BLOCKS, 1, (uint32_t)(1 + draw() % 2), {.flags = ENTRY_STORED}};
  mutate(record, offsetof(log_record_t, entry.tag));
  if (!record_is_valid(record, DATA_BLOCKS)) return false;
  assert(record->first < DATA_BLOCKS && record->first + record->count <= DATA_BLOCKS);
  assert(record->kind == RECORD_TRIM ? record->count > 0 : record->kind == RECORD_WRITE);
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

static void print_layout(uint64_t blocks) {
  layout_t layout = {0};
  layout_compute(blocks, &layout);
  printf("%u %u %u", layout.log_blocks, layout.data_start, layout.data_blocks);
  for (uint32_t i = 0; i < layout.top_level; i++) printf(" %u", layout.level_start[i]);
  printf("\n");
}

int main(int argc, char** argv) {
  if (argc == 4 && strcmp(argv[1], "fuzz") == 0) {
    state = strtoull(argv[2], NULL, 10);
    uint64_t rounds = strtoull(argv[3], NULL, 10);
    fuzz("layout", fuzz_layout, rounds);
    fuzz("superblock", fuzz_superblock, rounds);
    fuzz("log", fuzz_log, rounds);
    fuzz("drive", fuzz_drive, rounds);
    return 0;
  }
  if (argc < 2 || strcmp(argv[1], "layout") != 0) return 1;
  for (int i = 2; i < argc; i++) print_layout(strtoull(argv[i], NULL, 10));
  return 0;
}
