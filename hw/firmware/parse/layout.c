#include "parse/layout.h"

enum { FEWEST_LOG_BLOCKS = 256, FEWEST_JOURNAL_BLOCKS = 128, MOST_JOURNAL_BLOCKS = 8192 };

static uint32_t clamp(uint32_t value, uint32_t least, uint32_t most) {
  if (value < least) return least;
  return value > most ? most : value;
}

static uint32_t journal_within(uint32_t blocks) {
  uint32_t journal = MOST_JOURNAL_BLOCKS;
  while (journal > blocks && journal > FEWEST_JOURNAL_BLOCKS) journal /= 2;
  return journal;
}

static uint32_t levels_of(const layout_t* layout) {
  uint32_t level = 1;
  while (layout_nodes(layout, level) > 1) level++;
  return level;
}

static void size_data(layout_t* layout, uint32_t room_for_data) {
  layout->data_blocks = room_for_data - room_for_data % DATA_ALIGNMENT;
  layout->top_level = levels_of(layout);
}

// Of room for data, tree and mirrors.
static uint32_t share_of_data(uint32_t room) {
  enum { DATA_SHARE = 8128, WHOLE = 8257 };
  return room / WHOLE * DATA_SHARE + room % WHOLE * DATA_SHARE / WHOLE;
}

// Returns the block after the last.
static uint32_t place_levels(const layout_t* layout, uint32_t* starts, uint32_t lowest,
                             uint32_t next) {
  for (uint32_t level = lowest; level <= layout->top_level; level++) {
    starts[level - 1] = next;
    next += 2 * layout_nodes(layout, level);
  }
  return next;
}

// Places the levels from block `next` on, and then the data.
static void place_tree(layout_t* layout, uint32_t next, uint32_t room_for_data) {
  size_data(layout, room_for_data);
  next = place_levels(layout, layout->level_start, 1, next);
  layout->data_start = (next + DATA_ALIGNMENT - 1) / DATA_ALIGNMENT * DATA_ALIGNMENT;
}

layout_t layout_of_new_volume(uint32_t drive_blocks) {
  enum { ROUNDING_BLOCKS = 339 };
  layout_t layout = {
      .log_start = {FRONT_BLOCKS},
      .log_blocks = clamp(drive_blocks / 400, FEWEST_LOG_BLOCKS, UINT32_MAX),
      .journal_blocks = journal_within(drive_blocks / 256),
      .spare_blocks = clamp(drive_blocks / 65536, 16, 1024),
  };
  layout.journal_start = FRONT_BLOCKS + layout.log_blocks;
  layout.spare_start = layout.journal_start + layout.journal_blocks;
  uint32_t tree_start = layout.spare_start + layout.spare_blocks;
  uint32_t room = drive_blocks - tree_start - layout.log_blocks - ROUNDING_BLOCKS;
  place_tree(&layout, tree_start, share_of_data(room));
  layout.log_start[1] =
      place_levels(&layout, layout.mirror_start, 2, layout.data_start + layout.data_blocks);
  return layout;
}

layout_t layout_after_growth(const layout_t* before, uint32_t drive_blocks) {
  enum { ROUNDING_BLOCKS = 83 };
  layout_t fresh = layout_of_new_volume(drive_blocks);
  layout_t layout = {
      .data_start = before->data_start,
      .log_blocks = fresh.log_blocks,
      .journal_blocks = fresh.journal_blocks,
      .spare_start = before->spare_start,
      .spare_blocks = before->spare_blocks,
  };
  size_data(&layout, share_of_data(drive_blocks - layout.data_start - 2 * layout.log_blocks -
                                   layout.journal_blocks - ROUNDING_BLOCKS));
  layout.log_start[0] = layout.data_start + layout.data_blocks;
  layout.journal_start = layout.log_start[0] + layout.log_blocks;
  uint32_t next = layout.journal_start + layout.journal_blocks;
  next = place_levels(&layout, layout.level_start, 1, next);
  layout.log_start[1] = place_levels(&layout, layout.mirror_start, 2, next);
  return layout;
}

layout_t layout_of_format_1(uint32_t drive_blocks) {
  enum { ROUNDING_BLOCKS = 512 };
  layout_t layout = {
      .log_start = {FRONT_BLOCKS},
      .log_blocks = clamp(drive_blocks / 4096, 1024, 32768),
      .flags = LAYOUT_INTERLEAVED,
  };
  uint32_t tree_start = FRONT_BLOCKS + layout.log_blocks;
  uint32_t room = drive_blocks - tree_start - ROUNDING_BLOCKS;
  place_tree(&layout, tree_start, room / (ENTRIES_PER_NODE + 1) * (ENTRIES_PER_NODE - 1));
  return layout;
}

layout_t layout_after_migration(uint32_t drive_blocks) {
  layout_t layout = layout_of_format_1(drive_blocks);
  uint32_t old_log = layout.log_blocks;
  layout.spare_start = COPY_DISTANCE + 2 * HEADER_BLOCKS;
  layout.spare_blocks = 64;
  layout.log_blocks = clamp(old_log / 8, FEWEST_LOG_BLOCKS, UINT32_MAX);
  layout.log_start[1] = FRONT_BLOCKS + old_log - layout.log_blocks;
  layout.journal_start = FRONT_BLOCKS + layout.log_blocks;
  layout.journal_blocks = journal_within(old_log / 8);

  uint32_t next = layout.journal_start + layout.journal_blocks;
  for (uint32_t level = layout.top_level; level > 1; level--) {
    uint32_t blocks = 2 * layout_nodes(&layout, level);
    if (blocks > layout.log_start[1] - next) break;
    layout.mirror_start[level - 1] = next;
    next += blocks;
  }
  return layout;
}

static bool fits(uint32_t start, uint32_t blocks, uint32_t drive_blocks) {
  return start <= drive_blocks && blocks <= drive_blocks - start;
}

bool layout_is_valid(const layout_t* layout, uint32_t drive_blocks) {
  bool valid = layout->data_blocks != 0 && layout->data_blocks % DATA_ALIGNMENT == 0 &&
               layout->top_level == levels_of(layout) && layout->log_blocks >= FEWEST_LOG_BLOCKS &&
               layout->journal_blocks == journal_within(layout->journal_blocks) &&
               layout->spare_blocks <= UINT16_MAX &&
               fits(layout->data_start, layout->data_blocks, drive_blocks) &&
               fits(layout->log_start[0], layout->log_blocks, drive_blocks) &&
               fits(layout->log_start[1], layout->log_blocks, drive_blocks) &&
               fits(layout->journal_start, layout->journal_blocks, drive_blocks) &&
               fits(layout->spare_start, layout->spare_blocks, drive_blocks);
  for (uint32_t level = 1; valid && level <= layout->top_level; level++) {
    uint32_t blocks = 2 * layout_nodes(layout, level);
    valid = fits(layout->level_start[level - 1], blocks, drive_blocks) &&
            fits(layout->mirror_start[level - 1], blocks, drive_blocks);
  }
  return valid;
}

// The lowest level of inner nodes is the last to get mirrors.
bool layout_lacks_mirrors(const layout_t* layout) {
  return layout->top_level > 1 && layout->mirror_start[1] == 0;
}

uint32_t layout_node_block(const layout_t* layout, uint32_t level, uint32_t index,
                           const entry_t* entry, bool mirror) {
  bool slot = entry->flags & ENTRY_SLOT, moved_slot = entry->flags & ENTRY_MOVED_SLOT;
  if (entry->spare && slot == moved_slot)
    return mirror ? 0 : layout->spare_start + entry->spare - 1;
  uint32_t start = (mirror ? layout->mirror_start : layout->level_start)[level - 1];
  if (start == 0) return 0;
  return start + (layout->flags & LAYOUT_INTERLEAVED ? 2 * index : index) +
         (slot ? layout_slot_distance(layout, level) : 0);
}

extent_t layout_extent(const layout_t* layout, uint32_t level, uint32_t index) {
  if (level >= MAX_LEVELS) return (extent_t){0, layout->data_blocks};
  uint32_t first = index << (NODE_INDEX_BITS * level);
  uint32_t span = 1u << (NODE_INDEX_BITS * level);
  uint32_t left = layout->data_blocks - first;
  return (extent_t){first, first + (span < left ? span : left)};
}

bool entry_is_valid(const entry_t* entry) {
  uint32_t content = entry->flags & ~(uint32_t)(ENTRY_SLOT | ENTRY_MOVED_SLOT | ENTRY_KEY);
  return content == ENTRY_STORED || content == ENTRY_ZEROS || content == ENTRY_LOST;
}
