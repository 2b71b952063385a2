// The feature by which the host grants and withdraws the Host Memory Buffer.
#pragma once

#include "host/request.h"

// What a table of the whole SSD takes; the most that the card can use, while there is no SSD.
uint32_t hmb_preferred_pages(void);
// Whether setting it would leave the volume's work alone.
bool hmb_feature_is_quick(const nvme_command_t* command);
status_t hmb_set_feature(const nvme_command_t* command);
status_t hmb_get_feature(request_t* request);
