// Where everything lies on a drive, and the entry that authenticates a block (docs/format.md).
// Nothing in parse/ touches hardware, so it also builds for the host.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ds_format.h"

// Blocks from `first` up to, but not including, `end`.
typedef struct {
  uint32_t first, end;
} extent_t;

// These take a size from MIN_DRIVE_BLOCKS to MAX_DRIVE_BLOCKS.
layout_t layout_of_new_volume(uint32_t drive_blocks);
layout_t layout_of_format_1(uint32_t drive_blocks);
// Format 1's data and tree, with all else in the room of its log.
layout_t layout_after_migration(uint32_t drive_blocks);
// The same data and spares on a larger drive, with all else after the data.
layout_t layout_after_growth(const layout_t* before, uint32_t drive_blocks);
// Whether the card can work with a table of regions, and each lies inside the drive.
bool layout_is_valid(const layout_t* layout, uint32_t drive_blocks);
bool layout_lacks_mirrors(const layout_t* layout);

// The index of the node that is `levels` above an item.
static inline uint32_t index_above(uint32_t index, uint32_t levels) {
  return levels < MAX_LEVELS ? index >> (NODE_INDEX_BITS * levels) : 0;
}

static inline uint32_t layout_nodes(const layout_t* layout, uint32_t level) {
  return index_above(layout->data_blocks - 1, level) + 1;
}

// From a node's first slot to its second.
static inline uint32_t layout_slot_distance(const layout_t* layout, uint32_t level) {
  return layout->flags & LAYOUT_INTERLEAVED ? 1 : layout_nodes(layout, level);
}

// Where the node that has this entry lies. With `mirror`, 0 if it has none.
uint32_t layout_node_block(const layout_t* layout, uint32_t level, uint32_t index,
                           const entry_t* entry, bool mirror);
// The data blocks below one item of a level.
extent_t layout_extent(const layout_t* layout, uint32_t level, uint32_t index);
bool entry_is_valid(const entry_t* entry);

static inline bool extent_holds(extent_t outer, extent_t inner) {
  return outer.first <= inner.first && inner.end <= outer.end;
}

// Its end is not after its first block if the two have none in common.
static inline extent_t extent_overlap(extent_t a, extent_t b) {
  return (extent_t){a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end};
}

static inline uint32_t header_block(uint32_t copy, uint32_t drive_blocks) {
  return copy == COPIES - 1 ? drive_blocks - LAST_COPY_FROM_END : copy * COPY_DISTANCE;
}

static inline uint32_t superblock_block(uint32_t copy, uint32_t drive_blocks) {
  return header_block(copy, drive_blocks) + HEADER_BLOCKS;
}
