// A bridge's m_axib port: requests from the link become AXI bursts into the core.
#pragma once

#include "bridge/context.h"

namespace ds {

class Inbound {
 public:
  explicit Inbound(BridgeContext& context) : context_(context) {}

  void push(const Packet& request, u64 axi_address);
  // Drops what has not started, and the answers to the rest.
  void lose_link();
  // Takes the core's side of this cycle, and turns `bus` into the bridge's side of the next.
  void tick(const axi::Response& core, axi::Request& bus);
  [[nodiscard]] bool quiet() const { return writes_.empty() && reads_.empty(); }

  // Nothing from the link may overtake a write. A mark names the writes received so far.
  [[nodiscard]] u64 mark() const { return next_serial_; }
  [[nodiscard]] bool settled(u64 mark) const {
    return writes_.empty() || writes_.front().serial >= mark;
  }

 private:
  struct Access {
    Packet packet;
    u64 address;
    u64 serial;  // of a read: the mark that it waits for
    unsigned beat = 0;
    u64 answered = 0;
    bool dropped = false;

    [[nodiscard]] u64 lead() const { return address % axi::kBeatSize; }
    [[nodiscard]] unsigned beats() const;
    [[nodiscard]] axi::Address burst() const;
  };

  void take_response(const axi::WriteResponse& response);
  void take_beat(const axi::ReadBeat& beat);
  void note_error(axi::Resp resp);
  axi::WriteBeat next_beat();

  BridgeContext& context_;
  std::deque<Access> writes_;
  std::deque<Access> reads_;
  u64 next_serial_ = 0;
  // How many from the front of each queue have been put on a channel.
  size_t addresses_offered_ = 0;
  size_t data_offered_ = 0;
  size_t reads_offered_ = 0;
  Bytes read_data_;
  axi::HoldCheck<axi::WriteResponse> b_held_;
  axi::HoldCheck<axi::ReadBeat> r_held_;
  axi::Stalls aw_stalls_ = context_.stalls();
  axi::Stalls w_stalls_ = context_.stalls();
  axi::Stalls b_stalls_ = context_.stalls();
  axi::Stalls ar_stalls_ = context_.stalls();
  axi::Stalls r_stalls_ = context_.stalls();
};

}  // namespace ds
