// Configuration space of the root port and of the SSD behind it.
#pragma once

#include "ssd/ssd.h"

// Numbers the buses, and returns whether a function answers behind the root port.
bool pcie_find_device(void);
// Maps the SSD's BAR0 and lets it master the bus. `bar_bytes` is how much of the BAR is in reach.
ssd_step_t pcie_configure(uint32_t* bar_bytes);
// Holds the link to this generation or below, from now on.
void pcie_limit_speed(uint32_t generation);
// Tells the root port the limit, if there is one. PERST makes it forget.
void pcie_apply_speed_limit(void);
