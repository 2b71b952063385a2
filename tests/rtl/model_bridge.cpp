// The bridge models behave as the XDMA's guide says. A script stands in for the core.
#include "scenario.h"

namespace ds {
namespace {

// A root port, with a link partner that only records what it gets.
class Rig : Clocked, Receiver {
 public:
  explicit Rig(BridgeOptions options = {})
      : bridge_({"SSD", simulation, link.root, function_, options, Random(1)}) {
    link.device.attach(this);
    link.set_up(true);
    simulation.set_clocked(this);
    core.outbound.b_ready = core.outbound.r_ready = true;
    core.control.b_ready = core.control.r_ready = true;
    core.inbound.aw_ready = core.inbound.w_ready = core.inbound.ar_ready = true;
    write_control(pci::kBusNumbers, 0x010100);
    write_control(pci::kCommand, pci::kMemoryEnable | pci::kBusMaster);
    write_control(kRootPortLayout.express_offset + pci::kDeviceControl,
                  pci::kPayload256 | pci::kReadRequest512);
    write_control(Bridge::kRootStatus, 1);
  }

  void settle() { simulation.run_for(5 * kMicrosecond); }

  void start_control(u32 address, std::optional<u32> data = std::nullopt) {
    control_reply.reset();
    core.control.aw_addr = core.control.ar_addr = address;
    core.control.w_data = data.value_or(0);
    core.control.w_strb = 0xF;
    core.control.aw_valid = core.control.w_valid = data.has_value();
    core.control.ar_valid = !data.has_value();
    settle();
  }
  void write_control(u32 address, u32 data) { start_control(address, data); }
  u32 read_control(u32 address) {
    start_control(address);
    return control_reply.value_or(axi::LiteResponse{}).r_data;
  }
  bool noted(BridgeEvent event) {
    return (read_control(Bridge::kInterruptDecode) >> static_cast<u8>(event) & 1) != 0;
  }

  void read(u64 address, u8 beats) {
    core.outbound.ar = {address, 0, static_cast<u8>(beats - 1), axi::kFullWidth, true};
    settle();
  }
  void write(u64 address, const std::vector<u16>& strobes) {
    core.outbound.aw = {address, 0, static_cast<u8>(strobes.size() - 1), axi::kFullWidth, true};
    for (size_t beat = 0; beat < strobes.size(); ++beat) {
      core.outbound.w = {.strb = strobes[beat], .valid = true, .last = beat + 1 == strobes.size()};
      simulation.run_until([this] { return !core.outbound.w.valid; }, kMicrosecond);
    }
    settle();
  }
  void send(const Packet& packet) {
    link.device.send(packet);
    settle();
  }

  Simulation simulation;
  Link link{simulation};
  axi::FromCore core;
  std::vector<Packet> packets;
  std::vector<axi::ReadBeat> beats;
  std::vector<axi::Resp> write_responses;
  std::optional<axi::LiteResponse> control_reply;
  unsigned inbound_reads = 0;
  unsigned inbound_writes = 0;

 private:
  void tick() override {
    const axi::FromBridge now = bus_;
    bridge_.tick(core, bus_);
    if (now.outbound.r.valid) beats.push_back(now.outbound.r);
    if (now.outbound.b.valid) write_responses.push_back(now.outbound.b.resp);
    if (now.control.r_valid || now.control.b_valid) control_reply = now.control;
    inbound_reads += now.inbound.ar.valid ? 1 : 0;
    inbound_writes += now.inbound.aw.valid && core.inbound.aw_ready ? 1 : 0;
    core.outbound.aw.valid &= !now.outbound.aw_ready;
    core.outbound.w.valid &= !now.outbound.w_ready;
    core.outbound.ar.valid &= !now.outbound.ar_ready;
    core.control.aw_valid &= !now.control.aw_ready;
    core.control.w_valid &= !now.control.w_ready;
    core.control.ar_valid &= !now.control.ar_ready;
    core.inbound.b.valid &= !now.inbound.b_ready;
    core.inbound.r.valid &= !now.inbound.r_ready;
  }
  [[nodiscard]] Time may_sleep() const override { return 0; }
  void receive(const Packet& packet) override { packets.push_back(packet); }
  void link_changed(bool /*up*/) override {}

  Function function_{kRootPortLayout};
  RootPort bridge_;
  axi::FromBridge bus_;
};

constexpr u32 kSsdConfig = 1 << 20;

SCENARIO(model_bridge_keeps_32_reads_of_256_bytes_in_flight) {
  Rig rig;
  for (u64 page = 0; page < 5; ++page) rig.read(page * kBlockSize, 128);
  CHECK_EQUAL(rig.packets.size(), 32);
  for (const Packet& request : rig.packets) CHECK_EQUAL(request.length, 256);
  rig.send(rig.packets[1].reply(Bytes(256, 2)));
  CHECK(rig.beats.empty());
  rig.send(rig.packets[0].reply(Bytes(256, 1)));
  CHECK_EQUAL(rig.beats.size(), 32);
  CHECK_EQUAL(rig.beats[16].data[0], 2);
  CHECK_EQUAL(rig.packets.size(), 34);
}

SCENARIO(model_bridge_takes_as_many_bursts_as_its_depth) {
  for (const size_t depth : {8, 32}) {
    Rig rig({.depth = depth});
    for (size_t read = 0; read <= depth; ++read) rig.read(0, 1);
    CHECK_EQUAL(rig.packets.size(), depth);
    rig.send(rig.packets[0].reply(Bytes(16)));
    CHECK_EQUAL(rig.packets.size(), depth + 1);

    for (size_t read = 0; read <= depth; ++read) rig.send(Packet::read(0x5000, 4, read));
    for (size_t write = 0; write <= depth; ++write) rig.send(Packet::write(0x5000, Bytes(4)));
    CHECK_EQUAL(rig.inbound_reads, depth);
    CHECK_EQUAL(rig.inbound_writes, depth);
  }
}

SCENARIO(model_bridge_times_out_as_okay_with_zeros) {
  for (const bool flags : {true, false}) {
    Rig rig({.flags_timeouts = flags});
    rig.write_control(kRootPortLayout.express_offset + pci::kDeviceControl2, 1);
    rig.read(0, 1);
    rig.start_control(kSsdConfig);
    CHECK(rig.beats.empty() && !rig.control_reply);
    rig.simulation.run_for(100 * kMicrosecond);
    CHECK(rig.beats.at(0).resp == axi::kOkay && rig.beats[0].data == axi::Beat{});
    CHECK(rig.control_reply && rig.control_reply->r_resp == 0 && rig.control_reply->r_data == 0);
    CHECK_EQUAL(rig.noted(BridgeEvent::kTimeout), flags);
    CHECK(rig.noted(BridgeEvent::kConfigTimeout));
    rig.send(rig.packets[0].reply(Bytes(16, 1)));
    CHECK(rig.noted(BridgeEvent::kUnexpectedCompletion));
  }
}

SCENARIO(model_bridge_maps_errors_both_ways) {
  Rig rig;
  for (int read = 0; read < 3; ++read) rig.read(0, 1);
  Packet poisoned = rig.packets[2].reply(Bytes(16));
  poisoned.poisoned = true;
  rig.send(rig.packets[0].refusal(Packet::kUnsupportedRequest));
  rig.send(rig.packets[1].refusal(Packet::kCompleterAbort));
  rig.send(poisoned);
  CHECK_EQUAL(rig.beats.at(0).resp, axi::kDecErr);
  CHECK_EQUAL(rig.beats.at(1).resp, axi::kSlvErr);
  CHECK_EQUAL(rig.beats.at(2).resp, axi::kSlvErr);

  rig.send(Packet::read(0x5000, 4, 7));
  rig.core.inbound.r = {.valid = true, .resp = axi::kSlvErr, .last = true};
  rig.settle();
  CHECK_EQUAL(rig.packets.back().status, Packet::kCompleterAbort);

  rig.start_control(kSsdConfig);
  rig.send(rig.packets.back().refusal(Packet::kUnsupportedRequest));
  CHECK(rig.control_reply && rig.control_reply->r_data == ~0U);
  rig.start_control(2 * kSsdConfig);
  CHECK(rig.control_reply && rig.control_reply->r_resp == axi::kSlvErr);
}

SCENARIO(model_bridge_lets_nothing_overtake_an_inbound_write) {
  Rig rig;
  rig.read(0, 1);
  rig.send(Packet::write(0x5000, Bytes(64)));
  rig.send(Packet::read(0x5000, 4, 7));
  rig.send(rig.packets[0].reply(Bytes(16)));
  CHECK(rig.beats.empty() && rig.inbound_reads == 0);
  rig.core.inbound.b.valid = true;
  rig.settle();
  CHECK(rig.beats.size() == 1 && rig.inbound_reads == 1);
}

SCENARIO(model_bridge_loses_its_link) {
  Rig rig;
  rig.read(0, 2);
  rig.core.inbound.aw_ready = rig.core.inbound.w_ready = false;
  for (int write = 0; write < 3; ++write) rig.send(Packet::write(0x5000, Bytes(4)));
  rig.link.set_up(false);
  rig.core.inbound.aw_ready = rig.core.inbound.w_ready = true;
  rig.settle();
  CHECK(rig.beats.size() == 2 && rig.beats[1].resp == axi::kSlvErr);
  CHECK_EQUAL(rig.inbound_writes, 1);  // only the one that had started
}

SCENARIO(model_bridge_hangs_what_is_begun_without_a_link) {
  Rig rig;
  rig.link.set_up(false);
  CHECK_EQUAL(rig.read_control(Bridge::kPhyStatus), 0);
  CHECK_EQUAL(rig.read_control(Bridge::kRootStatus), 0);
  CHECK(rig.noted(BridgeEvent::kLinkDown));
  rig.read(0, 1);
  rig.start_control(kSsdConfig);
  rig.link.set_up(true);
  rig.write(0, {0xFFFF});
  CHECK(rig.core.outbound.ar.valid && !rig.control_reply);
  CHECK(rig.packets.empty());  // Bridge Enable went with the link
  CHECK_EQUAL(rig.write_responses.at(0), axi::kSlvErr);
}

SCENARIO(model_bridge_catches_broken_bursts) {
  const auto complaint = [](const std::function<void(Rig&)>& action) {
    Rig rig;
    return failure_of([&] { action(rig); });
  };
  const auto says = [](const std::string& message, const char* part) {
    return message.find(part) != std::string::npos;
  };
  CHECK(complaint([](Rig& rig) { rig.write(4, {0xFFF0, 0xFFFF, 0x000F}); }).empty());
  CHECK(says(complaint([](Rig& rig) { rig.write(0, {0xFF0F}); }), "hole"));
  CHECK(says(complaint([](Rig& rig) { rig.write(0, {0x00FF, 0xFFFF}); }), "hole"));
  CHECK(says(complaint([](Rig& rig) { rig.write(8, {0xFFFF}); }), "outside the burst"));
  CHECK(says(complaint([](Rig& rig) { rig.read(4080, 2); }), "crosses"));
  CHECK(says(complaint([](Rig& rig) { rig.read(kMiB, 1); }), "outbound window"));
  const auto answer_nothing = [](Rig& rig) {
    rig.core.inbound.b.valid = true;
    rig.settle();
  };
  CHECK(says(complaint(answer_nothing), "before its write"));
  const auto change_while_stalled = [](Rig& rig) {
    for (u64 read = 0; read < 34; ++read) rig.read(16 * read, 1);
  };
  CHECK(says(complaint(change_while_stalled), "AR changed"));
}

}  // namespace
}  // namespace ds
