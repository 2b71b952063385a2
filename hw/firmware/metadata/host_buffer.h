// The host's memory that the table may lie in: the Host Memory Buffer, or dshield.ko's loan.
// host/table_memory.c says which, and the volume decides when to use it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { HMB_CHUNKS = 4096, HMB_LARGEST_SHIFT = 13, HMB_PAGES_PER_MIB = 256 };

// The pages that the card may use now; 0 for none.
uint32_t hmb_pages(void);
// Changes whenever those pages may have lost their content.
uint32_t hmb_grant(void);
// Whether they are dshield.ko's.
bool hmb_is_lent(void);
void hmb_revoke(void);

// Starts a new map, of chunks of 2^shift pages. The table must not be in use.
void hmb_map_begin(uint32_t shift);
// Adds the whole chunks of a range. Only the `last` range may end in part of one.
void hmb_map_add(uint64_t page, uint32_t pages, bool last);
void hmb_map_end(bool lent);

// For a reset: the pages are not to be used, but the map stays.
void hmb_set_aside(void);
// Whether the map that was set aside is there, and is of this kind.
bool hmb_is_aside(bool lent);
void hmb_restore(void);
