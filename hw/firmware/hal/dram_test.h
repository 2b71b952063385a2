// Tests of card DRAM, by the hardware and at its speed. They overwrite the pages that they test.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Nothing else uses the spare pages, which are the last.
enum { DRAM_PAGES = 1 << 17, DRAM_SPARE_PAGES = 256 };

typedef enum { DRAM_GOOD, DRAM_WRONG, DRAM_SILENT, DRAM_ABSENT } dram_outcome_t;

// As the Diagnose command gives it.
typedef struct {
  uint32_t outcome, pages;
  uint32_t write_mb_per_s, read_mb_per_s;
  uint32_t wrong_beats, first_wrong_address;
  uint64_t wrong_lines;
} dram_report_t;

// These two return whether the report is still good. `pattern` is not 0.
bool dram_fill(dram_report_t* report, uint32_t first, uint32_t pattern, bool invert);
bool dram_check(dram_report_t* report, uint32_t first, uint32_t pattern, bool invert);
// Has every bit of these pages hold both a 0 and a 1.
dram_report_t dram_test(uint32_t first, uint32_t pages);
