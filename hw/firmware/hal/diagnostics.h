// The `diagnostics` registers, named as hardware.h names the control registers.
#pragma once

#include "ds_diagnostics.h"
#include "hal/hardware.h"

#define DIAGNOSTICS_BASE 0x10001000u

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DIAG(name) (*(volatile uint32_t*)(DIAGNOSTICS_BASE + offsetof(diagnostics_t, name)))
#define DIAG_MASK(field) ((uint32_t)DIAGNOSTICS__##field##_bm)
#define DIAG_PUT(field, value) ((uint32_t)(value) << DIAGNOSTICS__##field##_bp)

typedef enum { LINK_HOST, LINK_SSD, LINKS } link_t;
