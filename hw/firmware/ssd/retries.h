// What becomes of a command of the data path that the SSD failed. It is tried again; if the medium
// is at fault, block by block, so that only the bad blocks fail.
#pragma once

#include <stdint.h>

// For a tag that the hardware has handed to firmware, with the status of its last attempt.
void retries_judge(uint32_t tag, uint32_t status);
// Makes that attempt again, and does not count it.
void retries_repeat(uint32_t tag);
// Lets go of the commands that have ended.
void retries_tidy(void);
// Before every open command is sent again whole, or failed.
void retries_forget_splits(void);
