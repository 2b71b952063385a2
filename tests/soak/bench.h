// A rig for histories that are written by hand.
#pragma once

#include "../rtl/scenario.h"
#include "rig.h"

namespace ds {

constexpr u64 kBlock = 300, kOtherBlock = 900;
constexpr unsigned kLoseCache = 0, kKeepCache = 100;

struct Setup {
  u64 drive_size = kGiB;
  u64 table_pages = 0;
  bool tears = false;
  std::vector<u64> blocks;  // written already
  u32 version = 2;
  u64 log_blocks = 0;  // 0 for the usual size
  u64 log_number = 1;
  bool unlocked = true;
};

struct Bench : Rig {
  explicit Bench(const Test& test, const Setup& setup = {});

  void write(u64 block, u64 count = 1);
  void trim(u64 block, u64 count);
  u16 flush() { return execute({.kind = Io::kFlush}); }
  void write_durably(u64 block, u64 count = 1);
  // Without asking the oracle.
  Content read(u64 block) { return read_all({block}).at(block); }
  // Long enough for a write to reach the SSD's cache, and for the horizon to follow a Flush.
  void rest() { machine.simulation.run_for(Oracle::kHorizonDelay); }
  // Random I/O.
  void work(u64 ios);

  // From now on, each step of the SSD is followed by trial cuts.
  void try_every_cut(bool with_bad_copies = false);
  void reboot(unsigned keep_percent);
  void reboot_and_verify(unsigned keep_percent);

  // The region that a Read or Write of the SSD starts in.
  std::optional<Region> region_of(u16 queue, const nvme::Command& command, u8 opcode);
  void delay_next_write(Region region, Time delay);
  void damage(u64 drive_block) { bad.inflict(Fault::kFlipped, drive_block); }
  // Cuts an unlock during that write of a superblock, which is lost, and returns what it wrote.
  Block lose_superblock_write(u64 number);
  // Recover must give that status, and write nothing.
  void expect_refusal(u16 refusal);
  void expect_writable() { CHECK_EQUAL(machine.control.status().state, CardState::kUnlocked); }

  [[nodiscard]] u64 data_block(u64 block) const { return machine.layout.data_start + block; }
  [[nodiscard]] Recovery on_drive() const { return {machine.medium, machine.volume}; }
  const SsdStatistics& ssd_counts() { return machine.ssd().statistics(); }
};

}  // namespace ds
