// The tree stays right under pressure on its caches, whatever host memory the card has.
#include "ds_params.h"
#include "scenario.h"

namespace ds {
namespace {

constexpr u64 kCacheLines = DS_CACHE_KIB * kKiB / kBlockSize;

// One block in each of more leaves, and more inner nodes, than the caches hold.
std::vector<u64> scattered_blocks(u64 count) { return block_range(5, count, 128 * 128 + 129); }

CheckedIo::Source visit(Test& test, const std::vector<u64>& blocks, u64 ios) {
  return [blocks, ios, random = test.random.fork()]() mutable -> std::optional<Io> {
    if (ios == 0) return std::nullopt;
    --ios;
    return Io{.kind = random.percent(50) ? Io::kWrite : Io::kRead,
              .block = blocks[random.below(blocks.size())] + random.below(2)};
  };
}

Counters overflow_caches(Test& test, u64 places, u64 ios) {
  test.options.drive_size = 512 * kGiB;
  Machine machine(test.options);
  const std::vector<u64> blocks = scattered_blocks(places);
  machine.open(blocks);
  machine.io.run(32, visit(test, blocks, ios));
  Counters counters = machine.control.counters();
  CHECK(counters.at("leaf_cache_misses") > kCacheLines);
  lock_and_check_drive(machine);
  return counters;
}

SCENARIO(basic_with_more_metadata_than_the_caches_hold) {
  test.options.mode = Mode::kBasic;
  const Counters counters = overflow_caches(test, 3 * kCacheLines, 8 * kCacheLines);
  CHECK_EQUAL(counters.at("hmb_hits"), 0);
  CHECK(counters.at("metadata_writes") > 0);
}

SCENARIO(pro_with_more_metadata_than_the_caches_hold) {
  CHECK(overflow_caches(test, 3 * kCacheLines, 8 * kCacheLines).at("hmb_hits") > 0);
}

SLOW_SCENARIO(pro_with_more_metadata_than_a_small_hmb_holds) {
  test.options.driver.hmb_limit = kMiB;
  test.options.slot.set_back_pressure(10);
  const Counters counters = overflow_caches(test, 600, 1500);
  CHECK(counters.at("hmb_hits") > 0);
  CHECK(counters.at("metadata_writes") > 0);
}

SCENARIO(pro_uses_the_hmb_that_it_is_given) {
  for (const u64 limit : {u64{0}, 3 * kMiB}) {
    test.options.driver.hmb_limit = limit;
    test.options.driver.hmb_chunk = kMiB;
    Machine machine(test.options);
    machine.open(block_range(0, 100, 200));
    const CardStatus status = machine.control.status();
    CHECK_EQUAL(status.has(CardStatus::kPro), limit > 0);
    CHECK(status.hmb_kib * kKiB <= limit && status.hmb_kib * kKiB >= limit / 2);
    machine.io.run(32, random_io(machine, {.ios = 100, .span = 20000, .max_blocks = 2}));
    lock_and_check_drive(machine);
  }
}

void interrupt_load(Test& test, const std::function<void(Machine&)>& disturb) {
  test.options.drive_size = 512 * kGiB;
  Machine machine(test.options);
  const std::vector<u64> blocks = scattered_blocks(kCacheLines * 3 / 2);
  machine.open(blocks);
  machine.io.launch(32, visit(test, blocks, 5 * kCacheLines));
  const u64 moment = test.random.between(3 * kCacheLines, 4 * kCacheLines);
  machine.driver.wait([&] { return machine.io.completed() >= moment; });
  disturb(machine);
  machine.io.drain();
  CHECK_EQUAL(machine.control.status().state, CardState::kUnlocked);
  machine.io.verify_all();
  lock_and_check_drive(machine);
}

SLOW_SCENARIO(hmb_withdrawn_under_load) {
  interrupt_load(test, [](Machine& machine) {
    machine.driver.withdraw_hmb();
    CHECK(!machine.control.status().has(CardStatus::kPro));
  });
}

SLOW_SCENARIO(hmb_withdrawn_and_granted_again_under_load) {
  interrupt_load(test, [](Machine& machine) {
    machine.driver.withdraw_hmb();
    machine.driver.grant_hmb();
  });
}

SCENARIO(hmb_lost_without_notice_in_a_reset) {
  interrupt_load(test, [](Machine& machine) {
    machine.driver.function_level_reset();
    machine.driver.free_hmb();
    machine.driver.start();
  });
}

SLOW_SCENARIO(hmb_returned_after_a_reset) {
  interrupt_load(test, [](Machine& machine) { machine.driver.reset(); });
}

// Every cache line is dirty, so the write-backs compete for the few that come clean.
SLOW_SCENARIO(a_checkpoint_ends_with_both_caches_full_of_dirty_nodes) {
  test.options.drive_size = 512 * kGiB;
  test.options.mode = Mode::kBasic;
  Machine machine(test.options);
  machine.open();
  std::vector<u64> blocks(300);
  for (u64& block : blocks) block = test.random.below(machine.layout.data_blocks);
  machine.io.run(32, each_block(Io::kWrite, blocks));
  bool done = false;
  machine.driver.submit(0, {.command = {.opcode = vendor::kCheckpoint}},
                        [&](const Response& response) { done = response.ok(); });
  CHECK(machine.simulation.run_until([&] { return done; }, 10 * kMillisecond));
  lock_and_check_drive(machine);
}

SLOW_SCENARIO(checkpoint_under_load) {
  interrupt_load(test, [](Machine& machine) { CHECK_EQUAL(machine.control.checkpoint(), 0); });
}

}  // namespace
}  // namespace ds
