"""Has the card seal again what lies under the volume's earlier key. This needs no key."""

from __future__ import annotations

import mmap
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dshield.device import nvme
from dshield.device.connection import Connection
from dshield.device.vendor import Flag, IoOpcode, State, Status
from dshield.errors import BusyError, DeviceError, IntegrityError
from dshield.format.layout import BLOCK_SIZE, FANOUT
from dshield.volume import session
from dshield.volume.copies import HeaderCopies

Progress = Callable[[int, int], None]

_BLOCKS_IN_COMMAND = 32
_BLOCKS_IN_TURN = 1024
_BAD_BLOCK = (0x281, 0x2C0)
# As many as one bad block of the SSD can take with it. More than that is a failing drive.
_MOST_GIVEN_UP = FANOUT
_RETRY_PAUSE_S = 1


class _EndedError(Exception):
    """Someone else has finished this change."""


def blocks_left(status: Status) -> int:
    """At most so many lie under the earlier key. Not 0 while the card holds that."""
    if Flag.EARLIER_KEY not in status.flags:
        return 0
    return max(status.volume_blocks - status.resealed, 1)


def finish(card: Connection, progress: Progress | None = None, *, unattended: bool = False) -> None:
    """Returns when the earlier key is destroyed.

    If `unattended`, it leaves the card half of the time, and gives no block up.
    """
    with suppress(_EndedError):
        _Resealer(card, progress, unattended).run()
    with session.resealing_turn(card.controller.address):
        status = card.status()
        if status.state is not State.UNLOCKED or blocks_left(status) or not status.uuid:
            return
        copies = HeaderCopies.read(card.path, card.commands)
        for stored in copies.key_lists(status.uuid)[:1]:
            if stored.stage % 2 == 0:
                copies.write_list(card.commands, stored.without_earlier(), card.notify)


class _Resealer:
    def __init__(self, card: Connection, progress: Progress | None, unattended: bool) -> None:
        self._card, self._progress, self._unattended = card, progress, unattended
        status = card.status()
        self._change, self._size = (status.uuid, status.key_label), status.volume_blocks

    def run(self) -> None:
        while True:
            if self._lap():
                time.sleep(_RETRY_PAUSE_S)
                if stuck := self._lap():
                    self._give_up(stuck)
            # A controller reset may take the card back to where its last checkpoint was.
            with self._turn() as status:
                if status.resealed == self._size:
                    self._card.commands.checkpoint()
                if self._card.status().resealed == self._size:
                    self._card.commands.drop_key()
                    return

    @contextmanager
    def _turn(self) -> Iterator[Status]:
        """What is read in a turn is written in it, so never under a later change of key."""
        started = time.monotonic()
        with session.resealing_turn(self._card.controller.address):
            status = self._card.status()
            if status.state is not State.UNLOCKED:
                raise BusyError(
                    f"the change of key is not finished, as the volume is {status.state.label}",
                    "It goes on at the next unlock.",
                )
            if not blocks_left(status) or (status.uuid, status.key_label) != self._change:
                raise _EndedError
            yield status
        time.sleep(min(time.monotonic() - started, 1) if self._unattended else 0.001)

    def _lap(self) -> list[range]:
        """Returns what the card still lists after it was tried."""
        with self._turn() as status:
            first = tried = status.resealed
        stuck = []
        while first < self._size:
            self._report(first)
            with self._turn():
                found, following = self._card.commands.earlier_ranges(first)
            first = following
            for listed in found:
                end = listed.first + listed.count
                if listed.first < tried:
                    stuck.append(range(listed.first, min(end, tried)))
                if end > tried:
                    first = min(first, tried)
                    if not listed.lost:
                        self._reseal(range(max(listed.first, tried), end))
            tried = max(tried, following)
        self._report(self._size)
        return stuck

    def _report(self, block: int) -> None:
        if self._progress:
            self._progress(block, self._size)

    def _reseal(self, blocks: range) -> None:
        for start in range(0, len(blocks), _BLOCKS_IN_TURN):
            part = blocks[start:][:_BLOCKS_IN_TURN]
            with self._turn(), self._disk() as disk:
                for at in range(0, len(part), _BLOCKS_IN_COMMAND):
                    _rewrite(disk, part[at:][:_BLOCKS_IN_COMMAND])

    @contextmanager
    def _disk(self) -> Iterator[int]:
        """Open only in a turn, or `lock` would find it in use."""
        if not (path := self._card.namespace):
            raise BusyError(f"{self._card.path} has no disk yet", "Try again in a moment.")
        disk = os.open(path, os.O_RDONLY)
        try:
            yield disk
        finally:
            os.close(disk)

    def _give_up(self, stuck: list[range]) -> None:
        count = sum(map(len, stuck))
        what = f"{count} {'block' if count == 1 else 'blocks'} from block {stuck[0].start} on"
        if self._unattended or count > _MOST_GIVEN_UP:
            raise IntegrityError(
                f"{what} cannot be read, so the earlier key is kept for them",
                "Check the SSD. Overwrite or trim what `dshield scrub` lists, and try again.",
            )
        for blocks in stuck:
            with self._turn() as status:
                reached = status.resealed
                while reached < blocks.start:
                    self._card.commands.earlier_ranges(reached)
                    if reached == (reached := self._card.status().resealed):
                        return  # Something else is left, which the next lap finds.
                self._card.commands.give_up(blocks)
        self._card.notify(f"{what} cannot be read, and stay so until they are written again")


def _rewrite(disk: int, blocks: range) -> None:
    """The card skips each block that was written or trimmed since it was read here."""
    dwords = (blocks.start, 0, len(blocks) - 1, 0, 0, 0)
    with mmap.mmap(-1, len(blocks) * BLOCK_SIZE) as buffer, memoryview(buffer) as data:
        status = nvme.io_command(disk, IoOpcode.READ, dwords, data)
        status = status or nvme.io_command(disk, IoOpcode.RESEAL, dwords, data)
    if status in _BAD_BLOCK:
        for block in blocks if len(blocks) > 1 else ():
            _rewrite(disk, range(block, block + 1))
    elif status:
        raise DeviceError(
            f"block {blocks.start} could not be sealed again: status {status:03X}h",
            "See `dshield status`, and run `dshield reencrypt` to go on.",
        )
