#include "metadata/table.h"

#include "base/words.h"
#include "engine/engine.h"
#include "metadata/host_buffer.h"
#include "metadata/metadata.h"

// A line's state is one word.
static uint32_t pages_of_states(uint32_t lines) { return (lines + PAGE_WORDS - 1) / PAGE_WORDS; }

uint32_t table_pages(uint32_t lines) { return lines + pages_of_states(lines); }

uint32_t table_lines_available(void) {
  // Without a log, a lost table could not be made up for.
  if (!engine_has_log()) return 0;
  uint32_t pages = hmb_pages();
  return min_u32(layout_nodes(&metadata.layout, 1),
                 pages - (pages + PAGE_WORDS) / (PAGE_WORDS + 1));
}

static bool await_scan(void) {
  return engine_await(EVENT(SCAN_IDLE)) && !engine_frozen() && !happened(EVENT(HMB_LOST));
}

bool table_start_scan(scan_t scan, uint32_t first, uint32_t count) {
  if (!await_scan()) return false;
  REG(scan_first) = first;
  REG(scan_count) = count;
  REG(scan) = PUT(SCAN__OP, scan) | MASK(SCAN__GO);
  return true;
}

static bool run_scan(scan_t scan, extent_t leaves) {
  uint32_t lines = metadata.table_lines, count = leaves.end - leaves.first;
  if (lines == 0 || count == 0) return true;
  return table_start_scan(scan, count < lines ? leaves.first : 0, min_u32(count, lines)) &&
         await_scan();
}

bool table_open(uint32_t lines) {
  uint32_t mask = 0;
  while (mask + 1 < lines) mask = 2 * mask + 1;
  engine_use_hmb(false);
  metadata.table_lines = lines;
  REG(table_lines) = lines;
  REG(table_mask) = mask;
  REG(table_first_page) = pages_of_states(lines);
  engine_use_hmb(lines != 0);
  return run_scan(SCAN_CLEAR, (extent_t){0, lines});
}

bool table_sweep(extent_t leaves) { return run_scan(SCAN_SWEEP, leaves); }

bool table_drop(extent_t leaves) {
  engine_set_range((extent_t){leaves.first * ENTRIES_PER_NODE, leaves.end * ENTRIES_PER_NODE});
  return run_scan(SCAN_DROP, leaves);
}
