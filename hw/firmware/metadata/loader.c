#include "metadata/loader.h"

#include "engine/engine.h"
#include "metadata/metadata.h"
#include "metadata/table.h"
#include "metadata/tree.h"

static uint32_t next_leaf, leaves;

void loader_restart(void) {
  bool is_whole = metadata.table_lines == layout_nodes(&metadata.layout, 1);
  next_leaf = 0;
  leaves = is_whole ? metadata.table_lines : 0;
}

static bool is_stored(uint32_t level, uint32_t index) {
  entry_t entry;
  return tree_get(level, index, &entry) && (entry.flags & ENTRY_STORED);
}

// One step is the leaves of one inner node, or all those below a node that is not stored.
uint32_t loader_run(void) {
  if (next_leaf >= leaves) return 0;
  for (uint32_t level = metadata.layout.top_level; level > 1; level--) {
    uint32_t index = index_above(next_leaf, level - 1);
    if (is_stored(level, index)) continue;
    next_leaf = layout_extent(&metadata.layout, level, index).end / ENTRIES_PER_NODE;
    return EVENT(SCAN_IDLE);
  }
  uint32_t parent = next_leaf / ENTRIES_PER_NODE;
  uint32_t end = layout_extent(&metadata.layout, 2, parent).end / ENTRIES_PER_NODE;
  for (uint32_t first = next_leaf; next_leaf <= end; next_leaf++) {
    if (next_leaf < end && is_stored(1, next_leaf)) continue;
    if (first != next_leaf && !table_start_scan(SCAN_LOAD, first, next_leaf - first)) break;
    first = next_leaf + 1;
  }
  next_leaf = end;
  return EVENT(SCAN_IDLE);
}
