// One bad block never matters much, and worse damage is said.
#include "host/log_image.h"
#include "scenario.h"

namespace ds {
namespace {

constexpr u64 kInnerRange = Layout::kFanOut * Layout::kFanOut;

enum Way : u8 { kFlipped, kZeroed, kUnreadable, kUnwritable, kWays };

void spoil(Machine& machine, u64 drive_block, Way way) {
  Block bytes = machine.medium.block(drive_block);
  bytes[machine.random.below(kBlockSize)] ^= 1;
  if (way == kFlipped) machine.medium.set_block(drive_block, bytes);
  if (way == kZeroed) machine.medium.set_block(drive_block, Block{});
  if (way < kUnreadable) return;
  machine.ssd().add_media_error({.first_block = drive_block,
                                 .blocks = 1,
                                 .reads = way == kUnreadable,
                                 .writes = way == kUnwritable});
}

LoggedChange logged_write(Machine& machine, u64 block) {
  LoggedChange change{.block = block};
  fill_block(block, 0, change.data);
  machine.io.assume_written(block);
  return change;
}

// Two inner nodes and the top, and three log blocks of which two are below the horizon.
struct Crashed {
  explicit Crashed(const Test& test) : machine(small(test.options)) {
    machine.prefill({3, 200, kInnerRange + 1});
    tail = read_superblock(machine.medium, machine.volume).tail;
    crash_with_log(
        machine.medium, machine.volume,
        {{logged_write(machine, 4)}, {logged_write(machine, 201)}, {logged_write(machine, 900)}},
        2);
  }

  static MachineOptions small(MachineOptions options) {
    options.drive_size = 128 * kMiB;
    options.driver.io_queues = 1;
    options.driver.identify_once = true;
    return options;
  }

  void expect_whole_and_writable() {
    machine.boot();
    machine.unlock();
    machine.io.verify_all();
    machine.io.execute({.kind = Io::kWrite, .block = 5, .fua = true});
    CHECK_EQUAL(machine.control.status().state, CardState::kUnlocked);
    lock_and_check_drive(machine);
  }

  CardStatus expect_damage(u32 kind, u64 position) {
    machine.boot();
    CHECK_EQUAL(machine.control.recover(machine.volume), vendor::kDamaged);
    CardStatus status = machine.control.status();
    CHECK_EQUAL(status.damage_kind, kind);
    CHECK_EQUAL(status.damage_position, position);
    CHECK_EQUAL(status.state, CardState::kLocked);
    return status;
  }

  Machine machine;
  u64 tail = 0;
};

std::vector<u64> blocks_with_a_copy(const Crashed& crashed) {
  const Layout& layout = crashed.machine.layout;
  std::vector<u64> blocks{layout.journal_start};
  std::ranges::copy(layout.superblocks(), std::back_inserter(blocks));
  for (const unsigned copy : {0, 1}) {
    for (const u64 number : {0, 2, 3, 4}) {
      blocks.push_back(layout.log_block(crashed.tail + number, copy));
    }
    for (const unsigned level : {2, 3}) {
      for (const unsigned slot : {0, 1}) blocks.push_back(layout.node_block(level, 0, slot, copy));
    }
  }
  return blocks;
}

void survive(const Test& test, size_t which, Way way) {
  Crashed crashed(test);
  spoil(crashed.machine, blocks_with_a_copy(crashed).at(which), way);
  crashed.expect_whole_and_writable();
}

SCENARIO(a_block_that_has_a_copy_may_go_bad) {
  const size_t kinds = blocks_with_a_copy(Crashed(test)).size();
  for (size_t which = test.random.below(3); which < kinds; which += 3) {
    survive(test, which, static_cast<Way>(test.random.below(kWays)));
  }
}

SLOW_SCENARIO(each_block_that_has_a_copy_may_go_bad_in_each_way) {
  const size_t kinds = blocks_with_a_copy(Crashed(test)).size();
  for (size_t which = 0; which < kinds; ++which) {
    for (const Way way : {kFlipped, kZeroed, kUnreadable, kUnwritable}) survive(test, which, way);
  }
}

SCENARIO(a_bad_leaf_takes_only_what_the_log_does_not_hold) {
  for (const Way way : {kFlipped, kUnreadable}) {
    Crashed crashed(test);
    Machine& machine = crashed.machine;
    spoil(machine, machine.layout.node_block(1, 0, 0), way);
    machine.boot();
    machine.unlock();
    machine.io.run(1, each_block(Io::kRead, {4, 128, 200, 201, 900}));
    machine.io.tolerate_errors = true;
    CHECK_EQUAL(machine.io.execute({.block = 3}), vendor::kNotAuthentic);
    CHECK_EQUAL(machine.io.execute({.block = 3}), vendor::kNotAuthentic);
    CHECK_EQUAL(machine.control.status().failed_blocks, 1);
    machine.io.tolerate_errors = false;
    machine.io.execute({.kind = Io::kWrite, .block = 3});
    lock_and_check_drive(machine);
  }
}

SCENARIO(a_write_below_an_unreadable_leaf_leaves_the_volume_writable) {
  Machine machine(Crashed::small(test.options));
  machine.prefill({3, 200});
  spoil(machine, machine.layout.node_block(1, 0, 0), kUnreadable);
  machine.boot();
  machine.unlock();
  machine.io.execute({.kind = Io::kWrite, .block = 3, .fua = true});
  lock_and_check_drive(machine);
}

SCENARIO(a_leaf_whose_slot_cannot_be_written_takes_a_spare) {
  Crashed crashed(test);
  Machine& machine = crashed.machine;
  const u64 slot = machine.layout.node_block(1, 0, 1);
  spoil(machine, slot, kUnwritable);
  crashed.expect_whole_and_writable();
  CHECK_EQUAL(machine.control.status().first_unwritable[0], slot);
  machine.unlock();
  machine.io.execute({.kind = Io::kWrite, .block = 6});
  lock_and_check_drive(machine);
  CHECK_EQUAL(read_superblock(machine.medium, machine.volume).spares_used, 1);
}

SCENARIO(a_read_from_a_mirror_mends_the_node) {
  Machine machine(Crashed::small(test.options));
  machine.mode = Mode::kBasic;
  machine.open({3, kInnerRange + 1});
  spoil(machine, machine.layout.node_block(2, 1, 0), kFlipped);
  machine.io.verify_all();
  machine.simulation.run_for(5 * kMillisecond);
  CHECK_EQUAL(machine.control.status().mended, 1);
  CHECK_EQUAL(CheckpointReader(machine.medium, machine.volume).good_copies(2, 1), 2);
}

SCENARIO(the_loss_of_both_copies_of_a_log_block_is_said) {
  Crashed crashed(test);
  Machine& machine = crashed.machine;
  spoil(machine, machine.layout.log_block(crashed.tail + 1, 0), kFlipped);
  spoil(machine, machine.layout.log_block(crashed.tail + 1, 1), kUnreadable);
  crashed.expect_damage(kLogKind, crashed.tail + 1);
  CHECK_EQUAL(machine.ssd().statistics().writes, 0);
  machine.volume.accept_rollback = true;
  machine.unlock();
  machine.io.run(1, each_block(Io::kRead, {3, 4, 200, 900}));
}

SLOW_SCENARIO(the_loss_of_both_copies_of_a_node_is_said) {
  for (const unsigned level : {2, 3}) {
    Crashed crashed(test);
    Machine& machine = crashed.machine;
    for (const unsigned copy : {0, 1}) {
      spoil(machine, machine.layout.node_block(level, 0, 0, copy), kFlipped);
    }
    crashed.expect_damage(level, 0);
    CHECK_EQUAL(machine.ssd().statistics().writes, 0);
    machine.volume.accept_rollback = true;
    machine.unlock();
    machine.io.run(1, each_block(Io::kRead, {4, 201, 900}));
    if (level == 2) machine.io.execute({.block = kInnerRange + 1});
    machine.io.tolerate_errors = true;
    CHECK_EQUAL(machine.io.execute({.block = 3}), vendor::kNotAuthentic);
  }
}

SCENARIO(a_bad_node_that_the_log_trims_is_no_damage) {
  Machine machine(Crashed::small(test.options));
  build_volume(machine.medium, machine.volume, {3}, [](u64, Block& bytes) { bytes.fill(1); });
  crash_with_log(machine.medium, machine.volume,
                 {{{.block = 4}}, {{.trimmed = kInnerRange}}, {logged_write(machine, 5)}}, 2);
  for (const unsigned copy : {0, 1}) {
    spoil(machine, machine.layout.node_block(2, 0, 0, copy), kZeroed);
  }
  machine.boot();
  machine.unlock();
  machine.io.run(1, each_block(Io::kRead, {3, 4, 5, 999}));
  lock_and_check_drive(machine);
}

SLOW_SCENARIO(a_drive_that_fails_every_read_for_a_while_loses_nothing) {
  for (const u64 good_reads : {3, 24, 40}) {
    Crashed crashed(test);
    Machine& machine = crashed.machine;
    machine.boot();
    u64 reads = 0;
    machine.ssd().hooks.on_command = [&](u16 queue, nvme::Command& command) {
      if (queue != 0 && command.opcode == nvme::kRead && ++reads == good_reads) {
        machine.ssd().add_media_error({.writes = false});
      }
      return SsdHooks::Verdict{};
    };
    CHECK_EQUAL(machine.control.recover(machine.volume), vendor::kSsdFailed);
    machine.ssd().hooks.on_command = nullptr;
    machine.ssd().clear_media_errors();
    machine.unlock();
    machine.io.verify_all();
  }
}

}  // namespace
}  // namespace ds
