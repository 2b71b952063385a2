// Reads the log of the superblock in `metadata` from the SSD (docs/format.md, "Recovery").
#pragma once

#include "hal/hardware.h"
#include "parse/log_block.h"

// It stays there until the next use of the scratch page.
#define OPEN_LOG_BLOCK ((const log_block_t*)SCRATCH_PAGE)

typedef struct {
  uint64_t horizon;  // The data of the records below this is in its place.
  uint64_t final;    // Records below this count, even if their data is nowhere.
  uint64_t durable, end;
} log_places_t;

typedef enum { LOG_FOUND, LOG_FOUND_IN_MIRROR, LOG_MISSING, LOG_NO_DRIVE } log_finding_t;

log_finding_t log_open(uint64_t number);
// Finds where the log ends, and what it says was durable. It writes nothing.
bool log_survey(log_places_t* places);
// RULE 13: makes both copies durable of each block that may not have been.
bool log_mend(const log_places_t* places);
