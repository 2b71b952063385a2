#include "hal/dram_test.h"

#include "base/words.h"
#include "hal/background.h"
#include "hal/diagnostics.h"

// Sixteen times what a page takes on the slowest clock, since I/O may go on beside the test.
#define PAGE_TIME MICROSECONDS(64)

static bool is_busy(void) { return DIAG(dram) & DIAG_MASK(DRAM__BUSY); }

static bool run(dram_report_t* report, uint32_t first, uint32_t pattern, uint32_t how,
                uint32_t* mb_per_s) {
  // Odd, so that no pattern starts as 0, and large, so that none starts as mostly zeros.
  const uint32_t spread = 0x9E3779B1;
  enum { TICKS_PER_MICROSECOND = 250 };
  if (!board_has_dram()) {
    report->outcome = DRAM_ABSENT;
    return false;
  }
  if (!is_busy()) {
    DIAG(dram_first) = first;
    DIAG(dram_last) = first + report->pages - 1;
    DIAG(dram_seed) = pattern * spread;
    DIAG(dram) = how | DIAG_MASK(DRAM__GO);
    deadline_t started = after(0), deadline = after(MILLISECONDS(1) + report->pages * PAGE_TIME);
    while (is_busy() && !expired(deadline)) doze(0, next_look(started));
  }
  if (is_busy()) {
    report->outcome = DRAM_SILENT;
    return false;
  }
  *mb_per_s =
      (uint32_t)((uint64_t)report->pages * PAGE_BYTES * TICKS_PER_MICROSECOND / DIAG(dram_elapsed));
  return true;
}

bool dram_fill(dram_report_t* report, uint32_t first, uint32_t pattern, bool invert) {
  return run(report, first, pattern, DIAG_PUT(DRAM__INVERT, invert), &report->write_mb_per_s);
}

bool dram_check(dram_report_t* report, uint32_t first, uint32_t pattern, bool invert) {
  uint32_t how = DIAG_MASK(DRAM__CHECK) | DIAG_PUT(DRAM__INVERT, invert);
  if (!run(report, first, pattern, how, &report->read_mb_per_s)) return false;
  if (DIAG(dram_wrong_beats) == 0) return true;
  report->outcome = DRAM_WRONG;
  report->wrong_beats = DIAG(dram_wrong_beats);
  report->first_wrong_address = DIAG(dram_first_wrong);
  report->wrong_lines = join_halves(DIAG(dram_wrong_bits[0]), DIAG(dram_wrong_bits[1]));
  return false;
}

dram_report_t dram_test(uint32_t first, uint32_t pages) {
  dram_report_t report = {.pages = pages};
  for (int invert = 0; invert < 2; invert++) {
    if (!dram_fill(&report, first, 1, invert) || !dram_check(&report, first, 1, invert)) break;
  }
  return report;
}
