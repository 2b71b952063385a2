// Bring-up stage 2: with no host, find the SSD and test it, over and over. Nothing is written to
// it.
#include "ssd/ssd.h"
#include "base/words.h"
#include "hal/background.h"
#include "hal/console.h"
#include "ssd/commands.h"
#include "ssd/read_test.h"
#include "ssd/start_up.h"
#include "terminal/terminal.h"

enum { SAMPLES = 16 };
enum { LED_RUNNING = 1, LED_SSD = 4, LED_FAILED = 8, LED_PASSED = 16 };

static void print_field(const char* name, const char* field, size_t size) {
  console_print(name);
  console_print_padded(field, size);
  console_end_line();
}

static bool start_ssd(void) {
  ssd.phase = SSD_POWER_ON;
  do {
    doze(0, ssd_advance());
  } while (ssd_is_starting());
  return ssd_is_up();
}

static bool check_blocks(void) {
  for (uint32_t sample = 0; sample < SAMPLES; sample++) {
    uint64_t block = (ssd.drive.blocks - 1) * sample / (SAMPLES - 1);
    read_outcome_t outcome = ssd_test_block(block, SECONDS(2));
    if (outcome == READ_GOOD) continue;
    console_print("block ");
    console_print_hex(high_half(block), 2);
    console_print_hex(low_half(block), 8);
    console_print(outcome == READ_FAILS ? "h cannot be read" : "h differs between two reads");
    console_end_line();
    return false;
  }
  console_print("reads: ");
  console_print_decimal(SAMPLES);
  console_print(" blocks from first to last, twice each");
  console_end_line();
  return true;
}

static bool self_test(void) {
  if (!start_ssd()) return false;
  print_field("model: ", ssd.drive.model, sizeof ssd.drive.model);
  print_field("serial: ", ssd.drive.serial, sizeof ssd.drive.serial);
  print_field("firmware: ", ssd.drive.firmware, sizeof ssd.drive.firmware);
  console_print("size: ");
  console_print_decimal((uint32_t)(ssd.drive.blocks / 256));
  console_print(ssd.drive.sector_shift ? " MiB, in sectors of 512" : " MiB, in sectors of 4096");
  console_end_line();

  nvme_smart_t smart;
  if (!ssd_read_smart(&smart)) {
    console_print("the SMART log cannot be read\n");
    return false;
  }
  console_print("temperature: ");
  console_print_decimal(ssd.temperature);
  console_print(" K, critical warning: ");
  console_print_hex(smart.critical_warning, 2);
  console_end_line();
  return check_blocks();
}

int main(void) {
  // Nothing here has a data path to watch, or a host to serve.
  static const duty_t DUTIES[] = {
      {terminal_run, EVENT(TYPED), .timed = true}, {console_send, 0, .timed = true}, {0}};
  background_start(DUTIES);
  REG(leds) = LED_RUNNING;
  for (;;) {
    console_print("D-Shield stage 2: read-only SSD test\n");
    bool passed = self_test();
    bool link = REG(ssd_status) & MASK(SSD_STATUS__LINK_UP);
    REG(leds) = LED_RUNNING | (link ? LED_SSD : 0u) | (passed ? LED_PASSED : LED_FAILED);
    console_print(passed ? "PASS\n\n" : "FAIL\n\n");
    doze_for(SECONDS(10));
  }
}
