#include "pcie/link.h"

namespace ds {

Time Port::send(Packet packet) {
  if (!link_.up() || (interposer && !interposer(packet))) return simulation_.now();
  for (const auto& observer : observers) observer(packet);

  const Time duration = wire_time(packet.payload().size()) * link_.training.slowdown() / 1000;
  free_at_ = std::max(free_at_, simulation_.now()) + duration;
  ++packets_sent;
  payload_bytes_sent += packet.payload().size();
  busy_time += duration;

  in_flight_.push_back(packet);
  simulation_.at(free_at_ + kLinkCrossing, [this, losses = link_losses_] {
    if (losses != link_losses_) return;
    const Packet arrived = in_flight_.front();
    in_flight_.pop_front();
    if (peer_.receiver_ != nullptr) peer_.receiver_->receive(arrived);
  });
  return free_at_;
}

void Port::answer(const Packet& request, ByteView bytes, u64 max_payload) {
  constexpr u64 kCompletionBoundary = 64;
  u64 offset = 0;
  do {
    u64 size = bytes.size() - offset;
    if (size > max_payload) size = max_payload - (request.address + offset) % kCompletionBoundary;
    send(request.reply(bytes.subspan(offset, size), offset));
    offset += size;
  } while (offset < bytes.size());
}

void Link::set_trained(bool up) {
  if (up == up_) return;
  up_ = up;
  for (Port* port : {&root, &device}) {
    port->in_flight_.clear();
    port->free_at_ = 0;
    ++port->link_losses_;
  }
  for (Port* port : {&root, &device}) {
    if (port->receiver_ != nullptr) port->receiver_->link_changed(up);
  }
}

}  // namespace ds
