// SPDX-License-Identifier: GPL-2.0-only
/*
 * /sys/class/dshield/dshieldN/table_bytes: lends the card memory for its table.
 * The memory is freed only once the card has said that it is done with it, or
 * can no longer reach it. After any reset the card asks before it goes on.
 */
#include <linux/bitfield.h>
#include <linux/capability.h>
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/nvme.h>
#include <linux/reboot.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "dshield.h"

#define DS_CHUNKS		4096
#define DS_LARGEST_CHUNK	SZ_32M
#define DS_SMALLEST_TABLE	SZ_8K
#define DS_ADDRESS_BITS		48
/* Neither wakes the OOM killer. */
#define DS_TABLE_GFP		(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)
#define DS_CHUNK_ATTRS		(DMA_ATTR_NO_KERNEL_MAPPING | DMA_ATTR_NO_WARN)

#define DS_WATCH_TIME		(HZ / 10)
/* The card may have to finish a replay, and then store the whole table. */
#define DS_ANSWER_TIME		(300 * HZ)

enum ds_action { DS_TAKE_BACK, DS_LEND, DS_LEND_AGAIN };
enum ds_holding { DS_NO_LOAN, DS_HELD, DS_ASKING };

struct ds_chunk {
	void *cookie;
	dma_addr_t address;
	size_t size;
};

struct ds_loan {
	struct nvme_host_mem_buf_desc *list;
	dma_addr_t list_address;
	size_t bytes;
	u32 count;
	struct ds_chunk chunks[DS_CHUNKS];
};

static void ds_loan_shrink(struct device *dev, struct ds_loan *loan, u32 count)
{
	while (loan->count > count) {
		struct ds_chunk *chunk = &loan->chunks[--loan->count];

		dma_free_attrs(dev, chunk->size, chunk->cookie, chunk->address, DS_CHUNK_ATTRS);
		loan->bytes -= chunk->size;
		cond_resched();
	}
}

static void ds_loan_free(struct device *dev, struct ds_loan *loan)
{
	if (loan->list)
		dma_free_coherent(dev, loan->count * sizeof(*loan->list), loan->list,
				  loan->list_address);
	ds_loan_shrink(dev, loan, 0);
	kvfree(loan);
}

/* The card cuts all chunks to the size of the smallest, and has room for DS_CHUNKS of those. */
static void ds_loan_grow(struct device *dev, struct ds_loan *loan, size_t wanted)
{
	size_t most = DS_LARGEST_CHUNK;

	while (most >= PAGE_SIZE && loan->bytes < min(wanted, DS_CHUNKS * most) &&
	       !fatal_signal_pending(current)) {
		struct ds_chunk *chunk = &loan->chunks[loan->count];

		chunk->size = min(most, wanted - loan->bytes);
		chunk->cookie = dma_alloc_attrs(dev, chunk->size, &chunk->address, DS_TABLE_GFP,
						DS_CHUNK_ATTRS);
		if (chunk->cookie) {
			loan->count++;
			loan->bytes += chunk->size;
		} else {
			most = rounddown_pow_of_two(chunk->size - 1);
		}
		cond_resched();
	}
}

static struct ds_loan *ds_loan_alloc(struct device *dev, size_t wanted)
{
	struct ds_loan *loan = kvzalloc(sizeof(*loan), GFP_KERNEL);
	size_t available = (size_t)si_mem_available() << PAGE_SHIFT;
	u32 i;

	if (!loan)
		return NULL;
	/* A table uses up the IOMMU's low addresses, and nvme would be given the highest next. */
	dev->bus_dma_limit = min_not_zero(dev->bus_dma_limit, DMA_BIT_MASK(DS_ADDRESS_BITS));
	ds_loan_grow(dev, loan, round_down(min(wanted, available - available / 4), SZ_4K));

	while (loan->bytes >= DS_SMALLEST_TABLE && !loan->list) {
		loan->list = dma_alloc_coherent(dev, loan->count * sizeof(*loan->list),
						&loan->list_address, DS_TABLE_GFP);
		if (!loan->list)
			ds_loan_shrink(dev, loan, loan->count / 2);
	}
	if (!loan->list) {
		ds_loan_free(dev, loan);
		return NULL;
	}
	for (i = 0; i < loan->count; i++) {
		loan->list[i].addr = cpu_to_le64(loan->chunks[i].address);
		loan->list[i].size = cpu_to_le32(loan->chunks[i].size / SZ_4K);
	}
	return loan;
}

/* Returns what the card holds, or -EBUSY until it has answered the last request. */
static int ds_holding(struct ds_card *card)
{
	u32 request, state;
	int err;

	err = ds_read32(card, DS_REG_LOAN_REQUEST, &request) ?:
	      ds_read32(card, DS_REG_LOAN_STATE, &state);
	if (err || PCI_POSSIBLE_ERROR(request) || PCI_POSSIBLE_ERROR(state))
		return -EIO;
	if (FIELD_GET(DS_LOAN_REQUEST_TICKET_MASK, request) !=
	    FIELD_GET(DS_LOAN_STATE_ANSWERED_MASK, state))
		return -EBUSY;
	return FIELD_GET(DS_LOAN_STATE_HOLDING_MASK, state);
}

static int ds_request(struct ds_card *card, enum ds_action action)
{
	struct ds_loan *loan = card->table.loan;
	u32 last, request, arrived;
	int err;

	err = ds_read32(card, DS_REG_LOAN_REQUEST, &last);
	if (err || PCI_POSSIBLE_ERROR(last))
		return -EIO;
	request = FIELD_PREP(DS_LOAN_REQUEST_TICKET_MASK,
			     (u8)(FIELD_GET(DS_LOAN_REQUEST_TICKET_MASK, last) + 1)) |
		  FIELD_PREP(DS_LOAN_REQUEST_ACTION_MASK, action) |
		  FIELD_PREP(DS_LOAN_REQUEST_DESCRIPTORS_MASK, loan->count);
	err = ds_write32(card, DS_REG_LOAN_LIST_LOW, lower_32_bits(loan->list_address)) ?:
	      ds_write32(card, DS_REG_LOAN_LIST_HIGH, upper_32_bits(loan->list_address)) ?:
	      ds_write32(card, DS_REG_LOAN_REQUEST, request) ?:
	      ds_read32(card, DS_REG_LOAN_REQUEST, &arrived);
	/* A card from before the loan has zeros here, and so holds none. */
	return err || (arrived != request && arrived != 0) ? -EIO : 0;
}

/* Only a reset leads out of this, and after one the card does not touch the memory unasked. */
static bool ds_cut_off(struct pci_dev *pdev)
{
	u16 command;

	return !pci_device_is_present(pdev) ||
	       (!pci_read_config_word(pdev, PCI_COMMAND, &command) &&
		!(command & PCI_COMMAND_MASTER));
}

/* Returns what the card holds after `action`, or -ETIMEDOUT. */
static int ds_ask(struct ds_card *card, enum ds_action action)
{
	unsigned long deadline = jiffies + DS_ANSWER_TIME;
	bool sent = false;

	do {
		int holding;

		sent = sent || !ds_request(card, action);
		holding = sent ? ds_holding(card) : -EIO;
		if (holding >= 0)
			return holding;
		if (holding == -EIO && action == DS_TAKE_BACK && ds_cut_off(card->pdev))
			return DS_NO_LOAN;
		if (holding == -EIO && action != DS_TAKE_BACK)
			break;
		msleep(20);
	} while (time_before(jiffies, deadline));
	return -ETIMEDOUT;
}

static void ds_set_loan(struct ds_card *card, struct ds_loan *loan)
{
	lockdep_assert_held(&card->table.lock);
	card->table.loan = loan;
	WRITE_ONCE(card->table.bytes, loan ? loan->bytes : 0);
}

static void ds_end_loan(struct ds_card *card)
{
	ds_loan_free(&card->pdev->dev, card->table.loan);
	ds_set_loan(card, NULL);
}

static int ds_take_back(struct ds_card *card)
{
	if (!card->table.loan)
		return 0;
	if (ds_ask(card, DS_TAKE_BACK) != DS_NO_LOAN && !ds_cut_off(card->pdev))
		return -ETIMEDOUT;
	ds_end_loan(card);
	return 0;
}

static void ds_watch_later(struct ds_card *card)
{
	/* Freezable: between a hibernation image and its use, the table must not change. */
	queue_delayed_work(system_freezable_power_efficient_wq, &card->table.watch, DS_WATCH_TIME);
}

static int ds_lend(struct ds_card *card, size_t bytes)
{
	ds_set_loan(card, ds_loan_alloc(&card->pdev->dev, bytes));
	if (!card->table.loan)
		return -ENOMEM;
	ds_watch_later(card);
	return ds_ask(card, DS_LEND) == DS_HELD ? 0 : ds_take_back(card) ?: -EIO;
}

/* The card ends a loan by itself when the volume is locked, or its SSD lost. */
static void ds_watch(struct work_struct *work)
{
	struct ds_card *card = container_of(work, struct ds_card, table.watch.work);
	int holding;

	if (!mutex_trylock(&card->table.lock)) {
		ds_watch_later(card);
		return;
	}
	if (card->table.loan) {
		holding = ds_holding(card);
		if (holding == DS_ASKING)
			ds_request(card, DS_LEND_AGAIN);
		if (holding == DS_NO_LOAN)
			ds_end_loan(card);
		else
			ds_watch_later(card);
	}
	mutex_unlock(&card->table.lock);
}

static ssize_t table_bytes_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%zu\n", READ_ONCE(ds_card_of(dev)->table.bytes));
}

static ssize_t table_bytes_store(struct device *dev, struct device_attribute *attr,
				 const char *buf, size_t count)
{
	struct ds_card *card = ds_card_of(dev);
	unsigned long bytes;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	err = kstrtoul(buf, 10, &bytes);
	if (err || (bytes && bytes < DS_SMALLEST_TABLE))
		return -EINVAL;
	if (mutex_lock_interruptible(&card->table.lock))
		return -ERESTARTSYS;
	err = ds_take_back(card);
	if (!err && bytes)
		err = ds_lend(card, bytes);
	mutex_unlock(&card->table.lock);
	return err ?: count;
}
static DEVICE_ATTR_RW(table_bytes);

static struct attribute *ds_table_attrs[] = { &dev_attr_table_bytes.attr, NULL };

const struct attribute_group ds_table_group = { .attrs = ds_table_attrs };

static void ds_take_back_for_good(struct ds_card *card)
{
	mutex_lock(&card->table.lock);
	if (ds_take_back(card)) {
		dev_err(&card->pdev->dev, "the card does not answer, so its table's %zu bytes stay taken\n",
			card->table.bytes);
		ds_set_loan(card, NULL);
	}
	mutex_unlock(&card->table.lock);
}

/* A volume that stays unlocked through kexec then has no log to replay. */
static int ds_before_reboot(struct notifier_block *block, unsigned long action, void *unused)
{
	ds_take_back_for_good(container_of(block, struct ds_card, table.reboot));
	return NOTIFY_DONE;
}

void ds_table_start(struct ds_card *card)
{
	mutex_init(&card->table.lock);
	INIT_DELAYED_WORK(&card->table.watch, ds_watch);
	card->table.reboot.notifier_call = ds_before_reboot;
	register_reboot_notifier(&card->table.reboot);
}

/* Call it once the file in sysfs is gone, and before the BAR is. */
void ds_table_stop(struct ds_card *card)
{
	unregister_reboot_notifier(&card->table.reboot);
	ds_take_back_for_good(card);
	cancel_delayed_work_sync(&card->table.watch);
	mutex_destroy(&card->table.lock);
}
