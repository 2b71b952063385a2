#include "card/key_watch.h"

#include "base/nvme.h"

namespace ds {

KeyWatch::KeyWatch(Link& host_link, const Function& endpoint) : endpoint_(endpoint) {
  host_link.root.observers.emplace_back([this](const Packet& packet) { see_from_host(packet); });
  host_link.device.observers.emplace_back([this](const Packet& packet) { see_from_card(packet); });
}

void KeyWatch::see_from_host(const Packet& packet) {
  constexpr u8 kFormat = 0xC1, kRecover = 0xC5, kChangeKey = 0xD5;
  if (packet.kind == Packet::kMemoryWrite) {
    const auto where = endpoint_.decode(packet.address);
    if (!where || where->bar != 0 || where->offset + packet.length > registers_.size()) return;
    std::ranges::copy(packet.payload(), &registers_[where->offset]);
    if (where->offset != nvme::kAsq) return;
    cut_short_ = key_in_transit();
    open_commands_.clear();
  } else if (packet.kind == Packet::kCompletion) {
    const u64 ring_size = (load<u16>(registers_, nvme::kAqa) + 1) * sizeof(nvme::Command);
    if (packet.address - load<u64>(registers_, nvme::kAsq) >= ring_size) return;
    for (u64 at = 0; at + sizeof(nvme::Command) <= packet.length; at += sizeof(nvme::Command)) {
      const auto command = load<nvme::Command>(packet.data, at);
      if (command.opcode == kFormat || command.opcode == kRecover || command.opcode == kChangeKey)
        open_commands_.insert(command.id);
    }
  }
}

void KeyWatch::see_from_card(const Packet& packet) {
  const u64 ring_size = (load<u16>(registers_, nvme::kAqa + 2) + 1) * sizeof(nvme::Completion);
  if (packet.kind == Packet::kMemoryWrite &&
      packet.address - load<u64>(registers_, nvme::kAcq) < ring_size) {
    open_commands_.erase(load<nvme::Completion>(packet.data).id);
    cut_short_ = false;
  }
}

}  // namespace ds
