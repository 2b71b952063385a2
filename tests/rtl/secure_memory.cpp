// The window of secure memory, and what a probe on the DRAM can do to it.
#include <set>

#include "scenario.h"

namespace ds {
namespace {

constexpr u64 kSample = 64;

Bytes ones() { return Bytes(kSample, 0xFF); }

Bytes marked_page(u64 page, u64 version) {
  Bytes bytes(kBlockSize);
  fill_block(page, version, bytes);
  return bytes;
}

u64 leaf_address(u64 page) {
  return Dram::kCounterBlocks + page / SecureMemory::kLeafPages * kBlockSize;
}

void expect_lost(Machine& machine, u64 page) {
  constexpr u64 kLastBadPage = 0x28;
  const u64 errors = machine.control.counter("memory_errors");
  CHECK(machine.memory.read(page * kBlockSize + 100, kSample) == ones());
  CHECK_EQUAL(machine.control.counter("memory_errors"), errors + 1);
  CHECK_EQUAL(machine.control.counter("integrity_errors"), errors + 1);
  CHECK_EQUAL(machine.driver.root().read32(kManagementBar, kLastBadPage), page);
}

SCENARIO(the_window_keeps_bytes_of_any_size_and_alignment_among_other_io) {
  test.options.slot.set_back_pressure(10);
  Machine machine(test.options);
  machine.open();
  // Pairs of neighbours, so that accesses straddle pages, in more leaves than the card holds.
  std::map<u64, Bytes> pairs{{0, {}}, {SecureMemory::kPages - 2, {}}, {63, {}}};
  while (pairs.size() < 9) pairs[test.random.between(1, 1000) * 64 + 8];
  machine.io.launch(4, random_io(machine, {.ios = 120}));
  for (int step = 0; step < 200; ++step) {
    const auto pick = static_cast<int>(test.random.below(pairs.size()));
    auto& [page, expected] = *std::next(pairs.begin(), pick);
    expected.resize(2 * kBlockSize);
    const u64 size = test.random.between(1, test.random.percent(80) ? 17 : 700);
    const u64 offset = kBlockSize - 700 + test.random.below(1400 - size);
    const ByteSpan part = ByteSpan(expected).subspan(offset, size);
    if (test.random.percent(50)) {
      test.random.fill(part);
      machine.memory.write(page * kBlockSize + offset, part);
    } else {
      CHECK(std::ranges::equal(machine.memory.read(page * kBlockSize + offset, size), part));
    }
  }
  machine.io.drain();
  for (const auto& [page, expected] : pairs) {
    CHECK(machine.memory.read(page * kBlockSize, expected.size()) == expected);
  }
  CHECK_EQUAL(machine.control.counter("integrity_errors"), 0);
}

SCENARIO(the_dram_sees_no_plaintext_and_no_repeats_and_lock_forgets_the_window) {
  Machine machine(test.options);
  std::set<Bytes> bursts;
  machine.card().dram().probe = [&](bool is_write, u64 /*address*/, ByteView bytes) {
    CHECK(std::ranges::search(bytes, kPlaintextMarker).empty());
    if (is_write) CHECK(bursts.emplace(bytes.begin(), bytes.end()).second);
  };
  // Even a host with no randomness to give gets a new key.
  machine.control.fixed_randomness = std::array<u8, 32>{};
  machine.open(block_range(0, 2));
  for (int unlocks = 0; unlocks < 2; ++unlocks) {
    CHECK(machine.memory.read(0, 256) == Bytes(256));
    for (const u64 page : {0, 1, 0}) {
      machine.memory.write(page * kBlockSize, marked_page(0, 0));
      machine.memory.evict();
    }
    CHECK_EQUAL(machine.memory.execute({.block = 1, .page = 5, .hyb = false}), nvme::kSuccess);
    machine.io.execute({.kind = Io::kWrite, .block = 9});
    CHECK(machine.memory.read_page(0) == marked_page(0, 0));
    machine.lock();
    machine.memory.write(0, marked_page(0, 0));
    CHECK(machine.memory.read(0, kSample) == ones());
    machine.unlock();
  }
  CHECK(bursts.size() >= 2 * 8 * kBlockSize / 256);
  CHECK_EQUAL(machine.control.counter("integrity_errors"), 0);
}

SCENARIO(a_changed_moved_or_replayed_page_reads_as_ones) {
  Machine machine(test.options);
  machine.open(block_range(0, 4));
  Dram& dram = machine.card().dram();
  const auto put = [&](u64 page, u64 version) {
    machine.memory.write(page * kBlockSize, marked_page(page, version));
  };
  for (const u64 page : {1, 2, 3, 4, 5, 70, 71}) put(page, 0);
  CHECK_EQUAL(machine.memory.execute({.block = 0, .count = 3, .page = 10}), nvme::kSuccess);
  machine.memory.evict();
  const Block first = dram.page(kBlockSize), fourth = dram.page(4 * kBlockSize);
  const Block seventieth = dram.page(70 * kBlockSize), its_leaf = dram.page(leaf_address(70));
  put(4, 1);
  put(70, 1);
  machine.memory.evict();

  dram.page(kBlockSize)[test.random.below(kBlockSize)] ^= 1;
  std::swap(dram.page(2 * kBlockSize), dram.page(3 * kBlockSize));
  dram.page(4 * kBlockSize) = fourth;
  dram.page(70 * kBlockSize) = seventieth;
  dram.page(leaf_address(70)) = its_leaf;
  dram.page(10 * kBlockSize)[kBlockSize - 1] ^= 0x80;
  dram.page(11 * kBlockSize) = dram.page(12 * kBlockSize);
  for (const u64 page : {1, 2, 3, 4, 70, 71, 10, 11}) expect_lost(machine, page);
  CHECK(machine.memory.read_page(5) == marked_page(5, 0));
  CHECK(machine.memory.read_page(12) == marked_page(2, 0));

  // A write to a lost page is dropped, so the page must not come back as it was before.
  put(1, 2);
  machine.memory.evict();
  dram.page(kBlockSize) = first;
  expect_lost(machine, 1);
  const Move store{.opcode = vendor::kStore, .block = 3, .page = 1};
  CHECK_EQUAL(machine.memory.execute(store), vendor::kLostPage);
  machine.io.verify_all();

  for (const u64 page : {1, 70}) {
    CHECK_EQUAL(machine.memory.execute({.block = 3, .page = page}), nvme::kSuccess);
    CHECK(machine.memory.read_page(page) == marked_page(3, 0));
  }
}

SCENARIO(the_window_outlasts_resets_and_holds_up_no_lock) {
  Machine machine(test.options);
  machine.open();
  for (u64 page = 0; page < 6; ++page)
    machine.memory.write(page * kBlockSize, marked_page(page, 0));
  machine.driver.reset();
  machine.driver.function_level_reset();
  machine.driver.start();
  CHECK(machine.memory.read_page(0) == marked_page(0, 0));

  // Every write misses, so the key goes in the middle of a page's move.
  bool locked = false;
  machine.driver.submit(Driver::kAdminQueue, {.command = {.opcode = vendor::kLock}},
                        [&](const Response& response) { locked = response.ok(); });
  for (u64 step = 0; !locked; ++step) {
    CHECK(step < 1000);
    machine.memory.write(step % 7 * SecureMemory::kLeafPages * kBlockSize, ones());
    machine.simulation.run_for(4 * kMicrosecond);
  }
  machine.unlock();
  machine.memory.write(0, marked_page(0, 1));
  machine.memory.evict();
  CHECK(machine.memory.read_page(0) == marked_page(0, 1));
  machine.io.execute({.kind = Io::kWrite, .block = 1, .count = 3, .fua = true});
  lock_and_check_drive(machine);
}

SCENARIO(a_board_with_no_dram_does_all_but_secure_memory) {
  constexpr u64 kMemoryPages = 0x2C;
  test.options.slot.card.dram.present = false;
  test.options.slot.ssd.timing.write = 60 * kMicrosecond;
  Machine machine(test.options);
  machine.open();
  CHECK(!machine.control.status().has(CardStatus::kDram));
  CHECK_EQUAL(machine.driver.root().read32(kManagementBar, kMemoryPages), 0);
  CHECK(machine.memory.read(0, kSample) == ones());
  CHECK_EQUAL(machine.memory.execute({}), nvme::kInvalidOpcode);
  machine.io.execute({.kind = Io::kWrite, .block = 0, .count = 768});
  CHECK(machine.control.counter("stall_write_buffer") > 0);
  machine.io.run(8, random_io(machine, {.ios = 60, .first_block = 700, .span = 100}));
  lock_and_check_drive(machine);
}

}  // namespace
}  // namespace ds
