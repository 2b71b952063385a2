"""Waits for udev, or holds it off: it opens and reads a disk after each change to it."""

import fcntl
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_CONTROL = Path("/run/udev/control")
_PATIENCE_S = 30


def settle() -> None:
    """Returns once udev has made its links and let go of the disks, or if there is no udev."""
    if _CONTROL.exists():
        with suppress(FileNotFoundError):
            command = ["udevadm", "settle", f"--timeout={_PATIENCE_S}"]
            subprocess.run(command, capture_output=True, check=False)


@contextmanager
def kept_off(disk: Path) -> Iterator[None]:
    """udev reads neither a locked disk nor its partitions."""
    settle()
    with disk.open("rb") as file:
        # Whoever has the lock already keeps udev off, and may be the shell that runs us.
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
