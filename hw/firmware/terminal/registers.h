// The registers that the host can read, for the console.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// From here on BAR4 has the tap's copy of the SSD's data, which a lab build may not encrypt.
#define REGISTERS_END 0x18000u

// A register's place is its offset in BAR4, or one that this gives for a name.
bool registers_find(const char* name, uint32_t* place);
void registers_print(uint32_t place);
// These two are answers, as in commands.h.
bool registers_print_all(uint32_t line);
bool registers_print_counters(uint32_t line);
