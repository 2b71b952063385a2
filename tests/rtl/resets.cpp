// Resets in the middle of I/O keep the data whole. HostMemory checks that DMA stops with them.
#include "scenario.h"

namespace ds {
namespace {

void reset_under_load(Test& test, const std::function<void(Machine&)>& reset) {
  test.options.slot.set_back_pressure(test.random.below(2) * 15);
  Machine machine(test.options);
  machine.open(block_range(0, 128, 2));
  for (int round = 0; round < 3; ++round) {
    machine.io.launch(48, random_io(machine, {.ios = 90, .span = 256, .trims = 2}));
    machine.simulation.run_for(test.random.below(60 * kMicrosecond));
    CHECK(machine.io.in_flight() > 0);
    reset(machine);
    machine.io.drain();
    CHECK_EQUAL(machine.control.status().state, CardState::kUnlocked);
  }
  machine.io.verify_all();
  lock_and_check_drive(machine);
}

SCENARIO(controller_reset_under_load) {
  reset_under_load(test, [](Machine& machine) { machine.driver.reset(); });
}

SLOW_SCENARIO(function_level_reset_under_load) {
  reset_under_load(test, [](Machine& machine) {
    machine.driver.function_level_reset();
    machine.driver.start();
  });
}

SCENARIO(hot_reset_under_load) {
  reset_under_load(test, [](Machine& machine) {
    machine.card().hot_reset();
    machine.driver.abandon();
    machine.simulation.run_for(100 * kMillisecond);  // as PCIe requires
    machine.driver.start();
  });
}

SLOW_SCENARIO(shutdown_under_load) {
  reset_under_load(test, [](Machine& machine) {
    machine.driver.shut_down();
    machine.simulation.run_for(kMillisecond);
    machine.driver.reset();
  });
}

SCENARIO(shutdown_makes_completed_writes_durable) {
  Machine machine(test.options);
  machine.open();
  machine.io.run(32, random_io(machine, {.ios = 60, .flushes = 0, .fua_percent = 0}));
  machine.driver.shut_down();
  machine.power_cut(0);
  machine.boot();
  machine.unlock();
  machine.io.verify_all();
}

SLOW_SCENARIO(perst_and_power_loss_erase_the_key) {
  Machine machine(test.options);
  machine.open();
  for (const bool power_loss : {false, true}) {
    machine.io.run(32, random_io(machine, {.ios = 40}));
    machine.io.execute({.kind = Io::kFlush});
    if (power_loss) {
      machine.power_cut(0);
    } else {
      machine.card().perst();
      machine.driver.abandon();
    }
    machine.boot();
    CHECK_EQUAL(machine.control.status().state, CardState::kLocked);
    CHECK_EQUAL(machine.control.start(), vendor::kWrongState);
    machine.unlock();
    CHECK(machine.control.status().has(CardStatus::kAfterCrash));
    machine.io.verify_all();
  }
}

SCENARIO(controller_reset_in_the_middle_of_an_admin_command) {
  Machine machine(test.options);
  machine.open({1});
  for (int round = 0; round < 3; ++round) {
    const nvme::Command identify{.opcode = nvme::kIdentify, .cdw10 = nvme::kCnsController};
    machine.driver.submit(0, {.command = identify, .data = Bytes(kBlockSize)}, nullptr);
    machine.driver.submit(0, {.command = {.opcode = nvme::kAsyncEvent}}, nullptr);
    machine.simulation.run_for(test.random.below(60 * kMicrosecond));
    machine.driver.reset();
  }
  machine.io.verify_all();
}

}  // namespace
}  // namespace ds
