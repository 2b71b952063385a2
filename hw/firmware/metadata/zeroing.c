#include "metadata/zeroing.h"

#include "metadata/metadata.h"
#include "metadata/table.h"
#include "metadata/tree.h"

typedef struct {
  extent_t whole;  // The range's whole leaves.
  bool applying;   // Else only finding out.
  // A parent hears of a write only when its child is stored. This says that all of them have.
  bool zeros_are_known;
  bool changes, zeroes_inner_node;
} walk_t;

static extent_t whole_leaves(extent_t range) {
  uint32_t first = range.first + (0u - range.first) % ENTRIES_PER_NODE;
  uint32_t end = range.end - range.end % ENTRIES_PER_NODE;
  return first < end ? (extent_t){first, end} : (extent_t){range.end, range.end};
}

static bool holds_inner_node(extent_t range) {
  if (range.first == range.end) return false;
  uint32_t node = index_above(range.first, 2);
  extent_t below = layout_extent(&metadata.layout, 2, node);
  if (below.first != range.first) {
    if (below.end >= range.end) return false;
    below = layout_extent(&metadata.layout, 2, node + 1);
  }
  return below.end <= range.end;
}

static bool visit_blocks(walk_t* walk, uint32_t first, uint32_t end) {
  static const entry_t ZEROS = {.flags = ENTRY_ZEROS};
  for (uint32_t block = first; block < end; block++) {
    entry_t entry;
    if (walk->applying) {
      if (!tree_put(0, block, &ZEROS)) return false;
    } else if (!walk->changes || block == first || block % ENTRIES_PER_NODE == 0) {
      // A leaf that cannot be had must fail the trim before its record could stop a recovery.
      if (!tree_reach(0, block, &entry)) return false;
      walk->changes |= !(entry.flags & ENTRY_ZEROS);
    }
  }
  return true;
}

static bool visit_edges(walk_t* walk, extent_t range) {
  return visit_blocks(walk, range.first, walk->whole.first) &&
         visit_blocks(walk, walk->whole.end, range.end);
}

// A node inside the range is never read, so this also heals one that is bad.
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_LEVELS deep.
static bool visit(walk_t* walk, uint32_t level, uint32_t index) {
  extent_t below = layout_extent(&metadata.layout, level, index);
  extent_t part = extent_overlap(below, walk->whole);
  entry_t entry;
  if (part.first >= part.end) return true;
  if (!tree_reach(level, index, &entry)) return false;
  if (walk->zeros_are_known && (entry.flags & ENTRY_ZEROS)) return true;
  if (extent_holds(walk->whole, below)) {
    walk->changes = true;
    walk->zeroes_inner_node |= level > 1;
    if (!walk->applying) return true;
    bool is_on_chip = level == 1 && metadata.table_lines == 0;
    return (!is_on_chip || (tree_drop(level, index) && tree_get(level, index, &entry))) &&
           tree_empty(level, index, &entry, ENTRY_ZEROS);
  }
  uint32_t last = index_above(part.end - 1, level - 1);
  for (uint32_t child = index_above(part.first, level - 1); child <= last; child++) {
    if (!visit(walk, level - 1, child)) return false;
  }
  return true;
}

bool zeroing_survey(extent_t* ranges, size_t* count) {
  size_t kept = 0;
  for (size_t i = 0; i < *count; i++) {
    entry_t root;
    walk_t walk = {.whole = whole_leaves(ranges[i])};
    bool large = holds_inner_node(walk.whole);
    if (large && !tree_write_back(&root)) return false;
    walk.zeros_are_known = large && (metadata.table_lines == 0 || metadata_is_stored());
    if (!visit(&walk, metadata.layout.top_level, 0) || !visit_edges(&walk, ranges[i])) return false;
    if (walk.changes) ranges[kept++] = ranges[i];
  }
  *count = kept;
  return true;
}

bool zeroing_apply(const extent_t* ranges, size_t count, bool* forgot_slots) {
  entry_t root;
  bool large = false;
  // RULE 7: these leaves may be stored at any time, so they come before any slot is forgotten.
  for (size_t i = 0; i < count; i++) {
    walk_t walk = {.whole = whole_leaves(ranges[i]), .applying = true};
    large |= holds_inner_node(walk.whole);
    if (!visit_edges(&walk, ranges[i])) return false;
  }
  for (size_t i = 0; i < count; i++) {
    walk_t walk = {.whole = whole_leaves(ranges[i]), .applying = true, .zeros_are_known = large};
    extent_t leaves = {walk.whole.first / ENTRIES_PER_NODE, walk.whole.end / ENTRIES_PER_NODE};
    if (leaves.first == leaves.end) continue;
    // A dirty node below one that is zeroed would bring its parent back when it is stored.
    if (!table_drop(leaves) || (large && !tree_write_back(&root)) ||
        !visit(&walk, metadata.layout.top_level, 0)) {
      return false;
    }
    *forgot_slots |= walk.zeroes_inner_node;
  }
  // Nodes below an inner node cannot be dropped one by one, so the chip is emptied instead.
  return !*forgot_slots || (tree_write_back(&root) && tree_restart(&root));
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_LEVELS deep.
static bool cover_stored_leaves(walk_t* walk, uint32_t level, uint32_t index) {
  extent_t part = extent_overlap(layout_extent(&metadata.layout, level, index), walk->whole);
  entry_t entry;
  if (!tree_reach(level, index, &entry)) return false;
  if (entry.flags & ENTRY_ZEROS) return true;
  if (level == 1) return visit_blocks(walk, part.first, part.end);
  uint32_t last = index_above(part.end - 1, level - 1);
  for (uint32_t child = index_above(part.first, level - 1); child <= last; child++) {
    if (!cover_stored_leaves(walk, level - 1, child)) return false;
  }
  return true;
}

bool zeroing_apply_in_table(extent_t range) {
  walk_t walk = {.whole = whole_leaves(range), .applying = true};
  extent_t leaves = {walk.whole.first / ENTRIES_PER_NODE, walk.whole.end / ENTRIES_PER_NODE};
  return visit_edges(&walk, range) &&
         (leaves.first == leaves.end ||
          (table_drop(leaves) && cover_stored_leaves(&walk, metadata.layout.top_level, 0)));
}
