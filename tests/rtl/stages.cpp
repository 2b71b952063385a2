// Bring-up stages 0 to 2. Each scenario needs its stage's --firmware; tests/board runs them.
#include <iostream>

#include "card/board_faults.h"
#include "console.h"

namespace ds {
namespace {

// Runs stage 2 with no host, and returns what it printed up to its verdict.
std::string ssd_report(Machine& machine) {
  const size_t start = machine.card().console().size();
  const auto report = [&] { return machine.card().console().substr(start); };
  const auto ended = [&] { return machine.card().console().ends_with("\r\n\r\n"); };
  CHECK(machine.simulation.run_until(
      [&] { return machine.card().console().size() > start && ended(); }, 20 * kSecond));
  const SsdStatistics& done = machine.ssd().statistics();
  CHECK_EQUAL(done.writes + done.discards + done.flushes, 0);
  return report();
}

// Runs stage 0 on a board with this fault.
std::string dram_report(MachineOptions options, const std::string& fault, u8 leds) {
  options.slot.ssd_present = options.slot.card.host_present = false;
  Machine machine(options);
  inflict_board_fault(machine.card(), "dram-fault " + fault);
  await_console(machine, "\r\n", 20 * kSecond);
  CHECK_EQUAL(machine.card().leds(), leds);
  return machine.card().console();
}

SCENARIO(stage_0_passes_good_dram) { std::cout << dram_report(test.options, "off", 0b10001); }

SCENARIO(stage_0_names_each_fault) {
  const auto failure = [&](const std::string& fault) {
    const std::string report = dram_report(test.options, fault, 0b1001);
    CHECK(says(report, "FAIL"));
    return report;
  };
  CHECK(says(failure("data 0"), " on, at DQ0\r"));
  CHECK(says(failure("data 63"), " on, at DQ63\r"));
  CHECK(says(failure("address 12"), "address bits: bit 12 fails"));
  CHECK(says(failure("address 28"), "address bits: bit 28 fails"));
  CHECK(says(failure("silent"), "data lines: the controller does not answer"));
  test.options.slot.card.dram.present = false;
  CHECK(says(failure("off"), "calibration: not done"));
}

// A cell that cannot hold one of the two values is found by one of the two passes.
SCENARIO(stage_0_finds_one_bad_cell) {
  constexpr u64 kCell = 0x5432B;
  for (const bool stuck_at : {false, true}) {
    Machine machine(test.options);
    Dram& dram = machine.card().dram();
    dram.probe = [&](bool, u64, ByteView) {
      u8& byte = dram.page(kCell)[kCell % kBlockSize];
      byte = stuck_at ? byte | 4 : byte & ~4;
    };
    await_console(machine, "FAIL");
    CHECK(says(machine.card().console(), "MiB: 1 beats wrong from 0x00054320 on, at DQ26\r"));
  }
}

SCENARIO(stage_1_is_a_ram_disk) {
  test.options.slot.ssd_present = false;
  test.options.slot.set_back_pressure(10);
  Machine machine(test.options);
  machine.driver.start();
  machine.driver.scan_namespace();
  CHECK_EQUAL(machine.driver.blocks(), 8);
  machine.io.run(4, random_io(machine, {.ios = 12, .span = 8, .max_blocks = 3, .flushes = 10}));
  for (const u32 list_offset : {0, 4088}) {
    machine.io.execute({.kind = Io::kWrite,
                        .block = list_offset == 0 ? 0U : 6U,
                        .count = 2,
                        .page_offset = 20,
                        .list_offset = list_offset});
  }
  machine.driver.reset();
  machine.io.verify_all();

  machine.io.tolerate_errors = true;
  CHECK(machine.io.execute({.kind = Io::kWrite, .block = 7, .count = 2}) != nvme::kSuccess);
  CHECK_EQUAL(machine.card().leds(), 0b11);
  std::cout << machine.card().console();
}

SCENARIO(stage_2_passes_a_good_ssd) {
  Machine machine(test.options);
  const std::string report = ssd_report(machine);
  CHECK(says(report, "PASS"));
  CHECK(machine.ssd().statistics().reads >= 32);
  CHECK_EQUAL(machine.card().leds(), 0b10101);
  std::cout << report;
}

SCENARIO(stage_2_names_each_fault) {
  test.options.slot.ssd_present = false;
  Machine machine(test.options);
  std::string report = ssd_report(machine);
  CHECK(says(report, "SSD failed at step: link") && says(report, "FAIL"));
  CHECK_EQUAL(machine.card().leds(), 0b1001);

  machine.ssd().insert();
  machine.ssd().hooks.on_read = [reads = u8{0}](u64, ByteSpan data) mutable { data[9] = ++reads; };
  report = ssd_report(machine);
  CHECK(says(report, "block 0000000000h differs between two reads") && says(report, "FAIL"));

  machine.ssd().hooks.on_read = nullptr;
  machine.ssd().add_media_error({.first_block = 0, .blocks = 1});
  report = ssd_report(machine);
  CHECK(says(report, "block 0000000000h cannot be read") && says(report, "FAIL"));
}

}  // namespace
}  // namespace ds
