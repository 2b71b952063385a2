// The bridge that faces the host: BARs, function resets and user interrupts.
#pragma once

#include "bridge/bridge.h"

namespace ds {

constexpr unsigned kNvmeBar = 0, kMsixBar = 2, kManagementBar = 4;

constexpr FunctionLayout kCardLayout{
    .vendor = 0x1234,
    .device = 0xD5D1,
    .class_code = 0x010802,
    .bar_sizes = {128 * kKiB, 0, 128 * kKiB, 0, 512 * kMiB},
    .prefetchable_bars = 1 << kManagementBar,
    .vectors = 32,  // the bridge's table has one size; the core raises the first 8
    .msix_bar = kMsixBar,
    .msix_table = 0x8000,
    .msix_pending = 0x8FE0,
};

class Endpoint : public Bridge {
 public:
  enum Register : u32 {
    kIrqEnable = 0x1000'2004,
    kIrqEnableSet = 0x1000'2008,
    kIrqEnableClear = 0x1000'200C,
    kIrqVectors = 0x1000'2080,
  };

  using Bridge::Bridge;

  // Takes usr_irq_req in this cycle, and returns usr_irq_ack for the next.
  u8 tick_interrupts(u8 requests);
  [[nodiscard]] bool resetting() const { return reset_cycles_ > 0; }
  [[nodiscard]] bool interrupts_quiet() const { return requests_ == 0 && !resetting(); }
  // Follows the loss of the link that the host causes for it.
  void hot_reset();

 private:
  void receive(const Packet& packet) override;
  void start_control(const ControlAccess& access) override;
  [[nodiscard]] Outbound::Route route(u64 axi_address) const override;
  void access_bar(const Packet& packet);
  void access_msix(const Packet& packet, BarAddress where);
  void reset_function();
  void send_interrupts();

  u32 irq_enable_ = 0;
  std::array<u32, 4> irq_vectors_{};
  u8 requests_ = 0;
  u8 signalled_ = 0;
  u8 acknowledged_ = 0;
  std::array<Time, 8> acknowledge_at_{};
  unsigned reset_cycles_ = 0;
  axi::Stalls irq_stalls_ = context_.stalls();
};

}  // namespace ds
