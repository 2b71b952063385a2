// SPDX-License-Identifier: GPL-2.0-only
/* /sys/class/dshield/dshieldN/counters: one file for each counter. */
#include <linux/sysfs.h>

#include "dshield.h"

struct ds_counter {
	struct device_attribute attr;
	u32 offset;
};

static ssize_t ds_counter_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct ds_counter *counter = container_of(attr, struct ds_counter, attr);
	u64 value;
	int err;

	err = ds_read_counter(ds_card_of(dev), counter->offset, &value);
	return err ?: sysfs_emit(buf, "%llu\n", value);
}

#define DS_COUNTER_ATTR(_name, _offset)					\
	(&(&(struct ds_counter) {					\
		.attr = __ATTR(_name, 0440, ds_counter_show, NULL),	\
		.offset = (_offset),					\
	})->attr.attr)

static struct attribute *ds_counter_attrs[] = { DS_COUNTER_LIST(DS_COUNTER_ATTR), NULL };

const struct attribute_group ds_counters_group = {
	.name = "counters",
	.attrs = ds_counter_attrs,
};
