// A volume grows in place to fill a larger drive.
#include "scenario.h"

namespace ds {
namespace {

constexpr u64 kFirstBlocks = 8192;

struct Cramped {
  Cramped(const Test& test, u64 drive_size, u32 version = 2) : machine(sized(test, drive_size)) {
    machine.volume.drive_blocks = kFirstBlocks;
    const auto content = [](u64 block, Block& bytes) { fill_block(block, 0, bytes); };
    const std::vector<u64> blocks{3, 200, 5000};
    build_volume(machine.medium, machine.volume, blocks, content, version);
    for (const u64 block : blocks) machine.io.assume_written(block);
    machine.boot();
    CHECK_EQUAL(machine.control.recover(machine.volume), nvme::kSuccess);
  }

  static MachineOptions sized(const Test& test, u64 drive_size) {
    MachineOptions options = test.options;
    options.drive_size = drive_size;
    options.driver.io_queues = 1;
    options.driver.identify_once = true;
    options.driver.hmb_limit = std::min(options.driver.hmb_limit, 4 * kMiB);
    return options;
  }

  // With the size that the header had before, as after a power cut.
  u64 use_both_ends() {
    machine.unlock();
    const CardStatus status = machine.control.status();
    machine.volume.drive_blocks = status.drive_blocks;
    machine.io.verify_all();
    for (const u64 block : {u64{4}, status.volume_blocks - 1}) {
      machine.io.execute({.block = block});
      machine.io.execute({.kind = Io::kWrite, .block = block, .fua = true});
    }
    machine.power_cut();
    machine.boot();
    machine.unlock();
    machine.io.verify_all();
    lock_and_check_drive(machine);
    return status.volume_blocks;
  }

  Machine machine;
};

void grow(const Test& test, u64 drive_size, u32 version) {
  Cramped cramped(test, drive_size, version);
  Machine& machine = cramped.machine;
  CHECK_EQUAL(machine.control.grow(), nvme::kSuccess);
  CHECK(machine.control.status().state == CardState::kLocked);
  CHECK(machine.medium.block(kFirstBlocks - 64) == Block{});
  const u64 blocks = cramped.use_both_ends();
  CHECK(blocks + 3500 > drive_size / kBlockSize * 97 / 100);
  CHECK(!machine.control.status().has(CardStatus::kMigrated));
  const CheckpointReader reader(machine.medium, machine.volume);
  for (unsigned level = 2; level <= reader.layout().top_level(); ++level) {
    CHECK_EQUAL(reader.good_copies(level, 0), 2);
  }
}

SCENARIO(a_volume_grows_by_half) { grow(test, 48 * kMiB, 2); }

SLOW_SCENARIO(a_migrated_volume_grows_by_three_levels) { grow(test, 4096 * kGiB, 1); }

SCENARIO(a_volume_does_not_grow_into_its_own_tree) {
  for (const u64 more : {0, 16}) {
    Cramped cramped(test, (kFirstBlocks + more) * kBlockSize);
    CHECK_EQUAL(cramped.machine.control.grow(), vendor::kDriveTooSmall);
    CHECK_EQUAL(cramped.machine.control.start(), nvme::kSuccess);
    CHECK_EQUAL(cramped.machine.control.grow(), vendor::kWrongState);
    cramped.machine.io.verify_all();
  }
}

// Returns whether there was such a write.
bool cut_at_write(const Test& test, u64 number) {
  Cramped cramped(test, 128 * kMiB);
  Machine& machine = cramped.machine;
  machine.ssd().hooks.on_command = [&](u16 queue, nvme::Command& command) {
    if (queue != 0 && command.opcode != nvme::kRead && number-- == 0) fail("cut");
    return SsdHooks::Verdict{};
  };
  const bool was_cut = failure_of([&] { CHECK_EQUAL(machine.control.grow(), 0); }) == "cut";
  machine.ssd().hooks = {};
  machine.power_cut();
  machine.boot();
  const u64 blocks = cramped.use_both_ends();
  CHECK(was_cut || blocks > kFirstBlocks);
  return was_cut;
}

SLOW_SCENARIO(growth_survives_a_power_cut_at_each_write) {
  u64 number = 0;
  while (cut_at_write(test, number)) ++number;
  CHECK(number > 10);
}

}  // namespace
}  // namespace ds
