#include "volume/stored_ranges.h"

#include "base/words.h"
#include "engine/engine.h"
#include "metadata/table.h"
#include "metadata/tree.h"
#include "ssd/ssd.h"
#include "volume/volume.h"

// Writes are held meanwhile.
#define WALK_TIME MILLISECONDS(20)
// About as many as that time allows for, so that no more of a busy table is stored than is needed.
enum { LEAVES_AT_ONCE = 1024 };

#define OPEN_LEAF ((const entry_t*)SCRATCH_PAGE)

typedef struct {
  stored_ranges_t* list;
  uint32_t first, next, end;
  deadline_t deadline;
  bool only_earlier;
} walk_t;

typedef enum { NODE_STORED, NODE_ONLY_CACHED, NODE_BAD } node_health_t;

static bool is_full(const walk_t* walk) {
  return walk->list->count == COUNT_OF(walk->list->ranges);
}

static void pass(walk_t* walk, uint32_t end, uint32_t flags) {
  stored_ranges_t* list = walk->list;
  uint32_t last = list->count - 1, kind = flags & ENTRY_STORED ? RANGE_STORED : RANGE_BAD;
  if (!(flags & ENTRY_ZEROS)) {
    if (list->count == 0 || list->ranges[last].kind != kind ||
        list->ranges[last].first + list->ranges[last].blocks != walk->next) {
      last = list->count++;
      list->ranges[last].first = walk->next;
      list->ranges[last].kind = kind;
    }
    list->ranges[last].blocks += end - walk->next;
  }
  walk->next = end;
}

// What pass() is to make of an entry.
static uint32_t of_interest(const walk_t* walk, uint32_t flags) {
  return walk->only_earlier && !metadata_is_earlier(flags) ? ENTRY_ZEROS : flags;
}

// RULE 13: a good copy, or a cached one, hides a bad one. The next checkpoint stores it again.
static node_health_t examine(uint32_t level, uint32_t index, const entry_t* entry) {
  entry_t plain = *entry;
  plain.flags = ENTRY_STORED | (entry->flags & ENTRY_KEY);
  plain.spare = 0;
  uint32_t own = layout_node_block(&metadata.layout, level, index, entry, false);
  uint32_t mirror = layout_node_block(&metadata.layout, level, index, entry, true);
  if (engine_open_with((block_t){level, own, index}, &plain) == BLOCK_GOOD &&
      (mirror == 0 || engine_check((block_t){level, mirror, index}, &plain) == BLOCK_GOOD)) {
    return NODE_STORED;
  }
  if (engine_frozen()) {
    return tree_get(level - 1, index * ENTRIES_PER_NODE, &plain) ? NODE_ONLY_CACHED : NODE_BAD;
  }
  if (!tree_touch(level, index)) return NODE_BAD;
  clear_events(EVENT(READ_MIRROR));
  metadata.mended++;
  return NODE_ONLY_CACHED;
}

static void visit_leaf(walk_t* walk, uint32_t end, bool is_open) {
  while (walk->next < end && !is_full(walk)) {
    entry_t entry;
    uint32_t block = walk->next;
    if (is_open) {
      uint32_t flags = OPEN_LEAF[block % ENTRIES_PER_NODE].flags;
      while (block < end && OPEN_LEAF[block % ENTRIES_PER_NODE].flags == flags) block++;
      pass(walk, block, of_interest(walk, flags));
    } else {
      bool found = tree_get(0, block, &entry);
      pass(walk, block + 1, found ? of_interest(walk, entry.flags) : ENTRY_LOST);
    }
  }
}

// Returns false when it is time to stop.
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_LEVELS deep.
static bool visit(walk_t* walk, uint32_t level, uint32_t index) {
  if (is_full(walk) || walk->next == walk->end) return false;
  if (walk->next != walk->first && expired(walk->deadline)) return false;
  uint32_t end = min_u32(layout_extent(&metadata.layout, level, index).end, walk->end);
  entry_t entry;
  if (!tree_get(level, index, &entry)) {
    entry.flags = ENTRY_LOST;
  } else if (walk->only_earlier && (entry.flags & ENTRY_LOST)) {
    entry.flags = ENTRY_ZEROS;
  }
  node_health_t health = entry.flags & ENTRY_STORED ? examine(level, index, &entry) : NODE_BAD;
  bool reseals = walk->only_earlier && health == NODE_STORED && metadata_is_earlier(entry.flags);
  if (health == NODE_BAD || (reseals && !tree_touch(level, index))) {
    pass(walk, end, entry.flags & ENTRY_ZEROS);
  } else if (level == 1) {
    visit_leaf(walk, end, health == NODE_STORED && !engine_frozen());
  }
  while (walk->next < end) {
    if (level == 1 || !visit(walk, level - 1, index_above(walk->next, level - 1))) return false;
  }
  return true;
}

// An entry may say zeros until the node below it is stored.
static bool store_nodes(walk_t* walk) {
  entry_t root;
  if (!engine_await(EVENT(WRITES_DRAINED))) return false;
  if (metadata.table_lines != 0 && !metadata_is_stored()) {
    uint32_t leaf = walk->first / ENTRIES_PER_NODE;
    extent_t leaves = {leaf, min_u32(leaf + LEAVES_AT_ONCE, walk->end / ENTRIES_PER_NODE)};
    walk->end = leaves.end * ENTRIES_PER_NODE;
    if (!table_sweep(leaves)) return false;
  }
  return tree_write_back(&root);
}

status_t stored_ranges(uint64_t first, stored_ranges_t* list) {
  if (!ssd_is_up()) return STATUS_NO_SSD;
  volume_settle_cache();
  if (!volume.attached) return STATUS_WRONG_STATE;
  if (first >= metadata.layout.data_blocks) return STATUS_INVALID_FIELD;

  fill_words(list, 0, WORDS_OF(*list));
  uint32_t held = engine_hold(HOLD_WRITES);
  walk_t walk = {list, low_half(first), low_half(first), metadata.layout.data_blocks, 0, false};
  bool stored = store_nodes(&walk) || engine_frozen();
  walk.deadline = after(WALK_TIME);
  if (!metadata_has_tree()) {
    pass(&walk, walk.end, ENTRY_STORED);
  } else if (stored) {
    visit(&walk, metadata.layout.top_level, 0);
  }
  engine_release(held);
  list->next = walk.next;
  if (happened(EVENT(HMB_LOST))) return STATUS_INTERRUPTED;
  return stored && ssd_is_up() ? STATUS_OK : STATUS_SSD_FAILED;
}

// No record stands for a node that was only touched, so it counts once it is stored.
static bool walk_earlier(walk_t* walk) {
  entry_t root;
  if (!store_nodes(walk)) return false;
  walk->deadline = after(WALK_TIME);
  visit(walk, metadata.layout.top_level, 0);
  extent_t leaves = {walk->first / ENTRIES_PER_NODE, (walk->next - 1) / ENTRIES_PER_NODE + 1};
  return table_sweep(leaves) && tree_write_back(&root) && !engine_frozen() && ssd_is_up();
}

status_t earlier_ranges(uint32_t first, uint32_t given_up, stored_ranges_t* list) {
  if (!ssd_is_up()) return STATUS_NO_SSD;
  volume_settle_cache();
  if (volume_state() != STATE_UNLOCKED || !(metadata.superblock.flags & SUPERBLOCK_EARLIER_KEY)) {
    return STATUS_WRONG_STATE;
  }
  if (first > metadata.layout.data_blocks || given_up > first) return STATUS_INVALID_FIELD;

  fill_words(list, 0, WORDS_OF(*list));
  uint32_t held = engine_hold(HOLD_WRITES);
  walk_t walk = {list, first, first, metadata.layout.data_blocks, 0, true};
  bool walked = first == walk.end || walk_earlier(&walk);
  engine_release(held);
  list->next = walk.next;
  if (happened(EVENT(HMB_LOST))) return STATUS_INTERRUPTED;
  if (!walked) return STATUS_SSD_FAILED;
  uint32_t reached = list->count ? low_half(list->ranges[0].first) : walk.next;
  if (given_up <= metadata.resealed && reached > metadata.resealed) metadata.resealed = reached;
  return STATUS_OK;
}
