// A volume that is opened read-only shows what a recovery would, and the SSD gets no write.
#include "host/log_image.h"
#include "scenario.h"

namespace ds {
namespace {

constexpr u64 kInnerRange = Layout::kFanOut * Layout::kFanOut;

MachineOptions small(MachineOptions options) {
  options.drive_size = 128 * kMiB;
  options.driver.io_queues = 1;
  options.driver.identify_once = true;
  return options;
}

void read_without_writing(Machine& machine) {
  machine.ssd().hooks.on_command = [](u16 queue, nvme::Command& command) {
    CHECK(queue == 0 || command.opcode == nvme::kRead || command.opcode == nvme::kFlush);
    return SsdHooks::Verdict{};
  };
  machine.volume.read_only = true;
  machine.unlock();
  const CardStatus status = machine.control.status();
  CHECK(status.state == CardState::kReadOnly && status.has(CardStatus::kWritesNothing));
  CHECK_EQUAL(machine.driver.identify(0, 1)[99], 1);
  machine.io.verify_all();
  CHECK_EQUAL(machine.io.execute({.kind = Io::kFlush}), nvme::kSuccess);
  const Request write{.command = machine.driver.io_command(nvme::kWrite, 3, 1),
                      .data = Bytes(kBlockSize)};
  CHECK(!machine.driver.execute(1, write).ok());
  CHECK(!machine.driver.execute(1, machine.driver.trim_request(3, 1)).ok());
  CHECK_EQUAL(machine.control.write_header(0, 0, {}), vendor::kWrongState);
  CHECK_EQUAL(machine.control.checkpoint(), vendor::kWrongState);
  machine.driver.reset();
  machine.io.verify_all();
  machine.lock();

  machine.ssd().hooks = {};
  machine.volume.read_only = false;
  machine.unlock();
  machine.io.verify_all();
  machine.io.execute({.kind = Io::kWrite, .block = 3});
  lock_and_check_drive(machine);
}

SCENARIO(a_locked_volume_opens_read_only_with_no_table) {
  test.options.driver.hmb_limit = 0;
  Machine machine(small(test.options));
  machine.prefill({3, 200, kInnerRange});
  machine.medium.set_block(32, Block{});
  machine.boot();
  read_without_writing(machine);
}

SLOW_SCENARIO(a_crashed_volume_opens_read_only_with_its_trims_and_its_journal) {
  Machine machine(small(test.options));
  machine.open({3, 4, 200, 300, kInnerRange + 1, kInnerRange + 300});
  machine.io.execute({.kind = Io::kTrim, .block = kInnerRange, .count = 300});
  machine.io.execute({.kind = Io::kWrite, .block = 129});
  machine.io.execute({.kind = Io::kTrim, .block = 100, .count = 200});
  machine.io.execute({.kind = Io::kWrite, .block = 130, .count = 2, .fua = true});
  // The Flush needs only the journal, so this block never gets to its own place.
  machine.ssd().hooks.on_command = [&](u16 queue, nvme::Command& command) {
    const bool goes_home = command.cdw10 == machine.layout.data_start + 4;
    return SsdHooks::Verdict{.ignore = queue != 0 && goes_home};
  };
  machine.io.execute({.kind = Io::kWrite, .block = 4, .fua = true});
  machine.power_cut(100);
  machine.ssd().hooks = {};
  machine.boot();
  read_without_writing(machine);
}

SCENARIO(a_crashed_volume_of_format_1_opens_read_only_and_does_not_migrate) {
  Machine machine(small(test.options));
  const auto content = [](u64 block, Block& bytes) { fill_block(block, 0, bytes); };
  build_volume(machine.medium, machine.volume, {3, 200}, content, 1);
  LoggedChange write{.block = 7};
  content(7, write.data);
  crash_with_log(machine.medium, machine.volume, {{write}}, 1);
  for (const u64 block : {3, 7, 200}) machine.io.assume_written(block);
  machine.boot();
  read_without_writing(machine);
}

SCENARIO(a_crashed_volume_does_not_open_read_only_without_a_whole_table) {
  test.options.driver.hmb_limit = 0;
  Machine machine(small(test.options));
  machine.open();
  machine.io.execute({.kind = Io::kWrite, .block = 4, .fua = true});
  machine.power_cut(100);
  machine.boot();
  machine.volume.read_only = true;
  CHECK_EQUAL(machine.control.recover(machine.volume), vendor::kTableTooSmall);
  CHECK_EQUAL(machine.control.status().state, CardState::kLocked);
}

}  // namespace
}  // namespace ds
