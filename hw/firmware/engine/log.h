// The hardware's log: starting it, adding trims, making it durable, and replaying its blocks.
#pragma once

#include "parse/superblock.h"

// The next block gets this number, and this id.
void log_restart(const uint32_t unlock_id[4], uint64_t number, uint32_t log_blocks);
// Makes every write so far durable, and has the log say so. I/O goes on.
bool log_sync(void);
// The same with writes held, after which all are in the tree and the log's head stands still.
bool log_drain(void);
// Makes a trim record for each range durable, in one commit. Writes must be held and drained.
bool log_trims(const extent_t* ranges, size_t count);

// Starts the writes within `range` on their way into the tree, from record `*next` of the block in
// the scratch page. It leaves `*next` at `count`, or at a trim.
bool log_replay(uint32_t* next, uint32_t count, extent_t range);
bool log_await_replay(void);
