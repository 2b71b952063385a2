#include "card/dram.h"

namespace ds {
namespace {

constexpr Time kDramLatency = 150 * kNanosecond;
constexpr u64 kDramAccessBytes = 64;
// 64 bytes at 0.7 x 2400 MT/s x 8 bytes, for reads and writes together.
constexpr Time kDramAccessTime = 4762;
constexpr size_t kDramQueueDepth = 32;

}  // namespace

Block& Dram::page(u64 address) {
  const auto [found, is_new] = pages_.try_emplace(address / kBlockSize);
  if (is_new) random_.fill(found->second);
  return found->second;
}

u8* Dram::cells(const Burst& burst) {
  return &page(burst.address.addr & ~stuck_address_bits)[burst.address.addr % kBlockSize];
}

void Dram::reset_controller() {
  reads_.clear();
  writes_.clear();
  data_.clear();
  writes_scheduled_ = 0;
  beat_ = 0;
  aw_held_.excuse();
  ar_held_.excuse();
  w_held_.excuse();
}

void Dram::tick(const axi::Request& core, axi::Response& bus) {
  if (aw_held_.broken(core.aw, bus.aw_ready) || ar_held_.broken(core.ar, bus.ar_ready) ||
      w_held_.broken(core.w, bus.w_ready)) {
    fail("a request to the DRAM changed while stalled");
  }
  accept(core, bus);
  if (core.b_ready) bus.b.valid = false;
  if (core.r_ready) bus.r.valid = false;

  const Time now = silent ? 0 : simulation_.now();
  if (!bus.b.valid && writes_scheduled_ > 0 && writes_.front().due <= now && stalls_.go()) {
    bus.b = finish_write();
  }
  if (!bus.r.valid && !reads_.empty() && reads_.front().due <= now && stalls_.go()) {
    bus.r = next_beat();
  }
  bus.aw_ready = writes_.size() < kDramQueueDepth && stalls_.go();
  bus.w_ready = data_.size() < kDramQueueDepth && stalls_.go();
  bus.ar_ready = reads_.size() < kDramQueueDepth && stalls_.go();
}

// A read takes what the cells hold when it arrives, and a write changes them only with its
// response: AXI promises no more.
void Dram::accept(const axi::Request& core, const axi::Response& bus) {
  if (core.aw.valid && bus.aw_ready) writes_.push_back(checked(core.aw));
  if (core.w.valid && bus.w_ready) data_.push_back(core.w);
  if (writes_scheduled_ < writes_.size()) schedule_write();
  if (core.ar.valid && bus.ar_ready) {
    Burst& read = reads_.emplace_back(checked(core.ar));
    read.due = schedule(read);
    read.bytes.assign(cells(read), cells(read) + read.size());
    for (size_t at = 0; stuck_data_lines != 0 && at < read.bytes.size(); at += sizeof(u64)) {
      store(read.bytes, at, load<u64>(read.bytes, at) & ~stuck_data_lines);
    }
    if (probe) probe(false, read.address.addr, read.bytes);
  }
}

Dram::Burst Dram::checked(const axi::Address& address) const {
  Burst burst{address, kNever, {}};
  if (!present_) fail("the core uses DRAM on a board with none");
  if (address.size != axi::kFullWidth || address.addr % axi::kBeatSize != 0 ||
      address.addr >= kSize || burst.size() > room_before(kBlockSize, address.addr)) {
    fail("a bad burst to the DRAM at ", hex(address.addr));
  }
  return burst;
}

Time Dram::schedule(const Burst& burst) {
  const Time start = std::max(simulation_.now(), pins_free_at_);
  const u64 bytes = burst.address.addr % kDramAccessBytes + burst.size();
  pins_free_at_ = start + divide_up(bytes, kDramAccessBytes) * kDramAccessTime;
  return start + kDramLatency;
}

void Dram::schedule_write() {
  Burst& write = writes_[writes_scheduled_];
  for (; !data_.empty() && write.bytes.size() < write.size(); data_.pop_front()) {
    const axi::WriteBeat& beat = data_.front();
    write.bytes.insert(write.bytes.end(), beat.data.begin(), beat.data.end());
    if (beat.strb != 0xFFFF || beat.last != (write.bytes.size() == write.size())) {
      fail("bad write data for the DRAM at ", hex(write.address.addr));
    }
  }
  if (write.bytes.size() < write.size()) return;
  write.due = schedule(write);
  ++writes_scheduled_;
}

axi::WriteResponse Dram::finish_write() {
  const Burst write = std::move(writes_.front());
  writes_.pop_front();
  --writes_scheduled_;
  std::ranges::copy(write.bytes, cells(write));
  if (probe) probe(true, write.address.addr, write.bytes);
  return {.valid = true, .id = write.address.id};
}

axi::ReadBeat Dram::next_beat() {
  const Burst& read = reads_.front();
  axi::ReadBeat beat{.valid = true, .id = read.address.id, .last = beat_ == read.address.len};
  std::copy_n(&read.bytes[beat_++ * axi::kBeatSize], axi::kBeatSize, beat.data.begin());
  if (beat.last) {
    beat_ = 0;
    reads_.pop_front();
  }
  return beat;
}

}  // namespace ds
