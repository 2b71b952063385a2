// Whether the SSD's data crosses its link unharmed, found with no write to it.
#pragma once

#include <stdint.h>

typedef enum { READ_GOOD, READ_FAILS, READ_DIFFERS } read_outcome_t;

// Reads a block twice. Nothing may write it meanwhile. Each read may take `patience`.
read_outcome_t ssd_test_block(uint64_t block, uint32_t patience);
