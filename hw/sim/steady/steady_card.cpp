#include "steady/steady_card.h"

#include "ds_params.h"

namespace ds {
namespace {

constexpr u64 kChipLeaves = DS_CACHE_KIB * kKiB / kBlockSize;
// As in the firmware's sweep.
constexpr u64 kSweptAtOnce = 32;

u64 table_pages(const MachineOptions& options, u32 rung) {
  if (options.mode == Mode::kBasic || (rung != 0 && rung != kFullRung)) return 0;
  return (options.table_size > 0 ? options.table_size : options.driver.hmb_limit) / kBlockSize;
}

void sort_and_merge(std::vector<u64>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
}

// Until the card has loaded the stored leaves, as it does after an unlock.
void await_rest(Machine& machine) {
  for (u64 before = ~u64{0}, now = 0; now != before;) {
    before = peek_counters(machine.card()).at("metadata_reads");
    machine.simulation.run_for(kMillisecond);
    now = peek_counters(machine.card()).at("metadata_reads");
  }
}

}  // namespace

Counters peek_counters(Card& card) {
  Counters counters{
#include "ds_counter_offsets.inc"
  };
  const ByteSpan tallies = card.core().storage("", "tally_q");
  // The histograms of latency lie after the tallies.
  std::erase_if(counters, [&](const auto& counter) { return counter.second >= tallies.size(); });
  for (auto& [name, offset] : counters) offset = load<u64>(tallies, offset);
  return counters;
}

i64 queued_blocks(Card& card) {
  const u16 sealed = load<u16>(card.core().storage("u_admission", "sealed_o"));
  const u16 stored = load<u16>(card.core().storage("u_issue", "stored_o"));
  return (sealed - stored) & static_cast<i64>(2 * write_queue_blocks() - 1);
}

u64 write_queue_blocks() { return DS_DRAM_QUEUE_KIB * kKiB / kBlockSize; }

SteadyCard::SteadyCard(const MachineOptions& options, u32 rung, const Streams& streams)
    : streams_(streams),
      layout_(options.drive_size / kBlockSize),
      top_level_(layout_.top_level_on(rung)),
      shape_(layout_, table_pages(options, rung)) {}

// A log block ends at each Flush. This is only a guess, and `lap` goes by what really happened.
u64 SteadyCard::usual_records() const {
  u64 written = 0;
  u64 flushes = 1;
  for (const Stream& stream : streams_) {
    written += stream.blocks(Io::kWrite);
    const u64 forced = stream.count(Io::kWrite) / stream.job.depth;
    flushes = std::max(flushes, stream.job.has_fua() ? forced : stream.count(Io::kFlush));
  }
  return flushes == 1 && written > 0 ? kLogRecords
                                     : std::min(kLogRecords, divide_up(written, flushes));
}

u64 SteadyCard::reach_of(const Run& run) const {
  return std::min(shape_.lines, run.most_log_blocks * shape_.lines / shape_.lap + 2 * kSweptAtOnce);
}

// The lines of the run's own leaves, and those that the sweep may come to meanwhile. A run is far
// shorter than a lap, so the latter are dirty no more often than a whole lap's are.
SteadyCard::Lines SteadyCard::lines_to_meet(const Run& run) const {
  if (shape_.lines == 0) return {};
  std::vector<TableLine> table =
      play_past(shape_, streams_, run.positions, usual_records() * shape_.lap);
  const u64 dirty = std::ranges::count_if(
      table, [](const TableLine& line) -> bool { return line.is_dirty_in_lap; });
  Lines lines;
  bool is_ahead = false;
  for (u64 number = 0, kept = 0; number < reach_of(run); ++number) {
    if (number % kSweptAtOnce == 0)
      is_ahead = kept > number * dirty / shape_.lines + kSweptAtOnce / 4;
    if (is_ahead || 8 * kSweptAtOnce * dirty < shape_.lines) table[number].is_dirty = false;
    if (!table[number].is_dirty) continue;
    lines[number] = table[number];
    ++kept;
  }
  for (const u64 block : run.blocks) {
    const u64 number = shape_.line_of(block / Layout::kFanOut);
    if (run.finds_zeros && table[number].leaf == block / Layout::kFanOut) {
      lines.erase(number);
    } else if (table[number].is_present) {
      lines[number] = table[number];
    }
  }
  return lines;
}

// One block of each of the last leaves that the jobs used, oldest first, for the caches on chip.
std::vector<Io> SteadyCard::last_of_past(const std::vector<i64>& positions) const {
  constexpr i64 kMostSteps = 1 << 14;
  std::vector<Io> ios;
  std::set<u64> leaves;
  for (i64 step = 0; step < kMostSteps && ios.size() < 2 * kChipLeaves && top_level_ > 0; ++step) {
    const size_t job = step % streams_.size();
    const Io io = streams_[job].at(positions[job] - 1 - step / std::ssize(streams_)).io;
    if (io.kind > Io::kWrite || !leaves.insert(io.block / Layout::kFanOut).second) continue;
    ios.push_back({.kind = io.kind, .block = io.block});
  }
  std::ranges::reverse(ios);
  return ios;
}

void SteadyCard::open(Machine& machine, const Run& run) const {
  const Lines lines = lines_to_meet(run);
  const std::vector<Io> warm_up =
      shape_.lines == 0 ? last_of_past(run.positions) : std::vector<Io>();
  // A block below a node makes it and all above it stored ones, as they are in a full volume.
  std::vector<u64> below_parents;
  for (const auto& [number, line] : lines) {
    const u64 first_sibling = line.leaf - line.leaf % Layout::kFanOut;
    const bool is_stored_in_run = line.is_dirty && (!shape_.is_whole() || number < reach_of(run));
    if (is_stored_in_run) below_parents.push_back(first_sibling * Layout::kFanOut);
  }
  sort_and_merge(below_parents);
  std::vector<u64> blocks = below_parents;
  if (!run.finds_zeros) blocks.insert(blocks.end(), run.blocks.begin(), run.blocks.end());
  for (const Io& io : warm_up) blocks.push_back(io.block);
  sort_and_merge(blocks);
  machine.prefill(blocks);

  std::map<u64, Block> leaves;
  for (const u64 block : blocks) {
    const u64 leaf = block / Layout::kFanOut;
    const auto line = lines.empty() ? lines.end() : lines.find(shape_.line_of(leaf));
    if (line == lines.end() || line->second.leaf != leaf || leaves.contains(leaf)) continue;
    leaves[leaf] = CheckpointReader(machine.medium, machine.volume).read(1, leaf);
  }
  // The card never reads a leaf that a whole table holds. Leaving those out of the stored tree
  // spares the time of simulating the unlock that would load them.
  const bool trims = std::ranges::any_of(
      streams_, [](const Stream& stream) { return stream.count(Io::kTrim) > 0; });
  if (shape_.is_whole() && !trims) machine.prefill(below_parents);
  machine.boot();
  machine.unlock();
  if (shape_.is_whole()) await_rest(machine);
  load(machine, lines, leaves);
  machine.io.run(32, [&warm_up, next = size_t{0}]() mutable {
    return next < warm_up.size() ? std::optional(warm_up[next++]) : std::nullopt;
  });
}

// A line whose leaf is not among `leaves` keeps the memory's random bytes. No I/O looks at them.
void SteadyCard::load(Machine& machine, const Lines& lines,
                      const std::map<u64, Block>& leaves) const {
  constexpr u32 kClean = 2 << 25, kDirty = 3 << 25;
  const u64 in_use = machine.control.status().table_leaves;
  if (in_use != shape_.lines) fail("the card's table has ", in_use, " lines, not ", shape_.lines);
  const LentMemory& lent = machine.driver.loan().memory();
  const LentMemory& table = lent.size() > 0 ? lent : machine.driver.hmb();
  HostMemory& memory = machine.driver.memory();
  for (const auto& [number, line] : lines) {
    const u32 state = line.leaf | (line.is_dirty ? kDirty : kClean);
    memory.write(table.address(number * sizeof state), bytes_of(state));
    if (!leaves.contains(line.leaf)) continue;
    memory.write(table.address(shape_.page_of(number) * kBlockSize), leaves.at(line.leaf));
  }
}

std::optional<Lap> SteadyCard::lap(const Counters& counted) const {
  const u64 log_blocks = counted.at("log_writes");
  if (log_blocks == 0 || counted.at("written_blocks") == 0) return std::nullopt;
  Lap lap{.written_blocks = shape_.lap *
                            std::min(counted.at("written_blocks"), kLogRecords * log_blocks) /
                            log_blocks,
          .superblocks = layout_.superblocks().size() * shape_.segments};
  const std::vector<i64> origin(streams_.size());
  std::vector<u64> nodes;
  for (const TableLine& line : play_past(shape_, streams_, origin, lap.written_blocks)) {
    if (line.is_dirty_in_lap) nodes.push_back(line.leaf);
  }
  for (const Io& io : shape_.lines == 0 ? last_of_past(origin) : std::vector<Io>()) {
    if (io.kind == Io::kWrite && nodes.size() < kChipLeaves)
      nodes.push_back(io.block / Layout::kFanOut);
  }
  for (unsigned level = 1; level <= top_level_; ++level) {
    sort_and_merge(nodes);
    lap.nodes.writes += nodes.size() * layout_.copies(level);
    if (level > 1 && nodes.size() > kChipLeaves) lap.nodes.reads += nodes.size();
    for (u64& node : nodes) node /= Layout::kFanOut;
  }
  return lap;
}

std::vector<ScatteredRange> SteadyCard::on_ssd(const std::vector<ScatteredRange>& ranges) const {
  std::vector<ScatteredRange> parts;
  for (const auto& [first, blocks, write_blocks] : ranges) {
    parts.push_back({layout_.data_start + first, blocks, write_blocks});
    u64 low = first;
    u64 high = first + blocks - 1;
    for (unsigned level = 1; level <= top_level_; ++level) {
      low /= Layout::kFanOut;
      high /= Layout::kFanOut;
      for (unsigned place = 0; place < 2 * layout_.copies(level); ++place) {
        parts.push_back({layout_.node_block(level, low, place % 2, place / 2), high - low + 1, 1});
      }
    }
  }
  return parts;
}

}  // namespace ds
