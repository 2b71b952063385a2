// Bring-up stage 0: with no host and no SSD, test the DRAM, over and over.
#include "hal/dram_test.h"

#include "hal/background.h"
#include "hal/console.h"
#include "terminal/terminal.h"

// The simulator's quick tests build this with fewer.
#ifndef TESTED_PAGES
#define TESTED_PAGES DRAM_PAGES
#endif

enum { PAGE_SHIFT = 12, PAGES_PER_MIB = 256, DATA_LINES = 64 };
enum { LED_RUNNING = 1, LED_FAILED = 8, LED_PASSED = 16 };

static void print_wrong_lines(uint64_t lines) {
  enum { MOST_LISTED = 8 };
  if (__builtin_popcountll(lines) > MOST_LISTED) {
    console_print(" many data lines, 0x");
    console_print_hex((uint32_t)(lines >> 32), 8);
    console_print_hex((uint32_t)lines, 8);
    return;
  }
  for (uint32_t line = 0; line < DATA_LINES; line++) {
    if (!(lines >> line & 1)) continue;
    console_print(" DQ");
    console_print_decimal(line);
  }
}

static bool end_step(const dram_report_t* report) {
  if (report->outcome == DRAM_WRONG) {
    console_print_decimal(report->wrong_beats);
    console_print(" beats wrong from 0x");
    console_print_hex(report->first_wrong_address, 8);
    console_print(" on, at");
    print_wrong_lines(report->wrong_lines);
  } else if (report->outcome != DRAM_GOOD) {
    console_print("the controller does not answer");
  }
  console_end_line();
  return report->outcome == DRAM_GOOD;
}

static bool calibrates(void) {
  deadline_t started = after(0);
  while (!board_has_dram() && !expired(started + SECONDS(5))) doze(0, next_look(started));
  console_print(board_has_dram() ? "calibration: done" : "calibration: not done after 5 s");
  console_end_line();
  return board_has_dram();
}

static bool data_lines_work(void) {
  console_print("data lines: ");
  dram_report_t report = dram_test(0, 1);
  if (report.outcome == DRAM_GOOD) console_print("ok");
  return end_step(&report);
}

// If a bit of the address is stuck, the page that it names and page 0 are the same.
static bool address_bits_work(void) {
  console_print("address bits: ");
  dram_report_t report = {.pages = 1};
  for (uint32_t bit = 0; 1u << bit < DRAM_PAGES && report.outcome == DRAM_GOOD; bit++) {
    if (dram_fill(&report, 1u << bit, 2, false) && dram_fill(&report, 0, 3, false) &&
        !dram_check(&report, 1u << bit, 2, false)) {
      console_print("bit ");
      console_print_decimal(PAGE_SHIFT + bit);
      console_print(" fails, ");
    }
  }
  if (report.outcome == DRAM_GOOD) console_print("ok");
  return end_step(&report);
}

static bool cells_work(void) {
  console_print_decimal(TESTED_PAGES / PAGES_PER_MIB);
  console_print(" MiB: ");
  dram_report_t report = dram_test(0, TESTED_PAGES);
  if (report.outcome == DRAM_GOOD) {
    console_print("ok, written at ");
    console_print_decimal(report.write_mb_per_s);
    console_print(" MB/s and read at ");
    console_print_decimal(report.read_mb_per_s);
    console_print(" MB/s");
  }
  return end_step(&report);
}

int main(void) {
  static const duty_t DUTIES[] = {
      {terminal_run, EVENT(TYPED), .timed = true}, {console_send, 0, .timed = true}, {0}};
  background_start(DUTIES);
  REG(leds) = LED_RUNNING;
  for (;;) {
    console_print("D-Shield stage 0: DRAM test\n");
    bool passed = calibrates() && data_lines_work() && address_bits_work() && cells_work();
    REG(leds) = LED_RUNNING | (passed ? LED_PASSED : LED_FAILED);
    console_print(passed ? "PASS\n\n" : "FAIL\n\n");
    doze_for(SECONDS(10));
  }
}
