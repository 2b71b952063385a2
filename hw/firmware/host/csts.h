// The Controller Status register.
#pragma once

#include <stdint.h>

uint32_t csts_get(void);
void csts_set(uint32_t value);
// How long the host has waited for RDY to follow CC.EN; too long by at most the time between calls.
uint32_t csts_awaited_for(void);
// Sets Controller Fatal Status.
void csts_fail(void);
