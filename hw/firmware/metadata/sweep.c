#include "metadata/sweep.h"

#include "base/words.h"
#include "engine/engine.h"
#include "engine/log.h"
#include "metadata/checkpoint.h"
#include "metadata/metadata.h"
#include "metadata/table.h"

// A lap leaves the tail a segment behind, and each segment costs three superblocks.
enum { MOST_SEGMENTS = 16, FEWEST_LINES_IN_A_SEGMENT = 64, LINES_IN_A_STEP = 32 };
// Three lines for each log block cost 2% of the writes. A shorter lap only makes replay quicker.
enum { LINES_PER_LOG_BLOCK = 3, SHORTEST_LAP = 2048 };
// The log blocks whose writes may be in the queue, or not yet known to be durable.
enum { UNRETIRED_BLOCKS = 64 };
// An idle card finishes the sweep, so that most crashes find a short log. It looks once a second.
#define IDLE_TIME MILLISECONDS(900)
enum { WORTH_FINISHING = 64 };

static struct {
  uint32_t segments, lap;  // The latter in log blocks.
  uint32_t segment, line;
  uint32_t mark, mark_remainder;
  // For each segment: its stored leaves have every record below this.
  uint64_t covered[MOST_SEGMENTS];
  uint64_t began;  // What that will be for the segment in hand.
  uint32_t last_head;
  deadline_t last_growth;
} sweep;

static uint32_t segment_start(uint32_t segment) {
  return metadata.table_lines * segment / sweep.segments;
}

static uint32_t lines_in_step(void) {
  return min_u32(LINES_IN_A_STEP, segment_start(sweep.segment + 1) - sweep.line);
}

// The next step is due once the log has grown by that step's share of a lap.
static void set_mark(void) {
  uint32_t lines = metadata.table_lines;
  if (lines == 0) {
    sweep.mark += sweep.lap;
  } else {
    uint32_t share = sweep.mark_remainder + lines_in_step() * sweep.lap;
    sweep.mark += share / lines;
    sweep.mark_remainder = share % lines;
  }
  REG(log_mark) = sweep.mark;
}

void sweep_restart(void) {
  uint32_t lines = metadata.table_lines;
  fill_words(&sweep, 0, WORDS_OF(sweep));
  sweep.segments = min_u32(1 + lines / FEWEST_LINES_IN_A_SEGMENT, MOST_SEGMENTS);
  uint32_t longest = (checkpoint_room() - UNRETIRED_BLOCKS) * sweep.segments / (sweep.segments + 1);
  sweep.lap = min_u32(longest, max_u32(lines / LINES_PER_LOG_BLOCK, SHORTEST_LAP));
  sweep.mark = sweep.last_head = REG(log_head);
  sweep.last_growth = after(0);
  set_mark();
}

static void end_segment(void) {
  sweep.covered[sweep.segment] = sweep.began;
  // RULE 8: the tail stays behind every record that some stored leaf may lack.
  uint64_t tail = sweep.began;
  for (uint32_t segment = 0; segment < sweep.segments; segment++) {
    if (sweep.covered[segment] < tail) tail = sweep.covered[segment];
  }
  checkpoint_from(tail);
  sweep.segment = (sweep.segment + 1) % sweep.segments;
  sweep.line = segment_start(sweep.segment);
}

static bool is_idle_with_a_long_log(void) {
  uint32_t head = REG(log_head);
  if (head != sweep.last_head) sweep.last_growth = after(0);
  sweep.last_head = head;
  return since(sweep.last_growth) >= IDLE_TIME &&
         head - low_half(metadata.superblock.tail) >= WORTH_FINISHING;
}

static void take_step(bool hurried) {
  if (sweep.line == segment_start(sweep.segment)) {
    // With no writes coming, nothing else would move the horizon.
    if (hurried && !log_sync()) return;
    if (hurried) sweep.last_head = REG(log_head);
    sweep.began = metadata_place(REG(log_retired));
  }
  uint32_t lines = lines_in_step();
  if (lines != 0 && !table_start_scan(SCAN_SWEEP, sweep.line, lines)) return;
  sweep.line += lines;
  if (sweep.line == segment_start(sweep.segment + 1)) {
    if (!engine_await(EVENT(SCAN_IDLE))) return;
    end_segment();
  }
  if (!happened(EVENT(LOG_MARKED))) sweep.mark = REG(log_head);
  set_mark();
}

uint32_t sweep_run(void) {
  if (!engine_has_log()) return 0;
  bool hurried = is_idle_with_a_long_log() || happened(EVENT(LOG_FULL));
  if (!hurried && !happened(EVENT(LOG_MARKED))) return EVENT(LOG_MARKED) | EVENT(LOG_FULL);
  if (happened(EVENT(SCAN_IDLE))) take_step(hurried);
  return EVENT(SCAN_IDLE);
}
