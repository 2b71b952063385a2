"""Waits for udev, which opens and reads a disk after each change to it."""

import subprocess
from contextlib import suppress
from pathlib import Path

_CONTROL = Path("/run/udev/control")
_PATIENCE_S = 30


def settle() -> None:
    """Returns once udev has made its links and let go of the disks, or if there is no udev."""
    if _CONTROL.exists():
        with suppress(FileNotFoundError):
            command = ["udevadm", "settle", f"--timeout={_PATIENCE_S}"]
            subprocess.run(command, capture_output=True, check=False)
