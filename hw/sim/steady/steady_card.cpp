#include "steady/steady_card.h"

#include "ds_params.h"

namespace ds {
namespace {

constexpr u64 kChipLines = 2 * DS_CACHE_KIB * kKiB / kBlockSize;
constexpr u64 kLogRecords = 84;
constexpr u64 kMostLogBlocksInPeriod = 2048;  // as in the firmware's checkpoint
constexpr i64 kMostSteps = i64{1} << 23;      // of the model: about a second's work

u64 usable_hmb_lines(const MachineOptions& options, u32 rung) {
  if (options.mode == Mode::kBasic || (rung != 0 && rung != kFullRung)) return 0;
  return std::bit_floor(std::min<u64>(options.driver.hmb_limit / kMiB, DS_HMB_MIB)) * kMiB /
         kBlockSize;
}

// As ds_cache_pkg's row_t: for each way the index, the level, the state and the age.
void store_directory(std::span<const CacheModel::Line> lines, ByteSpan rows) {
  constexpr u64 kWays = DS_CACHE_WAYS;
  constexpr u64 kEntryBits = 31 + std::countr_zero(kWays);
  constexpr u64 kRowBytes = (kWays * kEntryBits + 31) / 32 * 4;
  constexpr bool kHasAges = DS_CACHE_POLICY != 2;
  if (lines.size() / kWays * kRowBytes > rows.size()) fail("the RTL's directory is too small");
  std::ranges::fill(rows.first(lines.size() / kWays * kRowBytes), 0);
  for (u64 number = 0; number < lines.size(); ++number) {
    const auto& [node, state, used] = lines[number];
    u64 age = 0;
    for (u64 other = number - number % kWays; kHasAges && other / kWays == number / kWays;
         ++other) {
      age += std::pair(lines[other].used, other) > std::pair(used, number) ? 1 : 0;
    }
    const u64 entry = age << 31 | u64{state} << 28 | node.level << 25 | node.index;
    for (u64 bit = 0; bit < kEntryBits; ++bit) {
      const u64 place = number % kWays * kEntryBits + bit;
      rows[number / kWays * kRowBytes + place / 8] |= (entry >> bit & 1) << place % 8;
    }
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

i64 queued_blocks(const Counters& counters) {
  const u64 sent = counters.at("ssd_written_blocks") - counters.at("metadata_writes") -
                   counters.at("log_writes");
  return static_cast<i64>(counters.at("written_blocks") - counters.at("superseded_blocks") - sent);
}

u64 write_queue_blocks() { return DS_DRAM_QUEUE_KIB * kKiB / kBlockSize; }

SteadyCard::SteadyCard(const MachineOptions& options, u32 rung, const Streams& streams)
    : streams_(streams),
      layout_(options.drive_size / kBlockSize),
      rung_(rung),
      top_level_(layout_.top_level_on(rung)),
      hmb_lines_(usable_hmb_lines(options, rung)),
      log_blocks_in_period_(std::min(layout_.log_blocks / 2, kMostLogBlocksInPeriod)) {
  for (const Stream& stream : streams) {
    ticks_in_pass_ = std::max(ticks_in_pass_, stream.size());
    written_in_pass_ += stream.blocks(Io::kWrite);
  }
}

bool SteadyCard::varies() const {
  if (rung_ != 0 && rung_ != kFullRung) return false;  // no log, and so no checkpoints
  u64 flushes = 0;
  for (const Stream& stream : streams_) flushes = std::max(flushes, stream.count(Io::kFlush));
  const u64 records = std::min(kLogRecords, divide_up(written_in_pass_, std::max<u64>(flushes, 1)));
  if (records == 0) return false;
  const std::vector<i64> origin(streams_.size());
  const u64 longest_period = (flushes == 0 ? kLogRecords : records) * log_blocks_in_period_;
  return model_at(origin, longest_period).traffic.writes > 0;
}

u64 SteadyCard::period(const Counters& counted) const {
  const u64 log_blocks = counted.at("log_writes");
  if (log_blocks == 0 || written_in_pass_ == 0) return 0;
  return log_blocks_in_period_ *
         std::clamp(counted.at("written_blocks"), log_blocks, kLogRecords * log_blocks) /
         log_blocks;
}

u64 SteadyCard::usual_period() const { return kLogRecords / 2 * log_blocks_in_period_; }

Traffic SteadyCard::checkpoint(u64 period) const {
  CacheModel model = model_at(std::vector<i64>(streams_.size()), period);
  model.traffic = {.writes = 3};
  model.sweep();
  return model.traffic;
}

i64 SteadyCard::ticks_to_write(u64 blocks) const {
  if (written_in_pass_ == 0) return 0;
  return std::min(static_cast<i64>(blocks * ticks_in_pass_ / written_in_pass_),
                  kMostSteps / std::ssize(streams_));
}

// Long enough to reach every leaf of the spans, or else to replace every line.
i64 SteadyCard::ticks_to_warm() const {
  constexpr u64 kDrawsForEachLeaf = 12;
  const u64 covered = (kChipLines + hmb_lines_) * Layout::kFanOut;
  u64 passes = 1;
  for (const Stream& stream : streams_) {
    const u64 ios = stream.count(Io::kRead) + stream.count(Io::kWrite);
    const std::optional<Job::Span>& span = stream.job.span;
    if (!span || ios == 0) continue;
    const u64 reach = std::min(span->blocks, 2 * covered);
    passes = std::max(
        passes,
        span->random
            ? divide_up(kDrawsForEachLeaf * divide_up(std::min(reach, covered), Layout::kFanOut),
                        ios)
            : divide_up(reach, std::max(stream.blocks(Io::kRead), stream.blocks(Io::kWrite))));
  }
  return std::min(static_cast<i64>(passes) * ticks_in_pass_, kMostSteps / std::ssize(streams_));
}

void SteadyCard::play(CacheModel& model, const std::vector<i64>& positions, i64 from,
                      i64 to) const {
  for (i64 tick = from; tick < to && top_level_ > 0; ++tick) {
    for (size_t job = 0; job < streams_.size(); ++job) {
      const i64 index = tick * streams_[job].size() / ticks_in_pass_;
      if (index == (tick + 1) * streams_[job].size() / ticks_in_pass_) continue;
      const Io io = streams_[job].at(positions[job] + index).io;
      if (io.kind != Io::kRead && io.kind != Io::kWrite) continue;
      for (u32 leaf = io.block / Layout::kFanOut; leaf * Layout::kFanOut < io.block + io.count;
           ++leaf) {
        model.look_up({1, leaf}, io.kind == Io::kWrite);
      }
    }
  }
}

// Its traffic is that since the checkpoint.
CacheModel SteadyCard::model_at(const std::vector<i64>& positions, u64 written) const {
  CacheModel model(top_level_, hmb_lines_);
  const i64 last_checkpoint = -ticks_to_write(written);
  play(model, positions, last_checkpoint - ticks_to_warm(), last_checkpoint);
  if (rung_ == 0 || rung_ == kFullRung) model.sweep();
  model.traffic = {};
  play(model, positions, last_checkpoint, 0);
  return model;
}

void SteadyCard::open(Machine& machine, std::vector<u64> blocks, const std::vector<i64>& positions,
                      u64 written) const {
  const CacheModel model = model_at(positions, written);
  // A block below a node makes it and all above it stored ones, as they are in a full volume.
  for (const auto& [node, state, used] : model.lines()) {
    if (state != CacheModel::kFree)
      blocks.push_back(u64{node.index} << std::countr_zero(Layout::kFanOut) * node.level);
  }
  std::ranges::sort(blocks);
  blocks.erase(std::ranges::unique(blocks).begin(), blocks.end());
  machine.open(blocks);
  const u64 lines = machine.control.status().hmb_kib * kKiB / kBlockSize;
  if (lines != hmb_lines_) fail("the card uses ", lines, " pages of host memory, not ", hmb_lines_);
  load(machine, model);
}

// A dirty node gets the content that the SSD has too. The card cannot tell.
void SteadyCard::load(Machine& machine, const CacheModel& model) const {
  Core& core = machine.card().core();
  const std::span lines(model.lines());
  store_directory(lines.first(kChipLines), core.storage("u_chip_directory", "rows_mem"));
  store_directory(lines.subspan(kChipLines), core.storage("u_hmb_directory", "rows_mem"));

  const CheckpointReader reader(machine.medium, machine.volume);
  const ByteSpan chip_pages = core.storage("u_tree.u_lines.u_ram", "mem");
  std::array<u16, 8> dirty_in_level{};
  for (u64 number = 0; number < lines.size(); ++number) {
    const auto& [node, state, used] = lines[number];
    if (state == CacheModel::kFree) continue;
    dirty_in_level[node.level] += state == CacheModel::kDirty ? 1 : 0;
    const Block content = rung_ == kAuthenticationRung
                              ? machine.medium.block(layout_.node_block(1, node.index, 0))
                              : reader.read(node.level, node.index);
    if (number < kChipLines) {
      store(chip_pages, number * kBlockSize, content);
    } else {
      machine.driver.memory().write(
          machine.driver.hmb().address((number - kChipLines) * kBlockSize), content);
    }
  }
  store(core.storage("", "dirty_q"), 0, dirty_in_level);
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
      parts.push_back({layout_.node_block(level, low, 0), 2 * (high - low + 1), 1});
    }
  }
  return parts;
}

}  // namespace ds
