#include "bench/measure.h"

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bench/window.h"

namespace ds {
namespace {

double real(u64 count) { return static_cast<double>(count); }

class Measurement {
 public:
  Measurement(const MachineOptions& options, const Method& method, const std::vector<Job>& jobs)
      : options_(options), method_(method), streams_(jobs.begin(), jobs.end()) {
    if (method.steady && options.slot.with_card) card_.emplace(options, method.rung, streams_);
  }

  Json run() {
    constexpr int kSteps = 100;
    const auto progress = [&, shown = -1](double done) mutable {
      const int step = static_cast<int>(kSteps * done);
      if (!method_.progress || std::exchange(shown, step) == step) return;
      std::cerr << text("progress ", options_.slot.with_card ? "card " : "direct ", step, " ",
                        kSteps, "\n");
    };
    return describe(run_window(options_, method_, streams_, card_ ? &*card_ : nullptr, progress));
  }

 private:
  // Blocks that the timed part should have moved, and did not.
  struct Debt {
    double reads = 0;
    double writes = 0;
  };

  // Each log block owes its share of a lap. Work that was done ahead of time earns nothing.
  Debt debt_of(const Outcome& outcome, Json& checkpoint) const {
    if (!card_) return {real(outcome.cold_debt.reads), real(outcome.cold_debt.writes)};
    Debt debt{.writes = static_cast<double>(std::max<i64>(outcome.queued, 0))};
    // The lead-in fills the log's blocks faster, so it counts only if nothing else does.
    const Counters& timed = outcome.card;
    const std::optional<Lap> lap =
        card_->lap(timed.at("log_writes") > 0 ? timed : outcome.card_in_all);
    if (!lap) return debt;
    const double laps = share(timed.at("written_blocks"), lap->written_blocks);
    const auto owed = [&](u64 in_lap, u64 done) {
      return std::max(0.0, laps * real(in_lap) - real(done));
    };
    debt.reads += owed(lap->nodes.reads, timed.at("metadata_reads"));
    debt.writes += owed(lap->nodes.writes, timed.at("metadata_writes")) +
                   owed(lap->superblocks, 3 * timed.at("checkpoints"));
    checkpoint = {{"period_blocks", lap->written_blocks},
                  {"read_blocks", lap->nodes.reads},
                  {"written_blocks", lap->nodes.writes + lap->superblocks}};
    return debt;
  }

  [[nodiscard]] Json describe(const Outcome& outcome) const {
    Json checkpoint;
    const Debt debt = debt_of(outcome, checkpoint);
    const double time =
        debt.reads * outcome.read_time +
        (debt.writes + static_cast<double>(outcome.ssd_buffered)) * outcome.write_time;
    const auto unpaid = static_cast<Time>(std::max(0.0, time));

    Json json = outcome.whole.describe(unpaid);
    const u64 written = outcome.whole.blocks(Io::kWrite);
    for (const auto& [group, report] : outcome.groups) {
      const double its_share = written == 0 ? 1 : share(report.blocks(Io::kWrite), written);
      json["groups"][text(group)] = report.describe(static_cast<Time>(real(unpaid) * its_share));
    }
    json["first_cycle"] = outcome.first_cycle;
    json["ssd"] = outcome.ssd;
    for (const auto& [name, busy] : outcome.busy)
      json["busy"][name] = std::min(1.0, share(busy, outcome.whole.duration));
    if (!options_.slot.with_card) return json;
    json["unpaid_blocks"] = std::llround(debt.writes);
    json["unpaid_read_blocks"] = std::llround(debt.reads);
    json["checkpoint"] = checkpoint;
    json["mode"] = outcome.status.hmb_kib > 0 ? "pro" : "basic";
    json["table_bytes"] = outcome.status.hmb_kib * kKiB;
    json["counters"] = outcome.card;
    json["counters_in_all"] = outcome.card_in_all;
    return json;
  }

  const MachineOptions& options_;
  Method method_;
  Streams streams_;
  std::optional<SteadyCard> card_;
};

}  // namespace

Json measure(const MachineOptions& options, const Method& method, const std::vector<Job>& jobs) {
  return Measurement(options, method, jobs).run();
}

}  // namespace ds
