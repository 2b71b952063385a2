#include "workload.h"

namespace ds {
namespace {

constexpr u64 kPlaces = 14, kPlaceBlocks = 12;

// As the cache kernel picks a set. If that changes, the soak only loses some evictions.
u64 set_of(u64 leaf) {
  constexpr unsigned kBits = 3;
  u64 set = 0;
  for (; leaf != 0; leaf >>= kBits) set ^= leaf % (u64{1} << kBits);
  return set;
}

}  // namespace

Workload::Workload(Rig& rig, Random random) : rig_(rig), random_(random) {
  const u64 size = rig.machine.layout.data_blocks;
  // Mostly the first few inner nodes: each further one costs a node write at every checkpoint.
  const u64 near = std::min(size, 4 * kInnerNode);
  while (places_.size() < kPlaces) {
    const u64 leaf = random_.below((places_.size() % 7 == 6 ? size : near) / kLeaf);
    if (set_of(leaf) != 0 && size > kInnerNode) continue;
    // Some straddle two leaves, or end with the volume.
    const u64 offset = random_.percent(20) ? kLeaf - kPlaceBlocks / 2 : random_.below(kLeaf / 2);
    places_.push_back(std::min(leaf * kLeaf + offset, size - kPlaceBlocks));
  }
  if (random_.percent(30)) places_.back() = size - kPlaceBlocks;
}

Io Workload::draw() {
  Io io{.kind = Io::kWrite,
        .queue = static_cast<u16>(random_.between(1, rig_.machine.driver.io_queues()))};
  if (random_.percent(mix_.flush_percent)) return {.kind = Io::kFlush, .queue = io.queue};
  io.count = random_.between(1, random_.between(1, random_.percent(10) ? kPlaceBlocks : 3));
  io.block = places_[random_.below(mix_.places)] + random_.below(kPlaceBlocks - io.count + 1);
  if (random_.percent(mix_.trim_percent)) {
    io.kind = random_.percent(50) ? Io::kTrim : Io::kWriteZeroes;
    if (random_.percent(30)) {
      io.block -= std::min(io.block, io.block % kLeaf + random_.below(3));
      io.count = std::min(kLeaf + random_.below(6), rig_.machine.layout.data_blocks - io.block);
    }
  } else if (random_.percent(mix_.read_percent)) {
    io.kind = Io::kRead;
  } else {
    io.fua = random_.percent(mix_.fua_percent);
  }
  if (random_.percent(20)) io.page_offset = 4 * random_.below(1024);
  return io;
}

Io Workload::large_trim() {
  const u64 size = rig_.machine.layout.data_blocks;
  if (size <= kInnerNode || random_.percent(20)) return {.kind = Io::kTrim, .count = size};
  const u64 node = places_[random_.below(kPlaces)] / kInnerNode * kInnerNode;
  const u64 first = node - std::min(node, random_.below(2) * kLeaf + random_.below(4));
  const u64 end = std::min(size, node + kInnerNode + random_.below(2) * kLeaf + random_.below(4));
  return {.kind = Io::kTrim, .block = first, .count = end - first};
}

u64 Workload::busy_block() {
  return places_[random_.below(mix_.places)] + random_.below(kPlaceBlocks);
}

std::vector<std::vector<Io>> Workload::draw_log(u64 blocks) {
  mix_.places = kPlaces;
  std::vector<std::vector<Io>> log(blocks);
  for (std::vector<Io>& records : log) {
    for (u64 left = random_.between(1, 8); left > 0; --left) {
      records.push_back(
          {.kind = random_.percent(10) ? Io::kTrim : Io::kWrite, .block = busy_block()});
    }
  }
  return log;
}

void Workload::feed() {
  if (left_ == 0) return;
  --left_;
  const Io io = draw();
  const auto next = [this](u16 status) {
    if (status == Response::kAborted) stop();
    feed();
  };
  rig_.submit(io, next, io.kind == Io::kWrite && random_.percent(mix_.store_percent));
}

void Workload::launch(u64 ios) {
  const auto pick = [this](std::initializer_list<unsigned> choices) {
    return choices.begin()[random_.below(choices.size())];
  };
  mix_ = {pick({0, 4, 10, 25}),
          pick({0, 0, 4, 12}),
          pick({0, 15, 30}),
          pick({0, 5, 30}),
          rig_.machine.card().dram().present() ? pick({0, 0, 15}) : 0,
          pick({1, 3, kPlaces, kPlaces})};
  random_.shuffle(places_);
  left_ = ios;
  for (unsigned depth = pick({1, 3, 8, 32}); depth > 0; --depth) feed();
}

void Workload::wait_until_left(u64 ios) {
  rig_.machine.driver.wait([=, this] { return left_ <= ios; });
}

}  // namespace ds
