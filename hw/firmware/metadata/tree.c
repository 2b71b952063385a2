#include "metadata/tree.h"

#include "base/words.h"
#include "engine/engine.h"
#include "hal/console.h"
#include "metadata/doubt.h"
#include "metadata/metadata.h"

enum { OP_GET, OP_PUT, OP_DROP, OP_WRITE_BACK, OP_FORGET, OP_TOUCH };
// Faults in a row that may be answered with nothing but another try.
enum { BLIND_RETRIES = 16 };

static uint32_t blind_retries;
static struct {
  extent_t ranges[16];
  uint32_t count;
} forsaken;

static bool run(uint32_t op, uint32_t level, uint32_t index) {
  if (!engine_await(EVENT(TREE_OP_IDLE))) return false;
  blind_retries = 0;
  if (level == 0 && (op == OP_PUT || op == OP_TOUCH)) metadata.leaves_touched = true;
  REG(tree_index) = index;
  REG(tree) = PUT(TREE__OP, op) | PUT(TREE__ITEM_LEVEL, level) | MASK(TREE__GO);
  return engine_await_operation(EVENT(TREE_OP_IDLE), op != OP_GET) &&
         !(REG(tree) & MASK(TREE__FAILED));
}

static bool put(uint32_t level, uint32_t index, const entry_t* entry) {
  if (!engine_await(EVENT(TREE_OP_IDLE))) return false;
  engine_write_entry(entry);
  return run(OP_PUT, level, index);
}

// Whether a failure was about a node, and not about the engine as a whole.
static bool tree_works(void) {
  return !engine_frozen() && !engine_tree_is_off() && !happened(EVENT(HMB_LOST)) &&
         happened(EVENT(TREE_OP_IDLE));
}

bool tree_get(uint32_t level, uint32_t index, entry_t* entry) {
  if (!run(OP_GET, level, index)) return false;
  engine_read_entry(entry);
  return true;
}

bool tree_touch(uint32_t level, uint32_t index) {
  return run(OP_TOUCH, level - 1, index * ENTRIES_PER_NODE);
}

bool tree_mend(void) {
  if (!happened(EVENT(READ_MIRROR))) return false;
  uint32_t level = GET(MIRRORED_NODE__NODE_LEVEL, REG(mirrored_node));
  bool touched = tree_touch(level, REG(mirrored_node_index));
  // The touch may have read that mirror again.
  clear_events(EVENT(READ_MIRROR));
  metadata.mended += touched;
  return touched;
}

bool tree_empty(uint32_t level, uint32_t index, const entry_t* entry, uint32_t content) {
  // RULE 7: the nonce and the slot still say which slot the last checkpoint uses.
  entry_t empty = {.nonce = {entry->nonce[0], entry->nonce[1], entry->nonce[2]},
                   .flags = (uint16_t)((entry->flags & (ENTRY_SLOT | ENTRY_MOVED_SLOT)) | content),
                   .spare = entry->spare};
  return put(level, index, &empty);
}

bool tree_forsake(extent_t blocks) {
  if (forsaken.count == COUNT_OF(forsaken.ranges)) return false;
  forsaken.ranges[forsaken.count++] = blocks;
  return true;
}

void tree_forsake_nothing(void) { forsaken.count = 0; }

static bool may_lose(uint32_t level, uint32_t index) {
  if (metadata.read_only) return false;
  extent_t below = layout_extent(&metadata.layout, level, index);
  for (uint32_t i = 0; i < forsaken.count; i++) {
    if (extent_holds(forsaken.ranges[i], below)) return true;
  }
  // RULE 16: nothing above a leaf is marked lost until the user asks.
  return (level == 1 || metadata.accepts_damage) &&
         doubt_allows_loss(metadata.layout.level_start[level - 1] + index);
}

static bool give_up(uint32_t level, uint32_t index) {
  entry_t entry;
  if (!may_lose(level, index)) {
    metadata.damage = (damage_t){level, index};
    return false;
  }
  if (!tree_get(level, index, &entry) || !tree_empty(level, index, &entry, ENTRY_LOST))
    return false;
  console_print("tree node lost, from block ");
  console_print_hex(layout_extent(&metadata.layout, level, index).first, 8);
  console_print("h\n");
  return true;
}

static bool rescue_one(uint32_t level, uint32_t index) {
  for (uint32_t attempt = 1; !run(OP_GET, level - 1, index * ENTRIES_PER_NODE); attempt++) {
    if (!tree_works() || !doubt_drive_works()) return false;
    if (attempt == DOUBT_ATTEMPTS) return give_up(level, index);
    if (REG(bad_node) & MASK(BAD_NODE__UNREADABLE)) doubt_pause(attempt);
  }
  return true;
}

bool tree_rescue(uint32_t level, uint32_t index) {
  for (uint32_t above = metadata.layout.top_level; above >= level && above != 0; above--) {
    if (!rescue_one(above, index_above(index, above - level))) return false;
  }
  return true;
}

static bool rescue_above(uint32_t level, uint32_t index) {
  return tree_works() && tree_rescue(level + 1, index / ENTRIES_PER_NODE);
}

bool tree_reach(uint32_t level, uint32_t index, entry_t* entry) {
  return tree_get(level, index, entry) ||
         (rescue_above(level, index) && tree_get(level, index, entry));
}

bool tree_put(uint32_t level, uint32_t index, const entry_t* entry) {
  return put(level, index, entry) || (rescue_above(level, index) && put(level, index, entry));
}

bool tree_drop(uint32_t level, uint32_t index) { return run(OP_DROP, level, index); }

bool tree_write_back(entry_t* root) {
  uint32_t top = metadata.layout.top_level;
  for (uint32_t level = 1; level <= top; level++) {
    if (!run(OP_WRITE_BACK, level, 0)) return false;
  }
  return tree_get(top, 0, root);
}

bool tree_restart(const entry_t* root) {
  return run(OP_FORGET, 0, 0) && put(metadata.layout.top_level, 0, root);
}

void tree_clear_fault(void) {
  if (happened(EVENT(UNWRITABLE))) engine_freeze();
  if (!happened(EVENT(TREE_FAULT)) || engine_frozen()) return;
  uint32_t level = GET(BAD_NODE__NODE_LEVEL, REG(bad_node));
  // A rescue needs the registers that an operation is using. None waits for a leaf's fault, but a
  // write-back may be the very one that has an inner node's.
  bool busy = engine_operation_pending() || !happened(EVENT(TREE_OP_IDLE));
  if (busy && (level == 1 || happened(EVENT(TREE_OP_IDLE)))) {
    engine_put_off_faults();
    return;
  }
  bool go_on = busy ? ++blind_retries <= BLIND_RETRIES : tree_rescue(level, REG(bad_node_index));
  if (go_on || happened(EVENT(HMB_LOST))) {
    REG(bad_node) = MASK(BAD_NODE__RESUME);
  } else if (metadata.replaying) {
    engine_switch_tree(false);
  } else {
    // The log has every write, so the volume is only read-only until it is recovered.
    engine_freeze();
  }
}
