#include "bridge/inbound.h"

namespace ds {

unsigned Inbound::Access::beats() const {
  return std::max<u64>(1, divide_up(lead() + packet.length, axi::kBeatSize));
}

axi::Address Inbound::Access::burst() const {
  const bool one_dword = address % 4 + packet.length <= 4;
  return {.addr = address & ~u64{3},
          .len = static_cast<u8>(beats() - 1),
          .size = one_dword ? u8{2} : axi::kFullWidth,
          .valid = true};
}

void Inbound::push(const Packet& request, u64 axi_address) {
  if (request.kind == Packet::kMemoryWrite) {
    writes_.push_back({request, axi_address, next_serial_++});
  } else {
    reads_.push_back({request, axi_address, mark()});
  }
}

void Inbound::lose_link() {
  const bool data_begun = data_offered_ < writes_.size() && writes_[data_offered_].beat > 0;
  const size_t begun = std::max(addresses_offered_, data_offered_ + (data_begun ? 1 : 0));
  while (writes_.size() > begun) writes_.pop_back();
  while (reads_.size() > reads_offered_) reads_.pop_back();
  for (Access& read : reads_) read.dropped = true;
}

void Inbound::tick(const axi::Response& core, axi::Request& bus) {
  if (b_held_.broken(core.b, bus.b_ready)) context_.violation("inbound B changed while stalled");
  if (r_held_.broken(core.r, bus.r_ready)) context_.violation("inbound R changed while stalled");
  if (core.b.valid) {
    const bool address_taken = addresses_offered_ > (bus.aw.valid ? 1U : 0U);
    const bool data_taken = data_offered_ > (bus.w.valid && bus.w.last ? 1U : 0U);
    if (!address_taken || !data_taken) context_.violation("inbound B before its write");
    if (bus.b_ready) take_response(core.b);
  }
  if (core.r.valid) {
    if (reads_offered_ <= (bus.ar.valid ? 1U : 0U)) context_.violation("inbound R before its AR");
    if (bus.r_ready) take_beat(core.r);
  }
  if (core.aw_ready) bus.aw.valid = false;
  if (core.w_ready) bus.w.valid = false;
  if (core.ar_ready) bus.ar.valid = false;

  const size_t writes = std::min(writes_.size(), context_.options.depth);
  if (!bus.aw.valid && addresses_offered_ < writes && aw_stalls_.go()) {
    bus.aw = writes_[addresses_offered_++].burst();
  }
  if (!bus.w.valid && data_offered_ < writes && w_stalls_.go()) bus.w = next_beat();
  if (!bus.ar.valid && reads_offered_ < std::min(reads_.size(), context_.options.depth) &&
      settled(reads_[reads_offered_].serial) && ar_stalls_.go()) {
    bus.ar = reads_[reads_offered_++].burst();
  }
  bus.b_ready = b_stalls_.go();
  bus.r_ready = context_.can_transmit() && r_stalls_.go();
}

axi::WriteBeat Inbound::next_beat() {
  Access& write = writes_[data_offered_];
  const u64 beat_start = write.beat * axi::kBeatSize;
  const u64 from = std::max(beat_start, write.lead());
  const u64 size = std::min(beat_start + axi::kBeatSize, write.lead() + write.packet.length) - from;
  axi::WriteBeat beat{.valid = true, .last = ++write.beat == write.beats()};
  if (size < axi::kBeatSize) beat.data = context_.noise();
  std::copy_n(&write.packet.data[from - write.lead()], size, &beat.data[from - beat_start]);
  beat.strb = ((1U << size) - 1) << (from - beat_start);
  if (beat.last) ++data_offered_;
  return beat;
}

void Inbound::note_error(axi::Resp resp) {
  if (resp == axi::kSlvErr) context_.note(BridgeEvent::kInboundSlvErr);
  if (resp == axi::kDecErr) context_.note(BridgeEvent::kInboundDecErr);
}

void Inbound::take_response(const axi::WriteResponse& response) {
  if (response.id != 0) context_.violation("inbound B with a wrong ID");
  note_error(response.resp);
  writes_.pop_front();
  --addresses_offered_;
  --data_offered_;
}

void Inbound::take_beat(const axi::ReadBeat& beat) {
  Access& read = reads_.front();
  const bool last = ++read.beat == read.beats();
  if (beat.id != 0) context_.violation("inbound R with a wrong ID");
  if (beat.last != last) context_.violation("RLAST on the wrong beat");
  read_data_.insert(read_data_.end(), beat.data.begin(), beat.data.end());

  note_error(beat.resp);
  if (beat.resp != axi::kOkay && !std::exchange(read.dropped, true)) {
    const bool unsupported = beat.resp == axi::kDecErr;
    context_.port.send(
        read.packet.refusal(unsupported ? Packet::kUnsupportedRequest : Packet::kCompleterAbort));
  }
  // Each completion leaves as soon as it is full.
  const u64 collected = std::min<u64>(read_data_.size() - read.lead(), read.packet.length);
  const u64 limit = context_.function.max_payload();
  while (!read.dropped) {
    u64 size = read.packet.length - read.answered;
    if (size > limit) size = limit - (read.packet.address + read.answered) % 64;
    if (read.answered + size > collected) break;
    const ByteView bytes = ByteView(read_data_).subspan(read.lead() + read.answered, size);
    context_.port.send(read.packet.reply(bytes, read.answered));
    read.answered += size;
    if (read.answered == read.packet.length) break;
  }
  if (!last) return;
  read_data_.clear();
  reads_.pop_front();
  --reads_offered_;
}

}  // namespace ds
