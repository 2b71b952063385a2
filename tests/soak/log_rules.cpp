// The long log of docs/crash-safety.md: its journal (rule 14), its sweep, and the table.
#include "bench.h"
#include "trial_cut.h"

namespace ds {
namespace {

// Counts the SSD's commands of one kind in one region, from now on.
std::shared_ptr<u64> count_commands(Bench& bench, u8 opcode, Region region) {
  const auto count = std::make_shared<u64>();
  bench.machine.ssd().hooks.on_command = [=, &bench](u16 queue, const nvme::Command& command) {
    *count += bench.region_of(queue, command, opcode) == region ? 1 : 0;
    return SsdHooks::Verdict{};
  };
  return count;
}

void tear_an_overwrite(const Test& test, Time journal_delay) {
  Bench bench(test, {.tears = true, .blocks = {kBlock}});
  bench.delay_next_write(Region::kJournal, journal_delay);
  CHECK(bench.recovered.has(CardStatus::kJournalsOverwrites));
  Block torn = bench.machine.medium.block(bench.data_block(kBlock));
  CHECK(bench.run_with_fuse({Fuse::kWrite, Region::kData}, [&] {
    bench.write(kBlock);
    bench.machine.simulation.run_for(kSecond);
  }));
  bench.machine.ssd().cache().read(bench.data_block(kBlock) * kBlockSize,
                                   ByteSpan(torn).first(1024));
  bench.cut_power(kLoseCache);
  bench.machine.medium.set_block(bench.data_block(kBlock), torn);
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_14_a_power_cut_tears_no_block) { tear_an_overwrite(test, 0); }

SCENARIO(rule_14_a_block_is_overwritten_only_once_its_copy_is_durable) {
  tear_an_overwrite(test, 5 * kMillisecond);
}

SCENARIO(rule_14_the_journal_keeps_a_block_until_it_is_durable_at_home) {
  const u64 blocks = 3 * Layout(8192).journal_blocks;
  Bench bench(test, {.drive_size = 32 * kMiB, .tears = true, .blocks = block_range(0, blocks)});
  const auto journal_writes = count_commands(bench, nvme::kWrite, Region::kJournal);
  for (u64 block = 0; block < blocks; block += 32) {
    bench.submit({.kind = Io::kWrite, .block = block, .count = 32}, [](u16) {});
  }
  Random random = test.random.fork();
  bench.on_step = [&] {
    if (random.percent(10)) try_cut(bench.machine, bench.oracle, random, false);
  };
  bench.drain();
  bench.rest();
  CHECK(*journal_writes > 0);
  bench.on_step = nullptr;
  bench.reboot_and_verify(50);
}

SCENARIO(rule_14_a_small_synchronous_write_takes_one_flush_of_the_ssd) {
  Bench bench(test, {.blocks = {kBlock, kOtherBlock}});
  bench.machine.ssd().set_flush_time(1600 * kMicrosecond);
  for (const bool fua : {false, true}) {
    bench.machine.simulation.run_for(100 * kMillisecond);
    const SsdStatistics before = bench.ssd_counts();
    bench.execute({.kind = Io::kWrite, .block = fua ? kBlock : kOtherBlock, .fua = fua});
    if (!fua) bench.flush();
    CHECK_EQUAL(bench.ssd_counts().flushes - before.flushes, 1);
    CHECK_EQUAL(bench.ssd_counts().fua_writes, before.fua_writes);
  }
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_14_a_flush_does_not_rely_on_a_journal_write_that_failed) {
  Bench bench(test, {.blocks = {kBlock}});
  bench.bad.inflict(Fault::kUnwritable, bench.machine.layout.journal_start);
  bench.write_durably(kBlock);
  CHECK(bench.ssd_counts().media_errors > 0);
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_14_only_the_latest_version_is_copied_home) {
  Bench bench(test, {.blocks = {kBlock}});
  for (int version = 0; version < 2; ++version) bench.write_durably(kBlock);
  bench.cut_power(kLoseCache);
  // The first is then only in the journal, and the second only at home.
  const u64 second = bench.machine.layout.journal_block(1);
  CHECK(bench.on_drive().journal_copy(kBlock) == second);
  bench.machine.medium.set_block(bench.data_block(kBlock), bench.machine.medium.block(second));
  bench.damage(second);
  CHECK(bench.on_drive().journal_copy(kBlock));
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_14_a_drive_is_assumed_atomic_only_if_the_user_said_so_of_it) {
  constexpr size_t kSerial = 4;
  Bench bench(test, {.tears = true, .unlocked = false});
  bench.machine.volume.assume_atomic_writes = true;
  bench.format();
  bench.machine.volume.assume_atomic_writes = false;
  bench.unlock();
  CHECK(!bench.recovered.has(CardStatus::kJournalsOverwrites));
  bench.write_durably(kBlock);
  bench.rest();  // until the log has stated that Flush, more writes are journalled with it
  const auto journal_writes = count_commands(bench, nvme::kWrite, Region::kJournal);
  bench.write(kBlock);
  bench.rest();
  CHECK_EQUAL(*journal_writes, 0);
  bench.lock();

  bench.machine.ssd().hooks.on_identify = [](u8 cns, ByteSpan data) {
    if (cns == nvme::kCnsController) data[kSerial] ^= 1;
  };
  bench.reboot_and_verify(kLoseCache);
  CHECK(bench.recovered.has(CardStatus::kJournalsOverwrites));
}

SCENARIO(a_log_that_wraps_is_replayed) {
  Bench bench(test, {.log_blocks = kShortLog, .log_number = (u64{1} << 32) - 4});
  for (u64 block = 0; block < 8; ++block) bench.write_durably(block * kLeaf);
  bench.cut_power(kLoseCache);
  const Recovery log = bench.on_drive();
  CHECK(log.superblock().tail < u64{1} << 32 && log.end() > u64{1} << 32);
  bench.reboot_and_verify(kLoseCache);
}

// Each write takes a log block of its own, and the leaves take turns.
void fill_log(Bench& bench, u64 blocks) {
  for (u64 count = 0; count < blocks; ++count) {
    bench.execute(
        {.kind = Io::kWrite, .block = count * 7 % 40 * 11 * kLeaf + count % 3, .fua = true});
  }
}

// With a table, this drive is swept in eight segments.
constexpr u64 kSweptDrive = 256 * kMiB, kWholeTable = 512;

void lap_the_log(const Test& test, u64 table_pages) {
  Bench bench(test,
              {.drive_size = kSweptDrive, .table_pages = table_pages, .log_blocks = kShortLog});
  const u64 first = bench.on_drive().end();
  Random random = bench.machine.random.fork();
  bench.on_step = [&] {
    if (random.percent(20)) try_cut(bench.machine, bench.oracle, random, random.percent(50));
  };
  fill_log(bench, 5 * kShortLog / 2);
  CHECK(bench.on_drive().superblock().tail > first + kShortLog);
  bench.reboot_and_verify(kLoseCache);
}

SLOW_SCENARIO(the_sweep_frees_the_log_before_it_is_used_again) { lap_the_log(test, kWholeTable); }
SLOW_SCENARIO(the_sweep_needs_no_table) { lap_the_log(test, 0); }

SLOW_SCENARIO(rule_7_a_full_log_holds_writes_until_every_superblock_lets_go) {
  Bench bench(test, {.drive_size = kSweptDrive, .table_pages = kWholeTable});
  bench.delay_next_write(Region::kSuperblock, 5 * kSecond);
  for (u64 block = 0; block < kShortLog + 8; ++block) {
    bench.execute({.kind = Io::kWrite, .block = block, .fua = true});
  }
  CHECK(bench.machine.control.counter("stall_checkpoint") > 0);
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_8_the_tail_stays_behind_the_leaves_that_are_not_yet_swept) {
  Bench bench(test, {.drive_size = kSweptDrive, .table_pages = kWholeTable});
  const u64 checkpoints = bench.machine.control.counter("checkpoints");
  fill_log(bench, 30);
  CHECK(bench.machine.control.counter("checkpoints") > checkpoints);
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(a_cut_in_mid_sweep_loses_nothing) {
  Bench bench(test, {.drive_size = kSweptDrive, .table_pages = kWholeTable});
  for (const Region region : {Region::kTree, Region::kSuperblock}) {
    CHECK(bench.run_with_fuse({Fuse::kWrite, region, 2}, [&] { fill_log(bench, kShortLog); }));
    bench.reboot_and_verify(50);
  }
}

void write_many_leaves(Bench& bench) {
  for (const u64 block : block_range(3, 100, 3 * kLeaf)) {
    bench.submit({.kind = Io::kWrite, .block = block}, [](u16) {});
  }
  bench.drain();
  bench.flush();
}

SLOW_SCENARIO(a_crash_is_recovered_with_a_smaller_table_or_none) {
  Bench bench(test, {.table_pages = 512, .blocks = block_range(0, 100, 3 * kLeaf)});
  for (const u64 pages : {12, 0}) {
    write_many_leaves(bench);
    bench.machine.table_size = pages * kBlockSize;
    bench.reboot_and_verify(kLoseCache);
    CHECK_EQUAL(bench.recovered.replayed_records, 100);
    CHECK_EQUAL(bench.machine.control.status().table_leaves, pages == 0 ? 0 : pages - 1);
  }
}

SCENARIO(rule_9_a_table_that_is_lost_is_made_again_from_the_log) {
  Bench bench(test, {.table_pages = 512});
  write_many_leaves(bench);
  const auto log_reads = count_commands(bench, nvme::kRead, Region::kLog);
  bench.machine.driver.function_level_reset();
  bench.machine.driver.loan().forget();
  bench.machine.driver.start();
  bench.verify_all();
  CHECK(*log_reads > 0);
  bench.expect_writable();
}

SCENARIO(rule_9_a_table_that_is_kept_through_a_reset_needs_no_replay) {
  Bench bench(test, {.table_pages = 512});
  write_many_leaves(bench);
  const auto log_reads = count_commands(bench, nvme::kRead, Region::kLog);
  bench.machine.driver.reset();
  bench.verify_all();
  CHECK_EQUAL(*log_reads, 0);
  CHECK_EQUAL(bench.machine.control.status().table_leaves, 511);
}

}  // namespace
}  // namespace ds
