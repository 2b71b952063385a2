// Single accesses to the two bridges' registers and to the SSD's BAR.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// BUS_PORT_ITSELF is the root port's own first 4 KiB, which answer with a clock but no link.
typedef enum { BUS_ENDPOINT, BUS_ROOT_PORT, BUS_SSD, BUS_PORT_ITSELF } bus_t;

#define BUS_NO_ANSWER 0xFFFFFFFFu

// A read that fails, or that has no link to cross, gives BUS_NO_ANSWER.
uint32_t bus_read(bus_t bus, uint32_t address);
bool bus_write(bus_t bus, uint32_t address, uint32_t value);
// Register 144h of that bridge, or 0 if it cannot be read.
uint32_t bus_link_status(bus_t bridge);
