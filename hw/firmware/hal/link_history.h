// The last changes of each link's training state. They outlast PERST.
#pragma once

#include "hal/diagnostics.h"

enum { HISTORY_ROWS = 64 };

// Bits 47:0 are the time since power-on in units of 4 ns, and the rest the `link_state` register.
typedef uint64_t link_change_t;

uint64_t history_now(void);
// Since power-on.
uint32_t history_count(link_t link);
// The number of the oldest change that is still kept, once there have been `count`.
static inline uint32_t history_oldest(uint32_t count) {
  return count > HISTORY_ROWS ? count - HISTORY_ROWS : 0;
}
// False if later changes have pushed it out.
bool history_get(link_t link, uint32_t number, link_change_t* change);

void history_print_time(uint64_t time);
void history_print_state(link_change_t change);
