"""`import`: copies a plain disk or image into an unlocked volume, skipping holes and zeros."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from io import BufferedReader
from itertools import chain, groupby
from pathlib import Path

from dshield.device.connection import Connection
from dshield.device.vendor import State
from dshield.errors import BusyError, DeviceError, UsageError
from dshield.format import signatures
from dshield.format.header import MAGIC
from dshield.format.layout import BLOCK_SIZE
from dshield.sizes import format_size
from dshield.volume import namespace
from dshield.volume.files import file_error
from dshield.volume.refreshing import refresh_anchor

_CHUNK_SIZE = 1 << 20
# How much may wait in the page cache, so that the progress shown is real.
_FLUSH_SIZE = 256 << 20
_ZEROS = bytes(_CHUNK_SIZE)
_BLKDISCARD = 0x1277
_CONVERT = "Convert it with `qemu-img convert -O raw`."
_UNPACK = "Pipe it in unpacked, with - as SOURCE."
_NOT_PLAIN = {
    MAGIC: ("an encrypted D-Shield volume", "Pipe `dshield image export IMAGE -` into SOURCE -."),
    b"QFI\xfb": ("a qcow2 image", _CONVERT),
    b"KDMV": ("a VMDK image", _CONVERT),
    b"vhdxfile": ("a VHDX image", _CONVERT),
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", _UNPACK),
    b"\xfd7zXZ\0": ("compressed with xz", _UNPACK),
    b"\x1f\x8b\x08": ("compressed with gzip", _UNPACK),
}


def import_disk(
    card: Connection,
    source: str | os.PathLike[str],
    confirm: Callable[[list[str]], None] | None,
    progress: Callable[[int, int], None] | None,
) -> int:
    """Returns the number of bytes that were written."""
    with ExitStack() as stack:
        status, disk = stack.enter_context(card.exclusive()), card.namespace
        if status.state is not State.UNLOCKED or not disk:
            raise BusyError(f"{card.path} is {status.state.label}", "Unlock it first.")
        namespace.refuse_if_used(disk)
        target = _open_alone(disk, os.O_RDWR)
        stack.callback(os.close, target)
        plain = stack.enter_context(_open_source(source, disk))
        room = status.volume_blocks * BLOCK_SIZE
        size = plain.seek(0, os.SEEK_END) if plain.seekable() else None
        if size is not None and size > room:
            raise _too_large(source, f"{size} bytes", room)
        chunks = _chunks(plain, source, size)
        first = next(chunks, None)
        if not (first or size):
            raise UsageError(f"{source} is empty", "Nothing was changed. Check its name.")
        start = first[1] if first and first[0] == 0 else b""
        for magic, (kind, hint) in _NOT_PLAIN.items():
            if start.startswith(magic):
                raise UsageError(f"{source} is {kind}, not a plain disk", hint)

        if _holds_data(card, target, status.volume_blocks):
            if confirm:
                confirm([f"{disk} is not empty"])
            # Else old data would show wherever the source is skipped.
            _discard(target, room)
        written = unflushed = 0
        for offset, data in chain([first] if first else [], chunks):
            if offset + len(data) > room:
                raise _too_large(source, "more than was copied", room)
            count = _write_all_but_zeros(target, disk, offset, data)
            written, unflushed = written + count, unflushed + count
            if unflushed >= _FLUSH_SIZE:
                _flush(target, disk)
                unflushed = 0
            if progress and size:
                progress(offset, size)
        _flush(target, disk)
        if progress and size:
            progress(size, size)
    refresh_anchor(card, if_written=False)
    if _has_small_sectors(start):
        card.notify(
            "the source's partition table counts 512-byte sectors, and the volume has 4096: "
            f"`losetup --find --show --partscan {disk}` shows its partitions"
        )
    return written


def _open_alone(path: Path, mode: int) -> int:
    try:
        return os.open(path, mode | (os.O_EXCL if path.is_block_device() else 0))
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise BusyError(f"{path} is in use", "Unmount it, or stop what holds it.") from None
        raise file_error("open", path, error) from error


def _open_source(source: str | os.PathLike[str], disk: Path) -> BufferedReader:
    if source == "-" and os.isatty(0):
        raise UsageError("stdin is a terminal", "Pipe the disk in, or name it.")
    if source != "-" and Path(source).exists() and Path(source).samefile(disk):
        raise UsageError(f"{source} is the volume itself", "Name the disk to copy.")
    descriptor = os.dup(0) if source == "-" else _open_alone(Path(source), os.O_RDONLY)
    if stat.S_IFMT(os.fstat(descriptor).st_mode) in (stat.S_IFDIR, stat.S_IFCHR):
        os.close(descriptor)
        raise UsageError(f"{source} is no disk or image", "Name a file or a block device.")
    return os.fdopen(descriptor, "rb")


def _too_large(source: object, size: str, room: int) -> UsageError:
    return UsageError(
        f"{source} does not fit: it has {size}, and the volume {room} ({format_size(room)})",
        "Shrink it, or use a larger SSD.",
    )


def _chunks(plain: BufferedReader, name: object, size: int | None) -> Iterator[tuple[int, bytes]]:
    """All but the holes, each part with its offset. A pipe has no `size`."""
    offset = 0
    try:
        while size is None or (offset := _next_data(plain, offset, size)) < size:
            if size is not None:
                plain.seek(offset)
            if not (data := plain.read(_CHUNK_SIZE)):
                if size is not None:
                    raise OSError(errno.EIO, "it has shrunk")
                return
            yield offset, data
            offset += len(data)
    except OSError as error:
        raise UsageError(
            f"cannot read {name} from byte {offset} on: {error.strerror}",
            "The copy is incomplete. Save a failing disk with `ddrescue`, and import its image.",
        ) from error


def _next_data(plain: BufferedReader, offset: int, size: int) -> int:
    try:
        found = plain.seek(offset, os.SEEK_DATA)
        return max(offset, found - found % BLOCK_SIZE)
    except OSError as error:
        return size if error.errno == errno.ENXIO else offset


def _holds_data(card: Connection, target: int, volume_blocks: int) -> bool:
    os.fsync(target)
    position = 0
    while position < volume_blocks:
        ranges, position = card.commands.stored_ranges(position)
        for stored in ranges:
            end = min(stored.first + stored.count, volume_blocks) * BLOCK_SIZE
            for offset in range(stored.first * BLOCK_SIZE, end, _CHUNK_SIZE):
                try:
                    if not _ZEROS.startswith(os.pread(target, _CHUNK_SIZE, offset)):
                        return True
                except OSError:
                    return True
    return False


def _discard(target: int, size: int) -> None:
    fcntl.ioctl(target, _BLKDISCARD, struct.pack("QQ", 0, size))


def _write_all_but_zeros(target: int, disk: Path, offset: int, data: bytes) -> int:
    written = 0
    if _ZEROS.startswith(data):
        return written
    blocks = (data[at : at + BLOCK_SIZE] for at in range(0, len(data), BLOCK_SIZE))
    for is_zeros, group in groupby(blocks, _ZEROS.startswith):
        run = b"".join(group)
        if not is_zeros:
            try:
                done = 0
                while done < len(run):
                    done += os.pwrite(target, run[done:], offset + done)
            except OSError as error:
                raise _write_failure(disk, error) from error
            written += len(run)
        offset += len(run)
    return written


def _flush(target: int, disk: Path) -> None:
    try:
        os.fsync(target)
    except OSError as error:
        raise _write_failure(disk, error) from error
    os.posix_fadvise(target, 0, 0, os.POSIX_FADV_DONTNEED)


def _write_failure(disk: Path, error: OSError) -> DeviceError:
    return DeviceError(
        f"cannot write {disk}: {error.strerror}", "The copy is incomplete. See `dshield status`."
    )


def _has_small_sectors(start: bytes) -> bool:
    """An MBR does not say, but nearly all disks have them."""
    content = signatures.foreign(lambda block: start[block * BLOCK_SIZE :][:BLOCK_SIZE]) or ""
    return "partition table" in content and not start.startswith(b"EFI PART", BLOCK_SIZE)
