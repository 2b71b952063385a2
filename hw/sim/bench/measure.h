// Times jobs on the card or on the bare SSD, and charges them for the work that they leave undone.
#pragma once

#include "bench/job.h"
#include "bench/report.h"
#include "host/machine.h"

namespace ds {

struct Method {
  // Steady is as after a long run of these jobs. Cold starts at unlock, on a fresh SSD.
  bool steady = true;
  bool first_write = false;  // the jobs' blocks were never written
  u32 rung = 0;
  bool progress = false;  // print "progress card|direct DONE TOTAL" lines on stderr
};

Json measure(const MachineOptions& options, const Method& method, const std::vector<Job>& jobs);

}  // namespace ds
