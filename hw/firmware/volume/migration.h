// Turns a volume of format 1 into one of today's, in place (docs/format.md, "Migration").
#pragma once

#include "parse/superblock.h"

// Puts the old log's records into the tree, and moves `old` past them.
bool migration_replay_log(old_superblock_t* old);
// Replays the old log, and stores the tree under clean superblocks of format 1. `old` and
// metadata.superblock then are that checkpoint.
status_t migration_retire_log(old_superblock_t* old);
// Gives the inner nodes their mirrors, in the room that this freed. `next` becomes a superblock of
// today's format, which the caller is to checkpoint.
bool migration_add_mirrors(superblock_t* next);
