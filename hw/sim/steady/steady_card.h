// The card as it would be after running some jobs for a long time. This folder is all that the
// bench knows of the log, the table and the tree.
//
// A steady state is a cycle: in each *lap* the sweep passes every line of the table once, and
// stores the dirty ones. Its pace is fixed from unlock on, so only the table has to be prepared.
#pragma once

#include "host/machine.h"
#include "steady/table_model.h"

namespace ds {

// The card's counters at this instant. Reading them over the bus would disturb the I/O.
Counters peek_counters(Card& card);
// Blocks that the host was told are written, and that are not yet in their places on the SSD.
i64 queued_blocks(Card& card);
// What the queue holds at most.
u64 write_queue_blocks();

// Blocks that pass between the card and the SSD.
struct Traffic {
  u64 reads = 0;
  u64 writes = 0;
};

struct Lap {
  u64 written_blocks = 0;  // by the host
  Traffic nodes;
  u64 superblocks = 0;
};

class SteadyCard {
 public:
  // What one run will do.
  struct Run {
    std::vector<i64> positions;  // where each stream starts
    std::vector<u64> blocks;     // that it touches, ascending
    u64 most_log_blocks = 0;
    bool finds_zeros = false;  // those blocks were never written
  };

  SteadyCard(const MachineOptions& options, u32 rung, const Streams& streams);

  void open(Machine& machine, const Run& run) const;
  // What a lap costs, if the card goes on as `counted`. None if the log does not grow.
  [[nodiscard]] std::optional<Lap> lap(const Counters& counted) const;
  // The parts of the SSD that are overwritten at random, if the volume's `ranges` are.
  [[nodiscard]] std::vector<ScatteredRange> on_ssd(const std::vector<ScatteredRange>& ranges) const;

 private:
  using Lines = std::map<u64, TableLine>;

  // The lines that the sweep can pass meanwhile.
  [[nodiscard]] u64 reach_of(const Run& run) const;
  [[nodiscard]] Lines lines_to_meet(const Run& run) const;
  [[nodiscard]] std::vector<Io> last_of_past(const std::vector<i64>& positions) const;
  [[nodiscard]] u64 usual_records() const;
  void load(Machine& machine, const Lines& lines, const std::map<u64, Block>& leaves) const;

  const Streams& streams_;
  Layout layout_;
  unsigned top_level_;  // 0 on a rung with no tree
  TableShape shape_;
};

}  // namespace ds
