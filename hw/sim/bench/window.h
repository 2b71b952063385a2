// One machine's run of the jobs, and what happened while it was timed.
#pragma once

#include "bench/measure.h"
#include "bench/player.h"
#include "steady/steady_card.h"

namespace ds {

// The growth of each count over the timed part.
struct Outcome {
  Report whole;
  std::map<u64, Report> groups;
  Counters ssd;
  Counters busy;
  Counters card;
  Counters card_in_all;  // with the lead-in and the lead-out
  i64 queued = 0;        // blocks that the card has taken, and not yet stored
  i64 ssd_buffered = 0;  // blocks that the SSD has taken, and not yet programmed
  Traffic cold_debt;     // what a checkpoint after a cold run moved

  CardStatus status{};  // at the start
  u64 first_cycle = 0;
  // What one more block costs the SSD, at its full rate.
  double read_time = 0;
  double write_time = 0;
};

// `card` is null if the start is cold or there is no card.
Outcome run_window(const MachineOptions& options, const Method& method, const Streams& streams,
                   const SteadyCard* card, const std::function<void(double)>& progress);

}  // namespace ds
