#include "volume/volume.h"

#include "engine/engine.h"
#include "engine/log.h"
#include "engine/self_test.h"
#include "metadata/checkpoint.h"
#include "metadata/host_buffer.h"
#include "metadata/loader.h"
#include "metadata/sweep.h"
#include "metadata/tree.h"
#include "ssd/commands.h"
#include "ssd/ssd.h"

void volume_power_on(void) {
  engine_refuse(STATUS_NOT_READY);
  volume.self_test_failed = !self_test();
  if (volume.self_test_failed) volume.reason = REASON_SELF_TEST;
}

static status_t check_unlock(const unlock_t* unlock) {
  if (volume.self_test_failed) return STATUS_SELF_TEST_FAILED;
  if (!ssd_is_up()) return STATUS_NO_SSD;
  if (engine_running()) return STATUS_WRONG_STATE;
  if ((unlock->rung != RUNG_REAL) != DS_LAB) return STATUS_LAB_MISMATCH;
  if (unlock->rung > RUNG_ALL || (unlock->flags & ~(uint32_t)UNLOCK_KNOWN_FLAGS)) {
    return STATUS_INVALID_FIELD;
  }
  if (unlock->drive_blocks < MIN_DRIVE_BLOCKS || unlock->drive_blocks > ssd.drive.blocks) {
    return STATUS_TOO_SMALL;
  }
  return unlock->drive_blocks > MAX_DRIVE_BLOCKS ? STATUS_INVALID_FIELD : STATUS_OK;
}

status_t volume_format(const unlock_t* unlock) {
  status_t status = check_unlock(unlock);
  if (status) return status;
  if (unlock->flags & (UNLOCK_HAS_EARLIER_KEY | UNLOCK_READ_ONLY)) return STATUS_INVALID_FIELD;
  status = open_new(unlock, &volume.opened);
  volume_erase_key(status ? REASON_WRITE_FAILED : REASON_COMMAND);
  return status;
}

status_t volume_recover(const unlock_t* unlock) {
  status_t status = check_unlock(unlock);
  if (status) return status;
  status = open_existing(unlock, volume_kept_anchor(unlock->uuid), &volume.opened);
  if (status) {
    volume_erase_key(engine_frozen() ? REASON_WRITE_FAILED : volume.reason);
    return status;
  }
  volume.reason = REASON_COMMAND;
  // The replay may have filled a table, which Start can keep.
  volume.wants_hmb = metadata.table_lines != 0;
  volume.hmb_grant = hmb_grant();
  sweep_restart();
  loader_restart();
  return STATUS_OK;
}

static status_t require_key(void) {
  if (!ssd_is_up()) return STATUS_NO_SSD;
  return engine_running() ? STATUS_OK : STATUS_WRONG_STATE;
}

status_t volume_require_writable(void) {
  return metadata.read_only ? STATUS_WRONG_STATE : require_key();
}

status_t volume_start(bool basic) {
  status_t status = require_key();
  if (status) return status;
  if (volume.attached) return STATUS_WRONG_STATE;
  if (!metadata.read_only) volume.wants_hmb = !basic;
  volume_settle_cache();
  if (!engine_running()) return STATUS_SSD_FAILED;
  if (engine_has_log()) engine_open_memory();
  volume.attached = true;
  engine_refuse(STATUS_OK);
  volume.news |= NEWS_NAMESPACE;
  return STATUS_OK;
}

static status_t checkpoint_through_resets(bool clean) {
  do {
    volume_settle_cache();
    if (!engine_running()) return STATUS_SSD_FAILED;
    if (checkpoint(clean)) return STATUS_OK;
  } while (happened(EVENT(HMB_LOST)));
  return STATUS_SSD_FAILED;
}

status_t volume_checkpoint(void) {
  status_t status = volume_require_writable();
  return status ? status : checkpoint_through_resets(false);
}

status_t volume_sync(void) {
  status_t status = volume_require_writable();
  if (status || !engine_has_log()) return status ? status : volume_checkpoint();
  return log_sync() ? STATUS_OK : STATUS_SSD_FAILED;
}

status_t volume_lock(void) {
  if (!engine_running()) return require_key();
  engine_refuse(STATUS_NOT_READY);
  status_t status = metadata.read_only ? STATUS_OK : checkpoint_through_resets(true);
  if (engine_running()) volume_erase_key(status ? REASON_WRITE_FAILED : REASON_COMMAND);
  return status;
}

bool volume_drain(bool flush) {
  if (!engine_running() || metadata.read_only) return true;
  uint32_t held = engine_hold(HOLD_WRITES);
  bool drained = log_drain() && (!flush || ssd_flush());
  if (!drained) engine_freeze();
  engine_release(held);
  return drained;
}

static uint32_t keep_up(bool io_expected) {
  if (tree_mend()) checkpoint_from(0);
  uint32_t sweeping = sweep_run();
  bool loads = io_expected && volume.attached && sweeping != EVENT(SCAN_IDLE);
  return EVENT(READ_MIRROR) | sweeping | (loads ? loader_run() : 0);
}

static bool can_store(void) {
  return engine_running() && ssd_is_awake() && !engine_frozen() && !volume.parked &&
         !happened(EVENT(HMB_LOST));
}

uint32_t volume_maintain(bool io_expected) {
  bool offered = volume.hmb_offered && !host_is_stopping();
  volume.hmb_offered = false;
  if (ssd_is_awake() && (offered || (io_expected && happened(EVENT(HMB_LOST))))) {
    volume_settle_cache();
  }
  uint32_t events = can_store() ? keep_up(io_expected) : 0;
  if (ssd.phase == SSD_LOST) {
    if (engine_running()) volume_erase_key(REASON_SSD_LOST);
    if (!volume.self_test_failed) volume.reason = REASON_SSD_LOST;
  }
  if (!engine_running()) return 0;
  if (engine_frozen() && !metadata.read_only && volume.reason != REASON_WRITE_FAILED) {
    volume.reason = REASON_WRITE_FAILED;
    volume.news |= NEWS_READ_ONLY;
  }
  return (io_expected && !volume.parked ? EVENT(HMB_LOST) : 0) | (can_store() ? events : 0);
}
