// What the parts of one bridge share.
#pragma once

#include "bridge/axi.h"
#include "pcie/function.h"
#include "pcie/link.h"

namespace ds {

struct BridgeOptions {
  unsigned stall_percent = 0;   // random back-pressure on every AXI channel
  bool flags_timeouts = true;   // whether a completion timeout sets its bit; the guide is unclear
  Time completion_timeout = 0;  // unless 0, replaces the limit in Device Control 2
  size_t depth = 8;             // AXI bursts in flight, of each kind on each port; at most 32
};

// Bits of the Interrupt Decode register.
enum class BridgeEvent : u8 {
  kLinkDown = 0,
  kHotReset = 3,
  kConfigTimeout = 8,
  kCorrectable = 9,
  kNonFatal = 10,
  kFatal = 11,
  kIntx = 16,
  kMsi = 17,
  kUnsupportedRequest = 20,
  kUnexpectedCompletion = 21,
  kTimeout = 22,
  kPoison = 23,
  kCompleterAbort = 24,
  kInboundDecErr = 26,
  kInboundSlvErr = 27,
};

struct BridgeContext {
  // The transmit buffer holds 2 KiB; beyond that the bridge stalls the core.
  static constexpr Time kTransmitBacklog = 8 * wire_time(kMaxPayload);

  const char* name;
  Simulation& simulation;
  Port& port;
  Function& function;
  BridgeOptions options;
  Random random;
  u32 events = 0;

  void note(BridgeEvent event) { events |= 1U << static_cast<u8>(event); }
  [[nodiscard]] bool link_up() const { return port.link().up(); }
  [[nodiscard]] bool can_transmit() const {
    return port.free_at() <= simulation.now() + kTransmitBacklog;
  }
  [[nodiscard]] Time deadline() const {
    const Time limit = options.completion_timeout;
    return simulation.now() + (limit != 0 ? limit : function.completion_timeout());
  }
  axi::Stalls stalls() { return {options.stall_percent, random}; }

  // What the core sees in lanes that carry no data.
  axi::Beat noise() {
    axi::Beat beat;
    random.fill(beat);
    return beat;
  }

  template <typename... Parts>
  [[noreturn]] void violation(const Parts&... parts) const {
    fail("the core broke a rule of the ", name, " bridge at cycle ", simulation.now() / kCycle,
         ": ", parts...);
  }
};

}  // namespace ds
