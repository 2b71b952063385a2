"""An image file or a block device, as numbered blocks."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
from pathlib import Path
from typing import Self

from dshield.errors import BusyError, DeviceError, UsageError
from dshield.format.layout import (
    BLOCK_SIZE,
    MAX_DRIVE_BLOCKS,
    MIN_DRIVE_BLOCKS,
    header_block,
    require_drive_size,
)


class Drive:
    """Opened read-only, unless `writable` is asked for."""

    def __init__(self, path: str | os.PathLike[str], *, writable: bool = False) -> None:
        self.name = os.fspath(path)
        mode = Path(path).stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISBLK(mode)):
            raise UsageError(
                f"{self.name} is neither an image file nor a block device",
                "Name the SSD's image, or the SSD itself in an ordinary slot.",
            )
        # On a block device, O_EXCL refuses one that is mounted.
        access = os.O_RDWR | (os.O_EXCL if stat.S_ISBLK(mode) else 0) if writable else os.O_RDONLY
        self._fd = os.open(path, access)
        self.blocks = os.lseek(self._fd, 0, os.SEEK_END) // BLOCK_SIZE

    def close(self) -> None:
        os.close(self._fd)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def claim(self) -> None:
        """Keeps simulated cards and other commands away, until the drive is closed."""
        try:
            fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(
                f"{self.name} is in use", "If a card holds it, name the card; else wait."
            ) from None

    def read(self, block: int, count: int = 1) -> bytes:
        """Raises DeviceError if the medium fails, and comes back short at the drive's end."""
        try:
            return os.pread(self._fd, count * BLOCK_SIZE, block * BLOCK_SIZE)
        except OSError as error:
            if error.errno not in (errno.EIO, errno.ENODATA, errno.EILSEQ):
                raise
            raise DeviceError(
                f"cannot read block {block} of {self.name}: {error.strerror}",
                "Copy the drive with a rescue tool such as ddrescue, and read the copy.",
            ) from error

    def read_or_nothing(self, block: int, count: int = 1) -> bytes:
        try:
            return self.read(block, count)
        except DeviceError:
            return b""

    def write(self, block: int, data: bytes) -> None:
        try:
            with os.fdopen(self._fd, "wb", closefd=False) as file:
                file.seek(block * BLOCK_SIZE)
                file.write(data)
            os.fsync(self._fd)
        except OSError as error:
            raise DeviceError(
                f"cannot write block {block} of {self.name}: {error.strerror}"
            ) from error

    def read_header(self, copy: int, block: int = 0, *, drive_blocks: int = 0) -> bytes:
        return self.read(self._header_block(copy, drive_blocks) + block)

    def write_header(
        self, copy: int, data: bytes, block: int = 0, *, drive_blocks: int = 0
    ) -> None:
        require_drive_size(drive_blocks, self.blocks)
        self.write(self._header_block(copy, drive_blocks) + block, data)

    def _header_block(self, copy: int, drive_blocks: int) -> int:
        own = min(max(self.blocks, MIN_DRIVE_BLOCKS), MAX_DRIVE_BLOCKS)
        return header_block(copy, drive_blocks or own)
