// What the SSD says about itself, checked and cut down to what the card can use.
#pragma once

#include <stdbool.h>

#include "base/nvme.h"

enum { MAX_MERGED_BLOCKS = 32, MAX_SSD_QUEUE_ENTRIES = 256 };

typedef struct {
  uint64_t blocks;
  uint64_t sectors;          // The last few may be no whole block.
  uint32_t sector_shift;     // log2 of the sectors in a block: 0 or 3.
  uint32_t queue_entries;    // 2 to MAX_SSD_QUEUE_ENTRIES.
  uint32_t doorbell_stride;  // Bytes.
  uint32_t ready_half_seconds;
  uint32_t merged_blocks;  // 1 to MAX_MERGED_BLOCKS.
  uint32_t atomic_sectors;
  bool atomic_blocks;
  bool can_format;
  bool formats_all_namespaces;  // And it may have several.
  bool offers_large_sectors;    // It has 512-byte sectors, and Format NVM could make them 4096.
  uint8_t large_sector_format;
  bool discards;
  bool writes_zeroes;
  bool wants_memory;  // It has no DRAM of its own, and asks for a Host Memory Buffer.
  // Printable ASCII, padded with spaces. Aligned, as they are copied by the word.
  _Alignas(4) char model[40], serial[20], firmware[8];
} drive_t;

// Call them in this order. Each returns false if the card cannot work with the drive.
bool drive_parse_capabilities(drive_t* drive, uint64_t cap, uint32_t bar_bytes);
bool drive_parse_controller(drive_t* drive, const nvme_controller_t* identity);
bool drive_parse_namespace(drive_t* drive, const nvme_namespace_t* identity);
// Tells one SSD from another by its model and serial number. Never 0.
uint32_t drive_fingerprint(const drive_t* drive);
