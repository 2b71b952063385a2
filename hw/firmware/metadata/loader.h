// Loads the stored leaves into a table that has room for all of them, while I/O goes on.
#pragma once

#include <stdint.h>

void loader_restart(void);
// Takes a step, and returns the event that makes the next one due; 0 when all are loaded.
uint32_t loader_run(void);
