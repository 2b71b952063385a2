#include "volume/key_change.h"

#include "engine/engine.h"
#include "engine/memory_key.h"
#include "metadata/tree.h"
#include "volume/volume.h"

static bool has_earlier_key(void) { return metadata.superblock.flags & SUPERBLOCK_EARLIER_KEY; }

// Leaves the log empty, and the ciphers idle.
static status_t come_to_rest(void) {
  status_t status = volume_checkpoint();
  return status || engine_await_stillness() ? status : STATUS_SSD_FAILED;
}

static status_t take_key(const unlock_t* unlock) {
  superblock_t* superblock = &metadata.superblock;
  status_t status = come_to_rest();
  if (status) return status;
  // So that the root is under the new key too. A top node that is bad stays as it is.
  if (superblock->root.flags & ENTRY_STORED) tree_touch(metadata.layout.top_level, 0);
  if (!engine_await_stillness()) return STATUS_SSD_FAILED;

  superblock->flags = (superblock->flags ^ SUPERBLOCK_KEY_BIT) | SUPERBLOCK_EARLIER_KEY;
  superblock->key_label = unlock->key_label;
  superblock->resealed = metadata.resealed = 0;
  engine_set_key_flag(metadata_key_flag());
  bool keyed = engine_change_key(unlock->key) && (volume.attached || memory_key_make());
  status = keyed ? volume_checkpoint() : STATUS_INTERNAL_ERROR;
  // No record may be sealed under a key that the superblocks do not have.
  if (status && engine_running()) volume_erase_key(REASON_WRITE_FAILED);
  return status;
}

status_t key_change_begin(const unlock_t* unlock) {
  status_t status = volume_require_writable();
  if (status) return status;
  if (unlock->key_label == 0) return STATUS_INVALID_FIELD;
  if (unlock->key_label == metadata.superblock.key_label) return STATUS_OK;
  if (!engine_has_log()) return STATUS_LAB_MISMATCH;
  if (has_earlier_key() || engine_frozen()) return STATUS_WRONG_STATE;
  uint32_t held = engine_hold(HOLD_READS | HOLD_WRITES);
  status = take_key(unlock);
  if (engine_running()) engine_release(held);
  return status;
}

static status_t drop_key(void) {
  superblock_t* superblock = &metadata.superblock;
  // Until a checkpoint has them, nodes that were sealed again could be lost with the table.
  status_t status = volume_checkpoint();
  if (status) return status;
  if (superblock->resealed != metadata.layout.data_blocks) return STATUS_WRONG_STATE;
  superblock->flags &= ~(uint32_t)SUPERBLOCK_EARLIER_KEY;
  status = come_to_rest();
  if (status) {
    // The host must keep the key for as long as a superblock may ask for it.
    superblock->flags |= SUPERBLOCK_EARLIER_KEY;
    return status;
  }
  return engine_drop_earlier_key() ? STATUS_OK : STATUS_INTERNAL_ERROR;
}

status_t key_change_end(void) {
  status_t status = volume_require_writable();
  if (status || !has_earlier_key()) return status;
  uint32_t held = engine_hold(HOLD_READS | HOLD_WRITES);
  status = drop_key();
  if (engine_running()) engine_release(held);
  return status;
}
