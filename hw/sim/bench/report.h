// The figures of some timed I/O.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "host/checked_io.h"

namespace ds {

using Json = nlohmann::ordered_json;

inline double share(u64 part, u64 whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

struct Report {
  struct Sample {
    Io::Kind kind;
    u64 blocks;
    Time at;  // since the start of the timed part
    Time latency;
  };

  [[nodiscard]] u64 blocks(Io::Kind kind) const;
  // `unpaid` is time for work that was left undone. It lowers the rates, but not the timeline.
  [[nodiscard]] Json describe(Time unpaid) const;

  std::vector<Sample> samples;
  Time duration = 0;
};

}  // namespace ds
