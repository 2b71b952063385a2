// The Merkle tree, through the hardware's walker. An item is a data block (level 0) or a node.
#pragma once

#include "parse/layout.h"

bool tree_get(uint32_t level, uint32_t index, entry_t* entry);
// Has a node stored again at the next checkpoint. False if there is no good copy of it.
bool tree_touch(uint32_t level, uint32_t index);
// Stores every dirty node on chip, and gives the root entry. Writes must not reach the tree.
bool tree_write_back(entry_t* root);
// RULE 13: touches the last node that was good only in its mirror. Returns whether there was one.
bool tree_mend(void);

// For all of these, writes must be held and drained.

// As tree_get(), but rescues the nodes on the way.
bool tree_reach(uint32_t level, uint32_t index, entry_t* entry);
bool tree_put(uint32_t level, uint32_t index, const entry_t* entry);
// Sets the entry of a node, which is now `entry`, to ENTRY_ZEROS or ENTRY_LOST.
bool tree_empty(uint32_t level, uint32_t index, const entry_t* entry, uint32_t content);
bool tree_drop(uint32_t level, uint32_t index);
// Forgets every node on chip, dirty or not, and starts again from `root`.
bool tree_restart(const entry_t* root);

// Makes the entries in a node reachable, by marking a leaf with no good copy as lost. An inner node
// with none fails it instead, and is named in metadata.damage.
bool tree_rescue(uint32_t level, uint32_t index);
// Lets a rescue give up inner nodes within these blocks too. False if it has too many such ranges.
bool tree_forsake(extent_t blocks);
void tree_forsake_nothing(void);

// Background duty: lets a write that the host saw complete reach its leaf.
void tree_clear_fault(void);
