// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds D-Shield cards. A card is one PCI function, which belongs to the nvme
 * driver, so this module binds nothing: it watches the bus, and serves a card
 * for as long as nvme is bound to it. Only then are its BARs assigned and
 * certain not to be in a virtual machine's hands.
 */
#include <linux/idr.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "dshield.h"

/* Keeps a card's number from its discovery to its removal, across rebinding. */
struct ds_slot {
	struct list_head link;
	struct pci_dev *pdev;
	struct ds_card *card;
	int number;
};

static const struct pci_device_id ds_ids[] = {
	{ PCI_DEVICE(DS_PCI_VENDOR, DS_PCI_DEVICE) },
	{ }
};
MODULE_DEVICE_TABLE(pci, ds_ids);

/* Protects ds_slots and each slot's card. Nests inside the PCI device's lock. */
static DEFINE_MUTEX(ds_slots_lock);
static LIST_HEAD(ds_slots);
static DEFINE_IDA(ds_numbers);

static struct ds_slot *ds_slot_find(struct pci_dev *pdev)
{
	struct ds_slot *slot;

	list_for_each_entry(slot, &ds_slots, link)
		if (slot->pdev == pdev)
			return slot;
	return NULL;
}

static struct ds_slot *ds_slot_add(struct pci_dev *pdev)
{
	struct ds_slot *slot = kzalloc(sizeof(*slot), GFP_KERNEL);

	if (!slot)
		return NULL;
	slot->number = ida_alloc(&ds_numbers, GFP_KERNEL);
	if (slot->number < 0) {
		kfree(slot);
		return NULL;
	}
	slot->pdev = pci_dev_get(pdev);
	list_add_tail(&slot->link, &ds_slots);
	return slot;
}

static void ds_slot_attach(struct ds_slot *slot)
{
	struct device *dev = &slot->pdev->dev;
	struct ds_card *card;

	if (slot->card || !dev->driver || strcmp(dev->driver->name, "nvme"))
		return;
	card = ds_card_create(slot->pdev, slot->number);
	if (IS_ERR(card))
		dev_err(dev, "cannot set up dshield%d: %pe\n", slot->number, card);
	else
		slot->card = card;
}

static void ds_slot_detach(struct ds_slot *slot)
{
	if (slot->card)
		ds_card_destroy(slot->card);
	slot->card = NULL;
}

static void ds_slot_remove(struct ds_slot *slot)
{
	ds_slot_detach(slot);
	list_del(&slot->link);
	ida_free(&ds_numbers, slot->number);
	pci_dev_put(slot->pdev);
	kfree(slot);
}

static void ds_follow(struct pci_dev *pdev, unsigned long action)
{
	struct ds_slot *slot;

	if (!pci_match_id(ds_ids, pdev))
		return;

	mutex_lock(&ds_slots_lock);
	slot = ds_slot_find(pdev);
	if (!slot && (action == BUS_NOTIFY_ADD_DEVICE || action == BUS_NOTIFY_BOUND_DRIVER))
		slot = ds_slot_add(pdev);
	if (slot && action == BUS_NOTIFY_BOUND_DRIVER)
		ds_slot_attach(slot);
	else if (slot && action == BUS_NOTIFY_UNBIND_DRIVER)
		ds_slot_detach(slot);
	else if (slot && action == BUS_NOTIFY_DEL_DEVICE)
		ds_slot_remove(slot);
	mutex_unlock(&ds_slots_lock);
}

static int ds_bus_notify(struct notifier_block *block, unsigned long action, void *dev)
{
	ds_follow(to_pci_dev((struct device *)dev), action);
	return NOTIFY_DONE;
}

static struct notifier_block ds_notifier = { .notifier_call = ds_bus_notify };

/* The caller keeps devices from coming and going. */
static void ds_scan(void)
{
	struct pci_dev *pdev = NULL;

	while ((pdev = pci_get_device(DS_PCI_VENDOR, DS_PCI_DEVICE, pdev))) {
		/* Waits out a probe or an unbind that is under way. */
		device_lock(&pdev->dev);
		ds_follow(pdev, BUS_NOTIFY_BOUND_DRIVER);
		device_unlock(&pdev->dev);
	}
}

static int __init ds_init(void)
{
	int err;

	err = class_register(&ds_class);
	if (err)
		return err;
	err = ds_pmu_init();
	if (err)
		goto unregister_class;

	pci_lock_rescan_remove();
	err = bus_register_notifier(&pci_bus_type, &ds_notifier);
	if (!err)
		ds_scan();
	pci_unlock_rescan_remove();
	if (err)
		goto exit_pmu;
	return 0;

exit_pmu:
	ds_pmu_exit();
unregister_class:
	class_unregister(&ds_class);
	return err;
}
module_init(ds_init);

static void __exit ds_exit(void)
{
	struct ds_slot *slot, *next;

	/* With no notifier, a removal would pull a card's parent from under it. */
	pci_lock_rescan_remove();
	bus_unregister_notifier(&pci_bus_type, &ds_notifier);
	list_for_each_entry_safe(slot, next, &ds_slots, link)
		ds_slot_remove(slot);
	pci_unlock_rescan_remove();

	ida_destroy(&ds_numbers);
	ds_pmu_exit();
	class_unregister(&ds_class);
}
module_exit(ds_exit);

MODULE_DESCRIPTION("Table memory, registers, counters and events of the D-Shield card");
MODULE_LICENSE("GPL");
