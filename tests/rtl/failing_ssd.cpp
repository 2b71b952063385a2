// A failing SSD becomes NVMe errors: at once if it shows its failure, and else within two minutes.
#include "scenario.h"

namespace ds {
namespace {

SCENARIO(no_ssd_is_reported_and_one_inserted_later_is_found) {
  test.options.slot.ssd_present = false;
  Machine machine(test.options);
  machine.prefill({1});
  machine.boot();
  const CardStatus status = machine.control.status();
  CHECK_EQUAL(status.state, CardState::kNoSsd);
  CHECK_EQUAL(status.failed_ssd_step, 1);
  CHECK_EQUAL(machine.control.recover(machine.volume), vendor::kNoSsd);
  machine.ssd().insert();
  CHECK_EQUAL(machine.control.wait_for_ssd().state, CardState::kLocked);
  machine.unlock();
  machine.io.verify_all();
}

// Ends as the card sizes the BAR, early in start-up.
void reseat(Machine& machine, Time absence) {
  machine.ssd().remove();
  machine.simulation.run_for(absence);
  machine.ssd().insert();
  const auto has_bar = [&] { return machine.ssd().function().read(pci::kBar0) > 0xF; };
  CHECK(machine.simulation.run_until(has_bar, 10 * kSecond));
}

// A configuration access that sets out just as the link goes is never answered.
SLOW_SCENARIO(an_ssd_that_is_pulled_out_as_it_starts_is_found_again) {
  constexpr Time kStep = 8 * kCycle, kBetweenTwoAccesses = 3 * kMicrosecond;
  Machine machine(test.options);
  machine.boot();
  for (Time delay = 0; delay < kBetweenTwoAccesses; delay += kStep) {
    reseat(machine, kMillisecond);
    machine.simulation.run_for(delay);
  }
  for (int round = 0; round < 12; ++round) {
    reseat(machine, test.random.below(2) * kMillisecond);
    machine.simulation.run_for(test.random.below(600 * kMicrosecond));
  }
  CHECK_EQUAL(machine.control.wait_for_ssd().state, CardState::kUnformatted);
}

SCENARIO(an_ssd_that_answers_no_command_is_reported) {
  Machine machine(test.options);
  machine.ssd().set_silence(Ssd::Silence::kCommands);
  machine.boot();
  const CardStatus status = machine.control.status();
  CHECK_EQUAL(status.state, CardState::kNoSsd);
  CHECK_EQUAL(status.failed_ssd_step, 5);
}

SCENARIO(an_unreadable_block_fails_alone) {
  Machine machine(test.options);
  machine.open(block_range(0, 32));
  machine.ssd().add_media_error({machine.layout.data_start + 9, 1, true, false});
  machine.io.tolerate_errors = true;
  CHECK_EQUAL(machine.io.execute({.block = 0, .count = 32}), nvme::kUnrecoveredRead);
  CHECK_EQUAL(load<u64>(machine.driver.log_page(nvme::kLogErrors, 64), 16), 9);
  // Neighbours in flight together may share a command to the SSD.
  machine.io.run(32, each_block(Io::kRead, block_range(0, 32)), [](const Io& io, u16 status, Time) {
    CHECK_EQUAL(status, io.block == 9 ? nvme::kUnrecoveredRead : nvme::kSuccess);
  });
  CHECK_EQUAL(machine.control.counter("integrity_errors"), 0);
  CHECK(machine.control.counter("media_errors") > 0);
}

SCENARIO(a_merged_read_fails_only_its_bad_blocks_even_across_a_reset_of_the_ssd) {
  constexpr u64 kBlocks = 32;
  Machine machine(test.options);
  machine.open(block_range(0, kBlocks));
  machine.io.execute({.block = 0});
  const u64 first_bad = test.random.below(kBlocks / 2), last_bad = kBlocks - 1;
  for (const u64 block : {first_bad, last_bad}) {
    machine.ssd().add_media_error({machine.layout.data_start + block, 1, true, false});
  }
  machine.io.tolerate_errors = true;
  CHECK_EQUAL(machine.io.execute({.count = kBlocks}), nvme::kUnrecoveredRead);
  CHECK_EQUAL(machine.control.counter("media_errors"), 2);
  CHECK_EQUAL(machine.control.counter("read_blocks"), 1 + kBlocks - 2);

  unsigned alone = 0;
  machine.ssd().hooks.on_command = [&](u16 queue, nvme::Command& command) {
    if (queue != 0 && command.lba_count() == 1 && ++alone == 3) {
      machine.simulation.after(0, [&] { machine.ssd().fail_fatally(); });
    }
    return SsdHooks::Verdict{};
  };
  CHECK_EQUAL(machine.io.execute({.count = kBlocks}), nvme::kUnrecoveredRead);
  CHECK_EQUAL(machine.ssd().statistics().enables, 2);
  CHECK_EQUAL(machine.control.counter("media_errors"), 4);
  CHECK_EQUAL(machine.control.counter("integrity_errors"), 0);
}

SCENARIO(an_unreadable_node_is_an_error_only_while_it_lasts) {
  Machine machine(test.options);
  machine.ssd().add_media_error({machine.layout.node_block(1, 1, 0), 1, true, false});
  machine.open({0, 200});
  machine.io.tolerate_errors = true;
  CHECK_EQUAL(machine.io.execute({.block = 200}), nvme::kUnrecoveredRead);
  CHECK_EQUAL(machine.control.counter("integrity_errors"), 0);
  machine.ssd().clear_media_errors();
  machine.io.tolerate_errors = false;
  machine.io.verify_all();
}

SCENARIO(passing_media_errors_are_retried) {
  Machine machine(test.options);
  machine.open(block_range(0, 256));
  for (int round = 0; round < 5; ++round) {
    machine.ssd().add_media_error({.times = 2});
    machine.io.run(16, random_io(machine, {.ios = 30, .span = 256}));
    machine.io.execute({.kind = Io::kFlush});
  }
  CHECK_EQUAL(machine.ssd().statistics().media_errors, 10);
  lock_and_check_drive(machine);
}

SCENARIO(a_drive_that_fails_every_write_makes_the_volume_read_only) {
  Machine machine(test.options);
  machine.open({1, 2});
  machine.ssd().add_media_error({.reads = false});
  machine.io.tolerate_errors = true;
  machine.io.execute({.kind = Io::kWrite, .block = 50});
  CHECK_EQUAL(machine.io.execute({.kind = Io::kFlush}), nvme::kWriteFault);
  CHECK_EQUAL(machine.control.status().state, CardState::kReadOnly);
  constexpr u8 kReadOnlyWarning = 8;
  CHECK_EQUAL(machine.driver.log_page(nvme::kLogSmart, 512)[0], kReadOnlyWarning);
  CHECK_EQUAL(machine.io.execute({.kind = Io::kWrite, .block = 60}), nvme::kWriteFault);
  CHECK_EQUAL(machine.io.execute({.block = 1, .count = 2}), nvme::kSuccess);
  machine.io.execute({.block = 50});  // an error or the new data, never the old
}

// Flushed blocks lie apart from the load, whose unflushed writes the fault may lose.
void fail_under_load(Test& test, const std::function<void(Machine&)>& fault, bool survives,
                     Time limit = 5 * kSecond) {
  test.options.driver.recovers = limit > kIoTimeout;
  Machine machine(test.options);
  machine.open(block_range(1000, 128, 2));
  const std::vector<u64> flushed = block_range(0, 16);
  machine.io.run(16, each_block(Io::kWrite, flushed));
  machine.io.execute({.kind = Io::kFlush});

  machine.io.tolerate_errors = !survives;
  machine.io.launch(32, random_io(machine, {.ios = 120, .first_block = 1000, .span = 256}),
                    [limit](const Io&, u16, Time latency) { CHECK(latency < limit); });
  machine.simulation.run_for(test.random.between(10, 80) * kMicrosecond);
  fault(machine);
  machine.io.drain();
  if (survives) {
    lock_and_check_drive(machine);
    return;
  }
  CHECK(machine.io.execute({.kind = Io::kFlush}) != nvme::kSuccess);
  CHECK(machine.control.status().state != CardState::kUnlocked);

  machine.ssd().set_silence(Ssd::Silence::kNone);
  machine.ssd().remove();
  machine.simulation.run_for(kSecond);
  machine.ssd().insert();
  CHECK_EQUAL(machine.control.wait_for_ssd().state, CardState::kLocked);
  machine.unlock();
  machine.io.tolerate_errors = false;
  machine.io.run(16, each_block(Io::kRead, flushed));
  for (const u64 block : block_range(1000, 8, 32)) {
    const Request read{machine.driver.io_command(nvme::kRead, block, 32), Bytes(32 * kBlockSize)};
    CHECK_EQUAL(machine.driver.execute(1, read).status, nvme::kSuccess);
  }
}

SLOW_SCENARIO(an_ssd_that_hangs_is_reset_and_nothing_fails) {
  fail_under_load(
      test, [](Machine& m) { m.ssd().set_silence(Ssd::Silence::kUntilReset); }, true, 70 * kSecond);
}

SCENARIO(an_ssd_with_fatal_status_is_reset_and_nothing_fails) {
  fail_under_load(test, [](Machine& m) { m.ssd().fail_fatally(); }, true);
}

SLOW_SCENARIO(an_ssd_that_stays_silent_gives_errors) {
  fail_under_load(
      test, [](Machine& m) { m.ssd().set_silence(Ssd::Silence::kCommands); }, false, 125 * kSecond);
}

SLOW_SCENARIO(an_ssd_that_answers_no_packet_gives_errors) {
  test.options.slot.card.ssd_bridge = {.flags_timeouts = test.random.percent(50),
                                       .completion_timeout = 100 * kMicrosecond};
  fail_under_load(
      test, [](Machine& m) { m.ssd().set_silence(Ssd::Silence::kTotal); }, false, 35 * kSecond);
}

SLOW_SCENARIO(an_ssd_that_restarts_by_itself_gives_errors) {
  fail_under_load(test, [](Machine& m) { m.ssd().reset_controller(); }, false);
}

SLOW_SCENARIO(an_ssd_that_is_pulled_out_gives_errors) {
  test.options.slot.set_back_pressure(test.random.below(2) * 20);
  fail_under_load(test, [](Machine& m) { m.ssd().remove(); }, false);
}

SCENARIO(smart_data_includes_the_ssds_health) {
  Machine machine(test.options);
  machine.ssd().temperature = 333;
  machine.ssd().critical_warning = 4;
  machine.boot();
  const Bytes smart = machine.driver.log_page(nvme::kLogSmart, 512);
  CHECK_EQUAL(smart[0] & 4, 4);
  CHECK_EQUAL(load<u16>(smart, 1), 333);
}

SCENARIO(smart_data_warns_of_an_ssd_that_is_gone_or_hides_its_health) {
  constexpr u8 kUnreliable = 4;
  Machine machine(test.options);
  const auto warning = [&] { return machine.driver.log_page(nvme::kLogSmart, 512)[0]; };
  machine.open();
  CHECK_EQUAL(warning(), 0);
  machine.ssd().hooks.on_command = [](u16, nvme::Command&) {
    return SsdHooks::Verdict{.status = nvme::kInternalError};
  };
  CHECK_EQUAL(warning(), kUnreliable);
  machine.ssd().hooks.on_command = nullptr;
  CHECK_EQUAL(warning(), 0);
  machine.ssd().remove();
  CHECK_EQUAL(warning(), kUnreliable);
}

}  // namespace
}  // namespace ds
