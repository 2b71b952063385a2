// The vendor commands behind `dshield selftest`, and the links' histories for `dshield doctor`.
// They change no data, and work in every state.
#pragma once

#include <stdbool.h>

#include "base/nvme.h"

// What Diagnose is asked for, in dword 10.
enum { DIAGNOSE_PATTERN, DIAGNOSE_LINKS, DIAGNOSE_CIPHERS, DIAGNOSE_DRAM, DIAGNOSE_SSD };

// This one needs nothing that another command, or an SSD that is starting, may be using.
static inline bool diagnose_only_looks(const nvme_command_t* command) {
  return command->opcode == VENDOR_DIAGNOSE && command->cdw10 == DIAGNOSE_LINKS;
}

status_t diagnose_execute(const nvme_command_t* command);
