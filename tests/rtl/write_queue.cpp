// The queue of writes in card DRAM, which has no ECC.
#include "ds_params.h"
#include "scenario.h"

namespace ds {
namespace {

constexpr u64 kQueueBlocks = DS_DRAM_QUEUE_KIB * kKiB / kBlockSize;

Block& queued(Machine& machine, u64 slot) {
  return machine.card().dram().page(Dram::kWriteQueue + slot * kBlockSize);
}

SCENARIO(a_bit_that_flips_in_the_write_queue_fails_the_flush_and_spares_the_old_block) {
  constexpr u64 kWritten = 40;
  test.options.slot.ssd.timing.flush = kMillisecond;
  Machine machine(test.options);
  machine.open(block_range(0, kWritten));
  const u64 spoiled = test.random.below(kWritten);

  machine.io.execute({.kind = Io::kWrite, .block = 0, .count = kWritten});
  queued(machine, spoiled)[test.random.below(kBlockSize)] ^= 1U << test.random.below(8);
  machine.io.tolerate_errors = true;
  CHECK_EQUAL(machine.io.execute({.block = spoiled}), vendor::kNotAuthentic);
  CHECK_EQUAL(machine.io.execute({.kind = Io::kFlush}), nvme::kWriteFault);
  CHECK_EQUAL(machine.control.status().state, CardState::kReadOnly);

  machine.power_cut();
  machine.boot();
  machine.unlock();
  Bytes old_block(kBlockSize);
  fill_block(spoiled, 0, old_block);
  const Response read = machine.driver.execute(
      1, {machine.driver.io_command(nvme::kRead, spoiled, 1), Bytes(kBlockSize)});
  CHECK_EQUAL(read.status, nvme::kSuccess);
  CHECK(read.data == old_block);
}

SCENARIO(neighbours_from_the_write_queue_reach_the_ssd_in_large_commands) {
  constexpr u64 kWritten = 256;
  test.options.slot.card.dram.stall_percent = test.random.below(2) * 20;
  test.options.slot.ssd.timing.flush = kMillisecond;
  Machine machine(test.options);
  machine.open(block_range(0, kWritten));
  u64 commands = 0;
  machine.ssd().hooks.on_command = [&](u16 queue, nvme::Command& command) {
    const u64 block = command.cdw10 - machine.layout.data_start;
    commands += queue != 0 && command.opcode == nvme::kWrite && block < kWritten;
    return SsdHooks::Verdict{};
  };
  machine.io.execute({.kind = Io::kWrite, .block = 0, .count = kWritten});
  machine.io.execute({.kind = Io::kFlush});
  CHECK(commands > 0 && commands <= kWritten / 8);
  lock_and_check_drive(machine);
}

SLOW_SCENARIO(the_write_queue_fills_to_its_size_and_wraps) {
  test.options.slot.ssd.timing.flush = 10 * kMillisecond;
  Machine machine(test.options);
  machine.open(block_range(0, kQueueBlocks));
  machine.io.execute({.kind = Io::kWrite, .block = 0, .count = kQueueBlocks});
  CHECK_EQUAL(machine.control.counter("stall_write_buffer"), 0);
  machine.io.execute({.kind = Io::kWrite, .block = kQueueBlocks, .count = 64});
  CHECK(machine.control.counter("stall_write_buffer") > 0);
  lock_and_check_drive(machine);
}

}  // namespace
}  // namespace ds
