// The console's commands. Whoever can reach the UART can type them, so none shows a key or data,
// and none changes the volume. They read only what the host can, and what the SSD says of itself.
#pragma once

// Background duty, for EVENT(TYPED) and by the clock. It never waits for the UART.
void terminal_run(void);
