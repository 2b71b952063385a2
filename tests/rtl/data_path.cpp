// Data goes through the card and comes back whole.
#include "scenario.h"

namespace ds {
namespace {

SCENARIO(smoke) {
  Machine machine(test.options);
  machine.boot();
  CHECK_EQUAL(machine.control.status().state, CardState::kUnformatted);
  machine.format();
  CHECK_EQUAL(machine.control.status().state, CardState::kLocked);
  machine.unlock();
  CHECK_EQUAL(machine.driver.blocks(), machine.layout.data_blocks);
  machine.io.execute({.kind = Io::kRead, .block = 7});
  machine.io.execute({.kind = Io::kWrite, .block = 7});
  machine.io.execute({.kind = Io::kRead, .block = 7});
  machine.io.execute({.kind = Io::kFlush});
  machine.io.execute({.kind = Io::kWrite, .block = 1000, .count = 32});
  machine.io.execute({.kind = Io::kFlush});
  machine.io.verify_all();
  lock_and_check_drive(machine);
  CHECK_EQUAL(machine.control.status().state, CardState::kLocked);
}

void exercise(Test& test, const Mix& mix, unsigned depth = 32) {
  Machine machine(test.options);
  machine.open(block_range(mix.first_block, mix.span / 3, 3));
  machine.io.run(depth, random_io(machine, mix));
  CHECK_EQUAL(machine.control.counter("integrity_errors"), 0);
  CHECK_EQUAL(machine.control.counter("refused_dma"), 0);
  CHECK_EQUAL(machine.ssd().statistics().refused_commands, 0);
  CHECK_EQUAL(machine.ssd().statistics().bad_doorbells, 0);
  lock_and_check_drive(machine);
}

SLOW_SCENARIO(random_io_one_at_a_time) { exercise(test, {.ios = 80, .span = 256}, 1); }

SCENARIO(random_io_deep) { exercise(test, {.ios = 600}, 128); }

SCENARIO(random_io_on_the_same_few_blocks) {
  exercise(test, {.ios = 800, .span = 12, .max_blocks = 4});
}

SLOW_SCENARIO(random_io_up_to_a_mebibyte) {
  exercise(test, {.ios = 30, .span = 4096, .max_blocks = 256}, 8);
}

SCENARIO(random_io_with_back_pressure) {
  test.options.slot.set_back_pressure(30);
  exercise(test, {.ios = 300, .span = 512});
}

SLOW_SCENARIO(random_io_with_one_vector_and_short_queues) {
  test.options.driver = {.io_queues = 7, .queue_entries = 3, .shared_vector = true};
  exercise(test, {.ios = 300, .max_blocks = 3});
}

SCENARIO(random_io_on_a_consumer_ssd) {
  test.options.slot.ssd.timing = load_ssd_model("tlc");
  exercise(test, {.ios = 300});
}

SCENARIO(random_io_on_a_small_sector_ssd) {
  SsdOptions& ssd = test.options.slot.ssd;
  test.options.drive_size = kGiB + 512;
  ssd.sector_size = 512;
  ssd.atomic_blocks = false;
  ssd.doorbell_stride = 4;
  ssd.mdts = 0;
  exercise(test, {.ios = 100, .max_blocks = 48});
}

SLOW_SCENARIO(random_io_on_a_meagre_ssd) {
  SsdOptions& ssd = test.options.slot.ssd;
  ssd.mdts = 1;
  ssd.max_queue_entries = 4;
  ssd.io_queues = 2;
  ssd.discard = ssd.volatile_cache = false;
  exercise(test, {.ios = 100, .max_blocks = 16, .trims = 3});
}

SCENARIO(random_io_with_disorderly_ssd_dma) {
  test.options.slot.ssd.dma = {true, true, true, true};
  test.options.slot.ssd.jitter = 30 * kMicrosecond;
  exercise(test, {.ios = 250});
}

SCENARIO(random_io_at_the_end_of_the_smallest_drive) {
  test.options.drive_size = 32 * kMiB;
  exercise(test, {.ios = 100, .first_block = Layout(8192).data_blocks - 150, .span = 150});
}

SLOW_SCENARIO(random_io_at_the_end_of_the_largest_drive) {
  test.options.drive_size = 20 * 1024 * kGiB;
  test.options.slot.ssd.sector_size = 512;
  const u64 end = Layout((u64{1} << 32) - 256).data_blocks;
  exercise(test, {.ios = 100, .first_block = end - 150, .span = 150});
}

// Each seed is another card, drive, host and load.
SLOW_SCENARIO(random_io_on_a_random_machine) {
  Random& random = test.random;
  SsdOptions& ssd = test.options.slot.ssd;
  ssd.timing = load_ssd_model(random.percent(25) ? "tlc" : "znand");
  ssd.sector_size = random.percent(50) ? 512 : 4096;
  ssd.mdts = random.below(9);
  ssd.max_queue_entries = 2 + random.below(u64{2} << random.below(9));
  ssd.jitter = random.below(2) * 40 * kMicrosecond;
  ssd.dma = {random.percent(30), random.percent(30), random.percent(30), random.percent(30)};
  test.options.slot.card.host_bridge.stall_percent = random.below(2) * random.below(50);
  test.options.slot.card.ssd_bridge.stall_percent = random.below(2) * random.below(50);
  test.options.driver.io_queues = random.between(1, 7);
  test.options.driver.queue_entries = 2 + random.below(u64{2} << random.below(9));
  test.options.driver.shared_vector = random.percent(30);
  test.options.driver.hmb_limit = (kMiB << random.below(9)) / 2;
  test.options.mode = random.percent(30) ? Mode::kBasic : Mode::kPro;
  test.options.drive_size = u64{64} * kMiB << random.below(14);
  test.options.slot.card.host_bridge.depth = random.percent(50) ? 8 : 32;
  test.options.slot.card.ssd_bridge.depth = random.percent(50) ? 8 : 32;

  Machine machine(test.options);
  machine.open(block_range(0, 300, 7));
  for (int round = 0; round < 3; ++round) {
    const u64 span = std::min(machine.layout.data_blocks, u64{8} << random.below(25));
    const Mix mix{.ios = 120,
                  .span = span,
                  .max_blocks = u64{1} << random.below(6),
                  .trims = static_cast<unsigned>(random.below(2) * 5)};
    machine.io.run(1 + random.below(96), random_io(machine, mix));
  }
  lock_and_check_drive(machine);
}

SLOW_SCENARIO(buffers_at_every_dword_offset) {
  Machine machine(test.options);
  machine.open();
  for (const Io::Kind kind : {Io::kWrite, Io::kRead}) {
    machine.io.run(32, [kind, dword = u32{0}]() mutable -> std::optional<Io> {
      if (dword == 1024) return std::nullopt;
      const u32 offset = 4 * (kind == Io::kRead ? dword * 37 % 1024 : dword);
      return Io{.kind = kind, .block = dword++, .page_offset = offset};
    });
  }
}

SCENARIO(prp_lists_that_chain_at_any_entry) {
  Machine machine(test.options);
  machine.open();
  for (const Io::Kind kind : {Io::kWrite, Io::kRead}) {
    for (u32 slots = 1; slots <= 20; ++slots) {
      machine.io.submit({.kind = kind,
                         .block = u64{32} * slots,
                         .count = 19,
                         .page_offset = slots % 2 * 4092,
                         .list_offset = 4096 - 8 * slots});
    }
    machine.io.drain();
  }
}

SCENARIO(more_writes_than_the_buffer_holds) {
  test.options.slot.card.dram.present = false;
  test.options.slot.ssd.timing.write = 60 * kMicrosecond;
  Machine machine(test.options);
  machine.open();
  for (u64 block = 0; block < 1536; block += 64) {
    machine.io.submit({.kind = Io::kWrite, .block = block, .count = 64});
  }
  machine.io.drain();
  CHECK(machine.control.counter("stall_write_buffer") > 0);
  lock_and_check_drive(machine);
}

SCENARIO(format_writes_little_and_leaves_zeros_whatever_the_drive_held) {
  test.options.drive_size = 512 * kGiB;
  Machine machine(test.options);
  machine.boot();
  machine.format();
  CHECK(machine.ssd().statistics().bytes_written <= 16 * kBlockSize);
  machine.unlock();
  const u64 last = machine.driver.blocks() - 1;
  const std::vector<u64> blocks{0, last / 2, last};
  for (const u64 block : blocks) {
    machine.medium.set_block(machine.layout.data_start + block, test.random.bytes(kBlockSize));
  }
  machine.io.run(4, each_block(Io::kRead, blocks));
}

SCENARIO(counters_match_the_io_exactly) {
  Machine machine(test.options);
  machine.open(block_range(0, 512));
  const Counters before = machine.control.counters();
  std::map<Io::Kind, u64> blocks;
  machine.io.run(32, random_io(machine, {.span = 512, .trims = 3}), [&](const Io& io, u16, Time) {
    blocks[io.kind] += io.count;
    if (io.fua) ++blocks[Io::kFlush];
  });
  const Counters after = machine.control.counters();
  const auto growth = [&](const char* name) { return after.at(name) - before.at(name); };
  CHECK_EQUAL(growth("read_blocks"), blocks[Io::kRead]);
  CHECK_EQUAL(growth("written_blocks"), blocks[Io::kWrite]);
  CHECK_EQUAL(growth("trimmed_blocks"), blocks[Io::kTrim] + blocks[Io::kWriteZeroes]);
  CHECK_EQUAL(growth("flushes"), blocks[Io::kFlush]);
}

SCENARIO(trims_among_other_io) {
  exercise(test, {.ios = 300, .span = 400, .max_blocks = 12, .trims = 12});
}

SLOW_SCENARIO(trims_of_whole_nodes_and_of_the_whole_volume) {
  test.options.drive_size = 512 * kGiB;
  Machine machine(test.options);
  machine.open(block_range(0, 120, 331));
  for (const auto& [block, count] : std::initializer_list<std::pair<u64, u64>>{
           {256, 128}, {100, 3000}, {16384, 16384}, {0, machine.driver.blocks()}}) {
    machine.io.run(8, each_block(Io::kWrite, {block, block + 5, block + count - 1}));
    machine.io.execute({.kind = Io::kTrim, .block = block, .count = count});
    machine.io.execute({.kind = Io::kWrite, .block = block + 1});
    machine.io.verify_all();
  }
  lock_and_check_drive(machine);
}

}  // namespace
}  // namespace ds
