// The controller that the host sees: enable, reset and shutdown.
#pragma once

#include "hal/hardware.h"

#define CONTROLLER_EVENTS (EVENT(HOST_STOPPED) | EVENT(HOST_CONFIGURED) | EVENT(BAD_DOORBELL))

// RTD3E. A shutdown has to wait for the SSD's, and this is the most that Linux allows.
enum { SHUTDOWN_SECONDS = 60 };

// Those of CONTROLLER_EVENTS that would be news. HOST_STOPPED lasts as long as the link is down.
uint32_t controller_news(void);
// Acts on CONTROLLER_EVENTS.
void controller_run(void);
// Follows what the host lends for the table, and takes back.
void controller_place_table(void);
// Whether I/O may arrive: there are I/O queues, and no reset or shutdown.
bool controller_expects_io(void);
