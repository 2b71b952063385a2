"""Reads a volume's blocks by walking its tree, with the log laid over it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache
from itertools import groupby
from typing import Self

from dshield.device.vendor import DamageError, MissingAnchorError, OtherKeyError, RollbackError
from dshield.errors import IntegrityError
from dshield.format.checkpoint import Checkpoint
from dshield.format.layout import (
    BLOCK_SIZE,
    COPY_NAMES,
    FANOUT,
    require_drive_size,
    superblock_blocks,
)
from dshield.format.sealed import (
    ENTRY_SIZE,
    KIND_DATA,
    KIND_SUPERBLOCK,
    LOST,
    LOST_ENTRY,
    SLOT,
    STORED,
    ZEROS,
    ZEROS_ENTRY,
    Unsealer,
    entry_state,
    spare_of,
)
from dshield.format.superblock import Superblock
from dshield.image.drive import Drive
from dshield.image.log import Progress, Replay
from dshield.volume.report import Cause, Report

_MAX_NAMED_COPIES = 64
_CACHED_NODES = 256


class Content(Enum):
    DATA = "data"
    ZEROS = "zeros"
    BAD = "bad"


@dataclass(frozen=True)
class Extent:
    """Blocks of one kind. `data` is set for DATA, and `cause` means something for BAD."""

    first: int
    count: int
    kind: Content
    data: bytes = b""
    cause: Cause = "tree"


def choose_superblock(
    drive: Drive, unsealer: Unsealer, drive_blocks: int
) -> tuple[Superblock, list[str]]:
    """The superblock that counts, and the names of the damaged copies."""
    found = {}
    for copy, block in enumerate(superblock_blocks(drive_blocks)):
        raw = drive.read_or_nothing(block)
        plaintext = unsealer.open_with_own_entry(raw, KIND_SUPERBLOCK, copy)
        superblock = Superblock.parse(plaintext) if plaintext else None
        # The header may be from before the volume grew.
        if superblock and superblock.layout.drive_blocks >= drive_blocks:
            found[COPY_NAMES[copy]] = superblock
    if not found:
        raise OtherKeyError(
            f"no superblock of {drive.name} is authentic: "
            "all are damaged, or the header is another volume's",
            "Use another copy of the drive, or the right header with --header.",
        )
    best = max(found.values(), key=lambda superblock: (superblock.version, superblock.generation))
    names = COPY_NAMES if best.version > 1 else COPY_NAMES[:2]
    return best, [f"superblock {name}" for name in names if name not in found]


class VolumeReader:
    """A volume as the card would present it after recovery. The drive is never written.

    Raises RollbackError if the drive is older than `anchor` or one of `host_anchors`, or lacks an
    `anchor` that it needs (only if `demand_anchor`); and DamageError if every copy of something
    durable is gone. `accept_rollback` waives all three.
    `progress` gets the log blocks replayed, and in all.
    """

    def __init__(
        self,
        drive: Drive,
        card_key: bytes,
        drive_blocks: int,
        *,
        earlier_key: bytes | None = None,
        anchor: Checkpoint | None = None,
        host_anchors: Sequence[Checkpoint] = (),
        demand_anchor: bool = False,
        accept_rollback: bool = False,
        progress: Progress | None = None,
    ) -> None:
        require_drive_size(drive_blocks, drive.blocks)
        self._drive = drive
        self._open_node = lru_cache(_CACHED_NODES)(self._read_node)
        self.superblock, self.damaged_copies = choose_superblock(
            drive, Unsealer(card_key), drive_blocks
        )
        self.layout = self.superblock.layout
        require_drive_size(self.layout.drive_blocks, drive.blocks)
        if self.superblock.needs_earlier_key and not earlier_key:
            raise OtherKeyError(
                f"{drive.name} is in a change of key, and the earlier key is missing",
                "Use the key list of the same copy of the drive.",
            )
        earlier_key = earlier_key if self.superblock.needs_earlier_key else None
        self._unsealer = Unsealer(card_key, self.superblock.key_flag, earlier_key)
        if demand_anchor and self.superblock.needs_anchor and not (anchor or accept_rollback):
            raise MissingAnchorError("it needs its anchor, without which it may be an old copy")
        anchors = () if accept_rollback else filter(None, (anchor, *host_anchors))
        final = max(map(self._check_anchor, anchors), default=0)
        self._replay = Replay(drive, self._unsealer, self.superblock)
        self._overlay = self._replay.overlay
        try:
            if not self.superblock.checkpoint.clean:
                self._replay.run(final, accept_damage=accept_rollback, progress=progress)
            if self.superblock.version > 1 and not accept_rollback:
                self._require_node(self.layout.levels, 0, self.superblock.root)
        except BaseException:
            self.close()
            raise
        if count := self._replay.single_blocks:
            self.damaged_copies.append(f"one copy of {count} of the log's blocks")

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        card_key: bytes,
        drive_blocks: int,
        *,
        anchor: Checkpoint | None = None,
        accept_rollback: bool = False,
    ) -> Self:
        """Opens a volume by its card key, with no need for a header."""
        drive = Drive(path)
        try:
            return cls(
                drive, card_key, drive_blocks, anchor=anchor, accept_rollback=accept_rollback
            )
        except BaseException:
            drive.close()
            raise

    def close(self) -> None:
        """Frees the index of the log. The drive stays open."""
        self._overlay.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self._drive.close()

    @property
    def checkpoint(self) -> Checkpoint:
        """How far the drive has come: the superblock's checkpoint, moved on by the log."""
        return replace(self.superblock.checkpoint, number=self._replay.horizon)

    @property
    def missing_log_blocks(self) -> int:
        """Durable log blocks with no good copy, which `accept_rollback` skipped."""
        return self._replay.missing_blocks

    @property
    def replayed_records(self) -> int:
        return self._replay.records

    def read_block(self, block: int) -> bytes:
        if not 0 <= block < self.layout.data_blocks:
            raise IndexError(f"the volume has no block {block}")
        (extent,) = self.extents(block, 1)
        if extent.kind is Content.BAD:
            raise IntegrityError(f"block {block} is not authentic", "Restore it from a backup.")
        return extent.data or bytes(BLOCK_SIZE)

    def extents(self, first: int = 0, count: int | None = None) -> Iterator[Extent]:
        """Covers the range, or the whole volume, in order. Unwritten parts cost nothing."""
        size = self.layout.data_blocks
        end = size if count is None else min(first + count, size)
        if first < end:
            yield from self._walk(self.layout.levels, 0, self.superblock.root, first, end)

    def verify(self, visit: Callable[[Extent], None] | None = None) -> Report:
        """Checks every stored block, and shows each extent to `visit`."""
        report = Report(self.layout.data_blocks)
        for extent in self.extents():
            if extent.kind is Content.BAD:
                report.add_bad(extent.first, extent.count, extent.cause)
            if extent.kind is Content.DATA or extent.cause == "data":
                report.checked_blocks += extent.count
            if visit:
                visit(extent)
        report.damaged_copies = list(self.damaged_copies)
        return report

    def _check_anchor(self, anchor: Checkpoint) -> int:
        """Returns the place that the log must still reach."""
        superblock, own = self.superblock, self.superblock.checkpoint
        if superblock.descends_from(anchor):
            return 0
        has_log = superblock.version > 1 and not own.clean and own.unlock_id == anchor.unlock_id
        if not (has_log or own.reaches(anchor)):
            raise RollbackError("it is an older copy or a fork")
        return anchor.number

    def _require_node(self, level: int, index: int, entry: bytes) -> None:
        """Raises if the top node, or an inner node that the log needs, has no good copy."""
        if level < 2 or entry_state(entry) != STORED:
            return
        overlay, (start, end) = self._overlay, self._span(level, index)
        is_top = level == self.layout.levels
        if not (is_top or overlay.may_touch(start, end)):
            return
        if node := self._open_node(level, index, entry):
            children = range(index * FANOUT, -(-end // FANOUT ** (level - 1)))
            for child in children if level > 2 else ():
                self._require_node(level - 1, child, _entry_of(node, child))
        elif is_top or (overlay.touches(start, end) and not overlay.trims_all(start, end)):
            raise DamageError.of_node(level, index)

    def _span(self, level: int, index: int) -> tuple[int, int]:
        blocks: int = FANOUT**level
        return index * blocks, min((index + 1) * blocks, self.layout.data_blocks)

    def _walk(self, level: int, index: int, entry: bytes, start: int, end: int) -> Iterator[Extent]:
        """The blocks from `start` to `end`, which all lie below this node."""
        is_touched = self._overlay.touches(start, end)
        if is_touched and self._overlay.trims_all(start, end):
            entry, is_touched = ZEROS_ENTRY, False
        node = self._open_node(level, index, entry) if entry_state(entry) == STORED else None
        if node is None:
            is_zeros = entry_state(entry) == ZEROS
            if not is_touched:
                yield Extent(start, end - start, Content.ZEROS if is_zeros else Content.BAD)
                return
            node = (ZEROS_ENTRY if is_zeros else LOST_ENTRY) * FANOUT
        if level == 1:
            entries = [_entry_of(node, block) for block in range(start, end)]
            entries = self._overlay.laid_over(entries, start) if is_touched else entries
            yield from self._walk_leaf(entries, start)
            return
        span = FANOUT ** (level - 1)
        for child in range(start // span, (end - 1) // span + 1):
            low, high = max(start, child * span), min(end, (child + 1) * span)
            yield from self._walk(level - 1, child, _entry_of(node, child), low, high)

    def _walk_leaf(self, entries: list[bytes], start: int) -> Iterator[Extent]:
        for state, group in groupby(entries, entry_state):
            run = list(group)
            if state == STORED:
                yield from self._read_run(start, run)
            else:
                yield Extent(start, len(run), Content.BAD if state == LOST else Content.ZEROS)
            start += len(run)

    def _read_run(self, first: int, entries: list[bytes]) -> Iterator[Extent]:
        raw = self._drive.read_or_nothing(self.layout.data_start + first, len(entries))
        plaintexts = [
            self._unsealer.open(raw[at : at + BLOCK_SIZE], entry, KIND_DATA, block)
            or self._read_alone(block, entry)
            for block, (at, entry) in enumerate(
                zip(range(0, len(entries) * BLOCK_SIZE, BLOCK_SIZE), entries, strict=True), first
            )
        ]
        for is_good, group in groupby(plaintexts, bool):
            run = list(group)
            if is_good:
                yield Extent(first, len(run), Content.DATA, b"".join(filter(None, run)))
            else:
                yield Extent(first, len(run), Content.BAD, cause="data")
            first += len(run)

    def _read_alone(self, block: int, entry: bytes) -> bytes | None:
        """For a block that is only in the journal, or whose neighbour spoiled the larger read."""
        at = self._replay.journalled.get(entry, self.layout.data_start + block)
        return self._unsealer.open(self._drive.read_or_nothing(at), entry, KIND_DATA, block)

    def _read_node(self, level: int, index: int, entry: bytes) -> bytes | None:
        layout, slot = self.layout, entry[12] & SLOT
        copies = range(2 if layout.mirror_starts[level - 1] else 1)
        places = [layout.node_block(level, index, slot, copy) for copy in copies]
        if (spare := spare_of(entry)) is not None:
            places = [layout.spare_start + spare]
        nodes = [
            self._unsealer.open(self._drive.read_or_nothing(at), entry, level, index)
            for at in places
        ]
        if any(nodes) and not all(nodes):
            name = f"one copy of tree node {index} of level {level}"
            if name not in self.damaged_copies and len(self.damaged_copies) < _MAX_NAMED_COPIES:
                self.damaged_copies.append(name)
        return next(filter(None, nodes), None)


def _entry_of(node: bytes, index: int) -> bytes:
    at = index % FANOUT * ENTRY_SIZE
    return node[at : at + ENTRY_SIZE]
