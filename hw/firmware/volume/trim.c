#include "volume/trim.h"

#include "base/words.h"
#include "engine/engine.h"
#include "engine/log.h"
#include "metadata/checkpoint.h"
#include "metadata/metadata.h"
#include "metadata/zeroing.h"
#include "ssd/commands.h"
#include "ssd/ssd.h"
#include "volume/volume.h"

static status_t failure(void) {
  if (engine_frozen()) return STATUS_WRITE_FAULT;
  return happened(EVENT(HMB_LOST)) ? STATUS_INTERRUPTED : STATUS_READ_ERROR;
}

static bool commit(const extent_t* ranges, size_t count) {
  if (happened(EVENT(LOG_FULL)) && !checkpoint(false)) return false;
  // RULE 3: the records are durable before the SSD may forget the blocks.
  bool logged = log_trims(ranges, count), forgot_slots = false;
  if (!logged || !zeroing_apply(ranges, count, &forgot_slots)) {
    // The tree is now behind the log. Only a replay can mend that.
    if (!logged || !happened(EVENT(HMB_LOST))) engine_freeze();
    return false;
  }
  // RULE 7: the slots below a zeroed node are forgotten, so a write could hit the checkpoint's.
  return !forgot_slots || checkpoint_from(0);
}

static extent_t span_of(const extent_t* ranges, size_t count) {
  extent_t span = ranges[0];
  for (size_t i = 1; i < count; i++) {
    if (ranges[i].first < span.first) span.first = ranges[i].first;
    if (ranges[i].end > span.end) span.end = ranges[i].end;
  }
  return span;
}

static void deallocate(const extent_t* ranges, size_t count, deadline_t deadline) {
  // Few enough that a drive which is slow at each range still ends a command in time.
  enum { BATCH = 64 };
  for (size_t done = 0; done < count; done += BATCH) {
    if (!ssd.drive.discards || !ssd_is_up() || expired(deadline) || host_is_stopping()) return;
    // RULE 3: a write to these blocks would be lost if it got there first. All else goes on.
    engine_hold_only(span_of(ranges + done, count - done));
    ssd_deallocate(ranges + done, min_u32(count - done, BATCH), metadata.layout.data_start);
  }
}

status_t trim(extent_t* ranges, size_t count, deadline_t deadline) {
  volume_settle_cache();
  if (!volume.attached) return STATUS_NOT_READY;
  if (engine_frozen()) return STATUS_WRITE_FAULT;
  uint64_t blocks = 0;
  for (size_t i = 0; i < count; i++) blocks += ranges[i].end - ranges[i].first;

  uint32_t held = engine_hold(HOLD_READS | HOLD_WRITES);
  bool done = engine_await(EVENT(WRITES_DRAINED)) && engine_await(EVENT(READS_DRAINED)) &&
              zeroing_survey(ranges, &count) && (count == 0 || commit(ranges, count));
  if (done) deallocate(ranges, count, deadline);
  engine_release(held);
  if (!done) return failure();

  for (uint32_t part; blocks != 0; blocks -= part) {
    REG(count_trimmed) = part = high_half(blocks) ? UINT32_MAX : low_half(blocks);
    REG(count) = MASK(COUNT__TRIMMED);
  }
  return STATUS_OK;
}
