// The engine (crypto, buffers, log and tree): its key, its pauses, and single blocks by hand.
#pragma once

#include "hal/hardware.h"
#include "parse/superblock.h"

#define HOLD_READS MASK(ENGINE__PAUSE_READS)
#define HOLD_WRITES (MASK(ENGINE__PAUSE_WRITES) | MASK(ENGINE__DRAIN))

typedef enum { BLOCK_GOOD, BLOCK_NOT_AUTHENTIC, BLOCK_SSD_ERROR } block_outcome_t;

// A block as the SSD and the associated data name it.
typedef struct {
  uint32_t kind;
  uint32_t address;
  uint64_t position;
} block_t;

bool engine_start(const uint32_t key[8], const uint32_t nonce[3]);
// Whether this flag of the `keys` register comes on within a millisecond.
bool engine_await_keys(uint32_t flag);
// For these three the engine must be quiet, and no node may have been stored since a checkpoint.
// The key in use becomes the earlier one, which only opens blocks.
bool engine_change_key(const uint32_t key[8]);
bool engine_drop_earlier_key(void);
// ENTRY_KEY or 0, as in the entries of the key in use.
void engine_set_key_flag(uint32_t flag);
// Whether a data block is read from the slot of the journal that its entry's `spare` names.
void engine_read_journal(void);
void engine_set_rung(uint32_t rung);
// False on most lab rungs.
bool engine_has_log(void);
void engine_set_layout(const layout_t* layout);
// Whether overwrites go through the journal. Writes must be drained.
void engine_use_journal(bool on);
bool engine_uses_journal(void);
// Fails whatever I/O is left, then erases the key and the nonce counter.
void engine_stop(void);
// While it stops, the status that I/O fails with; else STATUS_OK.
status_t engine_stopping(void);
bool engine_running(void);
// As the board was when the engine started.
bool engine_uses_dram(void);

// Makes the volume read-only until the engine stops.
void engine_freeze(void);
bool engine_frozen(void);
// Freezes it, and fails reads too.
void engine_lose_ssd(void);
// Fails all I/O with this status, or none with STATUS_OK.
void engine_refuse(status_t status);
// While on, I/O that has not been admitted is aborted, whatever holds it.
void engine_abort_io(bool on);
// The same, with STATUS_RETRY_LATER.
void engine_turn_away_io(bool on);
// Opens secure memory, if there is DRAM. It needs its key first.
void engine_open_memory(void);
// Whether leaves lie in the table. Switching it off also forgets that it was lost.
void engine_use_hmb(bool in_use);
void engine_lose_hmb(void);
// While the tree is off, lookups fail and updates are dropped.
void engine_switch_tree(bool on);
bool engine_tree_is_off(void);
// While on, writes stay out of the tree. TREE_HELD says when the last has arrived.
void engine_hold_tree(bool on);
// The blocks that the next trim, replay or drop is about.
void engine_set_range(extent_t range);

// Pauses I/O, until engine_release() is given the value returned.
uint32_t engine_hold(uint32_t holds);
void engine_release(uint32_t held_before);
// A pause of all I/O that outlasts every engine_release().
void engine_park(bool on);
// Within a hold on writes: whether records are committed without waiting for more.
void engine_drain_log(bool on);
// Narrows a hold on all I/O to the writes of these blocks, and whatever queues behind one.
void engine_hold_only(extent_t range);
// How long some I/O has been paused, without a break.
uint32_t engine_held_for(void);
// False if the engine froze first, or made no progress in over two minutes.
bool engine_await(uint32_t event);
// The same for an operation that uses the `entry` register, which background duties must then
// leave alone. One that only reads goes on in a frozen engine, as long as there is an SSD.
bool engine_await_operation(uint32_t idle_event, bool writes);
bool engine_operation_pending(void);
// The duty of the tree's faults does not run again until that operation has ended.
void engine_put_off_faults(void);
// For bits of a register that have no event.
bool engine_await_clear(const volatile uint32_t* word, uint32_t bits);
// Waits until nothing moves, even in a frozen engine.
bool engine_await_stillness(void);

void engine_write_entry(const entry_t* entry);
void engine_read_entry(entry_t* entry);
// Opens a log block or superblock into the scratch page.
block_outcome_t engine_open(block_t block);
// The same for a data block or node, which has its entry elsewhere.
block_outcome_t engine_open_with(block_t block, const entry_t* entry);
// Checks a data block or node against an entry, and leaves the scratch page alone.
block_outcome_t engine_check(block_t block, const entry_t* entry);
// Writes the scratch page durably.
bool engine_seal(block_t block);
// Seals the scratch page as data, or opens what was last sealed so, without the SSD.
bool engine_loop_back(uint32_t position, uint32_t action, block_outcome_t expected);
