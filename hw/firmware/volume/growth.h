// Grows a volume to fill its drive (docs/format.md, "Growing").
#pragma once

#include "base/nvme.h"

// Comes between Recover and Start. Unless it is refused, it locks the volume.
status_t growth_fill_drive(void);
