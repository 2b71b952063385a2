// A host and a drive whose firmware takes the attacker's orders. It reports what happened, and
// leaves the judging to `dshield attack`.
#pragma once

#include "card/slot.h"
#include "host/card_control.h"
#include "host/secure_memory.h"

namespace ds {

struct RigOptions {
  SlotOptions slot;
  Mode mode = Mode::kPro;
  u32 rung = 0;
  std::string host_tap;
};

// A host status, and the buffers that go with it.
struct Reply {
  u16 status = nvme::kSuccess;
  std::vector<Bytes> buffers;
};

class Rig {
 public:
  Rig(Medium& medium, const RigOptions& options);

  // Without a card, `format` and `unlock` do nothing, and `lock` only flushes.
  Reply format();
  Reply unlock(bool check_anchor);
  Reply lock();
  Reply power_cycle();
  Reply write(u64 block, Bytes data);
  Reply read(u64 block);
  // The volume's key, for a search of the captures.
  [[nodiscard]] Reply key() const;
  Reply counter(const std::string& name);

  // The host keeps `secret` in a page that no command names, and has no IOMMU to guard it. During
  // a read of `block`, the SSD reads that page and the one after its own buffer, then writes
  // `graffiti` to both. Gives what it got from each, and the host's page afterwards.
  Reply rogue_dma(u64 block, const Bytes& secret, const Bytes& graffiti);
  // The host reads `block`, which lies at `drive_block`. The SSD sends it, then sends its start
  // again XORed with `change`: `delay` after its completion, or just before that if `delay` is 0.
  // Gives the host's buffer as the read completes, and again once the SSD is done.
  Reply double_fetch(u64 block, u64 drive_block, const Bytes& change, Time delay);

  // Secure memory; or without a card, ordinary DRAM. A write ends with the data out in the DRAM.
  Reply write_memory(u64 page, const Bytes& data);
  Reply read_memory(u64 page);
  // Gives each write that crossed the DRAM's pins since the probe was put on: address, then data.
  Reply probe_dram(bool on);
  Reply change_dram(u64 address, const Bytes& data);

  void flush_taps();

 private:
  void boot();
  Dram& dram() { return slot_.has_card() ? slot_.card().dram() : plain_dram_; }

  Random random_;
  Simulation simulation_;
  Slot slot_;
  std::optional<Tap> host_tap_;
  Driver driver_;
  CardControl control_;
  SecureMemory memory_{driver_};
  Dram plain_dram_{simulation_, {}};
  std::vector<Bytes> probed_;
  Mode mode_;
  VolumeParameters volume_;
  std::optional<Anchor> anchor_;
};

}  // namespace ds
