// Checkpoints: a tree on the SSD, and superblocks that name it. A failure freezes the engine,
// unless it came from a lost table.
#pragma once

#include "parse/superblock.h"

// Stores the nodes on chip while I/O goes on. The leaves of the table must have been swept since
// the writes of every log block below `tail` retired.
bool checkpoint_from(uint64_t tail);
// Stores everything with writes held, and empties the log.
bool checkpoint(bool clean);
// The same for a log that has just been restarted, with the identity and tail of `next`.
bool checkpoint_as(const superblock_t* next, bool clean);
// Makes the whole tree durable, and gives the root that a superblock may name. Writes must be held.
bool checkpoint_tree(entry_t* root);
// RULE 7: the nodes written so far are now a superblock's, and must not be overwritten.
void checkpoint_taken(void);
// The most log blocks that may lie past the tail.
uint32_t checkpoint_room(void);
