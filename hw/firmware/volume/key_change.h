// The card's part in a change of the volume's key (docs/format.md, "Changing the volume key").
#pragma once

#include "parse/superblock.h"

// From now on everything is sealed under unlock->key. Does nothing if that has happened already.
status_t key_change_begin(const unlock_t* unlock);
// Erases the earlier key, unless something may still lie under it.
status_t key_change_end(void);
