// Watches every command on the SSD, as patiently as Linux would: it retries those that fail, aborts
// those that take 30 s, resets the drive after 30 s more, and gives it up at two minutes.
#pragma once

#include "hal/hardware.h"

#define SUPERVISOR_EVENTS (EVENT(SSD_FAILED) | EVENT(SSD_LINK_LOST) | EVENT(QUEUE_SPOILED))

// Background duty.
void supervisor_run(void);
// Starts an SSD that was shut down, or gives it up.
void supervisor_wake_ssd(void);
// Cuts the SSD off, which ends every wait for it and costs the key.
void supervisor_lose_ssd(void);
bool supervisor_is_resetting(void);
// How long the SSD has kept a command waiting, or been starting again; else 0.
uint32_t supervisor_stalled_for(void);
