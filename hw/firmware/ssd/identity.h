// The SSD's last answers to Identify, kept for the console even if start-up then failed.
#pragma once

#include <stdint.h>

// Beyond these lie only power states and the vendor's own fields.
enum { KEPT_CONTROLLER_BYTES = 1024, KEPT_NAMESPACE_BYTES = 384 };

// Takes the answer for this CNS from SSD_DATA_PAGE.
void identity_keep(uint32_t cns);
// NULL if there has been none since PERST from the host.
const uint8_t* identity_get(uint32_t cns);
