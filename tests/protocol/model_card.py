"""What the card writes under format 2, and in which order.

Each public method is one step, and a test may take them in any order. `self.keeps(rule)` marks a
rule that a test leaves out, to show that it is needed.
"""

from dataclasses import dataclass

from model_drive import GARBAGE
from model_format import (
    COPIES,
    FANOUT,
    JOURNAL_SLOTS,
    LEAVES,
    LOG_BLOCKS,
    LOST,
    RECORDS,
    SUPERBLOCKS,
    ZEROS,
    Anchor,
    LogBlock,
    NodeEntry,
    Record,
    Sealed,
    Superblock,
    examine,
    log_address,
    nonces,
    opened,
    seal,
)

# A checkpoint needs log blocks of its own.
LOG_RESERVE = 4
# A Flush over no more writes than this sends them to the journal.
SMALL_FLUSH = 2


def format_drive(drive):
    empty = Superblock(1, next(nonces), NodeEntry(ZEROS, 0))
    for copy in SUPERBLOCKS:
        drive.write(("super", copy), seal("super", copy, empty))
    drive.flush()


@dataclass
class Queued:
    """A write or trim that is in the log, and not yet in the tree."""

    number: int
    record: Record
    data: Sealed | None
    slot: int
    in_journal: bool = False


class Card:
    def __init__(self, drive, without=None, anchor=None):
        """Unlock the volume: recover it, store everything, and start an empty log."""
        self.drive = drive
        self.keeps = lambda rule: rule != without
        found = examine(drive, self.keeps, anchor)
        self.superblock, self.spares_used = found.superblock, found.superblock.spares_used
        self.leaves, self.entries, self.dirty = found.leaves, found.entries, found.dirty
        self.head = self.superblock.tail + len(found.log)
        self.durable = self.horizon = self.said_horizon = self.head
        self.records, self.queue, self.deallocates = [], [], set()
        self.next_slot, self.slot_users = 0, {}
        # The sweep's next leaf, and for each leaf the place below which its stored copy is whole.
        self.cursor, self.covered = 0, [self.head] * LEAVES
        # Else one cut after another could tear the last good copy.
        self.superblocks = SUPERBLOCKS
        if self.keeps("the_worst_superblock_is_written_first"):
            self.superblocks = sorted(SUPERBLOCKS, key=found.generations.__getitem__)
        self._recover(found)
        #: What a host may save as its anchor, and what the card keeps until it loses power.
        self.anchor = self.flushed = Anchor(self.superblock.unlock, self.head)

    def _recover(self, found):
        old = self.superblock
        # An outdated copy names the very slots that the checkpoint below will take.
        are_alike = len(set(found.generations)) == 1
        # A copy that a cut lost, or that cannot be read just now, may be one generation ahead.
        leap = 2 if self.keeps("a_mended_superblock_skips_one") else 1
        if not are_alike and self.keeps("recovery_mends_the_superblocks_first"):
            self._store_superblock(step=leap)
        if self.keeps("recovery_mends_the_log_first"):
            for block in found.log[max(found.durable - old.tail, 0) :]:
                for address in (log_address(block.position, copy) for copy in COPIES):
                    if self.drive.read(address) != block:
                        self.drive.write(address, block)
            self.drive.flush()
        for block, data in found.only_in_journal.items():
            self.drive.write(("data", block), data)
        for index in sorted(self.dirty):
            self._store_leaf(index)
        if are_alike and self.keeps("every_unlock_outranks_a_lost_superblock"):
            lost_one_is_last = self.keeps("another_copy_gets_ahead_of_the_lost_one")
            self._store_superblock(step=leap, backwards=lost_one_is_last)
        history = (Anchor(old.unlock, found.final), *old.history)
        self._commit_tree(unlock=next(nonces), history=history)

    # The host's requests.

    def read(self, block):
        """Return the block's content, ZEROS, or LOST for an error."""
        for queued in reversed(self.queue):
            if queued.record.block == block:
                return queued.data.content if queued.data else ZEROS
        entry = self.entries[block]
        data = opened(self.drive, ("data", block), "data", block, entry)
        return data.content if data else ZEROS if entry == ZEROS else LOST

    def write(self, block, content):
        overwrites = self.read(block) != ZEROS
        queued = self._enqueue(block, seal("data", block, content))
        if overwrites and self.drive.tears and self.keeps("an_overwrite_goes_through_the_journal"):
            self._journal(queued)
        if self.keeps("a_write_cancels_its_deallocate"):
            self.deallocates.discard(block)

    def trim(self, block):
        self._enqueue(block, None)

    def flush(self):
        """Through the journal this takes one Flush of the drive; else two."""
        writes = [queued for queued in self.queue if queued.data]
        is_enough = len(writes) <= SMALL_FLUSH
        for queued in writes if is_enough else ():
            if not self._journal(queued) and self.keeps("a_failed_journal_write_is_made_up_for"):
                is_enough = False
        self.commit() if is_enough else self._drain()
        self.flushed = Anchor(self.superblock.unlock, self.head)

    # The card's own steps.

    def commit(self):
        """Group commit: one Flush covers every log block and journal slot written so far."""
        self.close()
        self._sync()

    def close(self, even_if_empty=False):
        if self.records or even_if_empty:
            first_slot = self.next_slot - len(self.records)
            content = self.superblock.unlock, self.durable, self.horizon, first_slot
            block = seal("log", self.head, LogBlock(*content, (*self.records,)))
            for copy in COPIES if self.keeps("the_log_has_two_copies") else COPIES[:1]:
                self.drive.write(log_address(self.head, copy), block)
            self.head, self.records, self.said_horizon = self.head + 1, [], self.horizon

    def issue(self):
        """Put in its place each block whose record is durable."""
        limit = self.durable if self.keeps("a_record_is_durable_first") else self.head
        while self.queue and self.queue[0].number < limit:
            queued = self.queue.pop(0)
            block, entry = queued.record
            # If this fails, the entry makes sure that the old data is never taken for the new.
            if queued.data:
                self.drive.write(("data", block), queued.data)
            elif all(later.record.block != block for later in self.queue):
                self.deallocates.add(block)
            self.entries[block] = entry
            self.dirty.add(block // FANOUT)

    def deallocate(self):
        while self.deallocates:
            self.drive.write(("data", self.deallocates.pop()), GARBAGE)

    def settle(self):
        """Make the horizon durable. The card does so soon after a Flush, and for an anchor."""
        self._make_room()
        self._drain()
        if self.said_horizon < self.horizon and self.keeps("the_horizon_is_made_durable"):
            self.close(even_if_empty=True)
        self._sync()
        self.anchor = Anchor(self.superblock.unlock, self.said_horizon)

    def sweep(self):
        """One segment of the rolling checkpoint, after which I/O goes on."""
        index, self.cursor = self.cursor, (self.cursor + 1) % LEAVES
        self.covered[index] = self.head
        if self.queue and self.keeps("the_tail_stays_behind_queued_writes"):
            self.covered[index] = self.queue[0].number
        if index in self.dirty:
            self._store_leaf(index)
        if not self.keeps("the_tail_stays_a_lap_behind"):
            self.covered = [self.covered[index]] * LEAVES
        self._commit_tree()

    def checkpoint(self):
        """Store everything, as `lock` does."""
        self._drain()
        for index in sorted(self.dirty):
            self._store_leaf(index)
        self.covered = [self.head] * LEAVES
        self._commit_tree()

    def _drain(self):
        self.commit()
        self.issue()
        self._sync()

    def _make_room(self):
        if self.head - self.superblock.tail > LOG_BLOCKS - LOG_RESERVE:
            self.checkpoint()

    def _enqueue(self, block, data):
        self._make_room()
        if len(self.records) == RECORDS:
            self.close()
        slot = self.next_slot % JOURNAL_SLOTS
        is_taken = self.slot_users.get(slot, -1) >= self.horizon
        if is_taken and self.keeps("a_journal_slot_outlasts_the_write_home"):
            self._drain()
        self.next_slot, self.slot_users[slot] = self.next_slot + 1, self.head
        self.records.append(Record(block, data.nonce if data else ZEROS))
        self.queue.append(Queued(self.head, self.records[-1], data, slot))
        return self.queue[-1]

    def _journal(self, queued):
        if not queued.in_journal:
            queued.in_journal = self.drive.write(("journal", queued.slot), queued.data)
        return queued.in_journal

    def _sync(self):
        self.drive.flush()
        self.durable = self.head
        waiting = [queued for queued in self.queue if queued.data]
        if not self.keeps("the_horizon_means_at_home"):
            waiting = [queued for queued in waiting if not queued.in_journal]
        self.horizon = min([self.durable, *(queued.number for queued in waiting)])

    def _store_leaf(self, index):
        self.dirty.discard(index)
        blocks = range(index * FANOUT, (index + 1) * FANOUT)
        leaf = seal("leaf", index, tuple(self.entries[block] for block in blocks))
        entry = self.leaves[index]._replace(nonce=leaf.nonce)
        if self.keeps("a_node_takes_its_other_slot"):
            entry = entry._replace(slot=1 - entry.slot)
        is_written = self.drive.write(entry.leaf_address(index), leaf)
        if not is_written and self.keeps("an_unwritable_slot_moves_to_a_spare"):
            entry = entry._replace(moved=(entry.slot, self.spares_used))
            self.spares_used += 1
            self.drive.write(entry.leaf_address(index), leaf)
        self.leaves[index] = entry

    def _commit_tree(self, **changes):
        top, slot = seal("top", 0, (*self.leaves,)), 1 - self.superblock.root.slot
        for copy in COPIES if self.keeps("inner_nodes_have_two_copies") else COPIES[:1]:
            self.drive.write(("top", slot, copy), top)
        if self.keeps("nodes_are_durable_before_the_superblock"):
            self._sync()
        self._store_superblock(
            root=NodeEntry(top.nonce, slot),
            tail=min(self.covered),
            durable=self.durable,
            horizon=self.horizon,
            spares_used=self.spares_used,
            **changes,
        )

    def _store_superblock(self, step=1, backwards=False, **changes):
        generation = self.superblock.generation + step
        self.superblock = self.superblock._replace(generation=generation, **changes)
        # Only after the last of these is a slot or log block used again.
        order = self.superblocks[::-1] if backwards else self.superblocks
        for copy in order if self.keeps("every_superblock_lets_go") else (0,):
            self.drive.write(("super", copy), seal("super", copy, self.superblock))
            if self.keeps("superblocks_are_written_in_turn"):
                self.drive.flush()
        self.drive.flush()
