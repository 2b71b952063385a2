#include "steady/table_model.h"

namespace ds {
namespace {

// Under a second's work, and enough to reach all but a few of a million leaves.
constexpr i64 kMostSteps = i64{1} << 24;
// The firmware's reserve, and the blocks whose writes have yet to retire.
constexpr u64 kLogBlocksKept = 96;

// The same job, with a sequential one's I/O joined into about a leaf's worth.
Job coarsen(const Job& job) {
  Job coarse{.span = job.span};
  std::array<size_t, 2> open{};  // for reads and for writes: one past the step that may grow
  for (const auto& [io, waits] : job.steps) {
    if (io.kind != Io::kRead && io.kind != Io::kWrite) continue;
    Io* last = open[io.kind] == 0 ? nullptr : &coarse.steps[open[io.kind] - 1].io;
    if (job.span && !job.span->random && last != nullptr && last->count < Layout::kFanOut &&
        last->block + last->count == io.block) {
      last->count += io.count;
    } else {
      coarse.steps.push_back({io});
      open[io.kind] = coarse.steps.size();
    }
  }
  return coarse;
}

// Goes back in time, so the first leaf that a line meets is the one that it holds.
class Past {
 public:
  Past(const TableShape& shape, u64 lap_blocks)
      : lines(shape.lines), shape_(shape), lap_blocks_(lap_blocks) {}

  // Returns whether that changed a line.
  bool meet(const Io& io) {
    bool changed = false;
    const u64 last = (io.block + io.count - 1) / Layout::kFanOut;
    for (u64 leaf = io.block / Layout::kFanOut; leaf <= last; ++leaf) {
      const u64 number = shape_.line_of(leaf);
      TableLine& line = lines[number];
      if (line.is_settled) continue;
      if (!line.is_present) line = {.leaf = static_cast<u32>(leaf), .is_present = changed = true};
      if (line.leaf == leaf && io.kind == Io::kRead) continue;
      line.is_settled = true;
      if (line.leaf != leaf || lap_is_over()) continue;
      line.is_dirty_in_lap = changed = true;
      line.is_dirty = written_ * shape_.lines < lap_blocks_ * (shape_.lines - number);
    }
    if (io.kind == Io::kWrite) written_ += io.count;
    return changed;
  }

  [[nodiscard]] bool lap_is_over() const { return written_ >= lap_blocks_; }

  std::vector<TableLine> lines;

 private:
  const TableShape& shape_;
  u64 lap_blocks_;
  u64 written_ = 0;
};

}  // namespace

TableShape::TableShape(const Layout& layout, u64 pages)
    : leaves(layout.nodes(1)),
      lines(std::min(leaves, pages - divide_up(pages, kStatesInPage + 1))),
      segments(std::min<u64>(1 + lines / 64, 16)),
      lap(std::min((layout.log_blocks - kLogBlocksKept) * segments / (segments + 1),
                   std::max<u64>(lines / 3, 2048))) {}

u64 TableShape::line_of(u64 leaf) const {
  const u64 range = std::bit_ceil(lines);
  const u64 line = leaf & (range - 1);
  return line < lines ? line : line - range / 2;
}

std::vector<TableLine> play_past(const TableShape& shape, const Streams& streams,
                                 const std::vector<i64>& positions, u64 lap_blocks) {
  Past past(shape, lap_blocks);
  std::vector<Job> jobs;
  std::vector<i64> starts;
  i64 ticks_in_pass = 0;
  for (size_t job = 0; job < streams.size() && shape.lines > 0; ++job) {
    Job coarse = coarsen(streams[job].job);
    if (coarse.steps.empty()) continue;
    ticks_in_pass = std::max(ticks_in_pass, std::ssize(coarse.steps));
    starts.push_back(positions[job] * std::ssize(coarse.steps) / streams[job].size());
    jobs.push_back(std::move(coarse));
  }
  const Streams coarse(jobs.begin(), jobs.end());

  // In each tick the longest job takes a step.
  const i64 patience = std::max<i64>(ticks_in_pass, 1 << 16);
  for (i64 tick = 0, steps = 0, last_change = 0;
       !coarse.empty() && steps < kMostSteps && tick - last_change < patience; ++tick) {
    if (shape.is_whole() && past.lap_is_over()) break;
    for (size_t job = 0; job < coarse.size(); ++job) {
      const i64 back = (tick + 1) * coarse[job].size() / ticks_in_pass;
      if (back == tick * coarse[job].size() / ticks_in_pass) continue;
      if (past.meet(coarse[job].at(starts[job] - back).io)) last_change = tick;
      ++steps;
    }
  }
  // Unlock has loaded all the rest.
  for (u32 leaf = 0; shape.is_whole() && leaf < shape.lines; ++leaf) {
    past.lines[leaf].leaf = leaf;
    past.lines[leaf].is_present = true;
  }
  return std::move(past.lines);
}

}  // namespace ds
