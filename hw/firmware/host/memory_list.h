// A list of host memory, in the form of the Host Memory Buffer's descriptors.
#pragma once

#include "hal/hardware.h"

typedef struct {
  uint64_t address;
  uint32_t descriptors;
  uint32_t pages;  // No more than this are taken.
  uint32_t shift;  // Of the chunks that suit it.
} memory_list_t;

// Reads the list, and sets its `shift`.
status_t memory_list_check(memory_list_t* list);
// Reads it again, and makes it the table's memory. Returns false if none of it can be used.
bool memory_list_map(const memory_list_t* list, bool lent);
