// A format 1 volume becomes format 2, whole, whenever the power fails.
#include "bench.h"

namespace ds {
namespace {

Setup format_1(u64 drive_size = kGiB) {
  return {.drive_size = drive_size,
          .blocks = {kBlock, kBlock + 1, kOtherBlock, kInnerNode + 5},
          .version = 1,
          .unlocked = false};
}

void crash_in_format_1(Bench& bench) {
  const auto write = [](u64 block) { return Io{.kind = Io::kWrite, .block = block}; };
  bench.add_log({{write(kBlock), write(2 * kInnerNode)},
                 {{.kind = Io::kTrim, .block = kOtherBlock}},
                 {write(kBlock + 1), write(kOtherBlock + 1), write(7)}},
                2);
}

void expect_migrated(Bench& bench) {
  const CardStatus status = bench.machine.control.status();
  CHECK(status.has(CardStatus::kMigrated));
  CHECK_EQUAL(status.volume_blocks,
              Layout::of_format_1(bench.machine.volume.drive_blocks).data_blocks);
  const Recovery found = bench.on_drive();
  CHECK(found.superblock().regions == bench.machine.layout.table());
  for (const auto& [level, index] : {std::pair(2U, 0), {2, 1}, {3, 0}}) {
    CHECK_EQUAL(found.tree().good_copies(level, index), bench.machine.layout.copies(level));
  }
}

SLOW_SCENARIO(a_volume_migrates_clean_or_crashed) {
  for (const bool crashed : {false, true}) {
    Bench bench(test, format_1(crashed ? 512 * kGiB : kGiB));
    if (crashed) crash_in_format_1(bench);
    bench.unlock();
    CHECK_EQUAL(bench.recovered.has(CardStatus::kAfterCrash), crashed);
    CHECK(!bench.recovered.has(CardStatus::kLacksMirrors));
    bench.verify_all();
    expect_migrated(bench);
    bench.write_durably(kBlock);
    bench.reboot_and_verify(kLoseCache);
  }
}

SCENARIO(a_migrated_node_with_no_mirror_moves_to_a_spare) {
  Bench bench(test, format_1(2048 * kGiB));
  bench.unlock();
  CHECK(bench.recovered.has(CardStatus::kLacksMirrors));
  expect_migrated(bench);
  CHECK(bench.bad.strike(Part::kInnerNode, Fault::kUnwritable, kBlock));
  bench.write(kBlock);
  bench.checkpoint();
  CHECK_EQUAL(bench.on_drive().superblock().spares_used, 1);
  bench.reboot_and_verify(kLoseCache);
}

// Returns false if the unlock was over first.
bool cut_migration(const Test& test, const Fuse& fuse, unsigned keep_percent) {
  Setup setup = format_1();
  setup.tears = true;
  Bench bench(test, setup);
  crash_in_format_1(bench);
  if (!bench.run_with_fuse(fuse, [&] { bench.unlock(); })) return false;
  bench.reboot_and_verify(keep_percent);
  expect_migrated(bench);
  return true;
}

SCENARIO(rule_8_the_old_log_is_not_overwritten_while_it_is_needed) {
  Bench bench(test, format_1());
  crash_in_format_1(bench);
  bool overwritten = false;
  const u64 old_log = Layout::of_format_1(bench.machine.volume.drive_blocks).log_blocks;
  bench.machine.ssd().hooks.on_command = [&](u16 queue, const nvme::Command& command) {
    if (bench.region_of(queue, command, nvme::kWrite) &&
        command.first_lba() - Layout::kLogStart < old_log) {
      overwritten = true;
      for (const unsigned copy : {0, 1}) {
        const auto superblock = read_superblock(bench.machine.medium, bench.machine.volume, copy);
        if (superblock && superblock->version == 1 &&
            (superblock->flags & Superblock::kClean) == 0) {
          fail("the old log is overwritten, though superblock ", copy, " needs it");
        }
      }
    }
    return SsdHooks::Verdict{};
  };
  bench.unlock();
  CHECK(overwritten);
}

SCENARIO(rule_8_the_mirrors_are_durable_before_a_superblock_names_them) {
  Bench bench(test, format_1());
  bench.on_step = [&] {
    if (read_superblock(bench.machine.medium, bench.machine.volume).version == 1) return;
    if (bench.on_drive().tree().good_copies(2, 1) != 2) fail("a node lacks its mirror");
  };
  bench.unlock();
}

SCENARIO(rule_8_the_superblock_of_a_migration_that_was_cut_does_not_count_if_it_comes_back) {
  Bench bench(test, format_1());
  const Block lost = bench.lose_superblock_write(1);
  bench.unlock();
  bench.write_durably(kBlock);
  bench.cut_power(kLoseCache);
  bench.machine.medium.set_block(bench.machine.layout.superblocks()[0], lost);
  bench.reboot_and_verify(kLoseCache);
}

SLOW_SCENARIO(a_cut_at_any_write_of_a_migration_loses_nothing) {
  for (const Region region : {Region::kTree, Region::kSuperblock}) {
    u64 writes = 1;
    while (cut_migration(test, {Fuse::kWrite, region, writes}, test.random.below(3) * 50)) ++writes;
    CHECK(writes > 5);
  }
}

SCENARIO(rule_10_an_anchor_of_format_1_still_guards_the_volume) {
  Bench bench(test, format_1());
  const Anchor old = bench.machine.volume.anchor.value_or(Anchor{});
  bench.machine.volume.anchor = Anchor{old.unlock_id, old.checkpoint + 1};
  bench.expect_refusal(vendor::kRollback);
  const MemoryMedium unmigrated = bench.machine.medium;
  for (int unlock = 0; unlock < 2; ++unlock) {
    bench.machine.volume.anchor = old;
    bench.unlock();
    bench.lock();
  }
  bench.reboot(kLoseCache);
  bench.machine.medium = unmigrated;
  bench.expect_refusal(vendor::kRollback);
}

}  // namespace
}  // namespace ds
