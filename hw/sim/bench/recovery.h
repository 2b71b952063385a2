// Times the unlock of a full volume that crashed with its whole log to replay.
#pragma once

#include "bench/report.h"
#include "host/machine.h"

namespace ds {

Json measure_recovery(const MachineOptions& options);

}  // namespace ds
