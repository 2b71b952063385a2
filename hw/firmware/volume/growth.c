#include "volume/growth.h"

#include "base/words.h"
#include "metadata/checkpoint.h"
#include "metadata/doubt.h"
#include "metadata/replay.h"
#include "metadata/tree.h"
#include "ssd/commands.h"
#include "ssd/ssd.h"
#include "volume/volume.h"

typedef struct {
  uint32_t level, index;
  entry_t entry;
} node_t;

static uint32_t place_in(const layout_t* layout, const node_t* node, bool mirror) {
  return layout_node_block(layout, node->level, node->index, &node->entry, mirror);
}

static finding_t check(const node_t* node, uint32_t address) {
  return doubt_check((block_t){node->level, address, node->index}, &node->entry);
}

// A node's seal names no address, so its ciphertext can move as it is.
static bool copy_node(const node_t* node, uint32_t to) {
  bool is_bad = true;
  for (uint32_t mirror = 0; mirror < 2; mirror++) {
    uint32_t from = place_in(&metadata.layout, node, mirror);
    if (from == 0) continue;
    if (from == to || (ssd_copy_block(from, to) && check(node, to) == FOUND_GOOD)) return true;
    finding_t found = check(node, from);
    is_bad &= found == FOUND_NOT_AUTHENTIC || found == FOUND_UNREADABLE;
  }
  if (!is_bad) return false;
  // RULE 16: a leaf that is bad stays so. Anything more is for the user to give up.
  if (node->level == 1 && doubt_allows_loss(place_in(&metadata.layout, node, false))) return true;
  metadata.damage = (damage_t){node->level, node->index};
  return false;
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_LEVELS deep.
static bool copy_from(const layout_t* grown, uint32_t level, uint32_t index) {
  node_t node = {.level = level, .index = index};
  if (!tree_get(level, index, &node.entry)) return false;
  if (!(node.entry.flags & ENTRY_STORED)) return true;
  for (uint32_t mirror = 0; mirror < 2; mirror++) {
    uint32_t to = place_in(grown, &node, mirror);
    if (to != 0 && !copy_node(&node, to)) return false;
  }
  if (level == 1) {
    metadata.progress.done = index;
    return true;
  }
  uint32_t end = min_u32((index + 1) * ENTRIES_PER_NODE, layout_nodes(&metadata.layout, level - 1));
  for (uint32_t child = index * ENTRIES_PER_NODE; child < end; child++) {
    if (!copy_from(grown, level - 1, child)) return false;
  }
  return true;
}

// The third header would otherwise stay among the data, with key slots that nothing removes.
static bool clear_old_end(void) {
  uint32_t shift = ssd.drive.sector_shift;
  uint64_t first = header_block(COPIES - 1, low_half(metadata.superblock.drive_blocks));
  return ssd_overwrite_sectors(first << shift, (uint32_t)LAST_COPY_FROM_END << shift);
}

// The old top node becomes the first of its level, below as many new ones as it takes.
static bool move_in(const layout_t* grown, uint32_t drive_blocks) {
  static const entry_t ZEROS = {.flags = ENTRY_ZEROS};
  superblock_t next = metadata.superblock;
  uint32_t old_top = metadata.layout.top_level;
  next.drive_blocks = drive_blocks;
  next.flags &= ~(uint32_t)SUPERBLOCK_MIGRATED;
  next.layout = metadata.layout = *grown;
  engine_set_layout(grown);
  return tree_restart(&ZEROS) && tree_put(old_top, 0, &next.root) && checkpoint_as(&next, true);
}

status_t growth_fill_drive(void) {
  status_t status = volume_require_writable();
  if (status) return status;
  if (volume.attached || engine_frozen()) return STATUS_WRONG_STATE;
  if (!engine_has_log()) return STATUS_LAB_MISMATCH;
  uint32_t before = low_half(metadata.superblock.drive_blocks), blocks = ssd_usable_blocks();
  layout_t grown = layout_after_growth(&metadata.layout, blocks);
  // RULE 8: until a superblock names the new tree, all that the old one names must stay whole.
  if (grown.data_blocks <= metadata.layout.data_blocks || grown.level_start[0] < before) {
    return STATUS_TOO_SMALL;
  }
  metadata.progress.total = layout_nodes(&metadata.layout, 1);
  bool done = replay_restart_tree(0) && copy_from(&grown, metadata.layout.top_level, 0) &&
              clear_old_end() && move_in(&grown, blocks);
  metadata.progress.done = metadata.progress.total = 0;
  volume_erase_key(done ? REASON_COMMAND : REASON_WRITE_FAILED);
  if (done) return STATUS_OK;
  return metadata.damage.kind ? STATUS_DAMAGE : STATUS_SSD_FAILED;
}
