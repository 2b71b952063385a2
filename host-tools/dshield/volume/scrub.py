"""`scrub`: has the card check everything that is stored, and mend what has a good copy."""

from __future__ import annotations

import errno
import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from uuid import UUID

from dshield.device.connection import Connection
from dshield.device.vendor import State
from dshield.errors import BusyError, DeviceError
from dshield.format.layout import BLOCK_SIZE
from dshield.volume.copies import HeaderCopies
from dshield.volume.report import Report
from dshield.volume.summary import unwritable_note

_CHUNK_BLOCKS = 256
_BAD_BLOCK = (errno.EIO, errno.ENODATA, errno.EILSEQ)


def scrub(card: Connection, progress: Callable[[int, int], None] | None) -> Report:
    status, disk = card.status(), card.namespace
    card.require_ssd(status)
    if not status.serves_io or not disk:
        HeaderCopies.read(card.path, card.commands).newest()
        raise BusyError(f"{card.path} is locked", "Unlock it, or use `dshield image verify`.")
    report = Report(status.volume_blocks)
    report.mended_blocks = _mend_headers(card, status.uuid)
    copies = HeaderCopies.read(card.path, card.commands)
    report.damaged_copies = [f"header {n}" for n, state in copies.health().items() if state != "ok"]

    descriptor = os.open(disk, os.O_RDONLY | os.O_DIRECT)
    try:
        if status.state is State.UNLOCKED:
            os.fsync(descriptor)
            card.commands.checkpoint()
        else:
            card.notify("the volume is read-only: the newest writes may go unchecked")
        with mmap.mmap(-1, _CHUNK_BLOCKS * BLOCK_SIZE) as buffer:

            def is_readable(first: int, count: int) -> bool:
                if _read(descriptor, buffer, first, count):
                    return True
                # Without this, a lost SSD would be reported block by block.
                if not card.status().serves_io:
                    raise DeviceError(
                        f"{card.path} stopped serving its volume", "See `dshield status`."
                    )
                return False

            for first, count, lost in _chunks(card, status.volume_blocks, progress):
                if lost:
                    report.add_bad(first, count, "tree")
                else:
                    report.checked_blocks += count
                    for block in _bad_blocks(is_readable, first, count):
                        report.add_bad(block, 1, "data")
    finally:
        os.close(descriptor)
    if card.status().state is State.UNLOCKED:
        card.commands.checkpoint()  # It stores again the nodes of which a copy was found bad.
    after = card.status()
    report.mended_blocks += max(after.mended_blocks - status.mended_blocks, 0)
    if after.unwritable_count:
        card.notify(unwritable_note(after))
    return report


def _mend_headers(card: Connection, uuid: UUID | None) -> int:
    """With no key at hand, a copy is trusted only if every intact one agrees with it."""
    with suppress(BusyError), card.exclusive():
        copies = HeaderCopies.read(card.path, card.commands)
        header, block = copies.newest()
        if header.uuid == uuid and "outdated" not in copies.health().values():
            return len(copies.write(card.commands, block, card.notify, trusted=block))
    return 0


def _chunks(
    card: Connection, volume_blocks: int, progress: Callable[[int, int], None] | None
) -> Iterator[tuple[int, int, bool]]:
    position = 0
    while position < volume_blocks:
        ranges, position = card.commands.stored_ranges(position)
        for stored in ranges:
            end = min(stored.first + stored.count, volume_blocks)
            step = stored.count if stored.lost else _CHUNK_BLOCKS
            for first in range(stored.first, end, max(step, 1)):
                if progress:
                    progress(first, volume_blocks)
                yield first, min(step, end - first), stored.lost


def _bad_blocks(is_readable: Callable[[int, int], bool], first: int, count: int) -> Iterator[int]:
    """Halves a range that fails, until single blocks are left."""
    if is_readable(first, count):
        return
    if count == 1:
        yield first
    else:
        half = count // 2
        yield from _bad_blocks(is_readable, first, half)
        yield from _bad_blocks(is_readable, first + half, count - half)


def _read(descriptor: int, buffer: mmap.mmap, first: int, count: int) -> bool:
    with memoryview(buffer)[: count * BLOCK_SIZE] as view:
        try:
            return os.preadv(descriptor, [view], first * BLOCK_SIZE) == len(view)
        except OSError as error:
            if error.errno in _BAD_BLOCK:
                return False
            raise
