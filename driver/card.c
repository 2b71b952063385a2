// SPDX-License-Identifier: GPL-2.0-only
/* A card's lifetime. */
#include <linux/io.h>
#include <linux/slab.h>

#include "dshield.h"

static_assert(DS_TAP_END <= DS_REGISTERS_SIZE);
/* They aim the card's DMA, so no window may reach them. */
static_assert(DS_LOAN_OFFSET >= DS_REGISTERS_SIZE);

struct class ds_class = { .name = "dshield" };

static const struct attribute_group *ds_card_groups[] = {
	&ds_counters_group, &ds_table_group, NULL
};

static void ds_card_release(struct device *dev)
{
	struct ds_card *card = ds_card_of(dev);

	mutex_destroy(&card->files_lock);
	pci_dev_put(card->pdev);
	kfree(card);
}

/* Cuts off files and events that are still open: their next access fails. */
static void ds_card_unmap(struct ds_card *card)
{
	void __iomem *bar = card->bar;

	ds_table_stop(card);
	raw_spin_lock_irq(&card->bar_lock);
	WRITE_ONCE(card->bar, NULL);
	raw_spin_unlock_irq(&card->bar_lock);

	ds_windows_revoke(card);
	wake_up_all(&card->event_wait);
	if (card->memory)
		pci_iounmap(card->pdev, card->memory);
	if (card->loan_registers)
		pci_iounmap(card->pdev, card->loan_registers);
	pci_iounmap(card->pdev, bar);
}

static struct ds_card *ds_card_alloc(struct pci_dev *pdev)
{
	struct ds_card *card = kzalloc(sizeof(*card), GFP_KERNEL);

	if (!card)
		return NULL;
	card->pdev = pci_dev_get(pdev);
	card->bar_start = pci_resource_start(pdev, DS_BAR);
	card->bar_size = pci_resource_len(pdev, DS_BAR);
	raw_spin_lock_init(&card->bar_lock);
	mutex_init(&card->files_lock);
	INIT_LIST_HEAD(&card->files);
	init_waitqueue_head(&card->event_wait);

	device_initialize(&card->dev);
	card->dev.class = &ds_class;
	card->dev.parent = &pdev->dev;
	card->dev.groups = ds_card_groups;
	card->dev.release = ds_card_release;
	return card;
}

struct ds_card *ds_card_create(struct pci_dev *pdev, int number)
{
	struct ds_card *card;
	int err;

	if (!(pci_resource_flags(pdev, DS_BAR) & IORESOURCE_MEM) ||
	    !pdev->resource[DS_BAR].parent ||
	    pci_resource_len(pdev, DS_BAR) < DS_LOAN_OFFSET + DS_LOAN_SIZE)
		return ERR_PTR(-ENXIO);

	card = ds_card_alloc(pdev);
	if (!card)
		return ERR_PTR(-ENOMEM);
	err = dev_set_name(&card->dev, "dshield%d", number);
	if (err)
		goto put;

	/* nvme has reserved every BAR, and never touches this one. */
	card->bar = pci_iomap(pdev, DS_BAR, DS_REGISTERS_SIZE);
	if (!card->bar) {
		err = -ENOMEM;
		goto put;
	}
	ds_table_start(card);
	card->loan_registers = pci_iomap_range(pdev, DS_BAR, DS_LOAN_OFFSET, DS_LOAN_SIZE);
	err = card->loan_registers ? ds_memory_map(card) ?: device_add(&card->dev) : -ENOMEM;
	if (err)
		goto unmap;
	err = ds_windows_register(card);
	if (err)
		goto delete;
	err = ds_events_start(card);
	if (err)
		goto unregister_windows;
	err = ds_pmu_attach(card);
	if (err)
		goto stop_events;

	dev_info(&card->dev, "card at %s\n", pci_name(pdev));
	return card;

stop_events:
	ds_events_stop(card);
unregister_windows:
	ds_windows_unregister(card);
delete:
	device_del(&card->dev);
unmap:
	ds_card_unmap(card);
put:
	put_device(&card->dev);
	return ERR_PTR(err);
}

void ds_card_destroy(struct ds_card *card)
{
	ds_pmu_detach(card);
	ds_events_stop(card);
	ds_windows_unregister(card);
	device_del(&card->dev);
	ds_card_unmap(card);
	put_device(&card->dev);
}
