// The vendor commands of `dshield selftest`, on a good and a faulty card.
#include "card/board_faults.h"
#include "scenario.h"

namespace ds {
namespace {

constexpr u8 kCheckPattern = 0xE1, kDiagnose = 0xE2;
enum Part : u8 { kPattern, kLinks, kCiphers, kDram, kSsd };

std::array<u32, 16> report(Machine& machine, Part part) {
  const nvme::Command command{.opcode = kDiagnose, .cdw10 = part};
  return load<std::array<u32, 16>>(machine.driver.require_admin(command, Bytes(64)).data);
}

void check_all_pass(Machine& machine, bool unlocked) {
  CHECK_EQUAL(report(machine, kCiphers)[0], 0);
  CHECK_EQUAL(report(machine, kCiphers)[1], unlocked);
  CHECK_EQUAL(report(machine, kDram)[0], 0);
  CHECK_EQUAL(report(machine, kSsd)[0], 0);
}

SLOW_SCENARIO(the_self_test_changes_nothing_on_a_busy_card) {
  Machine machine(test.options);
  machine.prefill(block_range(0, 16));
  machine.boot();
  check_all_pass(machine, false);
  const SsdStatistics& done = machine.ssd().statistics();
  CHECK_EQUAL(done.writes + done.discards + done.flushes, 0);
  CHECK_EQUAL(machine.control.status().state, CardState::kLocked);

  machine.unlock();
  const Bytes secret = test.random.bytes(kBlockSize);
  machine.memory.write(0, secret);
  machine.memory.evict();
  bool tested = false;
  u64 left = 3;
  for (const Part part : {kCiphers, kDram, kSsd}) {
    machine.driver.submit(0, {{.opcode = kDiagnose, .cdw10 = part}, Bytes(64)},
                          [&](const Response& response) {
                            CHECK(response.ok() && load<u32>(response.data) == 0);
                            tested = --left == 0;
                          });
  }
  while (!tested) machine.io.run(8, random_io(machine, {.ios = 32, .span = 64}));
  machine.io.verify_all();
  CHECK(machine.memory.read(0, kBlockSize) == secret);
  CHECK_EQUAL(machine.control.counter("integrity_errors"), 0);
  lock_and_check_drive(machine);
}

SCENARIO(the_self_test_finds_each_fault) {
  Machine machine(test.options);
  machine.boot();
  Bytes pattern =
      machine.driver.require_admin({.opcode = kDiagnose, .cdw11 = 7}, Bytes(kBlockSize)).data;
  CHECK_EQUAL(load<u32>(pattern), 7 * 1664525U + 1013904223U);
  const nvme::Command check{.opcode = kCheckPattern, .cdw11 = 7};
  CHECK(machine.driver.admin(check, pattern).ok());
  pattern.back() ^= 0x80;
  CHECK(!machine.driver.admin(check, pattern).ok());
  CHECK_EQUAL(machine.driver.admin({.opcode = kDiagnose, .cdw10 = 5}, Bytes(64)).status,
              nvme::kInvalidField);

  inflict_board_fault(machine.card(), "dram-fault data 37");
  const auto wrong = report(machine, kDram);
  CHECK(wrong[0] == 1 && wrong[5] / kMiB == 511 && wrong[6] == 0 && wrong[7] == 1 << 5);
  inflict_board_fault(machine.card(), "dram-fault silent");
  CHECK_EQUAL(report(machine, kDram)[0], 2);

  machine.ssd().hooks.on_read = [&, reads = u8{0}](u64, ByteSpan data) mutable {
    data[4095] = ++reads << 7;
    machine.card().ssd_ltssm().recover();
  };
  const auto differs = report(machine, kSsd);
  CHECK(differs[0] == 2 && differs[3] >= 4);
  machine.ssd().hooks = {};
  machine.ssd().add_media_error({.first_block = 3, .blocks = 1});
  CHECK_EQUAL(report(machine, kSsd)[0], 1);
}

}  // namespace
}  // namespace ds
