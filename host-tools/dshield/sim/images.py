"""The files that hold the simulated SSDs' contents."""

import contextlib
import fcntl
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from dshield.errors import BusyError, UsageError
from dshield.sizes import format_size

_SMALLEST = 1 << 20
_SECTOR = 512


def check_size(size: int) -> None:
    """Refuse a size that no SSD could have."""
    if size < _SMALLEST or size % _SECTOR:
        raise UsageError(
            f"an SSD cannot hold {size} bytes",
            "Give --size a multiple of 512 bytes, at least 1M; a volume needs 32M.",
        )


@contextlib.contextmanager
def reserved(image: Path, size: int) -> Iterator[None]:
    """Create `image`, sparse, if it is missing, and keep other simulators off it."""
    try:
        descriptor = os.open(image, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
        created = True
    except FileExistsError:
        descriptor = os.open(image, os.O_RDWR)
        created = False
    try:
        if created:
            _grow(image, descriptor, size)
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise UsageError(f"{image} is not a regular file", "Copy the drive to a file with dd.")
        if status.st_size < _SMALLEST:
            raise UsageError(
                f"{image} holds {format_size(status.st_size)}, too little for an SSD",
                "Name a file that does not exist, and it is created.",
            )
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(
                f"{image} is already plugged into a card", "Stop that simulator, or use a copy."
            ) from None
        yield
    finally:
        os.close(descriptor)


def host_folder(image: Path) -> Path:
    """Return the folder that is /var/lib/dshield to the guest whose first SSD is `image`."""
    return Path(f"{image}.host")


@contextlib.contextmanager
def host_state(image: Path) -> Iterator[None]:
    """Create that folder if it is missing, and leave no empty one behind."""
    folder = host_folder(image)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(
            f"cannot keep the guest's /var/lib/dshield in {folder}: {cause}",
            "Make a folder of that name, or move the image.",
        ) from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            folder.rmdir()


def _grow(image: Path, descriptor: int, size: int) -> None:
    try:
        os.ftruncate(descriptor, size)
    except OSError as error:
        image.unlink()
        raise UsageError(
            f"cannot make {image} {format_size(size)} long: {error.strerror}",
            "Give a smaller --size, or use another file system.",
        ) from None
