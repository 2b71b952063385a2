// The copies of the superblock.
#pragma once

#include "engine/engine.h"

block_t superblock_copy(uint32_t copy, uint64_t drive_blocks);
// Puts the copy that counts in `metadata`, and in `old` too if it is of format 1.
status_t superblocks_choose(const unlock_t* unlock, old_superblock_t* old);
// Whether some copy is bad, or is not that one.
bool superblocks_differ(void);
// For a new volume, or a new format: the copies are written in their own order.
void superblocks_forget(void);

// These write one copy durably after the other, the worst first. One may fail.
bool superblocks_store(const superblock_t* superblock);
bool superblocks_store_format_1(const old_superblock_t* old);
// Stores the one that counts again, under a generation that no earlier write can have had. It does
// so once in an unlock, and not in format 1.
bool superblocks_outrank(void);
