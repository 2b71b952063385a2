// What each line that is typed does.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Prints at most one line of an answer, for 0, 1, 2 and so on. Returns whether there is more.
typedef bool (*answer_t)(uint32_t line);

// Takes a line in lower case, and cuts it up. Returns the rest of its answer, or NULL.
answer_t command_start(char* line);
// Prints an error, and returns NULL.
answer_t command_fail(const char* cause);
