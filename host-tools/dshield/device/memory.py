"""Secure memory: a window in the card's DRAM, and moves between it and the volume."""

from __future__ import annotations

import errno
import fcntl
import mmap
import os
from io import FileIO
from pathlib import Path

from dshield.device import nvme
from dshield.device.connection import Connection
from dshield.device.vendor import Flag, IoOpcode, State, Status
from dshield.errors import BusyError, DeviceError, DShieldError, IntegrityError, UsageError

PAGE_SIZE = 4096
PAGES = 65536
_BLOCKS_IN_COMMAND = 32
_BLKFLSBUF = 0x1261
_FAILURES: dict[int, tuple[type[DShieldError], str, str]] = {
    0x280: (DeviceError, "the volume is read-only", "See `dshield status`."),
    0x281: (DeviceError, "the SSD cannot read a block", "`dshield scrub` names it."),
    0x2C0: (IntegrityError, "a block is not authentic", "`dshield scrub` names it."),
    0x2C1: (IntegrityError, "a page was changed in the card's DRAM", "Load that page again."),
}


class SecureMemory:
    """`card.memory`. It holds zeros after each unlock, and lock forgets it."""

    def __init__(self, card: Connection) -> None:
        self._card = card

    def load(self, block: int, count: int, page: int, *, hyb: bool = True) -> None:
        """Copies `count` blocks of the volume into the window. Without `hyb`, re-encrypts them."""
        self._move(IoOpcode.LOAD, block, count, page, hyb)

    def store(
        self, block: int, count: int, page: int, *, hyb: bool = True, force: bool = False
    ) -> None:
        """Copies `count` pages of the window to the volume, and makes them durable.

        `force` writes even under a mounted file system, or anything else that claims the disk.
        """
        self._move(IoOpcode.STORE, block, count, page, hyb, claim=not force)

    def map(self, page: int = 0, count: int | None = None) -> mmap.mmap:
        """Maps `count` pages, or all from `page` on. This needs `dshield.ko`."""
        count = PAGES - page if count is None else count
        _check_range("page", page, count, PAGES, "the window")
        self._require_open()
        with self._card.registers.nodes.open("memory", os.O_RDWR) as descriptor:
            return mmap.mmap(descriptor, count * PAGE_SIZE, offset=page * PAGE_SIZE)

    def _require_open(self) -> Status:
        card, status = self._card, self._card.status()
        card.require_ssd(status)
        if Flag.DRAM not in status.flags:
            raise DeviceError(
                f"{card.path} has no DRAM, and so no secure memory",
                "If the board has DRAM, it did not start: see its build's DDR4 settings.",
            )
        if status.state is State.UNFORMATTED:
            raise DeviceError(f"{card.path} is not formatted", "Run `dshield format`.")
        if not status.serves_io:
            raise BusyError(f"{card.path} is locked", "Run `dshield unlock`.")
        return status

    def _move(
        self, opcode: IoOpcode, block: int, count: int, page: int, hyb: bool, *, claim: bool = False
    ) -> None:
        _check_range("page", page, count, PAGES, "the window")
        _check_range("block", block, count, self._require_open().volume_blocks, "the volume")
        disk = self._card.namespace
        if not disk:
            raise BusyError(f"{self._card.path} has no disk yet", "Try again in a moment.")
        with _open(disk, claim=claim) as file:
            # A move goes around Linux's page cache: first empty that, and afterwards again.
            fcntl.ioctl(file, _BLKFLSBUF)
            try:
                for done in range(0, count, _BLOCKS_IN_COMMAND):
                    blocks = min(_BLOCKS_IN_COMMAND, count - done)
                    # With Hyb an unchanged page is not written, which would leave a bad block bad.
                    as_is = hyb and (opcode is IoOpcode.LOAD or _reads(disk, block + done, blocks))
                    dwords = (block + done, 0, blocks - 1, page + done, int(not as_is), 0)
                    if status := nvme.io_command(file.fileno(), opcode, dwords):
                        raise _failure(opcode, status, block + done, blocks)
            finally:
                if opcode is IoOpcode.STORE:
                    fcntl.ioctl(file, _BLKFLSBUF)
            if opcode is IoOpcode.STORE:
                os.fsync(file)


def _open(disk: Path, *, claim: bool) -> FileIO:
    """Not for writing, or udev would read the disk when it is closed."""
    try:
        return FileIO(os.open(disk, os.O_RDONLY | (os.O_EXCL if claim else 0)))
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        raise BusyError(
            f"{disk} is in use by a file system or another driver, so nothing was stored",
            "Unmount it, or pass --force if nothing else uses those blocks.",
        ) from None


def _reads(disk: Path, block: int, count: int) -> bool:
    size = count * PAGE_SIZE
    with FileIO(os.open(disk, os.O_RDONLY | os.O_DIRECT)) as file, mmap.mmap(-1, size) as buffer:
        try:
            return os.preadv(file.fileno(), [buffer], block * PAGE_SIZE) == size
        except OSError:
            return False


def _check_range(unit: str, first: int, count: int, size: int, whole: str) -> None:
    if count < 1:
        raise UsageError(f"a count of {count} moves nothing", "Give 1 or more.")
    if first < 0 or first + count > size:
        raise UsageError(
            f"{unit}s {first} to {first + count - 1} are not all in {whole}",
            f"It has {unit}s 0 to {size - 1}.",
        )


def _failure(opcode: IoOpcode, status: int, block: int, count: int) -> DShieldError:
    unknown = (DeviceError, f"status {status:03X}h", "See `dshield status`.")
    kind, cause, hint = _FAILURES.get(status, unknown)
    where = f"{opcode.name.lower()} stopped in blocks {block} to {block + count - 1}"
    return kind(f"{where}: {cause}", f"The blocks before those were moved. {hint}")
