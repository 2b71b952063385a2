// The commands that failed, for the Error Information log page and the console.
#pragma once

#include "host/request.h"

enum { ERROR_LOG_ENTRIES = 16 };

void error_log_add(const request_t* request, status_t status);
uint64_t error_log_count(void);
// How many distinct blocks have failed a read.
uint32_t error_log_bad_blocks(void);
void error_log_forget_bad_blocks(void);
// Builds the page in transfer_page, and returns its size.
uint32_t error_log_build(void);
