// Load and Store: what they move, what they re-encrypt, and what Hyb leaves unwritten.
#include "scenario.h"

namespace ds {
namespace {

Bytes first_version(u64 block) {
  Bytes bytes(kBlockSize);
  fill_block(block, 0, bytes);
  return bytes;
}

Bytes read_block(Machine& machine, u64 block) {
  const Response response = machine.driver.execute(
      1, {.command = machine.driver.io_command(nvme::kRead, block, 1), .data = Bytes(kBlockSize)});
  CHECK(response.ok());
  return response.data;
}

// Executes the move, and gives what it added to each counter.
Counters cost_of(Machine& machine, const Move& move) {
  Counters before = machine.control.counters();
  CHECK_EQUAL(machine.memory.execute(move), nvme::kSuccess);
  Counters added = machine.control.counters();
  for (auto& [name, count] : added) count -= before[name];
  CHECK_EQUAL(added["read_blocks"] + added["written_blocks"], 0);
  CHECK_EQUAL(added[move.opcode == vendor::kLoad ? "loaded_blocks" : "stored_blocks"], move.count);
  return added;
}

SCENARIO(without_hyb_every_move_reencrypts) {
  constexpr u64 kCount = 70;
  Machine machine(test.options);
  machine.open(block_range(100, kCount - 1));
  Move move{.block = 100, .count = kCount, .page = 30, .hyb = false};
  CHECK_EQUAL(cost_of(machine, move)["reencrypted_blocks"], kCount);
  CHECK(machine.memory.read_page(31) == first_version(101));
  CHECK(machine.memory.read(99 * kBlockSize, 64) == Bytes(64));
  const Bytes change = test.random.bytes(9);
  machine.memory.write(31 * kBlockSize + 3, change);

  move.opcode = vendor::kStore;
  Counters cost = cost_of(machine, move);
  CHECK_EQUAL(cost["reencrypted_blocks"], kCount);
  CHECK_EQUAL(cost["unchanged_blocks"], 0);
  CHECK_EQUAL(machine.control.counter("reencrypted_blocks"), 2 * kCount);
  Bytes changed = first_version(101);
  std::ranges::copy(change, &changed[3]);
  CHECK(read_block(machine, 101) == changed);
  machine.io.execute({.block = 102, .count = kCount - 2});
}

SCENARIO(with_hyb_only_a_written_page_is_reencrypted) {
  constexpr u64 kCount = 40;
  Machine machine(test.options);
  machine.open(block_range(100, kCount - 1));
  Move move{.block = 100, .count = kCount, .page = 50};
  CHECK_EQUAL(cost_of(machine, move)["memory_cipher_blocks"], 0);
  CHECK(machine.card().dram().page(51 * kBlockSize) ==
        machine.medium.block(machine.layout.data_start + 101));
  CHECK(machine.memory.read_page(51) == first_version(101));
  CHECK(machine.memory.read(89 * kBlockSize, 64) == Bytes(64));

  move.opcode = vendor::kStore;
  move.fua = true;
  Counters cost = cost_of(machine, move);
  CHECK_EQUAL(cost["unchanged_blocks"], kCount);
  CHECK_EQUAL(cost["ssd_written_blocks"] + cost["encrypted_blocks"], 0);
  CHECK_EQUAL(machine.control.counter("reencrypted_blocks"), 0);

  // Elsewhere, the page is checked and encrypted afresh, but under the same key.
  cost = cost_of(machine, {.opcode = vendor::kStore, .block = 7, .page = 52, .fua = true});
  CHECK_EQUAL(cost["unchanged_blocks"] + cost["reencrypted_blocks"], 0);
  CHECK(read_block(machine, 7) == first_version(102));

  Bytes changed = first_version(103);
  for (const u64 offset : {0, 4095}) {
    changed[offset] ^= 1;
    machine.memory.write(53 * kBlockSize + offset, {&changed[offset], 1});
  }
  CHECK_EQUAL(machine.control.counter("reencrypted_blocks"), 1);
  cost = cost_of(machine, move);
  CHECK_EQUAL(cost["unchanged_blocks"], kCount - 1);
  CHECK_EQUAL(cost["reencrypted_blocks"], 1);
  CHECK(read_block(machine, 103) == changed);
}

SCENARIO(a_loaded_page_outlives_its_block_and_is_then_stored_for_real) {
  Machine machine(test.options);
  machine.open(block_range(0, 4));
  cost_of(machine, {.count = 4});
  machine.io.execute({.kind = Io::kWrite, .block = 0, .fua = true});
  machine.io.execute({.kind = Io::kTrim, .block = 1});
  // This one is still in the write queue.
  machine.io.execute({.kind = Io::kWrite, .block = 2});
  CHECK_EQUAL(cost_of(machine, {.opcode = vendor::kStore, .count = 4})["unchanged_blocks"], 1);
  for (u64 block = 0; block < 4; ++block) {
    CHECK(machine.memory.read_page(block) == first_version(block));
    CHECK(read_block(machine, block) == first_version(block));
  }
}

SCENARIO(a_store_with_fua_is_durable_even_if_it_writes_nothing) {
  Machine machine(test.options);
  machine.open();
  machine.io.execute({.kind = Io::kWrite, .block = 5});
  const Bytes written = read_block(machine, 5);
  CHECK_EQUAL(cost_of(machine, {.block = 5})["forwarded_blocks"], 1);
  const Move store{.opcode = vendor::kStore, .block = 5, .fua = true};
  CHECK_EQUAL(cost_of(machine, store)["unchanged_blocks"], 1);
  machine.power_cut(0);
  machine.boot();
  machine.unlock();
  CHECK(read_block(machine, 5) == written);
}

SCENARIO(bad_moves_get_their_status_and_change_nothing) {
  Machine machine(test.options);
  machine.prefill(block_range(0, 4));
  machine.boot();
  const auto status = [&](const nvme::Command& command) {
    return machine.driver.execute(1, {.command = command}).status;
  };
  CHECK_EQUAL(status({.opcode = vendor::kLoad, .nsid = 1}), nvme::kNamespaceNotReady);
  machine.unlock();
  const auto blocks = static_cast<u32>(machine.driver.blocks());
  for (const u8 opcode : {vendor::kLoad, vendor::kStore}) {
    CHECK_EQUAL(status({.opcode = opcode, .nsid = 2}), nvme::kInvalidNamespace);
    CHECK_EQUAL(status({.opcode = opcode, .nsid = 1, .cdw10 = blocks}), nvme::kLbaOutOfRange);
    CHECK_EQUAL(status({.opcode = opcode, .nsid = 1, .cdw12 = 32}), nvme::kInvalidField);
    CHECK_EQUAL(status({.opcode = opcode, .nsid = 1, .cdw12 = 1, .cdw13 = 65535}),
                nvme::kInvalidField);
    CHECK_EQUAL(status({.opcode = opcode, .nsid = 1, .cdw13 = 65536}), nvme::kInvalidField);
    CHECK_EQUAL(status({.opcode = opcode, .nsid = 1, .cdw14 = 2}), nvme::kInvalidField);
    CHECK_EQUAL(machine.driver.admin({.opcode = opcode, .nsid = 1}).status, nvme::kInvalidOpcode);
  }
  machine.io.verify_all();

  cost_of(machine, {.block = 1, .page = SecureMemory::kPages - 1});
  machine.medium.set_block(machine.layout.data_start + 2, Block{});
  for (const bool hyb : {false, true}) {
    CHECK_EQUAL(machine.memory.execute({.block = 2, .page = SecureMemory::kPages - 1, .hyb = hyb}),
                vendor::kNotAuthentic);
  }
  CHECK(machine.memory.read_page(SecureMemory::kPages - 1) == first_version(1));
}

// Each stream owns a range, which it copies to and fro while others do the same around it.
SLOW_SCENARIO(moves_go_on_among_other_io_window_accesses_and_checkpoints) {
  constexpr u64 kStreams = 3, kCount = 6, kRounds = 8, kFirst = 4096;
  test.options.slot.set_back_pressure(10);
  Machine machine(test.options);
  machine.open(block_range(kFirst, kStreams * kCount));
  u64 running = kStreams;
  std::function<void(u64, u64)> advance = [&](u64 stream, u64 step) {
    if (step == 2 * kRounds) return static_cast<void>(--running);
    // Every other store goes to a new place, from which the next load then reads.
    const u64 place = (step + 1) / 4;
    const Move move{.opcode = step % 2 == 0 ? vendor::kLoad : vendor::kStore,
                    .block = kFirst + place * 1000 + stream * kCount,
                    .count = kCount,
                    .page = step / 2 * 200 + stream * 62,
                    .hyb = test.random.percent(70),
                    .fua = test.random.percent(20)};
    machine.driver.submit(1 + stream, machine.memory.request(move),
                          [&, stream, step](const Response& response) {
                            CHECK(response.ok());
                            advance(stream, step + 1);
                          });
  };
  for (u64 stream = 0; stream < kStreams; ++stream) advance(stream, 0);
  machine.io.launch(6, random_io(machine, {.ios = 150, .trims = 2}));
  for (u64 step = 0; running > 0; ++step) {
    CHECK(step < 2000);
    const u64 address = (30000 + step % 6 * 64) * kBlockSize;
    machine.memory.write(address, bytes_of(step));
    CHECK_EQUAL(load<u64>(machine.memory.read(address, sizeof step)), step);
    if (step == 20) CHECK_EQUAL(machine.control.checkpoint(), nvme::kSuccess);
  }
  machine.io.drain();
  CHECK(machine.control.counter("unchanged_blocks") > 0);
  for (u64 index = 0; index < kStreams * kCount; ++index) {
    CHECK(read_block(machine, kFirst + kRounds / 2 * 1000 + index) ==
          first_version(kFirst + index));
  }
}

}  // namespace
}  // namespace ds
