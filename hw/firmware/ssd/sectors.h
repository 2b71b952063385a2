// Switches the SSD to 4096-byte sectors, with which a power cut tears no block.
#pragma once

#include "base/nvme.h"

// Erases the drive, and may take ten minutes. The engine must not be running.
status_t ssd_use_large_sectors(void);
