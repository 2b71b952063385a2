"""The structures of format 2 at block level, and how a volume is read back from them.

Sealing is symbolic: a block is authentic if it is what was sealed for that place with that nonce.
Addresses are ("data", block), ("journal", slot), ("leaf", index, slot), ("spare", number),
("top", slot, copy), ("log", place, copy) and ("super", copy).
"""

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

LEAVES, FANOUT = 3, 3
BLOCKS = LEAVES * FANOUT
LOG_BLOCKS, RECORDS, JOURNAL_SLOTS = 16, 3, 8
COPIES, SUPERBLOCKS = (0, 1), (0, 1, 2)
ZEROS, LOST = "zeros", "lost"
PROBES = (8, 4, 2, 1, 3)

nonces = count(1)


class Sealed(NamedTuple):
    kind: str
    position: int
    nonce: int
    content: object


class NodeEntry(NamedTuple):
    nonce: int | str  # Or ZEROS.
    slot: int
    moved: tuple[int, int] | None = None  # A slot that could not be written, and its spare.

    def leaf_address(self, index):
        if self.moved and self.moved[0] == self.slot:
            return "spare", self.moved[1]
        return "leaf", index, self.slot


class Record(NamedTuple):
    block: int
    entry: int | str  # A nonce, or ZEROS.


class LogBlock(NamedTuple):
    unlock: int
    durable: int  # Both copies of each log block below this were durable when it was written.
    horizon: int  # And so was the data of each record below this, at home.
    journal: int  # The first record's slot.
    records: tuple[Record, ...]


class Anchor(NamedTuple):
    """Each record of this unlock below `place` is final."""

    unlock: int
    place: int


class Superblock(NamedTuple):
    generation: int
    unlock: int
    root: NodeEntry
    tail: int = 0
    durable: int = 0
    horizon: int = 0
    spares_used: int = 0
    history: tuple[Anchor, ...] = ()


class DamageError(Exception):
    """Something is gone that was durable, and the volume opens only if the user accepts that."""


class RollbackError(DamageError):
    pass


def seal(kind, position, content):
    return Sealed(kind, position, next(nonces), content)


def opened(drive, address, kind, position, nonce=None):
    """Return the block at `address` if it is authentic. One with no `nonce` holds its own."""
    block = drive.read(address)
    if isinstance(block, Sealed) and block[:2] == (kind, position) and nonce in (None, block.nonce):
        return block
    return None


def log_address(number, copy):
    return "log", number % LOG_BLOCKS, copy


@dataclass
class Found:
    """What is on a drive, found without writing to it."""

    superblock: Superblock
    generations: list[int]  # Of the superblock's copies; 0 for a bad one.
    leaves: list[NodeEntry]
    durable: int
    horizon: int
    final: int = 0
    log: list[Sealed] = field(default_factory=list)
    entries: dict[int, int | str] = field(default_factory=dict)
    dirty: set[int] = field(default_factory=set)
    only_in_journal: dict[int, Sealed] = field(default_factory=dict)


def examine(drive, keeps, anchor=None):
    """`keeps(rule)` is false for the one rule that a test leaves out."""
    copies = [opened(drive, ("super", copy), "super", copy) for copy in SUPERBLOCKS]
    if not any(copies):
        raise DamageError("no superblock")
    superblock = max((block.content for block in copies if block), key=lambda it: it.generation)
    generations = [block.content.generation if block else 0 for block in copies]
    leaves = read_top(drive, superblock.root)
    found = Found(superblock, generations, leaves, superblock.durable, superblock.horizon)
    read_log(drive, found, keeps)
    if anchor:
        hold_to_anchor(found, anchor, keeps)

    for index, entry in enumerate(leaves):
        leaf = opened(drive, entry.leaf_address(index), "leaf", index, entry.nonce)
        entries = leaf.content if leaf else [ZEROS if entry.nonce == ZEROS else LOST] * FANOUT
        found.entries.update(enumerate(entries, index * FANOUT))
    for block in found.log:
        for slot, record in enumerate(block.content.records, block.content.journal):
            replay(drive, found, block.position, record, slot % JOURNAL_SLOTS)
    return found


def read_top(drive, root):
    if root.nonce == ZEROS:
        return [NodeEntry(ZEROS, 0)] * LEAVES
    for copy in COPIES:
        if top := opened(drive, ("top", root.slot, copy), "top", 0, root.nonce):
            return [*top.content]
    raise DamageError("both copies of the top node")


def read_log(drive, found, keeps):
    superblock = found.superblock
    limit = superblock.tail + LOG_BLOCKS

    def belonging(number):
        for copy in COPIES if number < limit else ():
            block = opened(drive, log_address(number, copy), "log", number)
            if block and (
                block.content.unlock == superblock.unlock or not keeps("a_block_names_its_unlock")
            ):
                return block
        return None

    # Log blocks land in any order, so a gap alone is no damage. A later block tells if it is.
    last, before = superblock.tail - 1, None
    while last != before:
        before = last
        for step in PROBES if keeps("the_survey_looks_past_gaps") else (1,):
            if block := belonging(last + step):
                last += step
                found.durable = max(found.durable, block.content.durable)
                found.horizon = max(found.horizon, block.content.horizon)
    found.final = found.horizon

    for number in range(superblock.tail, max(last + 1, found.durable)):
        if not (block := belonging(number)):
            if number < found.durable and keeps("a_gap_in_the_durable_log_is_said"):
                raise DamageError(f"both copies of log block {number}")
            break
        found.log.append(block)


def hold_to_anchor(found, anchor, keeps):
    superblock = found.superblock
    if anchor.unlock == superblock.unlock:
        if superblock.tail + len(found.log) < anchor.place and keeps("the_log_reaches_the_anchor"):
            raise RollbackError
        if keeps("records_below_the_anchor_are_final"):
            found.final = max(found.final, anchor.place)
        # The card's own place may lie past the horizon, with data that is only in the journal.
        if not keeps("an_anchor_leaves_the_horizon_alone"):
            found.horizon = found.final
        return
    end = dict(superblock.history).get(anchor.unlock)
    if end is None or (end < anchor.place and keeps("the_history_says_where_an_unlock_ended")):
        raise RollbackError


def replay(drive, found, number, record, slot):
    block, entry = record
    in_journal = None
    is_settled = number < found.horizon or entry == ZEROS
    if not (is_settled or opened(drive, ("data", block), "data", block, entry)):
        in_journal = opened(drive, ("journal", slot), "data", block, entry)
        if not in_journal and number >= found.final:
            return
    found.entries[block] = entry
    found.dirty.add(block // FANOUT)
    found.only_in_journal.pop(block, None)
    if in_journal:
        found.only_in_journal[block] = in_journal
