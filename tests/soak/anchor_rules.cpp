// Rule 10 of docs/crash-safety.md: an older drive or a fork is refused, and nothing else is.
#include "bench.h"

namespace ds {
namespace {

// After a power cut, so that the card remembers nothing.
void put_back(Bench& bench, const MemoryMedium& drive) {
  bench.reboot(kLoseCache);
  bench.machine.medium = drive;
}

SCENARIO(rule_10_an_older_drive_is_refused) {
  Bench bench(test);
  const MemoryMedium older = bench.machine.medium;
  bench.write(kBlock);
  bench.lock();
  put_back(bench, older);
  bench.expect_refusal(vendor::kRollback);
  bench.machine.volume.anchor.reset();
  bench.expect_refusal(vendor::kNeedsAnchor);
  bench.machine.volume.accept_rollback = true;
  bench.unlock();
}

SCENARIO(rule_10_a_log_that_is_cut_short_of_the_anchor_is_refused) {
  Bench bench(test);
  bench.write_durably(kBlock);
  bench.rest();
  const MemoryMedium older = bench.machine.medium;
  const u64 checkpoints = bench.machine.control.counter("checkpoints");
  bench.write(kOtherBlock);
  bench.sync();
  CHECK_EQUAL(bench.machine.control.counter("checkpoints"), checkpoints);
  const MemoryMedium latest = bench.machine.medium;
  put_back(bench, older);
  bench.expect_refusal(vendor::kRollback);
  bench.machine.medium = latest;
  bench.unlock();
  bench.verify_all();
}

SCENARIO(rule_10_a_write_before_the_anchor_cannot_be_undone) {
  Bench bench(test, {.blocks = {kBlock}});
  const MemoryMedium older = bench.machine.medium;
  bench.write(kBlock);
  bench.sync();
  bench.reboot(kLoseCache);
  // All that states the horizon goes, and the new data too.
  const Recovery log = bench.on_drive();
  for (u64 number = log.horizon(); number < log.end(); ++number) {
    for (const unsigned copy : {0, 1}) bench.damage(bench.machine.layout.log_block(number, copy));
  }
  bench.machine.medium.discard(bench.machine.layout.journal_start,
                               bench.machine.layout.journal_blocks);
  bench.machine.medium.set_block(bench.data_block(kBlock), older.block(bench.data_block(kBlock)));
  bench.unlock();
  if (bench.read(kBlock) != kUnreadable) fail("an old block passed for new");
}

SCENARIO(rule_10_a_fork_is_refused_however_far_it_has_counted) {
  Bench bench(test, {.unlocked = false});
  const MemoryMedium common = bench.machine.medium;
  const std::optional<Anchor> common_anchor = bench.machine.volume.anchor;
  bench.unlock();
  for (int count = 0; count < 4; ++count) bench.write_durably(kBlock);
  bench.lock();
  const MemoryMedium fork = bench.machine.medium;
  put_back(bench, common);
  bench.machine.volume.anchor = common_anchor;
  bench.unlock();
  bench.lock();
  put_back(bench, fork);
  bench.expect_refusal(vendor::kFork);
}

SCENARIO(rule_10_a_fork_from_the_middle_of_an_unlock_is_refused) {
  Bench bench(test);
  bench.write_durably(kBlock);
  const MemoryMedium early = bench.machine.medium;
  const std::optional<Anchor> early_anchor = bench.machine.volume.anchor;
  bench.write(kOtherBlock);
  bench.sync();
  const std::optional<Anchor> anchor = bench.machine.volume.anchor;
  put_back(bench, early);
  bench.machine.volume.anchor = early_anchor;
  bench.unlock();
  for (int count = 0; count < 6; ++count) bench.write_durably(kBlock);
  bench.lock();
  bench.machine.volume.anchor = anchor;
  bench.expect_refusal(vendor::kFork);
}

SCENARIO(rule_10_a_cut_before_the_anchor_is_saved_is_no_rollback) {
  Bench bench(test);
  bench.write(kBlock);
  bench.lock();
  CHECK_EQUAL(bench.machine.control.recover(bench.machine.volume), nvme::kSuccess);
  bench.reboot_and_verify(kLoseCache);
  CHECK(bench.recovered.has(CardStatus::kAfterCrash));
}

SCENARIO(rule_10_a_drive_may_come_back_from_64_unlocks_elsewhere) {
  Bench bench(test, {.unlocked = false});
  Superblock superblock = read_superblock(bench.machine.medium, bench.machine.volume);
  for (Superblock::Unlock& unlock : superblock.history) {
    test.random.fill(unlock.id);
    unlock.end = superblock.tail;
  }
  write_superblocks(bench.machine.medium, bench.machine.volume, superblock);
  const auto anchor_of = [&](size_t age) {
    return Anchor{superblock.history[age].id, superblock.tail};
  };
  for (const size_t age : {63, 62}) {
    bench.machine.volume.anchor = anchor_of(age);
    bench.unlock();
    bench.lock();
  }
  bench.machine.volume.anchor = anchor_of(62);
  bench.expect_refusal(vendor::kFork);
}

SCENARIO(rule_9_a_card_that_stays_powered_lets_no_flushed_write_be_undone) {
  Bench bench(test, {.blocks = {kBlock}});
  const MemoryMedium older = bench.machine.medium;
  bench.write_durably(kBlock);
  bench.machine.ssd().remove();
  const MemoryMedium latest = bench.machine.medium;
  bench.machine.medium = older;
  bench.machine.simulation.run_for(kSecond);
  bench.machine.ssd().insert();
  CHECK_EQUAL(bench.machine.control.wait_for_ssd().state, CardState::kLocked);
  bench.expect_refusal(vendor::kRollback);
  bench.machine.medium = latest;
  bench.unlock();
  bench.verify_all();
}

}  // namespace
}  // namespace ds
