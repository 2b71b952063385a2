#include "metadata/checkpoint.h"

#include "base/words.h"
#include "engine/log.h"
#include "metadata/metadata.h"
#include "metadata/superblocks.h"
#include "metadata/table.h"
#include "metadata/tree.h"
#include "ssd/commands.h"

// For the writes that were admitted when the log filled, a trim, and blocks with no record.
enum { LOG_RESERVE = 32 };

uint32_t checkpoint_room(void) { return metadata.layout.log_blocks - LOG_RESERVE; }

void checkpoint_taken(void) { REG(keys) = MASK(KEYS__NEW_EPOCH); }

static bool store_nodes(entry_t* root) {
  // RULE 8: data and nodes are durable before a superblock points at them.
  return tree_write_back(root) && ssd_flush() && !happened(EVENT(HMB_LOST)) && !engine_frozen();
}

bool checkpoint_tree(entry_t* root) {
  return table_sweep((extent_t){0, metadata.table_lines}) && store_nodes(root);
}

static bool publish(superblock_t* next, bool clean) {
  // RULE 8: a replay may take a checkpoint before its unlock has done this.
  if (!superblocks_outrank()) return false;
  next->flags = (next->flags & ~(uint32_t)SUPERBLOCK_CLEAN) | (clean ? SUPERBLOCK_CLEAN : 0u);
  next->generation = metadata.superblock.generation + 1;
  next->spares_used = REG(spares_used);
  next->mended = metadata.mended;
  next->resealed = metadata.resealed;
  if (!superblocks_store(next)) return false;
  metadata.superblock = *next;
  checkpoint_taken();
  // RULE 7: nor is a log block used again until every superblock has let go of it.
  REG(log_limit) = low_half(next->tail) + checkpoint_room();
  REG(count) = MASK(COUNT__CHECKPOINT);
  return true;
}

static bool conclude(bool stored) {
  if (!stored && !happened(EVENT(HMB_LOST))) engine_freeze();
  return stored;
}

bool checkpoint_from(uint64_t tail) {
  if (engine_frozen()) return false;
  // A lab rung with no log has nothing else to keep its tree behind its data.
  if (!engine_has_log()) return checkpoint(false);
  // RULE 8: holding the tree does not stop a sweep that is under way.
  if (!engine_await(EVENT(SCAN_IDLE))) return conclude(false);
  superblock_t next = metadata.superblock;
  if (tail > next.tail) next.tail = tail;
  if (!metadata.replaying) {
    next.horizon = metadata_place(REG(log_horizon));
    next.durable = metadata_place(REG(log_durable));
  }
  // RULE 8: no node may be written from the root's being read until the new epoch.
  engine_hold_tree(true);
  bool stored = engine_await(EVENT(TREE_HELD)) && store_nodes(&next.root) && publish(&next, false);
  engine_hold_tree(false);
  return conclude(stored);
}

static bool store_all(superblock_t* next, bool clean) {
  next->durable = next->horizon = next->tail;
  // A read could have a leaf stored, but none is dirty once the sweep is done.
  bool stored = metadata_is_stored() ? store_nodes(&next->root) : checkpoint_tree(&next->root);
  if (stored) metadata.leaves_touched = false;
  return stored && publish(next, clean);
}

bool checkpoint_as(const superblock_t* next, bool clean) {
  superblock_t changed = *next;
  return conclude(store_all(&changed, clean));
}

bool checkpoint(bool clean) {
  if (engine_frozen()) return false;
  superblock_t next = metadata.superblock;
  uint32_t held = engine_hold(HOLD_WRITES);
  // RULE 8: the tree must have every record that the log gives up.
  bool stored = log_drain();
  next.tail = metadata_place(REG(log_head));
  stored = conclude(stored && store_all(&next, clean));
  engine_release(held);
  return stored;
}
