#include "bench/recovery.h"

#include <nlohmann/json.hpp>

#include "bench/job.h"
#include "host/log_image.h"

namespace ds {

Json measure_recovery(const MachineOptions& options) {
  constexpr u64 kChecked = 64;
  Machine machine(options);
  const Layout& layout = machine.layout;
  std::vector<u64> in_each_leaf(layout.nodes(1));
  for (u64 leaf = 0; leaf < in_each_leaf.size(); ++leaf)
    in_each_leaf[leaf] = leaf * Layout::kFanOut;
  machine.prefill(in_each_leaf);

  std::vector log(layout.log_blocks - 1, std::vector<LoggedChange>(LogBlock::kRecords));
  for (std::vector<LoggedChange>& changes : log) {
    for (LoggedChange& change : changes) {
      change.block = machine.random.below(layout.data_blocks);
      fill_block(change.block, 0, change.data);
      machine.io.assume_written(change.block);
    }
  }
  crash_with_log(machine.medium, machine.volume, log, log.size() - 1);

  machine.boot();
  machine.control.timeout = kLongestJob;
  const Time start = machine.simulation.now();
  machine.unlock();
  const Time taken = machine.simulation.now() - start;
  const Counters counters = machine.control.counters();
  for (u64 check = 0; check < kChecked; ++check) {
    machine.io.execute({.block = log[check * (log.size() - 1) / (kChecked - 1)].back().block});
  }
  return {{"seconds", share(taken, kSecond)},
          {"records", machine.control.status().replayed_records},
          {"counters", counters}};
}

}  // namespace ds
