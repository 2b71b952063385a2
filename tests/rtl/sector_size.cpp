// The vendor command that switches the SSD to 4096-byte sectors.
#include <utility>

#include "scenario.h"

namespace ds {
namespace {

u16 use_large_sectors(Machine& machine) {
  const Time usual = std::exchange(machine.control.timeout, 12 * 60 * kSecond);
  const u16 status = machine.control.use_large_sectors();
  machine.control.timeout = usual;
  return status;
}

bool offers_large_sectors(Machine& machine) {
  return machine.control.status().has(CardStatus::kOffersLargeSectors);
}

MachineOptions with_small_sectors(MachineOptions options, bool offers_both) {
  options.slot.ssd.sector_size = 512;
  options.slot.ssd.atomic_blocks = false;
  options.slot.ssd.offers_both_sizes = offers_both;
  return options;
}

SLOW_SCENARIO(an_ssd_is_switched_to_large_sectors_though_that_takes_minutes) {
  Machine machine(with_small_sectors(test.options, true));
  machine.ssd().delays.format = 3 * 60 * kSecond;
  machine.open({1});
  CHECK(offers_large_sectors(machine));
  CHECK_EQUAL(use_large_sectors(machine), vendor::kWrongState);
  machine.lock();
  const u64 blocks = machine.control.status().ssd_blocks;

  CHECK_EQUAL(use_large_sectors(machine), nvme::kSuccess);
  const CardStatus status = machine.control.status();
  CHECK_EQUAL(status.state, CardState::kUnformatted);
  CHECK_EQUAL(status.sector_size, 4096);
  CHECK_EQUAL(status.ssd_blocks, blocks);
  CHECK(status.has(CardStatus::kAtomicWrites) && !offers_large_sectors(machine));
  CHECK_EQUAL(machine.ssd().statistics().enables, 1);

  machine.format();
  CHECK_EQUAL(use_large_sectors(machine), nvme::kSuccess);  // and erases nothing
  machine.unlock();
  machine.io.execute({.kind = Io::kWrite, .block = 0, .count = 8});
  lock_and_check_drive(machine);
}

SLOW_SCENARIO(an_ssd_that_never_ends_its_format_is_started_again) {
  Machine machine(with_small_sectors(test.options, true));
  machine.ssd().delays.format = 11 * 60 * kSecond;
  machine.boot();
  // Other admin commands are answered meanwhile.
  machine.simulation.after(5 * 60 * kSecond, [&] {
    const Request request{.command = {.opcode = nvme::kGetFeatures, .cdw10 = nvme::kFeatureQueues}};
    machine.driver.submit(0, request, [](const Response& got) { CHECK_EQUAL(got.status, 0); });
  });
  CHECK_EQUAL(use_large_sectors(machine), vendor::kSsdFailed);
  CHECK_EQUAL(machine.control.wait_for_ssd().sector_size, 512);
  CHECK(offers_large_sectors(machine));
}

SCENARIO(large_sectors_are_not_offered_if_there_are_none_or_other_data_would_go) {
  for (const bool has_them : {false, true}) {
    Machine machine(with_small_sectors(test.options, has_them));
    machine.ssd().hooks.on_identify = [](u8 cns, ByteSpan data) {
      constexpr u8 kFormatsAllNamespaces = 1;
      if (cns == nvme::kCnsActiveList) store<u32>(data, 4, 2);
      if (cns != nvme::kCnsController) return;
      store<u32>(data, nvme::controller::kNn, 2);
      data[nvme::controller::kFna] = kFormatsAllNamespaces;
    };
    machine.prefill({1});
    machine.boot();
    CHECK(!offers_large_sectors(machine));
    CHECK_EQUAL(use_large_sectors(machine), nvme::kInvalidField);
    CHECK_EQUAL(machine.control.status().state, CardState::kLocked);
  }
}

}  // namespace
}  // namespace ds
