#include "host/diagnose.h"

#include "engine/engine.h"
#include "engine/self_test.h"
#include "hal/bus.h"
#include "hal/dram_test.h"
#include "hal/link_history.h"
#include "host/transfer.h"
#include "parse/layout.h"
#include "ssd/read_test.h"
#include "ssd/ssd.h"
#include "volume/volume.h"

// The supervisor ends every command of the SSD's well before this.
#define SUPERVISED_TIME SECONDS(600)

enum { REPORT_BYTES = 64 };

static uint32_t next_word(uint32_t word) { return word * 1664525u + 1013904223u; }

static status_t send_pattern(const nvme_command_t* command) {
  uint32_t word = command->cdw11;
  for (size_t i = 0; i < PAGE_WORDS; i++) transfer_page[i] = word = next_word(word);
  return transfer_out(command, transfer_page, PAGE_BYTES, PAGE_BYTES);
}

static status_t check_pattern(const nvme_command_t* command) {
  status_t status = transfer_in(command, transfer_page, PAGE_BYTES);
  uint32_t word = command->cdw11;
  for (size_t i = 0; i < PAGE_WORDS && !status; i++) {
    word = next_word(word);
    if (transfer_page[i] != word) status = STATUS_TRANSFER_ERROR;
  }
  return status;
}

static status_t send_links(const nvme_command_t* command) {
  struct {
    uint64_t now;
    uint32_t kept[LINKS];
    link_change_t changes[LINKS][HISTORY_ROWS];
  }* links = transfer_blank(sizeof *links);
  for (link_t link = 0; link < LINKS; link++) {
    uint32_t count = history_count(link);
    for (uint32_t number = history_oldest(count); number != count; number++) {
      links->kept[link] += history_get(link, number, &links->changes[link][links->kept[link]]);
    }
  }
  links->now = history_now();
  return transfer_out(command, links, sizeof *links, sizeof *links);
}

static status_t test_ciphers(const nvme_command_t* command) {
  enum { PASSED, FAILED, NOT_POSSIBLE };
  struct {
    uint32_t outcome, with_volume_key;
  } report = {.with_volume_key = engine_running()};
  if (!engine_running()) {
    // As at power-on, a card that fails takes no key from now on.
    if (!volume.self_test_failed && !self_test()) {
      volume.self_test_failed = true;
      volume.reason = REASON_SELF_TEST;
    }
    report.outcome = volume.self_test_failed ? FAILED : PASSED;
  } else if (engine_frozen() || DS_LAB) {
    report.outcome = NOT_POSSIBLE;
  } else {
    report.outcome = self_test_running() ? PASSED : FAILED;
  }
  return transfer_out(command, &report, sizeof report, REPORT_BYTES);
}

static status_t test_dram(const nvme_command_t* command) {
  dram_report_t report = dram_test(DRAM_PAGES - DRAM_SPARE_PAGES, DRAM_SPARE_PAGES);
  return transfer_out(command, &report, sizeof report, REPORT_BYTES);
}

// Only a command of the host's writes a header, so its blocks stand still under any I/O.
static status_t test_ssd(const nvme_command_t* command) {
  enum { BLOCKS = 4 };
  struct {
    uint32_t outcome, blocks, link, link_changes;
  } report = {0};
  if (!ssd_is_up()) return STATUS_NO_SSD;
  uint32_t changes = history_count(LINK_SSD);
  while (report.outcome == READ_GOOD && report.blocks < BLOCKS) {
    report.outcome = ssd_test_block(header_block(0, 0) + report.blocks++, SUPERVISED_TIME);
  }
  report.link = bus_link_status(BUS_ROOT_PORT);
  report.link_changes = history_count(LINK_SSD) - changes;
  return transfer_out(command, &report, sizeof report, REPORT_BYTES);
}

status_t diagnose_execute(const nvme_command_t* command) {
  static status_t (*const PARTS[])(const nvme_command_t*) = {
      [DIAGNOSE_PATTERN] = send_pattern, [DIAGNOSE_LINKS] = send_links,
      [DIAGNOSE_CIPHERS] = test_ciphers, [DIAGNOSE_DRAM] = test_dram,
      [DIAGNOSE_SSD] = test_ssd,
  };
  if (command->opcode == VENDOR_CHECK_PATTERN) return check_pattern(command);
  return command->cdw10 < COUNT_OF(PARTS) ? PARTS[command->cdw10](command) : STATUS_INVALID_FIELD;
}
