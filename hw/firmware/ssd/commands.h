// What the firmware itself asks of the SSD. Data goes through SSD_DATA_PAGE, and is never secret.
#pragma once

#include <stdbool.h>

#include "base/nvme.h"
#include "parse/layout.h"

bool ssd_identify_controller(void);
bool ssd_identify_namespace(void);
// False only if the SSD stopped answering.
bool ssd_find_headers(void);

// The most that a volume on this SSD can have.
uint32_t ssd_usable_blocks(void);

typedef struct {
  uint32_t copy, block, drive_blocks;
} header_place_t;

bool ssd_read_header(header_place_t place);
bool ssd_write_header(header_place_t place);
// It is durable after the next flush.
bool ssd_copy_block(uint32_t from, uint32_t to);
bool ssd_flush(void);
// A drive that is slow to answer is not waited for: its last answer counts.
bool ssd_read_smart(nvme_smart_t* smart);
// One command, for ranges that count from block `offset`. It is advisory, so it cannot fail.
void ssd_deallocate(const extent_t* ranges, size_t count, uint32_t offset);
// These two take the SSD's own sectors, 2^32 - 1 at most.
bool ssd_deallocate_sectors(uint64_t first, uint32_t count);
// Returns once the zeros are durable.
bool ssd_overwrite_sectors(uint64_t first, uint32_t count);
