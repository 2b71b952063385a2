// One PCI function: its configuration space, BARs and MSI-X table.
#pragma once

#include <optional>

#include "base/simulation.h"
#include "pcie/packet.h"

namespace ds {

namespace pci {
constexpr u32 kConfigSize = 4096;
constexpr u32 kCommand = 0x04, kBar0 = 0x10, kCapabilities = 0x34;
constexpr u32 kBusNumbers = 0x18, kMemoryWindow = 0x20, kPrefetchWindow = 0x24;
constexpr u16 kMemoryEnable = 2, kBusMaster = 4, kIntxDisable = 0x400;
constexpr u8 kPowerId = 0x01, kExpressId = 0x10, kMsixId = 0x11;
// Offsets and bits in the PCI Express capability.
constexpr u32 kDeviceControl = 0x08, kLinkControl = 0x10;
constexpr u32 kDeviceControl2 = 0x28, kLinkControl2 = 0x30;
constexpr u8 kRetrainLink = 1 << 5;
constexpr u16 kPayload256 = 1 << 5, kReadRequest512 = 2 << 12, kStartFlr = 0x8000;
constexpr u16 kMsixEnable = 0x8000, kMsixMaskAll = 0x4000;
constexpr u64 kMsixEntrySize = 16;
// Where the host models take interrupts; the data is the vector.
constexpr u64 kInterruptAddress = 0xFEE00000;
}  // namespace pci

struct FunctionLayout {
  u16 vendor = 0;
  u16 device = 0;
  u32 class_code = 0;
  bool root_port = false;
  std::array<u64, 6> bar_sizes{};  // each BAR is 64 bits wide, so only even ones are set
  u8 prefetchable_bars = 0;        // one bit each
  u8 express_offset = 0x70;
  u16 vectors = 0;
  u8 msix_bar = 0;
  u32 msix_table = 0;
  u32 msix_pending = 0;
};

struct BarAddress {
  unsigned bar;
  u64 offset;
};

class Function {
 public:
  explicit Function(const FunctionLayout& layout);
  void reset();
  // Sets what Link Status says.
  void show_link(u32 generation, u32 lanes);
  // Target Link Speed, of Link Control 2.
  [[nodiscard]] u32 target_generation() const;
  // A root port's Retrain Link bit has been written.
  std::function<void()> on_retrain;

  [[nodiscard]] const FunctionLayout& layout() const { return layout_; }
  [[nodiscard]] u32 read(u64 offset, u64 size = 4) const;
  void write(u64 offset, ByteView bytes);
  // Carries out a configuration request and returns its completion.
  Packet serve(const Packet& request);
  [[nodiscard]] bool starts_flr(const Packet& request) const;

  [[nodiscard]] bool command_has(u16 bit) const { return (read(pci::kCommand, 2) & bit) != 0; }
  [[nodiscard]] u64 max_payload() const;
  [[nodiscard]] u64 max_read_request() const;
  [[nodiscard]] Time completion_timeout() const;
  [[nodiscard]] std::optional<BarAddress> decode(u64 address) const;
  // Whether a root port's memory windows pass `address` downstream.
  [[nodiscard]] bool forwards(u64 address) const;

  [[nodiscard]] bool msix_enabled() const;
  [[nodiscard]] bool in_msix_table(BarAddress where) const;
  [[nodiscard]] u32 read_msix(u64 offset) const;
  void write_msix(u64 offset, u32 value);
  void raise(unsigned vector);
  // The next raised vector that is not masked, as the write that signals it.
  std::optional<Packet> take_interrupt();
  // For a hypervisor that keeps the table and its masks to itself.
  void bypass_msix_table() { table_bypassed_ = true; }

 private:
  static constexpr u8 kPowerOffset = 0x40;
  static constexpr u8 kMsixOffset = 0x60;

  void define(u32 offset, u32 value, u32 writable = 0);
  void define_header();
  void define_capabilities();

  FunctionLayout layout_;
  std::array<u8, pci::kConfigSize> config_{};
  std::array<u8, pci::kConfigSize> writable_{};
  std::vector<u32> table_;
  u32 pending_ = 0;
  u32 link_status_ = 0x43;
  bool table_bypassed_ = false;
};

}  // namespace ds
