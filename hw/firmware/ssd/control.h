// The SSD's NVMe controller: turning it off and on, and handing it to the data path.
#pragma once

#include "hal/hardware.h"

enum { SSD_TAGS = 256, SSD_TAG_WORDS = SSD_TAGS / 32 };

// Selects a tag of the data path, with at most one action of the `ssd_tag` register.
static inline void ssd_act_on(uint32_t tag, uint32_t action) { REG(ssd_tag) = tag | action; }

bool ssd_disable(void);
bool ssd_is_disabled(void);
bool ssd_enable(void);
bool ssd_is_ready(void);
// Resets the controller and makes its queues again, leaving the data path stopped.
bool ssd_reset(deadline_t deadline);
void ssd_start_data_path(bool accept);

typedef enum { SSD_READY, SSD_STOPPED, SSD_DEAF } ssd_condition_t;
ssd_condition_t ssd_condition(void);

// Lets the data path's commands end, and tells the SSD that its power may go. It is then asleep.
void ssd_shut_down(deadline_t deadline);
