// Finds the parts of the volume that a scrub must read, and checks their nodes on the SSD.
#pragma once

#include "base/nvme.h"
#include "hal/hardware.h"

enum { RANGE_STORED = 1, RANGE_BAD = 2 };

typedef struct {
  uint64_t next;
  uint32_t count;
  uint32_t reserved;
  struct {
    uint64_t first;
    uint32_t blocks;
    uint32_t kind;
  } ranges[255];
} stored_ranges_t;
_Static_assert(sizeof(stored_ranges_t) == 4096, "the data of Stored Ranges");

status_t stored_ranges(uint64_t first, stored_ranges_t* list);
// The same for blocks under the earlier key. Nodes under it are sealed again on the way. Blocks
// from `given_up` to `first` count as done.
status_t earlier_ranges(uint32_t first, uint32_t given_up, stored_ranges_t* list);
