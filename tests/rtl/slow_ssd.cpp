// A slow SSD costs a pause, and neither the key nor a write. The driver model holds the card to
// Linux's timeouts.
#include <iostream>

#include "scenario.h"
#include "ssd/model_file.h"

namespace ds {
namespace {

constexpr u64 kLoadSpan = 256;

MachineOptions with_one_queue(MachineOptions options, Mode mode = Mode::kBasic) {
  options.driver.io_queues = 1;
  options.driver.identify_once = true;
  options.driver.hmb_limit = mode == Mode::kPro ? kMiB : 0;
  return options;
}

// Returns the longest that an I/O took.
Time stall_under_load(Test& test, Machine& machine, Time duration, Ssd::Stall what) {
  machine.open(block_range(0, kLoadSpan / 4, 4));
  Time longest = 0;
  const Mix mix{.ios = 48, .span = kLoadSpan, .max_blocks = 2, .trims = 4, .flushes = 8};
  machine.io.launch(16, random_io(machine, mix),
                    [&](const Io&, u16, Time latency) { longest = std::max(longest, latency); });
  machine.simulation.run_for(test.random.between(5, 30) * kMicrosecond);
  machine.ssd().stall(duration, what);
  machine.io.drain();
  CHECK_EQUAL(machine.control.status().state, CardState::kUnlocked);
  CHECK_EQUAL(machine.control.counter("false_completions"), 0);
  lock_and_check_drive(machine);
  return longest;
}

SCENARIO(a_stall_of_20_s_costs_only_a_pause) {
  Machine machine(with_one_queue(test.options, Mode::kPro));
  const Time longest = stall_under_load(test, machine, 20 * kSecond, Ssd::Stall::kEverything);
  CHECK(longest > 19 * kSecond && longest < 21 * kSecond);
  CHECK_EQUAL(machine.ssd().statistics().enables, 1);
  CHECK_EQUAL(machine.ssd().statistics().aborts, 0);
  CHECK_EQUAL(machine.driver.statistics.retries, 0);
}

// More than the card has rows for, and than the SSD has room for.
SLOW_SCENARIO(a_stall_with_full_queues_fails_nothing) {
  test.options.driver.recovers = true;
  test.options.slot.ssd.max_queue_entries = 16;
  Machine machine(with_one_queue(test.options));
  machine.open(block_range(0, 300, 2));
  machine.io.execute({.block = 0});
  machine.ssd().stall(40 * kSecond);
  machine.io.run(300, each_block(Io::kRead, block_range(0, 300, 2)));
  CHECK_EQUAL(machine.ssd().statistics().enables, 1);
}

SCENARIO(a_stall_of_50_s_gets_aborts_and_no_reset) {
  test.options.driver.recovers = true;
  Machine machine(with_one_queue(test.options));
  machine.open(block_range(0, 16));
  machine.io.execute({.block = 0});
  machine.ssd().stall(50 * kSecond);
  machine.io.launch(4, each_block(Io::kRead, {2, 4, 6, 8}));
  machine.simulation.run_for(30 * kSecond - kMillisecond);
  CHECK_EQUAL(machine.ssd().statistics().aborts, 0);
  machine.io.drain();
  CHECK_EQUAL(machine.ssd().statistics().aborted_commands, 4);
  CHECK_EQUAL(machine.ssd().statistics().enables, 1);
  CHECK_EQUAL(machine.driver.statistics.resets, 0);
}

SLOW_SCENARIO(a_stall_of_100_s_is_outlasted_through_a_reset_of_both) {
  test.options.driver.recovers = true;
  test.options.slot.ssd.aborts = test.random.percent(50);
  Machine machine(with_one_queue(test.options, Mode::kPro));
  stall_under_load(test, machine, 100 * kSecond, Ssd::Stall::kIo);
  CHECK_EQUAL(machine.ssd().statistics().enables, 2);
}

SCENARIO(admin_commands_are_answered_while_a_checkpoint_waits_for_the_ssd) {
  Machine machine(with_one_queue(test.options));
  machine.ssd().temperature = 320;
  machine.open({1});
  machine.driver.log_page(nvme::kLogSmart, 512);
  const Bytes identity = machine.driver.identify(nvme::kCnsController);
  machine.ssd().stall(55 * kSecond, Ssd::Stall::kEverything);
  std::optional<u16> checkpoint;
  machine.driver.submit(0, {.command = {.opcode = vendor::kCheckpoint}},
                        [&](const Response& response) { checkpoint = response.status; });
  // Held for longer than Linux allows an I/O, were it not handed back.
  machine.simulation.run_for(kMillisecond);
  machine.io.submit({.kind = Io::kWrite, .block = 1});
  machine.io.submit({.kind = Io::kTrim, .block = 7});

  const Time start = machine.simulation.now();
  CHECK(machine.driver.identify(nvme::kCnsController) == identity);
  const Bytes smart = machine.driver.log_page(nvme::kLogSmart, 512);
  CHECK_EQUAL(smart[0], 0);
  CHECK_EQUAL(load<u16>(smart, 1), 320);
  CHECK(machine.simulation.now() - start < 5 * kSecond);

  machine.io.drain();
  CHECK(checkpoint == nvme::kSuccess);
  CHECK_EQUAL(machine.driver.statistics.retries, 4);
  CHECK_EQUAL(load<u64>(machine.driver.log_page(nvme::kLogErrors, 64)), 0);
  lock_and_check_drive(machine);
}

// The drive serves the commands of this kind one at a time.
void trickle(Machine& machine, u8 opcode, Time each) {
  machine.ssd().hooks.on_command = [&machine, opcode, each, free = Time{0}](
                                       u16 queue, nvme::Command& command) mutable {
    if (queue == 0 || command.opcode != opcode) return SsdHooks::Verdict{};
    free = std::max(free, machine.simulation.now()) + each;
    return SsdHooks::Verdict{.delay = free - machine.simulation.now()};
  };
}

SLOW_SCENARIO(a_checkpoint_that_makes_progress_may_take_minutes) {
  constexpr u64 kLeaves = 100;
  Machine machine(with_one_queue(test.options, Mode::kPro));
  machine.open();
  machine.io.run(32, each_block(Io::kWrite, block_range(0, kLeaves, Layout::kFanOut)));
  machine.io.execute({.kind = Io::kFlush});
  const u64 stored = machine.control.counter("metadata_writes");
  trickle(machine, nvme::kWrite, 1700 * kMillisecond);
  machine.control.timeout = kDshieldTimeout;
  const Time start = machine.simulation.now();
  CHECK_EQUAL(machine.control.checkpoint(), nvme::kSuccess);
  CHECK(machine.control.counter("metadata_writes") - stored >= kLeaves);
  CHECK(machine.simulation.now() - start > 150 * kSecond);
  CHECK_EQUAL(machine.control.status().state, CardState::kUnlocked);
}

// No one command is overdue, but a checkpoint takes several minutes.
void open_and_slow_down(Machine& machine) {
  machine.open();
  machine.io.execute({.kind = Io::kWrite, .block = 1, .fua = true});
  machine.ssd().hooks.on_command = [](u16 queue, nvme::Command&) {
    return SsdHooks::Verdict{.delay = queue == 0 ? 0 : 28 * kSecond};
  };
}

void check_that_only_the_key_is_lost(Machine& machine) {
  constexpr u32 kSsdLostReason = 2;
  machine.ssd().hooks.on_command = nullptr;
  const CardStatus status = machine.control.wait_for_ssd();
  CHECK_EQUAL(status.state, CardState::kLocked);
  CHECK_EQUAL(status.reason, kSsdLostReason);
  machine.unlock();
  machine.io.verify_all();
}

SCENARIO(a_reset_that_the_ssd_drags_out_ends_before_linux_gives_the_card_up) {
  Machine machine(with_one_queue(test.options, Mode::kPro));
  open_and_slow_down(machine);
  machine.control.resets_if_late = true;
  CHECK_EQUAL(machine.control.checkpoint(), Response::kAborted);
  CHECK(machine.simulation.now() > kAdminTimeout + 120 * kSecond);
  check_that_only_the_key_is_lost(machine);
}

SCENARIO(a_start_that_the_ssd_drags_out_ends_before_linux_gives_the_card_up) {
  Machine machine(with_one_queue(test.options, Mode::kPro));
  open_and_slow_down(machine);
  machine.driver.submit(0, {.command = {.opcode = vendor::kCheckpoint}}, nullptr);
  machine.simulation.run_for(kMillisecond);
  machine.driver.function_level_reset();
  machine.driver.start();
  CHECK(machine.simulation.now() > 120 * kSecond);
  check_that_only_the_key_is_lost(machine);
}

SCENARIO(resets_that_each_wait_for_under_two_minutes_cost_nothing) {
  Machine machine(with_one_queue(test.options));
  machine.open();
  for (const u64 block : {1, 2}) {
    machine.ssd().stall(118 * kSecond, Ssd::Stall::kIo);
    const Time start = machine.simulation.now();
    machine.driver.submit(0, {.command = {.opcode = vendor::kCheckpoint}}, nullptr);
    machine.simulation.run_for(kMillisecond);
    machine.driver.reset();
    CHECK(machine.simulation.now() - start > 117 * kSecond);
    machine.io.execute({.kind = Io::kWrite, .block = block, .fua = true});
  }
  CHECK_EQUAL(machine.control.status().state, CardState::kUnlocked);
  machine.io.verify_all();
}

SCENARIO(a_card_that_refused_to_start_is_not_taken_for_a_late_one) {
  constexpr u32 kLargePages = 1 << 7;
  Machine machine(with_one_queue(test.options));
  machine.open({1});
  machine.driver.disable();
  machine.driver.root().write32(0, nvme::kCc, nvme::kCcEnable | kLargePages);
  machine.simulation.run_for(130 * kSecond);
  CHECK_EQUAL(machine.driver.root().read32(0, nvme::kCsts), nvme::kCstsFatal);
  machine.driver.start();
  CHECK_EQUAL(machine.control.status().state, CardState::kUnlocked);
}

SCENARIO(a_long_replay_after_a_reset_times_no_command_out) {
  Machine machine(with_one_queue(test.options, Mode::kPro));
  machine.open();
  for (u64 block = 0; block < 8; ++block) {
    machine.io.execute({.kind = Io::kWrite, .block = block, .fua = true});
  }
  trickle(machine, nvme::kRead, 9 * kSecond);
  const Time start = machine.simulation.now();
  machine.driver.function_level_reset();
  machine.driver.free_hmb();
  machine.driver.start();
  CHECK(machine.simulation.now() - start < 5 * kSecond);
  machine.io.execute({.kind = Io::kWrite, .block = 9});
  CHECK(machine.simulation.now() - start > kAdminTimeout);
  machine.ssd().hooks.on_command = nullptr;
  CHECK(machine.control.status().has(CardStatus::kPro));
  machine.io.verify_all();
}

SCENARIO(a_buffer_that_cannot_be_given_back_in_time_stays_with_the_card) {
  Machine machine(with_one_queue(test.options, Mode::kPro));
  machine.open();
  machine.io.execute({.kind = Io::kWrite, .block = 3});
  machine.ssd().stall(70 * kSecond);
  const nvme::Command withdraw{.opcode = nvme::kSetFeatures, .cdw10 = nvme::kFeatureHostMemory};
  CHECK_EQUAL(machine.driver.admin(withdraw).status, nvme::kCommandInterrupted);
  machine.driver.withdraw_hmb();
  machine.io.verify_all();
}

SLOW_SCENARIO(a_slow_start_is_waited_for_and_the_host_is_served_meanwhile) {
  test.options.slot.ssd.delays = {
      .config_retry = 55 * kSecond, .ready = 100 * kSecond, .identify = 55 * kSecond};
  Machine machine(with_one_queue(test.options));
  machine.prefill({1});
  machine.driver.start();
  CHECK(machine.control.status_now().has(CardStatus::kSsdStarting));
  machine.driver.log_page(nvme::kLogSmart, 512);
  const auto is_identifying = [&] { return machine.ssd().statistics().admin_commands > 0; };
  CHECK(machine.simulation.run_until(is_identifying, 160 * kSecond));
  const Time start = machine.simulation.now();
  machine.driver.reset();
  CHECK(machine.simulation.now() - start < 5 * kSecond);
  CHECK_EQUAL(machine.control.status().state, CardState::kLocked);
  machine.unlock();
  machine.io.verify_all();
}

SCENARIO(a_shutdown_reaches_the_ssd_and_it_starts_again_afterwards) {
  test.options.slot.ssd.delays = {.ready = 8 * kSecond, .shutdown = 15 * kSecond};
  Machine machine(with_one_queue(test.options));
  const SsdStatistics& ssd = machine.ssd().statistics();
  machine.open();
  machine.io.execute({.kind = Io::kWrite, .block = 1});
  machine.ssd().stall(20 * kSecond);
  machine.driver.shut_down();
  CHECK_EQUAL(ssd.shutdowns, 1);

  machine.driver.start();
  machine.io.verify_all();
  machine.lock();
  machine.driver.shut_down();
  machine.driver.disable();
  machine.simulation.run_for(3 * kSecond);
  machine.power_cut();
  CHECK_EQUAL(ssd.shutdowns, 2);
  CHECK_EQUAL(ssd.unsafe_shutdowns, 0);
  CHECK_EQUAL(ssd.refused_commands, 0);
}

SCENARIO(an_ssd_that_overruns_its_shutdown_does_not_make_the_card_overrun) {
  test.options.slot.ssd.delays.shutdown = 100 * kSecond;
  Machine machine(with_one_queue(test.options));
  machine.boot();
  machine.driver.shut_down();
  CHECK(machine.simulation.now() > 55 * kSecond);
}

// A trim of the first block of every `stride`.
Request scattered_trim(Machine& machine, u64 first, u64 ranges, u64 stride) {
  Request trim = machine.driver.trim_request(0, 1);
  trim.command.cdw10 = ranges - 1;
  trim.data.clear();
  for (const u64 block : block_range(first, ranges, stride)) {
    std::ranges::copy(machine.driver.trim_request(block, 1).data, std::back_inserter(trim.data));
  }
  return trim;
}

bool reads_as_zeros(Machine& machine, u64 block) {
  const Request read{machine.driver.io_command(nvme::kRead, block, 1), Bytes(kBlockSize, 1)};
  return machine.driver.execute(1, read).data == Bytes(kBlockSize);
}

SLOW_SCENARIO(a_trim_of_256_ranges_is_one_commit_and_few_deallocates) {
  Machine machine(with_one_queue(test.options));
  machine.open(block_range(0, 512));
  CHECK(machine.driver.execute(1, scattered_trim(machine, 0, 256, 2)).ok());
  CHECK_EQUAL(machine.control.counter("log_writes"), 2);
  CHECK_EQUAL(machine.control.counter("trimmed_blocks"), 256);
  CHECK_EQUAL(machine.ssd().statistics().discards, 4);
  CHECK_EQUAL(machine.ssd().statistics().deallocated_ranges, 256);
  machine.power_cut(0);
  machine.boot();
  machine.unlock();
  CHECK_EQUAL(machine.control.status().replayed_records, 256);
  for (const u64 block : {0, 166, 168, 510}) CHECK(reads_as_zeros(machine, block));
  machine.io.run(4, each_block(Io::kRead, {1, 167, 511}));
}

SCENARIO(other_io_goes_on_during_a_slow_deallocate) {
  test.options.slot.ssd.delays.deallocate = 10 * kSecond;
  Machine machine(with_one_queue(test.options));
  machine.open(block_range(96, 16));
  machine.io.submit({.kind = Io::kTrim, .block = 100, .count = 8});
  machine.simulation.run_for(kSecond);
  for (const Io::Kind kind : {Io::kRead, Io::kWrite}) {
    machine.io.execute({.kind = kind, .block = 99});
    machine.io.execute({.kind = kind, .block = 108, .fua = kind == Io::kWrite});
  }
  machine.io.execute({.block = 100});
  CHECK(machine.simulation.now() < 2 * kSecond);
  machine.io.drain();
  machine.io.verify_all();
}

SCENARIO(a_trim_that_a_slow_ssd_drags_out_ends_in_time) {
  test.options.slot.ssd.delays.deallocate_range = 150 * kMillisecond;
  Machine machine(with_one_queue(test.options));
  machine.open(block_range(0, 512));
  CHECK(machine.driver.execute(1, scattered_trim(machine, 0, 256, 2)).ok());
  CHECK_EQUAL(machine.driver.statistics.retries, 0);
  CHECK_EQUAL(machine.ssd().statistics().deallocated_ranges, 128);
  CHECK(reads_as_zeros(machine, 510));
}

SCENARIO(a_deallocate_that_never_ends_is_the_last) {
  Machine machine(with_one_queue(test.options));
  machine.open({1, 2});
  machine.ssd().hooks.on_command = [](u16 queue, nvme::Command& command) {
    return SsdHooks::Verdict{.ignore = queue != 0 && command.opcode == nvme::kDatasetManagement};
  };
  machine.io.execute({.kind = Io::kTrim, .block = 1});
  CHECK_EQUAL(machine.ssd().statistics().enables, 2);
  CHECK(machine.simulation.now() > 2 * kIoTimeout);
  CHECK(!machine.control.status().has(CardStatus::kDiscards));
  machine.io.verify_all();
}

SCENARIO(an_ssd_with_no_dram_works_and_is_reported) {
  const auto read_latency = [&](u64 wanted) {
    test.options.slot.ssd.timing = load_ssd_model("tlc");
    test.options.slot.ssd.host_memory.preferred = wanted;
    Machine machine(with_one_queue(test.options));
    const std::vector<u64> blocks = block_range(0, 16, 7);
    machine.open(blocks);
    CHECK_EQUAL(machine.control.status().has(CardStatus::kSsdWantsMemory), wanted != 0);
    machine.io.execute({.block = 0});
    Time total = 0;
    machine.io.run(1, each_block(Io::kRead, blocks),
                   [&](const Io&, u16, Time each) { total += each; });
    return total / blocks.size() / kMicrosecond;
  };
  const u64 with_dram = read_latency(0), without = read_latency(64 * kMiB);
  std::cout << "a read takes " << with_dram << " us with DRAM, and " << without << " us without\n";
  CHECK(without > with_dram * 3 / 2 && without < with_dram * 5 / 2);
}

}  // namespace
}  // namespace ds
