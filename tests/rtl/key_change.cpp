// A change of the volume's key, with the host's part played as the tools play it.
#include "scenario.h"

namespace ds {
namespace {

constexpr u64 kInnerRange = Layout::kFanOut * Layout::kFanOut;

struct Range {
  u64 first;
  u32 blocks, kind;
};

struct Listing {
  std::vector<Range> ranges;
  u64 next;
};

MachineOptions small(MachineOptions options) {
  options.drive_size = 128 * kMiB;
  options.driver.io_queues = 2;
  options.driver.identify_once = true;
  return options;
}

void draw_key(Machine& machine) {
  machine.volume.earlier_key = machine.volume.key;
  machine.random.fill(machine.volume.key);
}

void change_key(Machine& machine) {
  draw_key(machine);
  CHECK_EQUAL(machine.control.change_key(machine.volume), nvme::kSuccess);
}

Listing list_earlier(Machine& machine, u32 first, std::optional<u32> given_up = std::nullopt) {
  const nvme::Command command{
      .opcode = vendor::kEarlierRanges, .cdw10 = first, .cdw11 = given_up.value_or(first)};
  const Bytes page = machine.driver.require_admin(command, Bytes(kBlockSize)).data;
  Listing listing{.next = load<u64>(page)};
  for (u32 row = 0; row < load<u32>(page, 8); ++row) {
    listing.ranges.push_back(load<Range>(page, 16 + row * sizeof(Range)));
  }
  return listing;
}

Request reseal_of(Machine& machine, u64 block, u64 count) {
  Driver& driver = machine.driver;
  Response read = driver.execute(1, {.command = driver.io_command(nvme::kRead, block, count),
                                     .data = Bytes(count * kBlockSize)});
  CHECK(read.ok());
  return {.command = driver.io_command(vendor::kReseal, block, count), .data = read.data};
}

void finish_change(Machine& machine) {
  for (u64 first = 0; (first = machine.control.status().resealed) < machine.layout.data_blocks;) {
    for (const Range& range : list_earlier(machine, first).ranges) {
      CHECK_EQUAL(range.kind, 1);
      for (u64 done = 0; done < range.blocks; done += 32) {
        const u64 count = std::min<u64>(32, range.blocks - done);
        CHECK(machine.driver.execute(1, reseal_of(machine, range.first + done, count)).ok());
      }
    }
  }
  CHECK_EQUAL(machine.control.drop_key(), nvme::kSuccess);
  CHECK(!machine.control.status().has(CardStatus::kEarlierKey));
  machine.volume.earlier_key.reset();
}

// Whoever has only `key` tries every block of the drive's data against its true entry.
bool opens(const Machine& machine, const Key& key, u64 block) {
  Block bytes = machine.medium.block(machine.layout.data_start + block);
  return unseal(key, 0, block, CheckpointReader(machine.medium, machine.volume).entry(0, block),
                bytes);
}

void change_under_load(Test& test, Mode mode) {
  test.options.mode = mode;
  Machine machine(small(test.options));
  std::vector<u64> blocks = block_range(90, 70);
  blocks.push_back(kInnerRange + 5);
  machine.open(blocks);
  // This leaf is stored, with nothing but zeros in it.
  machine.io.execute({.kind = Io::kWrite, .block = 1000});
  machine.io.execute({.kind = Io::kTrim, .block = 1000});
  const Mix mix{.ios = 60, .first_block = 80, .span = 90, .max_blocks = 3, .reads = 70, .trims = 6};
  for (int round = 0; round < 2; ++round) {
    machine.io.launch(4, random_io(machine, mix));
    machine.simulation.run_for(30 * kMicrosecond);
    change_key(machine);
    CHECK_EQUAL(machine.control.drop_key(), vendor::kWrongState);
    finish_change(machine);
    machine.io.drain();
  }
  machine.io.verify_all();
  lock_and_check_drive(machine);
}

SCENARIO(the_key_changes_twice_under_load_in_pro) { change_under_load(test, Mode::kPro); }

SLOW_SCENARIO(the_key_changes_twice_under_load_in_basic) { change_under_load(test, Mode::kBasic); }

SCENARIO(the_earlier_key_opens_nothing_that_is_written_later) {
  Machine machine(small(test.options));
  machine.open({3, 4, kInnerRange});
  const VolumeParameters before = machine.volume;
  change_key(machine);
  for (unsigned copy = 0; copy < 3; ++copy) CHECK(!read_superblock(machine.medium, before, copy));
  CHECK_EQUAL(CheckpointReader(machine.medium, machine.volume).good_copies(3, 0), 2);
  CHECK_EQUAL(machine.control.change_key(machine.volume), nvme::kSuccess);
  VolumeParameters third = machine.volume;
  machine.random.fill(third.key);
  CHECK_EQUAL(machine.control.change_key(third), vendor::kWrongState);

  machine.io.execute({.kind = Io::kWrite, .block = 3});
  machine.lock();
  CHECK(opens(machine, machine.volume.key, 3) && !opens(machine, before.key, 3));
  CHECK(opens(machine, before.key, 4));
  CHECK_EQUAL(machine.control.recover(before), vendor::kWrongKey);
  VolumeParameters half = machine.volume;
  half.earlier_key.reset();
  CHECK_EQUAL(machine.control.recover(half), vendor::kWrongKey);
  machine.unlock();
  machine.io.verify_all();
}

SCENARIO(a_reseal_never_undoes_a_write_or_a_trim) {
  Machine machine(small(test.options));
  machine.open(block_range(0, 48));
  change_key(machine);
  for (u64 block = 0; block < 48; block += 4) {
    // From well before the Reseal to well after it.
    const Request stale = reseal_of(machine, block, 4);
    machine.io.submit(
        {.kind = block % 8 == 0 ? Io::kWrite : Io::kTrim, .block = block, .count = 3});
    machine.simulation.run_for(block / 8 * block / 8 * kMicrosecond);
    CHECK(machine.driver.execute(block % 3 == 0 ? 2 : 1, stale).ok());
    machine.io.drain();
  }
  machine.io.verify_all();
  CHECK(list_earlier(machine, 0).ranges.empty());
}

SLOW_SCENARIO(a_change_of_key_survives_power_cuts) {
  Machine machine(small(test.options));
  machine.open({3, 4, 5, 300, kInnerRange});
  // Only the first superblock gets the new key.
  machine.ssd().hooks.on_write = [&](u64 offset, ByteView) {
    if (offset == 1056 * kBlockSize && read_superblock(machine.medium, machine.volume, 0) &&
        machine.volume.earlier_key) {
      fail("cut");
    }
  };
  machine.io.execute({.kind = Io::kWrite, .block = 6, .fua = true});
  CHECK(failure_of([&] { change_key(machine); }) == "cut");
  machine.ssd().hooks = {};
  for (const u64 block : {4, 300}) {
    machine.power_cut();
    machine.boot();
    machine.unlock();
    CHECK(machine.control.status().has(CardStatus::kEarlierKey));
    machine.io.verify_all();
    CHECK(machine.driver.execute(1, reseal_of(machine, block, 1)).ok());
    machine.io.execute({.kind = Io::kWrite, .block = block + 1, .fua = true});
    list_earlier(machine, 0);
  }
  machine.power_cut();
  machine.boot();
  machine.unlock();
  finish_change(machine);
  machine.power_cut();
  machine.boot();
  machine.unlock();
  machine.io.verify_all();
  lock_and_check_drive(machine);
}

SLOW_SCENARIO(nodes_that_were_sealed_again_count_only_while_the_table_has_them) {
  Machine machine(small(test.options));
  machine.open({3});
  machine.io.execute({.kind = Io::kTrim, .block = 3});
  change_key(machine);
  CHECK(list_earlier(machine, 0).ranges.empty());
  CHECK_EQUAL(machine.control.status().resealed, machine.layout.data_blocks);
  machine.driver.function_level_reset();
  machine.driver.free_hmb();
  machine.driver.start();
  CHECK_EQUAL(machine.control.drop_key(), vendor::kWrongState);
  finish_change(machine);
  lock_and_check_drive(machine);
}

SCENARIO(a_bad_block_holds_the_earlier_key_until_it_is_given_up) {
  Machine machine(small(test.options));
  machine.open({3});
  change_key(machine);
  const Listing listing = list_earlier(machine, 0);
  CHECK(listing.ranges.size() == 1 && listing.ranges[0].first == 3);
  list_earlier(machine, 4);
  CHECK_EQUAL(machine.control.drop_key(), vendor::kWrongState);
  list_earlier(machine, 4, 3);
  CHECK_EQUAL(machine.control.drop_key(), nvme::kSuccess);
  machine.io.tolerate_errors = true;
  CHECK_EQUAL(machine.io.execute({.block = 3}), vendor::kNotAuthentic);
}

SLOW_SCENARIO(secure_memory_keeps_its_pages_through_a_change_of_key) {
  Machine machine(small(test.options));
  machine.open({1, 2, 3});
  const auto load_and_check = [&](u64 block, u64 page) {
    CHECK_EQUAL(machine.memory.execute({.block = block, .page = page}), nvme::kSuccess);
    machine.memory.evict();
    machine.io.check(block, machine.memory.read_page(page));
  };
  load_and_check(1, 0);
  change_key(machine);
  machine.io.execute({.kind = Io::kWrite, .block = 3});
  load_and_check(2, 1);
  load_and_check(3, 2);
  machine.io.check(1, machine.memory.read_page(0));

  machine.lock();
  machine.unlock();
  const u64 reencrypted = machine.control.counter("reencrypted_blocks");
  load_and_check(3, 0);
  CHECK_EQUAL(machine.control.counter("reencrypted_blocks"), reencrypted);
  load_and_check(2, 1);
  finish_change(machine);
  machine.memory.evict();
  machine.io.check(3, machine.memory.read_page(0));
  machine.io.check(2, machine.memory.read_page(1));
}

}  // namespace
}  // namespace ds
