// The rolling checkpoint, and the replay of a log that is longer than the caches.
#include "host/log_image.h"
#include "scenario.h"

namespace ds {
namespace {

u64 log_tail(const Machine& machine) {
  return read_superblock(machine.medium, machine.volume).tail;
}

// Each takes a log block of its own.
void write_durably(Machine& machine, u64 writes) {
  machine.io.run(1, random_io(machine, {.ios = writes,
                                        .span = machine.layout.data_blocks,
                                        .max_blocks = 1,
                                        .reads = 0,
                                        .flushes = 0,
                                        .fua_percent = 100}));
}

void crash_and_verify(Machine& machine) {
  machine.power_cut();
  machine.boot();
  machine.unlock();
  machine.io.verify_all();
}

void wrap_the_log(Test& test) {
  test.options.drive_size = 64 * kMiB;
  Machine machine(test.options);
  machine.open();
  const u64 before = log_tail(machine);
  write_durably(machine, 2 * machine.layout.log_blocks);
  CHECK(log_tail(machine) > before + machine.layout.log_blocks);
  CHECK_EQUAL(machine.control.counter("stall_checkpoint"), 0);
  crash_and_verify(machine);
}

SLOW_SCENARIO(the_log_wraps_behind_the_sweep) { wrap_the_log(test); }

SLOW_SCENARIO(the_log_wraps_with_no_table) {
  test.options.mode = Mode::kBasic;
  wrap_the_log(test);
}

SCENARIO(an_idle_card_sweeps_until_its_log_is_short) {
  test.options.drive_size = 64 * kMiB;
  Machine machine(test.options);
  machine.open();
  const u64 before = log_tail(machine);
  write_durably(machine, 70);
  CHECK_EQUAL(log_tail(machine), before);
  machine.simulation.run_for(3 * kSecond);
  CHECK(before + 70 - log_tail(machine) < 64);
  crash_and_verify(machine);
  CHECK(machine.control.status().replayed_records < 64);
}

SCENARIO(a_sync_gives_an_anchor_with_no_checkpoint) {
  Machine machine(test.options);
  machine.open();
  const u64 tail = log_tail(machine);
  machine.io.execute({.kind = Io::kWrite, .block = 9});
  CHECK_EQUAL(machine.control.sync(), nvme::kSuccess);
  machine.volume.anchor = machine.control.status().anchor;
  CHECK_EQUAL(machine.volume.anchor->checkpoint, tail + 1);
  CHECK_EQUAL(log_tail(machine), tail);

  machine.power_cut(0);
  const MemoryMedium whole = machine.medium;
  for (const unsigned copy : {0, 1})
    machine.medium.discard(machine.layout.log_block(tail, copy), 2);
  machine.boot();
  CHECK_EQUAL(machine.control.recover(machine.volume), vendor::kRollback);
  machine.medium = whole;
  machine.unlock();
  machine.io.verify_all();
}

// Returns the leaves that the replay stored. The log visits each of 256 leaves several times.
u64 replay_a_long_log(Test& test, u64 table_size) {
  constexpr u64 kLogBlocks = 6, kLeaves = 256;
  test.options.drive_size = 256 * kMiB;
  test.options.table_size = table_size;
  test.options.driver.hmb_limit = 0;
  Machine machine(test.options);
  machine.prefill({});
  std::vector<std::vector<LoggedChange>> log(kLogBlocks + 1);
  std::map<u64, u64> versions;
  for (u64 record = 0; record < kLogBlocks * LogBlock::kRecords; ++record) {
    LoggedChange change{.block = record % kLeaves * Layout::kFanOut + test.random.below(2)};
    store(change.data, 0, versions[change.block] = record + 1);
    log[record / LogBlock::kRecords].push_back(change);
  }
  crash_with_log(machine.medium, machine.volume, log, kLogBlocks);
  machine.boot();
  machine.unlock();
  CHECK_EQUAL(machine.control.status().replayed_records, kLogBlocks * LogBlock::kRecords);
  const CheckpointReader reader(machine.medium, machine.volume);
  for (const auto& [block, version] : versions) {
    CHECK_EQUAL(load<u64>(reader.read(0, block)), version);
  }
  return machine.control.counter("metadata_writes");
}

SCENARIO(a_replay_into_the_table_stores_each_leaf_once) {
  CHECK(replay_a_long_log(test, 4 * kMiB) < 300);
}

SCENARIO(so_does_a_replay_in_passes_into_a_small_table) {
  CHECK(replay_a_long_log(test, kMiB / 2) < 300);
}

SLOW_SCENARIO(a_replay_needs_no_table) { CHECK(replay_a_long_log(test, 0) > 300); }

SCENARIO(the_stored_leaves_are_loaded_after_unlock) {
  Machine machine(test.options);
  machine.open(block_range(0, 100, 3 * Layout::kFanOut));
  machine.simulation.run_for(5 * kMillisecond);
  const u64 loaded = machine.control.counter("metadata_reads");
  machine.io.verify_all();
  CHECK_EQUAL(machine.control.counter("metadata_reads"), loaded);
  CHECK_EQUAL(machine.control.counter("hmb_hits"), 100);
}

}  // namespace
}  // namespace ds
