#include "bench.h"

#include "trial_cut.h"
#include "workload.h"

namespace ds {
namespace {

MachineOptions frugal(MachineOptions options, const Setup& setup) {
  options.drive_size = setup.drive_size;
  options.table_size = setup.table_pages * kBlockSize;
  options.driver = {
      .io_queues = 1, .identify_once = true, .hmb_limit = 0, .patience_cycles = 1'500'000};
  options.slot.ssd.cache.early_percent = 0;
  if (setup.tears) {
    options.slot.ssd.sector_size = 512;
    options.slot.ssd.atomic_blocks = false;
  }
  return options;
}

}  // namespace

Bench::Bench(const Test& test, const Setup& setup) : Rig(frugal(test.options, setup)) {
  prefill(setup.blocks, setup.version);
  if (setup.log_blocks != 0) reshape_log(setup.log_blocks, setup.log_number);
  machine.volume.needs_anchor = true;
  machine.driver.start();
  if (setup.unlocked) unlock();
}

void Bench::write(u64 block, u64 count) {
  CHECK_EQUAL(execute({.kind = Io::kWrite, .block = block, .count = count}), nvme::kSuccess);
}

void Bench::trim(u64 block, u64 count) {
  CHECK_EQUAL(execute({.kind = Io::kTrim, .block = block, .count = count}), nvme::kSuccess);
}

void Bench::write_durably(u64 block, u64 count) {
  write(block, count);
  CHECK_EQUAL(flush(), nvme::kSuccess);
}

void Bench::work(u64 ios) {
  constexpr u64 kBurst = 40;
  Workload workload(*this, machine.random.fork());
  for (u64 done = 0; done < ios; done += kBurst) {
    workload.launch(kBurst);
    workload.wait_until_left(0);
    drain();
  }
}

void Bench::try_every_cut(bool with_bad_copies) {
  on_step = [this, with_bad_copies, random = machine.random.fork()]() mutable {
    try_cut(machine, oracle, random, false);
    if (with_bad_copies) try_cut(machine, oracle, random, true);
  };
}

void Bench::reboot(unsigned keep_percent) {
  cut_power(keep_percent);
  machine.driver.start();
}

void Bench::reboot_and_verify(unsigned keep_percent) {
  reboot(keep_percent);
  unlock();
  verify_all();
}

std::optional<Region> Bench::region_of(u16 queue, const nvme::Command& command, u8 opcode) {
  if (queue == 0 || command.opcode != opcode) return std::nullopt;
  return watch.region_of(command.first_lba() * machine.ssd().options().sector_size / kBlockSize);
}

void Bench::delay_next_write(Region region, Time delay) {
  machine.ssd().hooks.on_command = [=, this](u16 queue, const nvme::Command& command) mutable {
    const bool next = region_of(queue, command, nvme::kWrite) == region;
    return SsdHooks::Verdict{.delay = next ? std::exchange(delay, 0) : 0};
  };
}

Block Bench::lose_superblock_write(u64 number) {
  CHECK(run_with_fuse({Fuse::kWrite, Region::kSuperblock, number}, [this] { unlock(); }));
  const u64 first_copy = machine.layout.superblocks()[0];
  Block lost;
  machine.ssd().cache().read(first_copy * kBlockSize, lost);
  reboot(kLoseCache);
  CHECK(machine.medium.block(first_copy) != lost);
  return lost;
}

void Bench::expect_refusal(u16 refusal) {
  const u64 writes = ssd_counts().writes;
  const u16 status = recover();
  if (status != refusal) fail("Recover gave status ", hex(status), ", not ", hex(refusal));
  CHECK_EQUAL(ssd_counts().writes, writes);
}

}  // namespace ds
