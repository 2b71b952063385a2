// A PCIe link, Gen3 x4 unless it is trained lower. Each direction carries one packet at a time, in
// order.
#pragma once

#include <deque>

#include "base/simulation.h"
#include "pcie/packet.h"

namespace ds {

constexpr u64 kLinkMegabytesPerSecond = 3938;
constexpr u64 kPacketOverhead = 24;
constexpr Time kLinkCrossing = 400 * kNanosecond;

constexpr Time wire_time(u64 payload) {
  return (kPacketOverhead + divide_up(payload, 4) * 4) * kMicrosecond / kLinkMegabytesPerSecond;
}

struct Training {
  u32 generation = 3;
  u32 lanes = 4;

  // How many times longer a packet takes than at Gen3 x4, in thousandths.
  [[nodiscard]] u64 slowdown() const {
    if (generation == 3) return 4000 / lanes;
    return 1000 * kLinkMegabytesPerSecond / (u64{250} * generation * lanes);
  }
};

class Receiver {
 public:
  virtual ~Receiver() = default;
  virtual void receive(const Packet& packet) = 0;
  virtual void link_changed(bool up) = 0;
};

class Link;

// One end of a link, with the direction that leaves it.
class Port {
 public:
  void attach(Receiver* receiver) { receiver_ = receiver; }
  [[nodiscard]] Link& link() const { return link_; }

  // Returns the time at which the packet has left. Without a link it is lost.
  Time send(Packet packet);
  // Sends the completions that answer `request` with `bytes`.
  void answer(const Packet& request, ByteView bytes, u64 max_payload);
  // When everything sent so far will have left.
  [[nodiscard]] Time free_at() const { return free_at_; }

  // Sees each packet before it leaves; may change it, or return false to lose it.
  std::function<bool(Packet&)> interposer;
  // See each packet as it is on the wire.
  std::vector<std::function<void(const Packet&)>> observers;

  u64 packets_sent = 0;
  u64 payload_bytes_sent = 0;
  Time busy_time = 0;

 private:
  friend class Link;
  Port(Simulation& simulation, Link& link, Port& peer)
      : simulation_(simulation), link_(link), peer_(peer) {}

  Simulation& simulation_;
  Link& link_;
  Port& peer_;
  Receiver* receiver_ = nullptr;
  std::deque<Packet> in_flight_;
  Time free_at_ = 0;
  u64 link_losses_ = 0;
};

class Link {
 public:
  explicit Link(Simulation& simulation)
      : root(simulation, *this, device), device(simulation, *this, root) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  [[nodiscard]] bool up() const { return up_; }
  // Taking the link down loses the packets on it. With a `trainer`, it comes up only once trained.
  void set_up(bool up) { trainer ? trainer(up) : set_trained(up); }
  void set_trained(bool up);

  Port root;
  Port device;
  Training training;
  std::function<void(bool both_ends_ready)> trainer;

 private:
  bool up_ = false;
};

}  // namespace ds
