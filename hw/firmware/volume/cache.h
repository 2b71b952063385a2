// Where the volume's leaves are cached: in the table while the host grants memory, else on chip.
#pragma once

#include <stdbool.h>

// Moves into the table or out of it, as the host has granted or withdrawn memory, and makes up for
// a table that was lost. The key may be gone afterwards.
void volume_settle_cache(void);
// For a controller reset, with writes drained: leaves the table alone from now on.
void volume_park(void);
// `kept`: the same memory is back, unchanged. It does not wait.
void volume_unpark(bool kept);
