#include "engine/log.h"

#include "base/words.h"
#include "engine/engine.h"

void log_restart(const uint32_t unlock_id[4], uint64_t number, uint32_t log_blocks) {
  copy_words(&REG(unlock_id), unlock_id, 4);
  REG(log_first[0]) = low_half(number);
  REG(log_first[1]) = high_half(number);
  REG(log_index) = (uint32_t)(number % log_blocks);
  REG(log) = MASK(LOG__RESTART);
}

bool log_sync(void) {
  if (!engine_has_log()) return !engine_frozen();
  REG(log) = MASK(LOG__SYNC);
  // The event follows the request by a few cycles.
  (void)REG(log);
  return engine_await(EVENT(LOG_SYNCED)) && !engine_frozen();
}

bool log_drain(void) {
  return engine_await(EVENT(WRITES_DRAINED)) && log_sync() && engine_await(EVENT(WRITES_DRAINED));
}

static bool await_room(void) { return engine_await_clear(&REG(log), MASK(LOG__BUSY)); }

bool log_trims(const extent_t* ranges, size_t count) {
  if (!engine_has_log()) return true;
  // While the log drains, each record would get a block of its own.
  engine_drain_log(false);
  bool taken = await_room();
  for (size_t i = 0; i < count && taken; i++) {
    engine_set_range(ranges[i]);
    REG(log) = MASK(LOG__TRIM);
    taken = await_room();
  }
  engine_drain_log(true);
  return taken && engine_await(EVENT(WRITES_DRAINED));
}

bool log_replay(uint32_t* next, uint32_t count, extent_t range) {
  engine_set_range(range);
  REG(replay) = PUT(REPLAY__FIRST, *next) | PUT(REPLAY__COUNT, count) | MASK(REPLAY__GO);
  if (!engine_await(EVENT(REPLAY_IDLE))) return false;
  *next = GET(REPLAY__REACHED, REG(replay));
  return true;
}

bool log_await_replay(void) { return engine_await(EVENT(REPLAY_APPLIED)); }
