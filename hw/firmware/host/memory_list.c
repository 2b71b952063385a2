#include "host/memory_list.h"

#include "host/display.h"
#include "host/transfer.h"
#include "metadata/host_buffer.h"

typedef struct {
  uint64_t address;
  uint32_t pages;
  uint32_t reserved;
} descriptor_t;

typedef struct {
  uint64_t address;
  uint32_t descriptors_left, pages_left;
  descriptor_t found;
} walk_t;

static walk_t walk_of(const memory_list_t* list) {
  return (walk_t){.address = list->address,
                  .descriptors_left = min_u32(list->descriptors, HMB_CHUNKS),
                  .pages_left = min_u32(list->pages, HMB_CHUNKS << HMB_LARGEST_SHIFT)};
}

static bool at_end(const walk_t* walk) { return !walk->descriptors_left || !walk->pages_left; }

// A range that the bridge cannot reach is given as empty.
static status_t step(walk_t* walk) {
  descriptor_t* found = &walk->found;
  status_t status = transfer_read(walk->address, found, sizeof *found);
  if (status) return status;
  if (found->address % PAGE_BYTES) return STATUS_INVALID_FIELD;
  found->pages = min_u32(found->pages, walk->pages_left);
  walk->address += sizeof *found;
  walk->descriptors_left--;
  walk->pages_left -= found->pages;
  uint64_t last_byte = found->address + (uint64_t)found->pages * PAGE_BYTES - 1;
  if (found->pages && !(within_reach(found->address) && within_reach(last_byte))) {
    display_out_of_reach();
    found->pages = 0;
  }
  return STATUS_OK;
}

// The largest chunks that waste nothing, unless those would be too many.
status_t memory_list_check(memory_list_t* list) {
  if (list->address % sizeof(descriptor_t) || list->descriptors == 0) return STATUS_INVALID_FIELD;
  uint32_t total = 0, sizes = 1 << HMB_LARGEST_SHIFT;
  for (walk_t walk = walk_of(list); !at_end(&walk);) {
    status_t status = step(&walk);
    if (status) return status;
    total += walk.found.pages;
    if (!at_end(&walk)) sizes |= walk.found.pages;
  }
  list->shift = 0;
  while (!(sizes >> list->shift & 1)) list->shift++;
  while (total > (uint32_t)HMB_CHUNKS << list->shift) list->shift++;
  return STATUS_OK;
}

bool memory_list_map(const memory_list_t* list, bool lent) {
  hmb_map_begin(list->shift);
  for (walk_t walk = walk_of(list); !at_end(&walk);) {
    if (step(&walk)) return false;
    hmb_map_add(walk.found.address / PAGE_BYTES, walk.found.pages, at_end(&walk));
  }
  hmb_map_end(lent);
  return hmb_pages() != 0;
}
