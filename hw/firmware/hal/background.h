// Waiting. The CPU has no interrupts, so every wait runs the duties that the data path cannot do
// without. They take the place of interrupt handlers, and main.c has their table.
#pragma once

#include "hal/hardware.h"

typedef struct {
  void (*run)(void);
  uint32_t events;  // Any of these makes it due. They are suspended while it runs.
  bool timed;       // So does the time of background_run_by(), which is at most 4 s away.
} duty_t;

// The table ends with a duty that has no `run`.
void background_start(const duty_t* table);

// Sleeps until one of `events`, the deadline or a duty, and does the duties that are due. It may
// return early, and a duty may have frozen the engine or lost the SSD: call it in a loop.
void doze(uint32_t events, deadline_t deadline);
// Dozes for all of this time.
void doze_for(uint32_t ticks);

// Has the duties that go by the clock run again no later than this.
void background_run_by(deadline_t time);

// Keeps the duties of these events from running. Returns the value for background_resume().
uint32_t background_suspend(uint32_t events);
void background_resume(uint32_t suspended_before);
// For events that stay raised, and that no duty can do anything about. Replaces the last such set.
void background_ignore(uint32_t events);
