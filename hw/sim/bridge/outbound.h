// A bridge's s_axib port: AXI bursts from the core become requests on the link.
#pragma once

#include "bridge/inbound.h"

namespace ds {

class Outbound {
 public:
  static constexpr size_t kMaxRequests = 32;  // on the link, into which the bursts are split
  static constexpr u64 kMaxRequest = 256;
  static constexpr u8 kTags = 128;

  // Where an access goes: a PCIe address, unless the bridge refuses it.
  struct Route {
    u64 address = 0;
    axi::Resp resp = axi::kOkay;
  };
  using Router = std::function<Route(u64 axi_address)>;

  Outbound(BridgeContext& context, const Inbound& inbound, Router router)
      : context_(context), inbound_(inbound), router_(std::move(router)) {}

  void receive(const Packet& completion);
  // Ends every pending access with SLVERR.
  void abort();
  // Takes the core's side of this cycle, and turns `bus` into the bridge's side of the next.
  void tick(const axi::Request& core, axi::Response& bus);
  // Whether only a packet or a timeout could change anything.
  [[nodiscard]] bool quiet() const;

 private:
  struct Write {
    axi::Address burst;
    Route route;  // advances with each packet
    unsigned beat = 0;
    Time sent_at = 0;
  };
  // Offsets count from the start of the first beat.
  struct Read {
    axi::Address burst;
    Route route;
    Bytes data;
    u64 start;
    u64 end;
    u64 requested;
    u64 available;
    unsigned beat = 0;
  };
  struct Request {
    Read* read;
    u8 tag;
    u64 filled;
    u64 end;
    Time deadline;
    u64 mark = 0;
    axi::Resp resp = axi::kOkay;
    [[nodiscard]] bool done() const { return filled == end; }
  };

  void check(const axi::Address& burst) const;
  void check_strobes(const Write& write, const axi::WriteBeat& beat) const;
  void tick_writes(const axi::Request& core, axi::Response& bus);
  void tick_reads(const axi::Request& core, axi::Response& bus);
  void take_beat(const axi::WriteBeat& beat);
  void start_read(const axi::Address& burst);
  void send_request();
  bool gather_beat(Read& read);

  BridgeContext& context_;
  const Inbound& inbound_;
  Router router_;

  std::deque<Write> writes_;
  size_t writes_filled_ = 0;
  std::deque<axi::WriteBeat> early_beats_;
  Bytes payload_;
  std::deque<Read> reads_;
  size_t reads_requested_ = 0;
  std::deque<Request> requests_;
  u8 next_tag_ = 0;
  // An address first offered without a link is never taken.
  bool aw_stuck_ = false;
  bool ar_stuck_ = false;

  axi::HoldCheck<axi::Address> aw_held_;
  axi::HoldCheck<axi::WriteBeat> w_held_;
  axi::HoldCheck<axi::Address> ar_held_;
  axi::Stalls aw_stalls_ = context_.stalls();
  axi::Stalls w_stalls_ = context_.stalls();
  axi::Stalls b_stalls_ = context_.stalls();
  axi::Stalls ar_stalls_ = context_.stalls();
  axi::Stalls r_stalls_ = context_.stalls();
};

}  // namespace ds
