#include "bridge/outbound.h"

namespace ds {
namespace {

u64 end_of(const axi::Address& burst) {
  const u64 width = u64{1} << burst.size;
  return burst.addr / width * width + width * (burst.len + 1);
}

}  // namespace

void Outbound::tick(const axi::Request& core, axi::Response& bus) {
  aw_stuck_ = core.aw.valid && !bus.aw_ready && (aw_stuck_ || !context_.link_up());
  ar_stuck_ = core.ar.valid && !bus.ar_ready && (ar_stuck_ || !context_.link_up());
  if (aw_held_.broken(core.aw, bus.aw_ready)) context_.violation("AW changed while stalled");
  if (w_held_.broken(core.w, bus.w_ready)) context_.violation("W changed while stalled");
  if (ar_held_.broken(core.ar, bus.ar_ready)) context_.violation("AR changed while stalled");
  // The only way out of a stuck access is to give it up.
  if (aw_stuck_) aw_held_.excuse();
  if (aw_stuck_ || !context_.link_up()) w_held_.excuse();
  if (ar_stuck_) ar_held_.excuse();
  tick_writes(core, bus);
  tick_reads(core, bus);
}

bool Outbound::quiet() const {
  if (!writes_.empty() || !early_beats_.empty()) return false;
  if (reads_.empty()) return true;
  return reads_requested_ == reads_.size() && !requests_.empty() &&
         requests_.front().read == &reads_.front() && !requests_.front().done() &&
         reads_.front().available < (reads_.front().beat + 1) * axi::kBeatSize;
}

void Outbound::check(const axi::Address& burst) const {
  if (burst.size > axi::kFullWidth) context_.violation("a burst wider than the bus");
  if (burst.size < axi::kFullWidth && burst.len > 0) context_.violation("a narrow burst");
  if (end_of(burst) - burst.addr > room_before(kBlockSize, burst.addr)) {
    context_.violation("a burst of ", burst.len + 1, " beats at ", hex(burst.addr),
                       " crosses 4 KiB");
  }
}

void Outbound::check_strobes(const Write& write, const axi::WriteBeat& beat) const {
  const bool first = write.beat == 0;
  const bool last = write.beat == write.burst.len;
  const int low = std::countr_zero(beat.strb);
  const int high = 16 - std::countl_zero(beat.strb);
  const u64 beat_address = write.burst.addr & ~(axi::kBeatSize - 1);
  if (beat.last != last) context_.violation("WLAST on the wrong beat");
  if (beat.strb == 0 && first && last) return;
  if (std::popcount(beat.strb) != high - low || (!first && low != 0) || (!last && high != 16)) {
    context_.violation("a hole in the strobes (", hex(beat.strb), ") of beat ", write.beat,
                       " of the burst at ", hex(write.burst.addr));
  }
  if (first &&
      (beat_address + low < write.burst.addr || beat_address + high > end_of(write.burst))) {
    context_.violation("strobes ", hex(beat.strb), " outside the burst at ", hex(write.burst.addr));
  }
}

void Outbound::tick_writes(const axi::Request& core, axi::Response& bus) {
  constexpr size_t kEarlyBeats = 4;
  if (core.aw.valid && bus.aw_ready) {
    check(core.aw);
    writes_.push_back({core.aw, router_(core.aw.addr)});
  }
  if (core.w.valid && bus.w_ready) early_beats_.push_back(core.w);
  while (!early_beats_.empty() && writes_filled_ < writes_.size()) {
    take_beat(early_beats_.front());
    early_beats_.pop_front();
  }
  const bool alive = context_.link_up() && !aw_stuck_;
  if (!alive) early_beats_.clear();

  // B says that nothing sent later can overtake the write.
  if (core.b_ready) bus.b.valid = false;
  if (!bus.b.valid && writes_filled_ > 0 && writes_.front().sent_at <= context_.simulation.now() &&
      b_stalls_.go()) {
    bus.b = {.valid = true, .id = writes_.front().burst.id, .resp = writes_.front().route.resp};
    writes_.pop_front();
    --writes_filled_;
  }
  bus.aw_ready = alive && writes_.size() < context_.options.depth && aw_stalls_.go();
  bus.w_ready = (alive || writes_filled_ < writes_.size()) && early_beats_.size() < kEarlyBeats &&
                context_.can_transmit() && w_stalls_.go();
}

void Outbound::take_beat(const axi::WriteBeat& beat) {
  Write& write = writes_[writes_filled_];
  check_strobes(write, beat);
  const int low = std::countr_zero(beat.strb) % 16;
  if (write.beat++ == 0) write.route.address = (write.route.address & ~(axi::kBeatSize - 1)) + low;
  const ByteView bytes = ByteView(beat.data).subspan(low, std::popcount(beat.strb));
  payload_.insert(payload_.end(), bytes.begin(), bytes.end());

  const u64 limit = context_.function.max_payload() - write.route.address % 4;
  while (payload_.size() >= limit || (beat.last && !payload_.empty())) {
    const u64 size = std::min<u64>(payload_.size(), limit);
    if (write.route.resp == axi::kOkay) {
      const Packet packet = Packet::write(write.route.address, ByteView(payload_).first(size));
      write.sent_at = context_.port.send(packet);
    }
    write.route.address += size;
    payload_.erase(payload_.begin(), payload_.begin() + static_cast<long>(size));
  }
  if (beat.last) ++writes_filled_;
}

void Outbound::tick_reads(const axi::Request& core, axi::Response& bus) {
  if (core.ar.valid && bus.ar_ready) start_read(core.ar);
  if (reads_requested_ < reads_.size() && requests_.size() < kMaxRequests) send_request();

  if (core.r_ready) bus.r.valid = false;
  if (!bus.r.valid && reads_requested_ + requests_.size() > 0 && gather_beat(reads_.front()) &&
      r_stalls_.go()) {
    Read& read = reads_.front();
    bus.r = {.data = load<axi::Beat>(read.data, read.beat * axi::kBeatSize),
             .valid = true,
             .id = read.burst.id,
             .resp = read.route.resp,
             .last = read.beat == read.burst.len};
    if (bus.r.resp != axi::kOkay) bus.r.data = context_.noise();
    ++read.beat;
    if (bus.r.last) {
      reads_.pop_front();
      --reads_requested_;
    }
  }
  bus.ar_ready =
      context_.link_up() && !ar_stuck_ && reads_.size() < context_.options.depth && ar_stalls_.go();
}

void Outbound::start_read(const axi::Address& burst) {
  check(burst);
  const u64 start = burst.addr % axi::kBeatSize & ~u64{3};
  const u64 end = divide_up(end_of(burst) - (burst.addr & ~(axi::kBeatSize - 1)), 4) * 4;
  Read read{.burst = burst,
            .route = router_(burst.addr),
            .data = Bytes((burst.len + 1) * axi::kBeatSize),
            .start = start,
            .end = end,
            .requested = start,
            .available = 0};
  read.route.address &= ~(axi::kBeatSize - 1);
  store(read.data, 0, context_.noise());
  reads_.push_back(std::move(read));
}

void Outbound::send_request() {
  Read& read = reads_[reads_requested_];
  const u64 limit = std::min(kMaxRequest, context_.function.max_read_request());
  const u64 size = std::min(read.end - read.requested, limit);
  Request request{&read, next_tag_, read.requested, read.requested + size, context_.deadline()};
  next_tag_ = (next_tag_ + 1) % kTags;
  if (read.route.resp == axi::kOkay) {
    context_.port.send(Packet::read(read.route.address + read.requested, size, request.tag));
  } else {
    request.filled = request.end;
  }
  requests_.push_back(request);
  read.requested += size;
  if (read.requested == read.end) ++reads_requested_;
}

// Retires requests, in order, until the next beat of `read` is whole.
bool Outbound::gather_beat(Read& read) {
  const u64 needed = std::min((read.beat + 1) * axi::kBeatSize, read.end);
  while (read.available < needed) {
    if (requests_.empty()) return false;
    Request& request = requests_.front();
    if (!request.done() && context_.simulation.now() >= request.deadline) {
      const u64 from = std::max(read.available, read.start);
      std::fill_n(&read.data[from], request.end - from, 0);
      request.filled = request.end;
      if (context_.options.flags_timeouts) context_.note(BridgeEvent::kTimeout);
    }
    if (!request.done() || !inbound_.settled(request.mark)) return false;
    if (request.resp != axi::kOkay) read.route.resp = request.resp;
    read.available = request.end;
    requests_.pop_front();
  }
  return true;
}

void Outbound::receive(const Packet& completion) {
  const auto request = std::ranges::find(requests_, completion.tag, &Request::tag);
  if (request == requests_.end() || request->done() ||
      completion.length > request->end - request->filled) {
    context_.note(BridgeEvent::kUnexpectedCompletion);
    return;
  }
  request->mark = inbound_.mark();
  if (completion.status == Packet::kSuccess) {
    std::ranges::copy(completion.payload(), &request->read->data[request->filled]);
    request->filled += completion.length;
    if (!completion.poisoned) return;
    context_.note(BridgeEvent::kPoison);
    request->resp = axi::kSlvErr;
    return;
  }
  const bool unsupported = completion.status == Packet::kUnsupportedRequest;
  context_.note(unsupported ? BridgeEvent::kUnsupportedRequest : BridgeEvent::kCompleterAbort);
  request->resp = unsupported ? axi::kDecErr : axi::kSlvErr;
  request->filled = request->end;
}

void Outbound::abort() {
  for (Write& write : writes_) {
    write.route.resp = axi::kSlvErr;
    write.sent_at = 0;
  }
  for (Read& read : reads_) read.route.resp = axi::kSlvErr;
  for (Request& request : requests_) request.filled = request.end;
}

}  // namespace ds
