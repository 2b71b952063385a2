// The commands that change the volume's state, and its upkeep between them.
#pragma once

#include "volume/cache.h"
#include "volume/state.h"

void volume_power_on(void);

// Refuses unless the card holds a key, and was not told to write nothing.
status_t volume_require_writable(void);

status_t volume_format(const unlock_t* unlock);
status_t volume_recover(const unlock_t* unlock);
status_t volume_start(bool basic);
status_t volume_sync(void);
status_t volume_checkpoint(void);
status_t volume_lock(void);

// Waits until every completed write is on the SSD; with `flush`, until the log says it is durable.
bool volume_drain(bool flush);
// Does what the hardware's events ask for, and returns the events that should bring it back.
// `io_expected`: the host has I/O queues, so it has had its chance to grant a buffer.
uint32_t volume_maintain(bool io_expected);
