#include "bench/window.h"

namespace ds {
namespace {

// Enough I/O to fill the host's queue and, where a job writes, the card's and the SSD's too.
// A job that flushes fills those only as far as it does between two Flushes.
i64 lead_in_of(const Part& part, u64 writers) {
  constexpr u64 kSettlingIos = 32, kSettlingFlushes = 16;
  const u64 least_ios = 2 * part.depth() + std::min<u64>(kSettlingIos, part.stream.size());
  const u64 to_write = writers == 0 ? 0 : divide_up(write_queue_blocks() * 3 / 2, writers);
  const u64 to_move = writers == 0 ? 0 : 4 * write_queue_blocks();
  u64 written = 0;
  u64 moved = 0;
  u64 flushes = 0;
  i64 start = 0;
  while (std::cmp_less(-start, least_ios) ||
         (written < to_write && moved < to_move && flushes < kSettlingFlushes)) {
    const Io io = part.stream.at(--start).io;
    moved += io.count;
    written += io.kind == Io::kWrite ? io.count : 0;
    flushes += io.kind == Io::kFlush ? 1 : 0;
  }
  return start;
}

std::vector<Part> cut_parts(const Streams& streams, bool steady) {
  const u64 writers = std::ranges::count_if(
      streams, [](const Stream& stream) { return stream.count(Io::kWrite) > 0; });
  std::vector<Part> parts;
  for (const Stream& stream : streams) {
    Part part{stream, 0, stream.size()};
    // A trim before the timed part would leave the timed ones nothing to do.
    if (steady && stream.count(Io::kTrim) == 0) {
      if (stream.job.pacing.delay == 0) part.lead_in = lead_in_of(part, writers);
      part.lead_out += 2 * part.depth();
    }
    parts.push_back(part);
  }
  return parts;
}

// The volume is full, but only what a run can meet is made. Of a long trim, that is its two ends.
std::vector<u64> touched_blocks(const std::vector<Part>& parts) {
  constexpr u64 kTrimEnd = 256;
  std::vector<std::pair<u64, u64>> ranges;
  for (const Part& part : parts) {
    for (i64 index = part.lead_in; index < part.lead_out; ++index) {
      const Io io = part.stream.at(index).io;
      if (io.kind == Io::kFlush) continue;
      const u64 count = io.kind == Io::kTrim ? std::min(io.count, kTrimEnd) : io.count;
      ranges.emplace_back(io.block, count);
      if (count < io.count) ranges.emplace_back(io.block + io.count - count, count);
    }
  }
  std::ranges::sort(ranges);
  std::vector<u64> blocks;
  for (const auto& [first, count] : ranges) {
    const u64 from = blocks.empty() ? first : std::max(first, blocks.back() + 1);
    for (u64 block = from; block < first + count; ++block) blocks.push_back(block);
  }
  return blocks;
}

// A generous guess. If the log grows further, the sweep finds no work, and that is unpaid.
u64 most_log_blocks(const Part& part) {
  constexpr u64 kRecordsInShortBlock = 16;
  const bool pauses = part.stream.job.pacing.pauses();
  u64 closings = 0;
  u64 others = 0;
  for (i64 index = part.lead_in; index < part.lead_out; ++index) {
    const Io io = part.stream.at(index).io;
    const bool closes = io.kind > Io::kWrite || io.fua || (pauses && io.kind == Io::kWrite);
    closings += closes ? 2 : 0;
    others += io.kind == Io::kWrite ? io.count : 1;
  }
  return closings + others / kRecordsInShortBlock;
}

std::vector<ScatteredRange> scattered_ranges(const Streams& streams) {
  std::vector<ScatteredRange> ranges;
  for (const Stream& stream : streams) {
    const std::optional<Job::Span>& span = stream.job.span;
    if (!span || !span->random || stream.count(Io::kWrite) == 0) continue;
    ranges.push_back(
        {span->first, span->blocks, stream.blocks(Io::kWrite) / stream.count(Io::kWrite)});
  }
  return ranges;
}

Outcome counts_now(Machine& machine) {
  const SsdStatistics& drive = machine.ssd().statistics();
  return {.ssd = {{"commands", drive.reads + drive.writes + drive.flushes + drive.discards},
                  {"reads", drive.reads},
                  {"writes", drive.writes},
                  {"fua_writes", drive.fua_writes},
                  {"flushes", drive.flushes},
                  {"discards", drive.discards},
                  {"bytes_read", drive.bytes_read},
                  {"bytes_written", drive.bytes_written}},
          .busy = {{"ssd_units", machine.ssd().busy_time()},
                   {"host_link_down", machine.slot.host_link().root.busy_time},
                   {"host_link_up", machine.slot.host_link().device.busy_time},
                   {"ssd_link_down", machine.slot.ssd_link().root.busy_time},
                   {"ssd_link_up", machine.slot.ssd_link().device.busy_time}},
          .card = machine.slot.has_card() ? peek_counters(machine.card()) : Counters{},
          .queued = machine.slot.has_card() ? queued_blocks(machine.card()) : 0,
          .ssd_buffered = static_cast<i64>(machine.ssd().buffered_blocks())};
}

Counters growth(const Counters& before, Counters after) {
  for (auto& [name, value] : after) value -= before.at(name);
  return after;
}

// A job that writes only a little faster than the SSD would take long to fill the card's queue, and
// with it the log's blocks. A pause of the SSD at the start of the lead-in does that at once.
void prime(Machine& machine, const Part& part) {
  constexpr Time kHostLinkTimeOfBlock = 1200 * kNanosecond;
  if (part.lead_in == 0 || part.stream.count(Io::kWrite) == 0) return;
  if (part.stream.count(Io::kFlush) > 0 || part.stream.job.pacing.pauses()) return;
  machine.ssd().stall(write_queue_blocks() * kHostLinkTimeOfBlock);
}

// The card itself shows what a cold run left undone, in a checkpoint that is not timed.
Traffic settle_debt(Machine& machine, const Outcome& outcome) {
  const u64 written = outcome.card_in_all.at("written_blocks");
  if (written + outcome.card_in_all.at("trimmed_blocks") == 0) return {};
  const Counters before = counts_now(machine).ssd;
  const u16 status = machine.control.checkpoint();
  if (status != nvme::kSuccess) fail("Checkpoint failed with status ", hex(status));
  const Counters moved = growth(before, counts_now(machine).ssd);
  const auto after_ramp = [&](const char* bytes) {
    const u64 blocks = moved.at(bytes) / kBlockSize;
    return written == 0 ? blocks : blocks * outcome.card.at("written_blocks") / written;
  };
  return {after_ramp("bytes_read"), after_ramp("bytes_written")};
}

}  // namespace

Outcome run_window(const MachineOptions& options, const Method& method, const Streams& streams,
                   const SteadyCard* card, const std::function<void(double)>& progress) {
  const std::vector<Part> parts = cut_parts(streams, method.steady);
  Machine machine(options);
  machine.volume.rung = method.rung;
  std::vector<ScatteredRange> scattered = scattered_ranges(streams);
  if (card != nullptr) {
    SteadyCard::Run run{.blocks = touched_blocks(parts), .finds_zeros = method.first_write};
    for (const Part& part : parts) {
      run.positions.push_back(part.lead_in);
      run.most_log_blocks += most_log_blocks(part);
    }
    card->open(machine, run);
    scattered = card->on_ssd(scattered);
  } else {
    machine.open(method.first_write ? std::vector<u64>() : touched_blocks(parts));
  }
  if (method.steady) machine.ssd().precondition(scattered);

  Outcome outcome;
  if (options.slot.with_card) outcome.status = machine.control.status();
  const Outcome opened = counts_now(machine);
  Outcome before;
  const auto start = [&] {
    before = counts_now(machine);
    outcome.first_cycle = machine.simulation.now() / kCycle;
  };
  const auto end = [&] {
    const Outcome after = counts_now(machine);
    outcome.ssd = growth(before.ssd, after.ssd);
    outcome.busy = growth(before.busy, after.busy);
    outcome.card = growth(before.card, after.card);
    outcome.queued = after.queued - before.queued;
    outcome.ssd_buffered = after.ssd_buffered - before.ssd_buffered;
  };
  if (card != nullptr && parts.size() == 1) prime(machine, parts.front());
  Player player(machine, parts, {start, end, progress});
  player.play();

  outcome.whole = player.report();
  for (const Stream& stream : streams) {
    if (!outcome.groups.contains(stream.job.group))
      outcome.groups[stream.job.group] = player.report(stream.job.group);
  }
  outcome.card_in_all = growth(opened.card, counts_now(machine).card);
  constexpr u64 kMany = 1 << 16;
  outcome.read_time = share(machine.ssd().time_to_read(kMany), kMany);
  outcome.write_time = share(machine.ssd().time_to_write(kMany, !scattered.empty()), kMany);
  if (options.slot.with_card && !method.steady) outcome.cold_debt = settle_debt(machine, outcome);
  return outcome;
}

}  // namespace ds
