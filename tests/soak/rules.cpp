// For each rule of docs/crash-safety.md, a history that goes wrong without it. test_rules.py runs
// them on cards from which a rule was taken out.
#include "../rtl/scenario.h"
#include "rig.h"

namespace ds {
namespace {

constexpr u64 kBlock = 300, kOtherBlock = 900;
constexpr unsigned kLoseCache = 0, kKeepCache = 100;

MachineOptions frugal(MachineOptions options, Mode mode) {
  options.mode = mode;
  options.driver = {
      .io_queues = 1, .hmb_limit = mode == Mode::kPro ? kMiB : 0, .patience_cycles = 600'000};
  options.driver.identify_once = true;
  options.slot.ssd.cache.early_percent = 0;
  return options;
}

// An unlocked, empty volume.
struct Bench : Rig {
  explicit Bench(const Test& test, Mode mode = Mode::kBasic) : Rig(frugal(test.options, mode)) {
    machine.driver.start();
    format();
    unlock();
  }

  void write(u64 block, u64 count = 1) {
    CHECK_EQUAL(execute({.kind = Io::kWrite, .block = block, .count = count}), nvme::kSuccess);
  }
  void trim(u64 block, u64 count) {
    CHECK_EQUAL(execute({.kind = Io::kTrim, .block = block, .count = count}), nvme::kSuccess);
  }
  u16 flush() { return execute({.kind = Io::kFlush}); }
  // Long enough for a write to be logged and to reach the SSD's cache.
  void rest() { machine.simulation.run_for(5 * kMillisecond); }

  void delay_next_write(Region region, Time delay) {
    machine.ssd().hooks.on_command = [=, this](u16 queue, const nvme::Command& command) mutable {
      const bool next = queue != 0 && command.opcode == nvme::kWrite &&
                        watch.region_of(command.first_lba()) == region;
      return SsdHooks::Verdict{.delay = next ? std::exchange(delay, 0) : 0};
    };
  }

  void reboot(unsigned keep_percent) {
    cut_power(keep_percent);
    machine.driver.start();
  }
  void reboot_and_verify(unsigned keep_percent) {
    reboot(keep_percent);
    unlock();
    verify();
  }

  [[nodiscard]] u64 data_block(u64 block) const { return machine.layout.data_start + block; }
  void damage(u64 drive_block) {
    Block bytes = machine.medium.block(drive_block);
    bytes[100] ^= 1;
    machine.medium.set_block(drive_block, bytes);
  }
  void expect_unreadable_to_stop_recovery(u64 drive_block) {
    machine.ssd().add_media_error({.first_block = drive_block, .blocks = 1, .writes = false});
    const u16 status = recover();
    if (status != vendor::kSsdFailed) fail("recovery went past an I/O error: ", hex(status));
    machine.ssd().clear_media_errors();
    unlock();
    verify();
  }
};

SCENARIO(rule_1_a_new_unlock_never_repeats_a_nonce) {
  Bench bench(test);
  bench.write(kBlock);
  bench.flush();
  bench.reboot_and_verify(kKeepCache);
  bench.write(kBlock);
  bench.flush();
  // Three pairs of superblocks, three nodes, and twice a log block and a data block.
  CHECK_EQUAL(bench.watch.nonces(), 13);
}

SCENARIO(rule_2_no_byte_of_a_changed_block_is_released) {
  Bench bench(test);
  bench.write(kBlock);
  bench.checkpoint();
  bench.damage(bench.data_block(kBlock));
  const Response read = bench.machine.driver.execute(
      1, {.command = bench.machine.driver.io_command(nvme::kRead, kBlock, 1),
          .data = Bytes(kBlockSize)});
  if (read.data != Bytes(kBlockSize)) fail("unverified bytes reached the host");
  CHECK_EQUAL(read.status, vendor::kNotAuthentic);
}

SCENARIO(rule_3_a_write_is_logged_before_it_overwrites) {
  Bench bench(test);
  bench.write(kBlock);
  bench.checkpoint();
  // The log block lingers at the SSD, and the power fails as soon as the data block is there.
  bench.delay_next_write(Region::kLog, 100 * kMicrosecond);
  CHECK(bench.run_with_fuse({Fuse::kWrite, Region::kData}, [&] {
    bench.write(kBlock);
    bench.flush();
  }));
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_3_a_trim_is_logged_before_it_deallocates) {
  Bench bench(test);
  bench.write(kBlock, 2);
  bench.checkpoint();
  bench.trim(kBlock, 1);
  CHECK_EQUAL(bench.machine.ssd().statistics().discards, 1);
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_3_a_write_waits_for_the_deallocate_of_its_block) {
  Bench bench(test);
  bench.write(kBlock);
  bool deallocating = false;
  bench.machine.ssd().hooks.on_command = [&](u16 queue, nvme::Command& command) {
    const bool is_it = queue != 0 && command.opcode == nvme::kDatasetManagement;
    deallocating |= is_it;
    return SsdHooks::Verdict{.delay = is_it ? 10 * kMillisecond : 0};
  };
  bench.submit({.kind = Io::kTrim, .block = kBlock}, [](u16) {});
  bench.machine.driver.wait([&] { return deallocating; });
  bench.execute({.kind = Io::kWrite, .block = kBlock, .fua = true});
  bench.drain();
  bench.execute({.kind = Io::kRead, .block = kBlock});
}

SCENARIO(rule_4_a_host_that_heeds_identify_loses_nothing) {
  constexpr size_t kVolatileWriteCache = 525;
  Bench bench(test);
  bench.write(kBlock);
  // As Linux does for fsync.
  bench.as_flush([&] {
    if ((bench.machine.driver.controller()[kVolatileWriteCache] & 1) != 0) bench.flush();
  });
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_3_a_log_block_waits_for_those_before_it) {
  Bench bench(test);
  bench.write(kBlock);
  bench.write(kOtherBlock);
  bench.checkpoint();
  bench.delay_next_write(Region::kLog, 20 * kMillisecond);
  for (const u64 block : {kBlock, kOtherBlock}) {
    bench.write(block);
    bench.rest();
  }
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_4_two_writes_of_a_block_reach_the_ssd_in_order) {
  Bench bench(test);
  bench.delay_next_write(Region::kData, 20 * kMillisecond);
  bench.write(kBlock);
  bench.rest();
  bench.write(kBlock);
  bench.flush();
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_5_a_logged_write_may_never_have_arrived) {
  Bench bench(test);
  bench.write(kBlock);
  bench.flush();
  bench.write(kBlock);
  bench.rest();
  bench.write(kOtherBlock);
  bench.rest();
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_5_a_flush_does_not_cover_writes_that_end_after_it_is_sent) {
  Bench bench(test);
  bench.write(kOtherBlock);
  bench.machine.ssd().set_flush_time(10 * kMillisecond);
  bench.submit({.kind = Io::kFlush}, [](u16) {});
  // The log block's FUA takes as long as the Flush, which is at the SSD by now.
  bench.machine.simulation.run_for(11 * kMillisecond);
  bench.machine.ssd().set_flush_time(0);
  bench.write(kBlock);
  bench.drain();
  // Its log block carries the horizon that the Flush left.
  bench.write(kOtherBlock);
  bench.rest();
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_5_a_torn_block_does_not_hide_a_flushed_write) {
  test.options.slot.ssd.sector_size = 512;
  test.options.slot.ssd.atomic_blocks = false;
  Bench bench(test);
  bench.write(kBlock);
  bench.machine.ssd().set_flush_time(10 * kMillisecond);
  bench.submit({.kind = Io::kFlush}, [](u16) {});
  // The log block's FUA takes as long as the Flush, which is at the SSD by now.
  bench.machine.simulation.run_for(11 * kMillisecond);
  bench.machine.ssd().set_flush_time(0);
  bench.write(kBlock);
  bench.drain();
  bench.rest();
  bench.reboot(kKeepCache);
  bench.damage(bench.data_block(kBlock));
  bench.unlock();
  bench.verify();
}

SCENARIO(rule_5_a_write_before_the_horizon_cannot_be_undone) {
  Bench bench(test);
  bench.write(kBlock);
  bench.checkpoint();
  const Block old = bench.machine.medium.block(bench.data_block(kBlock));
  for (const u64 block : {kBlock, kOtherBlock}) {
    bench.write(block);
    bench.flush();
  }
  bench.reboot(kKeepCache);
  bench.machine.medium.set_block(bench.data_block(kBlock), old);
  bench.unlock();
  if (bench.read_all({kBlock}).at(kBlock) != kUnreadable) fail("an old block passed for new");
}

SCENARIO(rule_5_unreadable_data_stops_recovery) {
  Bench bench(test);
  bench.write(kBlock);
  bench.flush();
  bench.reboot(kKeepCache);
  bench.expect_unreadable_to_stop_recovery(bench.data_block(kBlock));
}

SCENARIO(rule_5_an_unreadable_log_stops_recovery) {
  Bench bench(test);
  bench.write(kBlock);
  bench.flush();
  bench.reboot(kKeepCache);
  bench.expect_unreadable_to_stop_recovery(Layout::kLogStart);
}

SCENARIO(rule_6_a_failed_write_is_retried) {
  Bench bench(test);
  bench.machine.ssd().add_media_error(
      {.first_block = bench.data_block(kBlock), .blocks = 1, .reads = false, .times = 3});
  bench.write(kBlock);
  bench.flush();
  CHECK_EQUAL(bench.machine.ssd().statistics().media_errors, 3);
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_6_a_write_that_keeps_failing_fails_flush) {
  constexpr u16 kWriteFault = 0x280;
  Bench bench(test);
  bench.write(kBlock);
  bench.flush();
  bench.machine.ssd().add_media_error(
      {.first_block = bench.data_block(kBlock), .blocks = 1, .reads = false});
  bench.write(kBlock);
  bench.tolerate_errors = true;
  CHECK_EQUAL(bench.flush(), kWriteFault);
  CHECK_EQUAL(bench.execute({.kind = Io::kWrite, .block = kOtherBlock}), kWriteFault);
  CHECK_EQUAL(bench.execute({.kind = Io::kRead, .block = kBlock}), nvme::kSuccess);
  CHECK_EQUAL(bench.machine.control.status().state, CardState::kReadOnly);
  bench.reboot_and_verify(kLoseCache);
}

// DriveWatch checks rule 7 at every node write. The last checkpoint of each is cut short.
void expect_checkpoint_to_spare_the_last(const Test& test, u64 trimmed_blocks) {
  Bench bench(test);
  bench.write(kBlock);
  bench.checkpoint();
  if (trimmed_blocks != 0) bench.trim(kBlock / trimmed_blocks * trimmed_blocks, trimmed_blocks);
  bench.write(kBlock + 1);
  CHECK(bench.run_with_fuse({Fuse::kWrite, Region::kTree, 3}, [&] { bench.checkpoint(); }));
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_7_a_node_changes_slot_after_a_checkpoint) {
  expect_checkpoint_to_spare_the_last(test, 0);
}
SCENARIO(rule_7_a_trimmed_leaf_keeps_its_slot) { expect_checkpoint_to_spare_the_last(test, kLeaf); }
SCENARIO(rule_7_a_trimmed_inner_node_is_checkpointed) {
  expect_checkpoint_to_spare_the_last(test, kInnerNode);
}

SCENARIO(rule_8_a_checkpoint_covers_and_flushes_every_write) {
  Bench bench(test);
  bench.write(kBlock, 8);
  bench.checkpoint();
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_8_a_damaged_superblock_is_repaired_first) {
  Bench bench(test);
  bench.write(kBlock);
  bench.lock();
  bench.damage(bench.machine.layout.superblocks()[1]);
  const MemoryMedium before = bench.machine.medium;
  CHECK(bench.run_with_fuse({Fuse::kWrite, Region::kSuperblock}, [&] { bench.unlock(); }));
  bench.reboot(kKeepCache);
  // The copy that was being written is torn.
  for (const u64 copy : bench.machine.layout.superblocks()) {
    if (bench.machine.medium.block(copy) != before.block(copy)) bench.damage(copy);
  }
  bench.unlock();
  CHECK(bench.recovered.has(CardStatus::kRepairedSuperblock));
  bench.verify();
}

SCENARIO(rule_9_a_reset_keeps_the_key_and_drains_the_writes) {
  Bench bench(test, Mode::kPro);
  bench.write(kBlock);
  bench.machine.driver.reset();
  CHECK_EQUAL(bench.execute({.kind = Io::kRead, .block = kBlock}), nvme::kSuccess);
  bench.write(kOtherBlock);
  // This SSD keeps its cache, so a write that has left the card is safe.
  bench.as_flush([&] { bench.machine.driver.disable(); });
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_9_a_replay_that_falls_short_locks_the_card) {
  constexpr u32 kLogCutShort = 4;
  Bench bench(test, Mode::kPro);
  for (const u64 block : {kOtherBlock, kBlock}) {
    bench.write(block);
    bench.flush();
  }
  bench.machine.driver.disable();
  bench.damage(Layout::kLogStart + 1);
  bench.machine.driver.start();
  bench.tolerate_errors = true;
  CHECK(bench.execute({.kind = Io::kRead, .block = kBlock}) != nvme::kSuccess);
  const CardStatus status = bench.machine.control.status();
  CHECK_EQUAL(status.reason, kLogCutShort);
  CHECK_EQUAL(status.volume_blocks, 0);
}

void expect_refusal(Bench& bench, u16 refusal) {
  const u64 writes = bench.machine.ssd().statistics().writes;
  const u16 status = bench.recover();
  if (status != refusal) fail("a stale drive got status ", hex(status), ", not ", hex(refusal));
  CHECK_EQUAL(bench.machine.ssd().statistics().writes, writes);
}

SCENARIO(rule_10_an_older_drive_is_refused) {
  Bench bench(test);
  const MemoryMedium older = bench.machine.medium;
  bench.write(kBlock);
  bench.lock();
  bench.machine.medium = older;
  expect_refusal(bench, vendor::kRollback);
  bench.machine.volume.anchor.reset();
  expect_refusal(bench, vendor::kNeedsAnchor);
  bench.machine.volume.accept_rollback = true;
  bench.unlock();
}

SCENARIO(rule_10_a_fork_is_refused_however_far_it_has_counted) {
  Bench bench(test);
  bench.lock();
  const MemoryMedium common = bench.machine.medium;
  const std::optional<Anchor> common_anchor = bench.machine.volume.anchor;
  bench.unlock();
  bench.checkpoint();
  bench.lock();
  const MemoryMedium fork = bench.machine.medium;
  bench.machine.medium = common;
  bench.machine.volume.anchor = common_anchor;
  bench.unlock();
  bench.lock();
  bench.machine.medium = fork;
  expect_refusal(bench, vendor::kFork);
}

SCENARIO(rule_10_a_cut_before_the_anchor_is_saved_is_no_rollback) {
  Bench bench(test);
  bench.write(kBlock);
  bench.lock();
  CHECK_EQUAL(bench.machine.control.recover(bench.machine.volume), nvme::kSuccess);
  bench.reboot_and_verify(kLoseCache);
  CHECK(bench.recovered.has(CardStatus::kAfterCrash));
}

SCENARIO(rule_11_no_command_passes_through) {
  constexpr u8 kFormatNvm = 0x80, kSanitize = 0x84, kFirmwareCommit = 0x10, kVendor = 0xFC;
  constexpr u8 kWriteUncorrectable = 0x04, kCompare = 0x05;
  Bench bench(test);
  bench.machine.ssd().hooks.on_command = [](u16,
                                            const nvme::Command& command) -> SsdHooks::Verdict {
    fail("opcode ", hex(command.opcode), " reached the SSD");
  };
  for (const u8 opcode : {kFormatNvm, kSanitize, kFirmwareCommit, kVendor}) {
    CHECK_EQUAL(bench.machine.driver.admin({.opcode = opcode, .nsid = 1}).status,
                nvme::kInvalidOpcode);
  }
  for (const u8 opcode : {kWriteUncorrectable, kCompare, kVendor}) {
    const Request request{.command = {.opcode = opcode, .nsid = 1}};
    CHECK_EQUAL(bench.machine.driver.execute(1, request).status, nvme::kInvalidOpcode);
  }
}

SCENARIO(rule_12_a_full_write_buffer_does_not_hold_up_the_nodes_that_drain_it) {
  constexpr u64 kWrites = 384;
  test.options.slot.card.dram.present = false;
  Bench bench(test);
  // The buffer fills behind the first write, and from the 65th on each needs a leaf evicted.
  bench.delay_next_write(Region::kData, 5 * kMillisecond);
  for (u64 leaf = 0; leaf < kWrites; ++leaf) {
    bench.submit({.kind = Io::kWrite, .block = leaf * kLeaf}, [](u16) {});
  }
  bench.drain();
  CHECK(bench.machine.control.counter("stall_write_buffer") > 0);
  CHECK(bench.machine.control.counter("metadata_writes") > 0);
}

}  // namespace
}  // namespace ds
