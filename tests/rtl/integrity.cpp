// What is changed on the drive reads as an error, and nothing readable goes to the drive.
// CheckedIo checks that a failed read leaves the host's buffer untouched.
#include <set>

#include "scenario.h"

namespace ds {
namespace {

void flip_a_bit(Machine& machine, u64 drive_block) {
  Block bytes = machine.medium.block(drive_block);
  bytes[machine.random.below(kBlockSize)] ^= 1U << machine.random.below(8);
  machine.medium.set_block(drive_block, bytes);
}

void expect_not_authentic(Machine& machine, u64 block) {
  const u64 errors = machine.control.counter("integrity_errors");
  const Bytes poison = machine.random.bytes(kBlockSize);
  const Response response = machine.driver.execute(
      1, {.command = machine.driver.io_command(nvme::kRead, block, 1), .data = poison});
  CHECK_EQUAL(response.status, vendor::kNotAuthentic);
  CHECK(response.do_not_retry);
  CHECK(response.data == poison);
  CHECK(machine.control.counter("integrity_errors") > errors);
}

SCENARIO(a_flipped_bit_is_an_error_until_the_block_is_rewritten) {
  Machine machine(test.options);
  machine.open(block_range(0, 64));
  machine.io.execute({.block = 20});
  flip_a_bit(machine, machine.layout.data_start + 20);
  expect_not_authentic(machine, 20);
  CHECK_EQUAL(machine.control.counter("integrity_errors"), 1);
  CHECK_EQUAL(load<u64>(machine.driver.log_page(nvme::kLogErrors, 64), 16), 20);
  constexpr size_t kMediaErrors = 160, kErrorLogEntries = 176;
  const Bytes smart = machine.driver.log_page(nvme::kLogSmart, 512);
  CHECK_EQUAL(load<u64>(smart, kMediaErrors), 0);
  CHECK_EQUAL(load<u64>(smart, kErrorLogEntries), 1);
  machine.io.run(2, each_block(Io::kRead, {19, 21}));

  machine.io.tolerate_errors = true;
  CHECK_EQUAL(machine.io.execute({.block = 8, .count = 32, .page_offset = 1236}),
              vendor::kNotAuthentic);
  machine.io.tolerate_errors = false;
  machine.io.execute({.kind = Io::kWrite, .block = 20, .fua = true});
  machine.io.verify_all();
}

SCENARIO(swapped_blocks_are_errors) {
  Machine machine(test.options);
  machine.open(block_range(0, 8));
  const u64 start = machine.layout.data_start;
  const Block third = machine.medium.block(start + 3);
  machine.medium.set_block(start + 3, machine.medium.block(start + 5));
  machine.medium.set_block(start + 5, third);
  expect_not_authentic(machine, 3);
  expect_not_authentic(machine, 5);
  machine.io.execute({.block = 4});
}

SCENARIO(an_old_block_with_its_old_leaf_is_an_error) {
  Machine machine(test.options);
  machine.open({3, 500});
  const CheckpointReader before(machine.medium, machine.volume);
  const Block old_data = machine.medium.block(before.drive_block(0, 3));
  const Block old_leaf = machine.medium.block(before.drive_block(1, 0));
  machine.io.execute({.kind = Io::kWrite, .block = 3});
  machine.lock();

  machine.medium.set_block(machine.layout.data_start + 3, old_data);
  for (const unsigned slot : {0, 1}) {
    machine.medium.set_block(machine.layout.node_block(1, 0, slot), old_leaf);
  }
  machine.unlock();
  expect_not_authentic(machine, 3);
  machine.io.execute({.block = 500});
}

SCENARIO(an_old_block_put_back_while_unlocked_is_an_error) {
  Machine machine(test.options);
  machine.open({3});
  const Block old_data = machine.medium.block(machine.layout.data_start + 3);
  machine.io.execute({.kind = Io::kWrite, .block = 3, .fua = true});
  machine.simulation.run_for(10 * kMillisecond);  // until the card's queue lets go of the block
  machine.medium.set_block(machine.layout.data_start + 3, old_data);
  expect_not_authentic(machine, 3);
}

SCENARIO(a_trimmed_block_stays_zeros_when_its_data_is_put_back) {
  Machine machine(test.options);
  machine.open({3});
  const Block old_data = machine.medium.block(machine.layout.data_start + 3);
  machine.io.execute({.kind = Io::kTrim, .block = 3});
  machine.lock();
  machine.medium.set_block(machine.layout.data_start + 3, old_data);
  machine.unlock();
  machine.io.execute({.block = 3});
}

SCENARIO(a_damaged_node_loses_its_range_until_that_is_trimmed) {
  for (const unsigned level : {1, 2}) {
    const u64 range = level == 1 ? 128 : 128 * 128;
    Machine machine(test.options);
    machine.prefill({range - 1, range, range + 9, 2 * range});
    for (unsigned copy = 0; copy < machine.layout.copies(level); ++copy) {
      flip_a_bit(machine, machine.layout.node_block(level, 1, 0, copy));
    }
    machine.boot();
    machine.unlock();
    expect_not_authentic(machine, range);
    expect_not_authentic(machine, range + 1);
    machine.io.run(2, each_block(Io::kRead, {range - 1, 2 * range}));

    machine.io.execute({.kind = Io::kTrim, .block = range, .count = range});
    machine.io.execute({.kind = Io::kWrite, .block = range + 1});
    machine.io.verify_all();
    lock_and_check_drive(machine);
  }
}

SLOW_SCENARIO(a_parent_damaged_before_a_checkpoint_needs_it_turns_the_volume_read_only) {
  constexpr u64 kInnerRange = u64{128} * 128;
  test.options.drive_size = 512 * kGiB;
  test.options.mode = Mode::kBasic;
  Machine machine(test.options);
  machine.open(block_range(0, 200, kInnerRange));
  machine.io.execute({.kind = Io::kWrite, .block = 1, .fua = true});
  // Unwritten leaves take no cache line, so this evicts the written leaf's parent and not the leaf.
  machine.io.run(8, each_block(Io::kRead, block_range(kInnerRange + 128, 199, kInnerRange)));
  for (const unsigned copy : {0, 1}) flip_a_bit(machine, machine.layout.node_block(2, 0, 0, copy));
  CHECK(machine.control.checkpoint() != nvme::kSuccess);
  CHECK_EQUAL(machine.control.status().state, CardState::kReadOnly);

  machine.control.lock();
  CHECK_EQUAL(machine.control.recover(machine.volume), vendor::kDamaged);
  machine.volume.accept_rollback = true;
  machine.unlock();
  expect_not_authentic(machine, 0);
  machine.io.run(2, each_block(Io::kRead, {1, kInnerRange}));
}

SCENARIO(bits_flipped_on_the_link_never_give_wrong_data) {
  Machine machine(test.options);
  machine.open(block_range(0, 1024));
  machine.ssd().hooks.on_read = [&](u64 offset, ByteSpan data) {
    if (offset >= machine.layout.data_start * kBlockSize && test.random.percent(10)) {
      data[test.random.below(data.size())] ^= 1;
    }
  };
  machine.io.tolerate_errors = true;
  machine.io.run(32, random_io(machine, {.ios = 250, .span = 1024}));
  CHECK(machine.io.errors > 0);
  lock_and_check_drive(machine);
}

SCENARIO(the_same_data_never_gives_the_same_ciphertext) {
  Machine machine(test.options);
  machine.control.fixed_randomness.emplace();  // the card's own noise must be enough
  machine.open();
  std::set<Block> seen;
  for (int unlock = 0; unlock < 3; ++unlock) {
    for (const u64 block : {9, 9, 10}) {
      nvme::Command write = machine.driver.io_command(nvme::kWrite, block, 1);
      write.cdw12 |= nvme::kForceUnitAccess;
      CHECK(machine.driver.execute(1, {.command = write, .data = Bytes(kBlockSize, 'A')}).ok());
      CHECK_EQUAL(machine.control.sync(), nvme::kSuccess);  // until then it may be in the journal
      CHECK(seen.insert(machine.medium.block(machine.layout.data_start + block)).second);
    }
    if (unlock == 0) machine.lock();
    if (unlock == 1) {
      machine.power_cut();
      machine.boot();
    }
    if (unlock < 2) machine.unlock();
  }
}

u64 secrets_seen_on_ssd_link(Test& test) {
  Machine machine(test.options);
  u64 seen = 0;
  const ByteView marker(reinterpret_cast<const u8*>(kPlaintextMarker.data()), 8);
  const ByteView key = ByteView(machine.volume.key).first(8);
  for (Port* port : {&machine.slot.ssd_link().root, &machine.slot.ssd_link().device}) {
    port->observers.emplace_back([&](const Packet& packet) {
      for (const ByteView secret : {marker, key}) {
        const ByteView payload = packet.payload();
        if (memmem(payload.data(), payload.size(), secret.data(), secret.size()) != nullptr) ++seen;
      }
    });
  }
  machine.open(block_range(0, 100, 2));
  machine.io.run(16, random_io(machine, {.ios = 100, .span = 200}));
  return seen;
}

SCENARIO(the_ssd_link_carries_no_plaintext) {
  CHECK_EQUAL(secrets_seen_on_ssd_link(test), 0);
  test.options.slot.with_card = false;
  CHECK(secrets_seen_on_ssd_link(test) > 0);
}

SCENARIO(a_wrong_key_is_refused_and_changes_nothing) {
  Machine machine(test.options);
  machine.prefill({1});
  machine.boot();
  VolumeParameters wrong = machine.volume;
  wrong.key[test.random.below(wrong.key.size())] ^= 1;
  CHECK_EQUAL(machine.control.recover(wrong), vendor::kWrongKey);
  CHECK_EQUAL(machine.control.start(), vendor::kWrongState);
  CHECK_EQUAL(machine.control.status().state, CardState::kLocked);
  CHECK_EQUAL(machine.ssd().statistics().bytes_written, 0);
  machine.unlock();
  machine.io.verify_all();
}

}  // namespace
}  // namespace ds
