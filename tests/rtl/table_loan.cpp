// The table in memory that dshield.ko lends. The host's IOMMU fails a run in which the card touches
// that memory after a stop and before it is renewed, or after it is given back.
#include "scenario.h"

namespace ds {
namespace {

// More than the cache on chip holds, and all within a table of the default drive.
constexpr u64 kLeaves = 96;
constexpr u64 kTableSize = 8 * kMiB;

// Disturbs the card while it writes to many leaves, and then reads everything.
void disturb_writes(Test& test, const std::function<void(Machine&)>& disturb) {
  test.options.table_size = kTableSize;
  test.options.driver.hmb_limit = kMiB;
  test.options.driver.io_queues = 1;
  Machine machine(test.options);
  const std::vector<u64> blocks = block_range(7, kLeaves, Layout::kFanOut);
  machine.open(blocks);
  machine.io.launch(16, each_block(Io::kWrite, blocks));
  const u64 moment = test.random.between(kLeaves / 2, kLeaves - 20);
  machine.driver.wait([&] { return machine.io.completed() >= moment; });
  disturb(machine);
  machine.io.drain();
  machine.io.verify_all();
  lock_and_check_drive(machine);
}

SCENARIO(a_loan_serves_until_the_volume_is_locked) {
  test.options.table_size = kTableSize;
  test.options.driver.hmb_limit = kMiB;
  Machine machine(test.options);
  machine.driver.loan().chunk = kBlockSize << test.random.between(6, 9);
  machine.open(block_range(0, kLeaves, Layout::kFanOut));
  const CardStatus status = machine.control.status();
  CHECK(status.table_is_lent);
  CHECK_EQUAL(status.table_leaves, machine.layout.data_blocks / Layout::kFanOut);
  machine.io.verify_all();
  CHECK(machine.control.counter("hmb_hits") > 0);

  CHECK_EQUAL(machine.control.lock(), nvme::kSuccess);
  machine.control.status();
  CHECK_EQUAL(machine.driver.loan().holding(), TableLoan::kNoLoan);
  machine.driver.loan().forget();
  machine.table_size = 0;
  machine.unlock();
  CHECK_EQUAL(machine.control.status().hmb_kib, 1024);
  machine.io.verify_all();
}

SCENARIO(a_loan_taken_back_under_load_leaves_the_table_in_the_hmb) {
  disturb_writes(test, [](Machine& machine) {
    machine.driver.loan().take_back();
    const CardStatus status = machine.control.status();
    CHECK(!status.table_is_lent);
    CHECK_EQUAL(status.hmb_kib, 1024);
    CHECK(machine.driver.loan().lend(kMiB / 2));
    CHECK_EQUAL(machine.control.status().hmb_kib, 512);
  });
}

SCENARIO(a_loan_outlives_a_reset_with_no_replay) {
  disturb_writes(test, [](Machine& machine) {
    const u64 stored = machine.control.counter("metadata_writes");
    machine.driver.reset();
    CHECK(machine.control.status().table_is_lent);
    CHECK(machine.control.counter("metadata_writes") < stored + kLeaves / 4);
  });
}

SCENARIO(a_loan_is_filled_again_after_a_function_level_reset) {
  disturb_writes(test, [](Machine& machine) {
    machine.driver.function_level_reset();
    machine.driver.start();
    CHECK(machine.control.status().table_is_lent);
  });
}

// As when a kernel panics into another, which knows nothing of the loan.
SCENARIO(a_loan_that_is_not_renewed_is_never_touched_again) {
  disturb_writes(test, [](Machine& machine) {
    machine.driver.disable();
    machine.driver.loan().forget();
    machine.driver.start();
    const CardStatus status = machine.control.status();
    CHECK(!status.table_is_lent);
    CHECK_EQUAL(status.hmb_kib, 1024);
  });
}

SCENARIO(a_loan_that_is_renewed_late_is_filled_again) {
  disturb_writes(test, [](Machine& machine) {
    TableLoan& loan = machine.driver.loan();
    loan.answers = false;
    machine.driver.reset();
    CHECK_EQUAL(loan.holding(), TableLoan::kAsking);
    loan.answers = true;
    loan.renew();
    CHECK(machine.control.status().table_is_lent);
  });
}

SCENARIO(a_loan_can_be_taken_back_from_a_stopped_controller) {
  disturb_writes(test, [](Machine& machine) {
    machine.driver.disable();
    machine.driver.loan().take_back();
    CHECK(!machine.driver.loan().lend(kMiB));
    machine.driver.start();
  });
}

SCENARIO(the_card_asks_for_the_hmb_that_its_ssd_needs) {
  test.options.drive_size = kGiB << test.random.below(14);
  test.options.driver.hmb_limit = 0;
  Machine machine(test.options);
  machine.boot();
  const Bytes identity = machine.driver.identify(nvme::kCnsController);
  CHECK_EQUAL(load<u32>(identity, nvme::controller::kHmpre) * kBlockSize,
              test.options.drive_size / Layout::kFanOut);
}

}  // namespace
}  // namespace ds
