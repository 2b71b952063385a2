// For the rules of docs/crash-safety.md that no file beside this one has: a history that goes wrong
// without each. test_rules.py runs them on cards from which a rule was taken out.
#include "bench.h"

namespace ds {
namespace {

SCENARIO(rule_1_a_new_unlock_never_repeats_a_nonce) {
  Bench bench(test);
  bench.write(kBlock);
  bench.flush();
  bench.reboot_and_verify(kKeepCache);
  bench.write(kBlock);
  bench.flush();
  // At least three superblocks for each unlock, three nodes, and twice a log block and a data
  // block.
  CHECK(bench.watch.nonces() >= 13);
}

SCENARIO(rule_2_no_byte_of_a_changed_block_is_released) {
  Bench bench(test, {.blocks = {kBlock}});
  bench.damage(bench.data_block(kBlock));
  const Response read = bench.machine.driver.execute(
      1, {.command = bench.machine.driver.io_command(nvme::kRead, kBlock, 1),
          .data = Bytes(kBlockSize)});
  if (read.data != Bytes(kBlockSize)) fail("unverified bytes reached the host");
  CHECK_EQUAL(read.status, vendor::kNotAuthentic);
}

SCENARIO(rule_3_a_write_is_logged_before_it_overwrites) {
  Bench bench(test, {.blocks = {kBlock}});
  // One copy of the log block lingers at the SSD. The power fails as soon as the data block is
  // there, and the other copy goes bad.
  bench.delay_next_write(Region::kLog, 100 * kMicrosecond);
  bench.try_every_cut(true);
  CHECK(bench.run_with_fuse({Fuse::kWrite, Region::kData}, [&] {
    bench.write(kBlock);
    bench.rest();
  }));
  bench.cut_power(kKeepCache);
  bench.damage(bench.machine.layout.log_block(bench.on_drive().superblock().tail, 1));
  bench.on_step = nullptr;
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_3_a_trim_is_logged_before_it_deallocates) {
  Bench bench(test, {.blocks = {kBlock, kBlock + 1}});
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
  Bench bench(test, {.blocks = {kBlock, kOtherBlock}});
  bench.try_every_cut(true);
  bench.delay_next_write(Region::kLog, 30 * kMillisecond);
  for (const u64 block : {kBlock, kOtherBlock}) {
    bench.write(block);
    bench.rest();
  }
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_4_two_writes_of_a_block_reach_the_ssd_in_order) {
  Bench bench(test);
  bench.delay_next_write(Region::kData, 30 * kMillisecond);
  bench.write(kBlock);
  bench.rest();
  bench.write(kBlock);
  bench.sync();
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_5_a_logged_write_may_never_have_arrived) {
  Bench bench(test, {.blocks = {kBlock}});
  CHECK(bench.run_with_fuse({Fuse::kWrite, Region::kData}, [&] {
    bench.write(kBlock);
    bench.rest();
  }));
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_5_a_flush_does_not_cover_writes_that_end_after_it_is_sent) {
  test.options.slot.ssd.jitter = 40 * kMicrosecond;
  test.options.slot.ssd.timing.flush = 30 * kMicrosecond;
  Bench bench(test);
  bench.try_every_cut(true);
  bench.work(240);
  bench.reboot_and_verify(kLoseCache);
}

// Puts the block's first version back, after the second was flushed and `then` happened.
void expect_write_to_be_final(const Test& test, const std::function<void(Bench&)>& then) {
  Bench bench(test, {.blocks = {kBlock}});
  bench.machine.ssd().set_flush_time(1600 * kMicrosecond);
  const Block old = bench.machine.medium.block(bench.data_block(kBlock));
  bench.write(kBlock);
  then(bench);
  bench.reboot(kLoseCache);
  bench.machine.medium.set_block(bench.data_block(kBlock), old);
  bench.machine.medium.discard(bench.machine.layout.journal_start,
                               bench.machine.layout.journal_blocks);
  bench.unlock();
  if (bench.read(kBlock) != kUnreadable) fail("an old block passed for new");
}

SCENARIO(rule_15_a_write_is_final_10_ms_after_its_flush) {
  expect_write_to_be_final(test, [](Bench& bench) {
    bench.flush();
    bench.rest();
  });
}

SCENARIO(rule_15_more_flushes_do_not_put_that_off) {
  expect_write_to_be_final(test, [](Bench& bench) {
    bench.flush();
    const Time end = bench.machine.simulation.now() + Oracle::kHorizonDelay;
    while (bench.machine.simulation.now() < end) bench.flush();
  });
}

SCENARIO(rule_5_a_write_is_final_after_a_shutdown) {
  expect_write_to_be_final(test, [](Bench& bench) { bench.machine.driver.shut_down(); });
}

SCENARIO(rule_6_a_failed_write_is_retried) {
  Bench bench(test);
  bench.machine.ssd().add_media_error(
      {.first_block = bench.data_block(kBlock), .blocks = 1, .reads = false, .times = 3});
  bench.write(kBlock);
  bench.sync();
  CHECK_EQUAL(bench.ssd_counts().media_errors, 3);
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_6_a_block_that_cannot_be_written_fails_one_flush) {
  Bench bench(test, {.blocks = {kBlock}});
  CHECK(bench.bad.strike(Part::kData, Fault::kUnwritable, kBlock));
  bench.write(kBlock);
  bench.rest();
  CHECK_EQUAL(bench.flush(), nvme::kWriteFault);
  bench.write_durably(kOtherBlock);
  CHECK_EQUAL(bench.read(kBlock), kUnreadable);
  const CardStatus status = bench.machine.control.status();
  CHECK_EQUAL(status.state, CardState::kUnlocked);
  CHECK_EQUAL(status.unwritable_blocks, 1);
  CHECK_EQUAL(status.first_unwritable[0], bench.data_block(kBlock));
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_6_a_log_that_cannot_be_written_turns_the_volume_read_only) {
  Bench bench(test, {.blocks = {kBlock}});
  for (const u64 start : bench.machine.layout.log_starts) {
    bench.machine.ssd().add_media_error({start, bench.machine.layout.log_blocks, false, true});
  }
  bench.write(kBlock);
  bench.tolerate_errors = true;
  CHECK_EQUAL(bench.flush(), nvme::kWriteFault);
  CHECK_EQUAL(bench.execute({.kind = Io::kWrite, .block = kOtherBlock}), nvme::kWriteFault);
  CHECK_EQUAL(bench.execute({.kind = Io::kRead, .block = kBlock}), nvme::kSuccess);
  CHECK_EQUAL(bench.machine.control.status().state, CardState::kReadOnly);
  bench.reboot_and_verify(kKeepCache);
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

SCENARIO(rule_7_so_is_one_that_a_replay_trims) {
  Bench bench(test, {.blocks = {kBlock, kInnerNode}});
  bench.trim(0, kInnerNode);
  bench.write(kBlock);
  bench.trim(kInnerNode, kInnerNode);
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_8_no_leaf_is_stored_while_a_checkpoint_is_published) {
  // These two leaves share a line of the table, so each write has the other stored.
  Bench bench(test, {.table_pages = 3, .blocks = {0, 1, 2 * kLeaf, kInnerNode}});
  const auto write_in_turn = [&] {
    for (const u64 block : {u64{0}, 2 * kLeaf, u64{0}, 2 * kLeaf}) bench.write_durably(block);
    bench.rest();
  };
  write_in_turn();
  // Mending this copy takes a checkpoint, which lingers at its first superblock.
  bench.damage(bench.on_drive().tree().drive_block(2, 1, 0));
  bench.delay_next_write(Region::kSuperblock, 100 * kMillisecond);
  const u64 checkpoints = bench.machine.control.counter("checkpoints");
  bench.execute({.block = kInnerNode + kLeaf});
  bench.rest();
  write_in_turn();
  bench.machine.simulation.run_for(100 * kMillisecond);
  CHECK_EQUAL(bench.machine.control.counter("checkpoints"), checkpoints + 1);
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_8_a_checkpoint_covers_and_flushes_every_write) {
  Bench bench(test);
  bench.write(kBlock, 8);
  bench.checkpoint();
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_8_superblocks_are_made_alike_before_a_node_is_stored) {
  const std::vector<u64> blocks = block_range(0, 4, kLeaf);
  Bench bench(test, {.blocks = blocks});
  const u64 behind = bench.machine.layout.superblocks()[2];
  const Block old = bench.machine.medium.block(behind);
  for (const u64 block : blocks) bench.write(block);
  bench.checkpoint();
  for (const u64 block : blocks) bench.write_durably(block);
  bench.cut_power(kLoseCache);
  // With so small a table the replay itself stores leaves, in the slots that this copy's tree has.
  // DriveWatch sees to the rest.
  bench.machine.table_size = 3 * kBlockSize;
  bench.machine.medium.set_block(behind, old);
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_8_a_damaged_superblock_is_repaired_first) {
  Bench bench(test, {.blocks = {kBlock}, .unlocked = false});
  const std::array<u64, 3> copies = bench.machine.layout.superblocks();
  bench.damage(copies[1]);
  bench.damage(copies[2]);
  const MemoryMedium before = bench.machine.medium;
  CHECK(bench.run_with_fuse({Fuse::kWrite, Region::kSuperblock}, [&] { bench.unlock(); }));
  bench.reboot(kKeepCache);
  // The copy that was being written is torn.
  for (const u64 copy : copies) {
    if (bench.machine.medium.block(copy) != before.block(copy)) bench.damage(copy);
  }
  bench.unlock();
  CHECK(bench.recovered.has(CardStatus::kRepairedSuperblock));
  bench.verify_all();
}

SCENARIO(rule_8_a_superblock_that_a_cut_lost_does_not_count_if_it_comes_back) {
  Bench bench(test, {.blocks = {kBlock}});
  bench.write_durably(kBlock);
  bench.reboot(kLoseCache);
  // The first three only raise the generation.
  const Block lost = bench.lose_superblock_write(4);
  bench.unlock();
  bench.verify_all();
  bench.write_durably(kOtherBlock);
  bench.cut_power(kLoseCache);
  bench.machine.medium.set_block(bench.machine.layout.superblocks()[0], lost);
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_8_another_copy_gets_ahead_before_the_lost_one_is_written_again) {
  // The table is too small for these leaves, so each replay stores some before any superblock.
  Bench bench(test, {.table_pages = 3, .blocks = {0, kLeaf, 2 * kLeaf, 3 * kLeaf}});
  for (const u64 block : block_range(0, 4, kLeaf)) bench.write_durably(block);
  bench.reboot(kLoseCache);
  const Block lost = bench.lose_superblock_write(4);
  const u64 first_copy = bench.machine.layout.superblocks()[0];
  const Block before = bench.machine.medium.block(first_copy);
  CHECK(bench.run_with_fuse({Fuse::kWrite, Region::kSuperblock}, [&] { bench.unlock(); }));
  bench.reboot(kKeepCache);
  // It is stale only once something else has been written there.
  if (bench.machine.medium.block(first_copy) != before) {
    bench.machine.medium.set_block(first_copy, lost);
  }
  bench.unlock();
  bench.verify_all();
}

SCENARIO(rule_8_a_checkpoint_within_a_replay_outranks_a_lost_one) {
  Bench bench(test, {.blocks = {kBlock, kInnerNode}, .unlocked = false});
  bench.add_log({{{.kind = Io::kTrim, .block = 0, .count = kInnerNode}}}, 1);
  const auto generation = [&] { return bench.on_drive().superblock().generation; };
  bench.on_step = [&, next = generation() + 1] {
    if (generation() == next) fail("a lost superblock may have this generation");
  };
  bench.unlock();
  bench.verify_all();
}

SCENARIO(rule_8_the_generation_is_raised_before_the_history_grows) {
  Bench bench(test, {.blocks = {kBlock}, .unlocked = false});
  bench.on_step = [&] {
    const Superblock stored = bench.on_drive().superblock();
    if (stored.history[0].id == stored.unlock_id) fail("a superblock is in its own history");
  };
  bench.unlock();
  bench.verify_all();
}

SCENARIO(a_cut_while_the_generation_is_raised_is_not_taken_for_damage) {
  Bench bench(test, {.blocks = {kBlock}, .unlocked = false});
  CHECK(bench.run_with_fuse({Fuse::kWrite, Region::kSuperblock}, [&] { bench.unlock(); }));
  bench.reboot_and_verify(kKeepCache);
  CHECK(bench.recovered.has(CardStatus::kRepairedSuperblock));
  CHECK_EQUAL(bench.recovered.mended, 0);
}

SCENARIO(rule_9_a_reset_keeps_the_key_and_drains_the_writes) {
  Bench bench(test, {.table_pages = 64});
  bench.write(kBlock);
  bench.machine.driver.reset();
  CHECK_EQUAL(bench.execute({.kind = Io::kRead, .block = kBlock}), nvme::kSuccess);
  bench.delay_next_write(Region::kData, 30 * kMillisecond);
  bench.write(kOtherBlock);
  // This SSD keeps its cache, so a write that has left the card is safe.
  bench.as_flush([&] { bench.machine.driver.disable(); });
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_9_a_replay_that_falls_short_locks_the_card) {
  constexpr u32 kLogCutShort = 4;
  Bench bench(test, {.table_pages = 64});
  for (const u64 block : {kOtherBlock, kBlock}) bench.write_durably(block);
  bench.machine.driver.function_level_reset();
  bench.machine.driver.loan().forget();
  bench.machine.ssd().store_cache();
  const Recovery log = bench.on_drive();
  for (u64 number = log.superblock().tail + 1; number < log.end(); ++number) {
    for (const unsigned copy : {0, 1}) bench.damage(bench.machine.layout.log_block(number, copy));
  }
  bench.machine.driver.start();
  bench.tolerate_errors = true;
  CHECK(bench.execute({.kind = Io::kRead, .block = kBlock}) != nvme::kSuccess);
  const CardStatus status = bench.machine.control.status();
  CHECK_EQUAL(status.reason, kLogCutShort);
  CHECK_EQUAL(status.volume_blocks, 0);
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
