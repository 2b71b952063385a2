// SPDX-License-Identifier: GPL-2.0-only
/* Windows on the BAR: /dev/dshieldN_user, _counters, _regions, _trace, _tap and _memory. */
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "dshield.h"

struct ds_window {
	const char *role;
	u32 offset;
	u32 size;
	umode_t mode;
	/* Bytes in each load. */
	u8 word;
	/* One word a call whatever the count, as XDMA scripts expect. */
	bool single_word;
};

static const struct ds_window ds_windows[DS_WINDOW_COUNT] = {
	[DS_WINDOW_USER] = { "user", 0, DS_REGISTERS_SIZE, 0600, 4, true },
	[DS_WINDOW_COUNTERS] = { "counters", DS_COUNTERS_OFFSET, DS_COUNTERS_SIZE, 0400, 8 },
	[DS_WINDOW_REGIONS] = { "regions", DS_REGIONS_OFFSET, DS_REGIONS_SIZE, 0400, 4 },
	[DS_WINDOW_TRACE] = { "trace", DS_TRACE_OFFSET, DS_TRACE_SIZE, 0400, 4 },
	[DS_WINDOW_TAP] = { "tap", DS_TAP_OFFSET, DS_TAP_END - DS_TAP_OFFSET, 0400, 4 },
	[DS_WINDOW_MEMORY] = { "memory", DS_MEMORY_OFFSET, DS_MEMORY_SIZE, 0600, 1 },
};

/* An open window. A mapping holds its file, so the card's list reaches every mapping. */
struct ds_file {
	struct list_head link;
	struct ds_card *card;
	const struct ds_window *window;
	struct address_space *mapping;
};

static bool ds_writable(const struct ds_window *window)
{
	return window->mode & 0200;
}

static bool ds_is_memory(const struct ds_window *window)
{
	return window == &ds_windows[DS_WINDOW_MEMORY];
}

static int ds_window_open(struct inode *inode, struct file *file)
{
	struct ds_node *node = ds_node_of(file);
	struct ds_card *card = node->card;
	const struct ds_window *window = &ds_windows[node - card->windows];
	struct ds_file *opened;
	int err;

	if ((file->f_mode & FMODE_WRITE) && !ds_writable(window))
		return -EACCES;
	err = ds_is_memory(window) ? ds_memory_check(card) : 0;
	if (err)
		return err;
	opened = kzalloc(sizeof(*opened), GFP_KERNEL);
	if (!opened)
		return -ENOMEM;
	opened->card = card;
	opened->window = window;
	opened->mapping = file->f_mapping;
	get_device(&card->dev);

	mutex_lock(&card->files_lock);
	list_add(&opened->link, &card->files);
	mutex_unlock(&card->files_lock);
	file->private_data = opened;
	return 0;
}

static int ds_window_release(struct inode *inode, struct file *file)
{
	struct ds_file *opened = file->private_data;

	mutex_lock(&opened->card->files_lock);
	list_del(&opened->link);
	mutex_unlock(&opened->card->files_lock);
	put_device(&opened->card->dev);
	kfree(opened);
	return 0;
}

static loff_t ds_window_llseek(struct file *file, loff_t offset, int whence)
{
	struct ds_file *opened = file->private_data;

	return fixed_size_llseek(file, offset, whence, opened->window->size);
}

static int ds_check_access(const struct ds_window *window, size_t count, loff_t pos)
{
	if (!IS_ALIGNED(pos, window->word))
		return -EPROTO;
	return count < window->word ? -EINVAL : 0;
}

static int ds_copy_word(struct ds_file *opened, char __user *buf, loff_t pos)
{
	const struct ds_window *window = opened->window;
	union { u32 narrow; u64 wide; } word;
	int err;

	if (window->word == sizeof(word.wide)) {
		err = ds_read_counter(opened->card, window->offset + pos, &word.wide);
		return err ?: put_user(word.wide, (u64 __user *)buf);
	}
	err = ds_read32(opened->card, window->offset + pos, &word.narrow);
	return err ?: put_user(word.narrow, (u32 __user *)buf);
}

static ssize_t ds_window_read(struct file *file, char __user *buf, size_t count, loff_t *ppos)
{
	struct ds_file *opened = file->private_data;
	const struct ds_window *window = opened->window;
	loff_t pos = *ppos;
	size_t done;
	int err;

	if (!count || pos >= window->size)
		return 0;
	if (ds_is_memory(window))
		return ds_memory_read(opened->card, buf, count, ppos);
	err = ds_check_access(window, count, pos);
	if (err)
		return err;
	count = window->single_word ? window->word : min_t(size_t, count, window->size - pos);

	for (done = 0; done + window->word <= count; done += window->word) {
		err = ds_copy_word(opened, buf + done, pos + done);
		if (err)
			return err;
		cond_resched();
	}
	*ppos = pos + done;
	return done;
}

static ssize_t ds_window_write(struct file *file, const char __user *buf, size_t count,
			       loff_t *ppos)
{
	struct ds_file *opened = file->private_data;
	loff_t pos = *ppos;
	u32 word;
	int err;

	if (pos >= opened->window->size)
		return -ENXIO;
	if (ds_is_memory(opened->window))
		return ds_memory_write(opened->card, buf, count, ppos);
	err = ds_check_access(opened->window, count, pos);
	if (err)
		return err;
	if (get_user(word, (const u32 __user *)buf))
		return -EFAULT;
	err = ds_write32(opened->card, opened->window->offset + pos, word);
	if (err)
		return err;
	*ppos = pos + sizeof(word);
	return sizeof(word);
}

/* Pages go in on demand, so that taking them out again is all that removal needs. */
static vm_fault_t ds_window_fault(struct vm_fault *vmf)
{
	struct ds_file *opened = vmf->vma->vm_file->private_data;
	struct ds_card *card = opened->card;
	unsigned long first = PHYS_PFN(card->bar_start + opened->window->offset);
	vm_fault_t result = VM_FAULT_SIGBUS;

	mutex_lock(&card->files_lock);
	if (!ds_card_gone(card) && vmf->pgoff < PFN_UP(opened->window->size))
		result = vmf_insert_pfn(vmf->vma, vmf->address, first + vmf->pgoff);
	mutex_unlock(&card->files_lock);
	return result;
}

static const struct vm_operations_struct ds_window_vm_ops = { .fault = ds_window_fault };

static void ds_change_vm_flags(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
#ifdef DS_HAVE_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

static int ds_window_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ds_file *opened = file->private_data;
	unsigned long pages = PFN_UP(opened->window->size);
	/* Registers cannot be copied on write, so only a shared mapping may ever be written. */
	bool may_write = vma->vm_flags & VM_SHARED;

	if (ds_card_gone(opened->card))
		return -ENODEV;
	if (!PAGE_ALIGNED(opened->card->bar_start + opened->window->offset))
		return -EOPNOTSUPP;
	if (vma->vm_pgoff >= pages || vma_pages(vma) > pages - vma->vm_pgoff)
		return -EINVAL;
	if (!may_write && (vma->vm_flags & VM_WRITE))
		return -EINVAL;

	ds_change_vm_flags(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP,
			   may_write ? 0 : VM_MAYWRITE);
	if (ds_is_memory(opened->window))
		vma->vm_page_prot = pgprot_writecombine(vma->vm_page_prot);
	else
		vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	vma->vm_ops = &ds_window_vm_ops;
	return 0;
}

static const struct file_operations ds_window_fops = {
	.owner = THIS_MODULE,
	.open = ds_window_open,
	.release = ds_window_release,
	.llseek = ds_window_llseek,
	.read = ds_window_read,
	.write = ds_window_write,
	.mmap = ds_window_mmap,
};

static void ds_unregister_first(struct ds_card *card, int count)
{
	while (count--)
		misc_deregister(&card->windows[count].misc);
}

int ds_windows_register(struct ds_card *card)
{
	int i, err;

	for (i = 0; i < DS_WINDOW_COUNT; i++) {
		err = ds_node_register(&card->windows[i], card, ds_windows[i].role,
				       ds_windows[i].mode, &ds_window_fops);
		if (err) {
			ds_unregister_first(card, i);
			return err;
		}
	}
	return 0;
}

void ds_windows_unregister(struct ds_card *card)
{
	ds_unregister_first(card, DS_WINDOW_COUNT);
}

/* The BAR's addresses may go to another device next, so no process may keep them. */
void ds_windows_revoke(struct ds_card *card)
{
	struct ds_file *opened;

	mutex_lock(&card->files_lock);
	list_for_each_entry(opened, &card->files, link)
		unmap_mapping_range(opened->mapping, 0, 0, 1);
	mutex_unlock(&card->files_lock);
}
