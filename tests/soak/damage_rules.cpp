// Bad blocks, and what they may cost: mostly rules 13 and 16 of docs/crash-safety.md.
#include "bench.h"
#include "report.h"

namespace ds {
namespace {

// More bad blocks than the card gives up at once.
constexpr u64 kMany = 18;

// Has the card check every copy of every node, and store the bad ones again.
void scrub(Bench& bench) {
  bench.machine.control.stored_ranges();
  bench.checkpoint();
}

void expect_listed_as_bad(Bench& bench, u64 block) {
  CHECK(std::ranges::any_of(bench.machine.control.stored_ranges(), [=](const StoredRange& range) {
    return range.kind == StoredRange::kBad && block - range.first < range.count &&
           range.count <= kLeaf;
  }));
}

// A write that was flushed in the journal, and failed in its own place, fails the next Flush.
void flush_past_a_failed_write(Bench& bench) {
  if (bench.flush() != nvme::kSuccess) CHECK_EQUAL(bench.flush(), nvme::kSuccess);
}

// Reaches every part of the drive that a write needs.
void expect_writes_to_work(Bench& bench, u64 block) {
  for (u64 round = 0; round < 4; ++round) {
    bench.write(block);
    flush_past_a_failed_write(bench);
    bench.execute({.block = block});
  }
  bench.checkpoint();
  bench.expect_writable();
}

class OneBadBlock {
 public:
  OneBadBlock(const Test& test, Part part)
      : bench_(test, {.tears = part == Part::kJournal}),
        report_(bench_, test.images),
        part_(part) {}
  ~OneBadBlock() { report_.tell_counts(); }
  OneBadBlock(const OneBadBlock&) = delete;
  OneBadBlock& operator=(const OneBadBlock&) = delete;

  void survive(Fault fault, bool crashed) {
    block_ += kLeaf;
    bench_.write(block_, 2);
    bench_.checkpoint();
    bench_.write_durably(block_);
    stop(crashed);
    const Block header = bench_.machine.medium.block(bench_.machine.layout.headers()[0]);
    strike(fault, crashed);
    report_.save_image();
    if (crashed) bench_.machine.driver.start();
    CHECK_EQUAL(bench_.machine.control.status().state, CardState::kLocked);

    const u64 errors = bench_.ssd_counts().media_errors;
    bench_.unlock();
    bench_.verify({block_, block_ + 1, block_ + 2});
    report_.tell_content();
    if (fault != Fault::kUnwritable) expect_loss_to_be_known();
    expect_writes_to_work(bench_, block_);
    if (fault == Fault::kUnwritable && part_ != Part::kHeader) {
      CHECK(bench_.ssd_counts().media_errors > errors);
      CHECK_EQUAL(bench_.machine.control.status().unwritable_blocks, 1);
    }
    heal(fault, header);
    bench_.trim(block_ / kLeaf * kLeaf, kLeaf);
  }

 private:
  // So that the next fault is again the only one.
  void heal(Fault fault, const Block& header) {
    if (part_ == Part::kData) flush_past_a_failed_write(bench_);
    bench_.bad.lift();
    if (part_ == Part::kHeader) {
      // It is `dshield` that mends a header, and not the card.
      for (const u64 copy : bench_.machine.layout.headers()) {
        bench_.machine.medium.set_block(copy, header);
      }
    }
    if (part_ == Part::kSuperblock && fault == Fault::kUnwritable) bench_.checkpoint();
  }

  void stop(bool crashed) {
    if (!crashed) return bench_.lock();
    // The journal matters only until the horizon has moved.
    if (part_ != Part::kJournal) bench_.rest();
    bench_.cut_power(kLoseCache);
  }

  void strike(Fault fault, bool crashed) {
    if (part_ == Part::kJournal && !crashed) {
      bench_.bad.inflict(fault, bench_.machine.layout.journal_start);
    } else if (part_ == Part::kLog && fault == Fault::kUnwritable) {
      // An unlock skips one block of the log.
      const u64 first = bench_.on_drive().end() + 1;
      bench_.bad.inflict(fault, bench_.machine.layout.log_block(first, crashed ? 1 : 0));
    } else {
      CHECK(bench_.bad.strike(part_, fault, block_));
    }
  }

  void expect_loss_to_be_known() {
    if (part_ == Part::kData) CHECK_EQUAL(bench_.read(block_), kUnreadable);
    if (part_ == Part::kLeaf) expect_listed_as_bad(bench_, block_ + 1);
    if (part_ != Part::kTopNode && part_ != Part::kInnerNode) return;
    scrub(bench_);
    for (const unsigned level : {2, 3})
      CHECK_EQUAL(bench_.on_drive().tree().good_copies(level, 0), 2);
  }

  Bench bench_;
  Report report_;
  Part part_;
  u64 block_ = kBlock;
};

void survive_every_fault(const Test& test, Part part) {
  OneBadBlock volume(test, part);
  for (size_t fault = 0; fault < kFaultNames.size(); ++fault) {
    for (const bool crashed : {false, true}) {
      const std::string failure =
          failure_of([&] { volume.survive(static_cast<Fault>(fault), crashed); });
      if (!failure.empty())
        fail(kFaultNames[fault], crashed ? ", crashed: " : ", locked: ", failure);
    }
  }
}

SLOW_SCENARIO(any_bad_header) { survive_every_fault(test, Part::kHeader); }
SLOW_SCENARIO(any_bad_superblock) { survive_every_fault(test, Part::kSuperblock); }
SLOW_SCENARIO(any_bad_log_block) { survive_every_fault(test, Part::kLog); }
SLOW_SCENARIO(any_bad_journal_block) { survive_every_fault(test, Part::kJournal); }
SLOW_SCENARIO(any_bad_top_node) { survive_every_fault(test, Part::kTopNode); }
SLOW_SCENARIO(any_bad_inner_node) { survive_every_fault(test, Part::kInnerNode); }
SLOW_SCENARIO(any_bad_leaf) { survive_every_fault(test, Part::kLeaf); }
SLOW_SCENARIO(any_bad_data_block) { survive_every_fault(test, Part::kData); }

SCENARIO(rule_13_a_bad_copy_of_each_log_block_loses_nothing) {
  Bench bench(test);
  for (const u64 block : {kBlock, kOtherBlock, kBlock + 1}) bench.write_durably(block);
  bench.cut_power(kLoseCache);
  const Recovery log = bench.on_drive();
  for (u64 number = log.superblock().tail; number < log.end(); ++number) {
    bench.damage(bench.machine.layout.log_block(number, number % 2));
  }
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_13_an_unreadable_block_past_the_end_of_the_log_is_harmless) {
  Bench bench(test);
  bench.write_durably(kBlock);
  bench.cut_power(kLoseCache);
  bench.bad.inflict(Fault::kUnreadable, bench.machine.layout.log_block(bench.on_drive().end()));
  bench.reboot_and_verify(kLoseCache);
  expect_writes_to_work(bench, kBlock);
}

SCENARIO(rule_13_recovery_mends_a_log_block_before_it_relies_on_it) {
  Bench bench(test, {.blocks = {kBlock}});
  bench.write_durably(kBlock);
  bench.cut_power(kLoseCache);
  const Recovery log = bench.on_drive();
  const u64 number = log.superblock().tail;
  CHECK(log.journal_copy(kBlock));
  bench.damage(bench.machine.layout.log_block(number, 1));
  bench.machine.driver.start();
  // The power fails as the block is copied home, and then the log block's other copy goes bad.
  CHECK(bench.run_with_fuse({Fuse::kWrite, Region::kData}, [&] { bench.unlock(); }));
  bench.cut_power(kKeepCache);
  bench.damage(bench.machine.layout.log_block(number, 0));
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_13_a_bad_copy_of_the_top_node_is_mended) {
  Bench bench(test,
              {.drive_size = 256 * kMiB, .blocks = block_range(0, 6, 10'000), .unlocked = false});
  const unsigned top = bench.machine.layout.top_level();
  bench.damage(bench.machine.layout.node_block(top, 0, 0));
  bench.unlock();
  // Before any write, which would store the node anyway.
  bench.verify_all();
  bench.checkpoint();
  CHECK_EQUAL(bench.on_drive().tree().good_copies(top, 0), 2);
  CHECK(bench.machine.control.status().mended > 0);
  bench.write_durably(kBlock);
  bench.verify_all();
}

SCENARIO(rule_13_scrub_mends_a_copy_that_no_read_needs) {
  Bench bench(test, {.blocks = {kBlock, kInnerNode}});
  bench.damage(bench.on_drive().tree().drive_block(2, 1, 1));
  scrub(bench);
  CHECK_EQUAL(bench.on_drive().tree().good_copies(2, 1), 2);
  CHECK_EQUAL(bench.machine.control.status().mended, 1);
}

SCENARIO(rule_13_an_unreadable_leaf_costs_only_its_own_blocks) {
  Bench bench(test, {.blocks = {kBlock, kBlock + 1, kOtherBlock}, .unlocked = false});
  CHECK(bench.bad.strike(Part::kLeaf, Fault::kUnreadable, kBlock));
  bench.unlock();
  bench.write_durably(kBlock);
  bench.expect_writable();
  bench.reboot_and_verify(kLoseCache);
  CHECK_EQUAL(bench.read(kBlock + 1), kUnreadable);
  expect_listed_as_bad(bench, kBlock + 1);
}

SCENARIO(rule_13_a_leaf_that_cannot_be_written_moves_to_a_spare) {
  Bench bench(test, {.blocks = {kBlock, kBlock + 1}});
  CHECK(bench.bad.strike(Part::kLeaf, Fault::kUnwritable, kBlock));
  // To the spare, to the good slot, and to the same spare.
  for (int round = 0; round < 3; ++round) {
    bench.write(kBlock);
    bench.checkpoint();
    const Recovery found = bench.on_drive();
    CHECK_EQUAL(found.superblock().spares_used, 1);
    CHECK_EQUAL(bench.watch.region_of(found.tree().drive_block(1, kBlock / kLeaf)),
                round == 1 ? Region::kTree : Region::kSpare);
  }
  bench.reboot_and_verify(kLoseCache);
}

SCENARIO(rule_13_a_superblock_that_cannot_be_written_is_left_behind) {
  Bench bench(test, {.blocks = {kBlock}, .unlocked = false});
  bench.bad.inflict(Fault::kUnwritable, bench.machine.layout.superblocks()[0]);
  bench.unlock();
  expect_writes_to_work(bench, kBlock);
  bench.reboot_and_verify(kLoseCache);
  CHECK_EQUAL(bench.machine.control.status().first_unwritable[0],
              bench.machine.layout.superblocks()[0]);
}

SCENARIO(rule_13_a_volume_outlives_its_first_five_mebibytes) {
  Bench bench(test, {.blocks = {kBlock}});
  bench.write_durably(kOtherBlock);
  bench.cut_power(kLoseCache);
  bench.machine.medium.discard(0, 5 * kMiB / kBlockSize);
  bench.machine.driver.start();
  CHECK_EQUAL(bench.machine.control.status().state, CardState::kLocked);
  bench.unlock();
  bench.verify_all();
  CHECK(bench.recovered.has(CardStatus::kRepairedSuperblock));
  for (const unsigned copy : {0, 1, 2}) {
    CHECK(read_superblock(bench.machine.medium, bench.machine.volume, copy));
  }
}

void expect_damage(Bench& bench, u32 kind, u64 position) {
  bench.machine.driver.start();
  bench.expect_refusal(vendor::kDamaged);
  const CardStatus status = bench.machine.control.status();
  CHECK_EQUAL(status.damage_kind, kind);
  CHECK_EQUAL(status.damage_position, position);
  bench.machine.volume.accept_rollback = true;
  bench.unlock();
}

SCENARIO(rule_5_a_durable_log_block_with_no_good_copy_is_said) {
  Bench bench(test);
  for (const u64 block : {kBlock, kOtherBlock}) bench.write_durably(block);
  bench.rest();
  bench.cut_power(kLoseCache);
  const u64 number = bench.on_drive().superblock().tail;
  for (const unsigned copy : {0, 1}) bench.damage(bench.machine.layout.log_block(number, copy));
  expect_damage(bench, kLogKind, number);
  bench.execute({.block = kOtherBlock});
  bench.write_durably(kBlock);
}

SCENARIO(rule_16_a_top_node_with_no_good_copy_is_said) {
  Bench bench(test, {.blocks = {kBlock}, .unlocked = false});
  for (const unsigned copy : {0, 1}) bench.damage(bench.machine.layout.node_block(3, 0, 0, copy));
  expect_damage(bench, 3, 0);
  CHECK_EQUAL(bench.read(kBlock), kUnreadable);
  bench.write_durably(kOtherBlock);
  bench.execute({.block = kOtherBlock});
}

SCENARIO(rule_16_an_inner_node_that_the_log_needs_is_said) {
  Bench bench(test, {.blocks = {kBlock, kInnerNode, kInnerNode + kLeaf}});
  bench.write_durably(kInnerNode);
  bench.cut_power(kLoseCache);
  for (const unsigned copy : {0, 1}) bench.damage(bench.machine.layout.node_block(2, 1, 0, copy));
  expect_damage(bench, 2, 1);
  bench.verify({kBlock});
  CHECK_EQUAL(bench.read(kInnerNode + kLeaf), kUnreadable);
}

SCENARIO(rule_16_a_drive_that_fails_every_read_for_a_while_loses_nothing) {
  const std::vector<u64> blocks = block_range(0, 12, kLeaf);
  Bench bench(test, {.blocks = blocks});
  bench.execute({.block = kInnerNode - 1});  // so that the leaves' parent is cached
  bench.machine.ssd().add_media_error({.writes = false});
  bench.tolerate_errors = true;
  for (const u64 block : blocks) bench.execute({.kind = Io::kWrite, .block = block + 1});
  bench.flush();
  bench.machine.control.checkpoint();
  CHECK(bench.ssd_counts().media_errors > 0);
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_16_a_drive_that_fails_every_write_for_a_while_loses_nothing) {
  Bench bench(test, {.blocks = block_range(0, 40)});
  bench.machine.ssd().add_media_error(
      {.first_block = bench.data_block(0), .blocks = 40, .reads = false});
  bench.tolerate_errors = true;
  for (u64 block = 0; block < 40; ++block)
    bench.submit({.kind = Io::kWrite, .block = block}, [](u16) {});
  bench.drain();
  CHECK_EQUAL(bench.flush(), nvme::kWriteFault);
  bench.rest();
  CHECK_EQUAL(bench.machine.control.status().state, CardState::kReadOnly);
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_16_no_write_marks_an_inner_node_lost) {
  Bench bench(test, {.blocks = {kInnerNode, kInnerNode + kLeaf}});
  for (const unsigned copy : {0, 1}) {
    bench.machine.ssd().add_media_error(
        {bench.machine.layout.node_block(2, 1, 0, copy), 1, true, false});
  }
  bench.tolerate_errors = true;
  bench.execute({.kind = Io::kWrite, .block = kInnerNode + 1, .fua = true});
  bench.machine.control.checkpoint();
  CHECK(bench.ssd_counts().media_errors > 0);
  bench.reboot_and_verify(kKeepCache);
}

SCENARIO(rule_16_a_recovery_on_a_failing_drive_changes_nothing) {
  const std::vector<u64> blocks = block_range(0, kMany, kLeaf);
  Bench bench(test, {.blocks = blocks});
  for (const u64 block : blocks) bench.write(block + 1);
  bench.sync();
  bench.reboot(kLoseCache);
  const Layout& layout = bench.machine.layout;
  bench.machine.ssd().add_media_error({layout.level_starts[0], 2 * layout.nodes(1), true, false});
  bench.expect_refusal(vendor::kDamaged);
  bench.bad.end_passing_faults();
  bench.unlock();
  bench.verify_all();
}

// A crashed volume whose log has a write of each of these past the horizon.
void crash_with_writes(Bench& bench, const std::vector<u64>& blocks) {
  std::vector<Io> writes;
  writes.reserve(blocks.size());
  for (const u64 block : blocks) writes.push_back({.kind = Io::kWrite, .block = block});
  bench.add_log({writes}, 0);
}

SCENARIO(rule_16_many_unreadable_blocks_are_not_taken_for_writes_that_never_arrived) {
  Bench bench(test, {.blocks = block_range(0, kMany), .unlocked = false});
  crash_with_writes(bench, block_range(0, kMany));
  bench.machine.ssd().add_media_error({bench.data_block(0), kMany, true, false});
  bench.expect_refusal(vendor::kSsdFailed);
  bench.bad.end_passing_faults();
  bench.unlock();
  bench.verify_all();
}

SCENARIO(rule_16_one_unreadable_block_with_many_records_is_no_failing_drive) {
  Bench bench(test, {.blocks = {kBlock, kOtherBlock}, .unlocked = false});
  crash_with_writes(bench, std::vector(kMany, kBlock));
  CHECK(bench.bad.strike(Part::kData, Fault::kUnreadable, kBlock));
  bench.unlock();
  bench.verify_all();
}

SCENARIO(rule_3_a_bit_that_flips_in_dram_leaves_the_old_block_whole) {
  Bench bench(test, {.blocks = {kBlock}});
  const Block old = bench.machine.medium.block(bench.data_block(kBlock));
  bench.flip_in_dram();
  bench.write(kBlock);
  bench.tolerate_errors = true;
  if (bench.flush() != nvme::kWriteFault) fail("a Flush vouched for a spoiled block");
  CHECK_EQUAL(bench.dram_flips, 1);
  bench.rest();
  bench.reboot_and_verify(kKeepCache);
  CHECK(bench.machine.medium.block(bench.data_block(kBlock)) == old);
}

}  // namespace
}  // namespace ds
