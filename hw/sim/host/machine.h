// A whole simulated computer: the host, and the card and SSD (or the bare SSD) in its slot.
#pragma once

#include "card/slot.h"
#include "host/checked_io.h"
#include "host/secure_memory.h"
#include "host/volume_image.h"

namespace ds {

struct MachineOptions {
  SlotOptions slot;
  DriverOptions driver;
  u64 drive_size = kGiB;
  Mode mode = Mode::kPro;
  u64 table_size = 0;  // bytes that `unlock` lends for Pro, as dshield.ko does
};

// Declares --mode and --rung.
void add_mode_options(CommandLine& line, Mode& mode, u32& rung);

// The methods throw a Failure if the card refuses; `control` gives the statuses themselves.
class Machine {
 public:
  explicit Machine(const MachineOptions& options);
  ~Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  // Before `boot`: makes the drive a locked volume with `blocks` (ascending) written, at no cost
  // in simulated time. Without a card the blocks lie on the drive as they are.
  void prefill(const std::vector<u64>& blocks);
  // Starts the driver, and waits until the card has looked for its SSD.
  void boot();
  void format();
  void unlock();
  void lock();
  // `prefill`, `boot` and `unlock`.
  void open(const std::vector<u64>& blocks = {});
  // Cuts the power to host, card and SSD. Commands in flight are aborted. `boot` comes next.
  void power_cut(std::optional<unsigned> keep_percent = std::nullopt);

  Ssd& ssd() { return slot.ssd(); }
  Card& card() { return slot.card(); }

  Mode mode;
  u64 table_size;
  Random random;
  Simulation simulation;
  MemoryMedium medium;
  VolumeParameters volume;  // with a random key and UUID
  Layout layout;
  Slot slot;
  Driver driver;
  CardControl control;
  CheckedIo io;
  SecureMemory memory{driver};
};

}  // namespace ds
