// Tests the crypto on a known answer, without the SSD.
#pragma once

#include <stdbool.h>

bool self_test(void);
// What can be checked of an engine that has a volume's key: that it opens what it sealed, and
// nothing else. I/O is paused meanwhile. It uses the scratch page.
bool self_test_running(void);
