// The table with no clock and no data: which leaf the past of some jobs has left in each line, and
// whether the sweep has yet to store it. It only prepares a state, and is never timed.
#pragma once

#include "bench/stream.h"
#include "host/volume_layout.h"

namespace ds {

constexpr u64 kLogRecords = 166;

// What the firmware makes of so many pages of host memory.
struct TableShape {
  TableShape(const Layout& layout, u64 pages);

  [[nodiscard]] bool is_whole() const { return lines == leaves; }
  [[nodiscard]] u64 line_of(u64 leaf) const;
  [[nodiscard]] u64 page_of(u64 line) const { return divide_up(lines, kStatesInPage) + line; }

  static constexpr u64 kStatesInPage = 1024;
  u64 leaves;
  u64 lines;
  u64 segments;  // of a lap; each ends with a checkpoint
  u64 lap;       // log blocks in which the sweep passes every line once
};

struct TableLine {
  u32 leaf : 25 = 0;
  u32 is_present : 1 = 0;
  u32 is_dirty : 1 = 0;         // now, with the sweep about to reach line 0
  u32 is_dirty_in_lap : 1 = 0;  // if a whole lap had gone by since it was swept
  u32 is_settled : 1 = 0;       // nothing further in the past can change it
};

// Each stream stands at its place in `positions`, and a lap of the sweep takes `lap_blocks` of
// their written blocks.
std::vector<TableLine> play_past(const TableShape& shape, const Streams& streams,
                                 const std::vector<i64>& positions, u64 lap_blocks);

}  // namespace ds
