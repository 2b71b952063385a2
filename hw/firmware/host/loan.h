// The registers by which dshield.ko lends memory for the table, and takes it back.
#pragma once

// Answers a request, and ends the loan once the volume that it served is locked.
void loan_run(void);
// As the controller is enabled: asks the module whether its loan still stands, and waits for it.
void loan_await_renewal(void);
