// The board's DRAM and its controller: 64-bit DDR4-2400 at 70% of its peak, 150 ns away.
#pragma once

#include <deque>
#include <unordered_map>

#include "base/simulation.h"
#include "bridge/axi.h"

namespace ds {

struct DramOptions {
  bool present = true;
  unsigned stall_percent = 0;  // random back-pressure on every AXI channel
  u64 seed = 1;
};

class Dram {
 public:
  static constexpr u64 kSize = 512 * kMiB;
  // Where the core keeps things, as in ds_dram_pkg.sv. Only probes and tests need to know.
  static constexpr u64 kWindow = 0, kCounterBlocks = 256 * kMiB, kWriteQueue = 272 * kMiB;

  Dram(Simulation& simulation, const DramOptions& options)
      : simulation_(simulation),
        present_(options.present),
        random_(~options.seed),
        stalls_(options.stall_percent, random_) {}

  // Takes the core's side of this cycle, and turns `bus` into the controller's side of the next.
  void tick(const axi::Request& core, axi::Response& bus);
  [[nodiscard]] bool quiet() const {
    return silent || (reads_.empty() && writes_.empty() && data_.empty());
  }
  [[nodiscard]] bool present() const { return present_; }
  void reset_controller();
  void lose_content() { pages_.clear(); }

  // The cells of the 4 KiB at `address`, for a probe to read or change. They start as noise.
  Block& page(u64 address);
  // Faults of the board: data lines that read as 0, address bits (from 12 up) that stay 0, and a
  // controller that takes requests and never answers.
  u64 stuck_data_lines = 0;
  u64 stuck_address_bits = 0;
  bool silent = false;
  // Sees each burst as it crosses the DRAM's pins.
  std::function<void(bool is_write, u64 address, ByteView bytes)> probe;

 private:
  struct Burst {
    axi::Address address;
    Time due;
    Bytes bytes;

    [[nodiscard]] u64 size() const { return (address.len + u64{1}) * axi::kBeatSize; }
  };

  void accept(const axi::Request& core, const axi::Response& bus);
  Burst checked(const axi::Address& address) const;
  Time schedule(const Burst& burst);
  void schedule_write();
  axi::WriteResponse finish_write();
  axi::ReadBeat next_beat();
  u8* cells(const Burst& burst);

  Simulation& simulation_;
  bool present_;
  Random random_;
  axi::Stalls stalls_;
  std::unordered_map<u64, Block> pages_;
  std::deque<Burst> reads_;
  std::deque<Burst> writes_;
  std::deque<axi::WriteBeat> data_;
  size_t writes_scheduled_ = 0;
  unsigned beat_ = 0;
  Time pins_free_at_ = 0;
  axi::HoldCheck<axi::Address> aw_held_, ar_held_;
  axi::HoldCheck<axi::WriteBeat> w_held_;
};

}  // namespace ds
