// SPDX-License-Identifier: GPL-2.0-only
/* Every access that the kernel makes to a card's registers. */
#include <linux/io.h>

#include "dshield.h"

#ifndef CONFIG_64BIT
#error "A counter is read with one 64-bit load, so that it never tears"
#endif

/* Some hosts treat a read that nothing answers as a fatal error, so avoid those we can foresee. */
static int ds_reachable(struct ds_card *card)
{
	struct pci_dev *pdev = card->pdev;

	lockdep_assert_held(&card->bar_lock);
	if (!card->bar)
		return -ENODEV;
	if (pci_channel_offline(pdev) || pdev->current_state != PCI_D0 || pdev->block_cfg_access)
		return -EIO;
	return 0;
}

static void __iomem *ds_register(struct ds_card *card, u32 offset)
{
	if (offset >= DS_LOAN_OFFSET)
		return card->loan_registers + (offset - DS_LOAN_OFFSET);
	return card->bar + offset;
}

int ds_read32(struct ds_card *card, u32 offset, u32 *value)
{
	unsigned long flags;
	int err;

	raw_spin_lock_irqsave(&card->bar_lock, flags);
	err = ds_reachable(card);
	if (!err)
		*value = readl(ds_register(card, offset));
	raw_spin_unlock_irqrestore(&card->bar_lock, flags);
	return err;
}

int ds_write32(struct ds_card *card, u32 offset, u32 value)
{
	unsigned long flags;
	int err;

	raw_spin_lock_irqsave(&card->bar_lock, flags);
	err = ds_reachable(card);
	if (!err)
		writel(value, ds_register(card, offset));
	raw_spin_unlock_irqrestore(&card->bar_lock, flags);
	return err;
}

static int ds_load_counter(struct ds_card *card, u32 offset, u64 *value)
{
	/* Checked each time: the FPGA can be loaded again under a running host. */
	u32 version = readl(card->bar + DS_REG_VERSION);

	if (version != DS_VERSION_VALUE)
		return PCI_POSSIBLE_ERROR(version) ? -EIO : -EPROTO;
	*value = readq(card->bar + offset);
	return PCI_POSSIBLE_ERROR(*value) ? -EIO : 0;
}

/* Never gives the all ones of a silent card as a count. Safe in any context but NMI. */
int ds_read_counter(struct ds_card *card, u32 offset, u64 *value)
{
	unsigned long flags;
	int err;

	raw_spin_lock_irqsave(&card->bar_lock, flags);
	err = ds_reachable(card) ?: ds_load_counter(card, offset, value);
	raw_spin_unlock_irqrestore(&card->bar_lock, flags);
	return err;
}
