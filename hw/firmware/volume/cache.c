#include "volume/cache.h"

#include "engine/engine.h"
#include "engine/log.h"
#include "metadata/checkpoint.h"
#include "metadata/host_buffer.h"
#include "metadata/loader.h"
#include "metadata/replay.h"
#include "metadata/sweep.h"
#include "metadata/table.h"
#include "volume/state.h"

static uint32_t lines_wanted(void) { return volume.wants_hmb ? table_lines_available() : 0; }

static bool await_stillness(void) {
  return log_drain() && engine_await(EVENT(READS_DRAINED)) && engine_await(EVENT(ENGINE_QUIET));
}

// The dirty leaves went with the table, but the log has everything that they held.
static void rebuild(void) {
  // Lost with no reset: DMA to that memory fails, so it is not tried again.
  if (hmb_grant() == volume.hmb_grant) hmb_revoke();
  if (engine_frozen() || !await_stillness()) {
    volume_erase_key(REASON_WRITE_FAILED);
    return;
  }
  volume.hmb_grant = hmb_grant();
  // RULE 9: the log must reach the head that the card knows.
  uint64_t head = metadata_place(REG(log_head));
  log_places_t places = {head, head, head, head};
  bool rebuilt = !replay(&places, lines_wanted()) && (metadata_is_stored() || checkpoint(false));
  if (!rebuilt && !happened(EVENT(HMB_LOST))) {
    volume_erase_key(engine_frozen() ? REASON_WRITE_FAILED : REASON_LOG_CUT_SHORT);
  }
}

static void move(void) {
  bool moved = await_stillness() && (metadata_is_stored() || checkpoint(false));
  if (moved) {
    volume.hmb_grant = hmb_grant();
    moved = replay_restart_tree(lines_wanted());
  }
  if (moved || happened(EVENT(HMB_LOST))) return;
  engine_freeze();
  if (metadata.table_lines) volume_erase_key(REASON_WRITE_FAILED);
}

static bool is_settled(void) {
  // A frozen engine cannot store nodes, so it never moves into a table.
  if (engine_frozen() && metadata.table_lines == 0) return true;
  bool same_memory = metadata.table_lines == 0 || volume.hmb_grant == hmb_grant();
  return !happened(EVENT(HMB_LOST)) && same_memory && lines_wanted() == metadata.table_lines;
}

void volume_settle_cache(void) {
  if (!engine_running() || volume.parked || is_settled()) return;
  uint32_t held = engine_hold(HOLD_READS | HOLD_WRITES);
  while (engine_running() && !is_settled()) {
    if (happened(EVENT(HMB_LOST))) {
      rebuild();
    } else {
      move();
    }
  }
  if (!engine_running()) return;
  sweep_restart();
  loader_restart();
  engine_release(held);
}

void volume_park(void) {
  if (!engine_running() || metadata.table_lines == 0) return;
  volume.parked = true;
  engine_park(true);
  if (!engine_await_stillness()) engine_lose_hmb();
}

void volume_unpark(bool kept) {
  if (!volume.parked) return;
  if (!kept) engine_lose_hmb();
  volume.parked = false;
  engine_park(false);
}
