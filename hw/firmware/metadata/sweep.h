// The rolling checkpoint. It stores the table's dirty leaves in order, at a pace that the log's
// growth sets, and moves the log's tail after each segment. I/O goes on all the while.
#pragma once

#include <stdint.h>

// After a checkpoint that emptied the log, if the table is a new one.
void sweep_restart(void);
// Takes a step if one is due, and returns the events that make the next one so.
uint32_t sweep_run(void);
