/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DSHIELD_H
#define DSHIELD_H

#include <linux/device.h>
#include <linux/list.h>
#include <linux/miscdevice.h>
#include <linux/mutex.h>
#include <linux/notifier.h>
#include <linux/pci.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "dshield_regs.h"

#define DS_PCI_VENDOR	0x1234
#define DS_PCI_DEVICE	0xd5d1
#define DS_NAME_SIZE	32

/* The BAR starts with registers, then the loan's. Its upper half is secure memory. */
#define DS_REGISTERS_SIZE	SZ_128K
#define DS_MEMORY_OFFSET	SZ_256M
#define DS_MEMORY_SIZE		SZ_256M
#define DS_TAP_END	(DS_TAP_BEATS_OFFSET + DS_TAP_BEATS_SIZE)

enum ds_window_id {
	DS_WINDOW_USER,
	DS_WINDOW_COUNTERS,
	DS_WINDOW_REGIONS,
	DS_WINDOW_TRACE,
	DS_WINDOW_TAP,
	DS_WINDOW_MEMORY,
	DS_WINDOW_COUNT
};

/* One of a card's files in /dev, named dshieldN_ROLE. */
struct ds_node {
	struct miscdevice misc;
	struct ds_card *card;
	const char *role;
	char name[DS_NAME_SIZE];
};

/* What a read of /dev/dshieldN_events returns. */
struct dshield_event {
	__u64 integrity_errors;
	__u64 last_bad_block;
	__u64 memory_errors;
	__u64 last_bad_page;
};

static_assert(sizeof(struct dshield_event) == 32);

struct ds_table {
	/* Protects @loan and the card's loan registers. */
	struct mutex lock;
	struct ds_loan *loan;
	size_t bytes;
	struct delayed_work watch;
	struct notifier_block reboot;
};

/*
 * A card, for as long as nvme is bound to it. Open files and perf events hold
 * references to @dev, so the structure outlives the hardware.
 */
struct ds_card {
	struct device dev;
	struct pci_dev *pdev;
	phys_addr_t bar_start;
	resource_size_t bar_size;

	/* Held across each access to these two. @bar is NULL once the card is gone. */
	raw_spinlock_t bar_lock;
	void __iomem *bar;
	void __iomem *loan_registers;

	/* Protects @files, and orders page faults and use of @memory against removal. */
	struct mutex files_lock;
	void __iomem *memory;
	struct list_head files;
	struct ds_node windows[DS_WINDOW_COUNT];

	/* The lock of @event_wait protects @event and @event_count. */
	wait_queue_head_t event_wait;
	struct dshield_event event;
	u64 event_count;
	/* The rest is for @monitor alone. */
	struct delayed_work monitor;
	u64 errors_seen;
	u64 memory_errors_seen;
	bool errors_known;
	struct ds_node events;

	struct ds_table table;
};

static inline struct ds_card *ds_card_of(struct device *dev)
{
	return container_of(dev, struct ds_card, dev);
}

static inline bool ds_card_gone(struct ds_card *card)
{
	return !READ_ONCE(card->bar);
}

/* Only within open(), where the misc core has set private_data. */
static inline struct ds_node *ds_node_of(struct file *file)
{
	return container_of(file->private_data, struct ds_node, misc);
}

/* The files, from the bottom up: each calls only those before it, and main.c is the top. */

/* access.c */
int ds_read32(struct ds_card *card, u32 offset, u32 *value);
int ds_write32(struct ds_card *card, u32 offset, u32 value);
int ds_read_counter(struct ds_card *card, u32 offset, u64 *value);

/* node.c */
int ds_node_register(struct ds_node *node, struct ds_card *card,
		     const char *role, umode_t mode,
		     const struct file_operations *fops);

/* counters.c */
extern const struct attribute_group ds_counters_group;

/* events.c */
int ds_events_start(struct ds_card *card);
void ds_events_stop(struct ds_card *card);

/* memory.c */
int ds_memory_map(struct ds_card *card);
int ds_memory_check(struct ds_card *card);
ssize_t ds_memory_read(struct ds_card *card, char __user *buf, size_t count, loff_t *ppos);
ssize_t ds_memory_write(struct ds_card *card, const char __user *buf, size_t count, loff_t *ppos);

/* pmu.c */
int ds_pmu_init(void);
void ds_pmu_exit(void);
int ds_pmu_attach(struct ds_card *card);
void ds_pmu_detach(struct ds_card *card);

/* table.c */
extern const struct attribute_group ds_table_group;
void ds_table_start(struct ds_card *card);
void ds_table_stop(struct ds_card *card);

/* window.c */
int ds_windows_register(struct ds_card *card);
void ds_windows_unregister(struct ds_card *card);
void ds_windows_revoke(struct ds_card *card);

/* card.c */
extern struct class ds_class;
struct ds_card *ds_card_create(struct pci_dev *pdev, int number);
void ds_card_destroy(struct ds_card *card);

#endif
