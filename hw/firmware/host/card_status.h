// The Status vendor command (docs/vendor-commands.md).
#pragma once

#include "base/nvme.h"

status_t card_status_send(const nvme_command_t* command);
