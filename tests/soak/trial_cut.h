// Asks what a power cut at this moment would leave, without cutting: the card runs on.
#pragma once

#include "drive_watch.h"
#include "oracle.h"

namespace ds {

// Throws a Failure unless `Recovery` finds what the oracle allows, and the host's anchor. With
// `bad_copy`, one more block is gone: a superblock, or a copy of a log block or inner node.
void try_cut(Machine& machine, const Oracle& oracle, Random& random, bool bad_copy);

}  // namespace ds
