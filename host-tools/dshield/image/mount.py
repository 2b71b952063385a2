"""`image mount`: a volume as one read-only file, through FUSE."""

import errno
import importlib
import importlib.util
import os
import signal
import stat
import syslog
import time
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType

from dshield.errors import AccessError, DShieldError, UsageError
from dshield.format.layout import BLOCK_SIZE
from dshield.image.reader import Content, VolumeReader
from dshield.terminal import Notify, note

_FILE = "volume"


class VolumeFile:
    """The file system's operations, as fusepy calls them."""

    use_ns = True

    def __init__(self, volume: VolumeReader, notify: Notify) -> None:
        self.was_mounted = False
        self._volume = volume
        self._notify = notify
        self._size = volume.layout.data_blocks * BLOCK_SIZE
        self._reported: set[str] = set()
        times = dict.fromkeys(("st_atime", "st_mtime", "st_ctime"), time.time_ns())
        self._common = {"st_uid": os.getuid(), "st_gid": os.getgid(), **times}

    def __call__(self, operation: str, *arguments: object) -> object:
        return getattr(self, operation)(*arguments)

    def init(self, _path: str) -> None:
        self.was_mounted = True

    def getattr(self, path: str, _handle: int | None = None) -> dict[str, int]:
        if path == "/":
            return self._common | {"st_mode": stat.S_IFDIR | 0o500, "st_nlink": 2}
        if path != f"/{_FILE}":
            raise OSError(errno.ENOENT, path)
        # With fewer blocks than its size needs, an archiver could take the file for one hole.
        size = {"st_size": self._size, "st_blocks": self._size // 512}
        return self._common | size | {"st_mode": stat.S_IFREG | 0o400, "st_nlink": 1}

    def readdir(self, _path: str, _handle: int) -> list[str]:
        return [".", "..", _FILE]

    def read(self, _path: str, size: int, offset: int, _handle: int) -> bytes:
        """All or nothing: Linux would fill a short read with zeros. It asks again page by page."""
        first, lead = divmod(offset, BLOCK_SIZE)
        parts = []
        try:
            for extent in self._volume.extents(first, -(-(lead + size) // BLOCK_SIZE)):
                if extent.kind is Content.BAD:
                    raise self._failure(f"block {extent.first} is not authentic, or unreadable")
                parts.append(extent.data or bytes(extent.count * BLOCK_SIZE))
        except DShieldError as error:
            raise self._failure(error.cause) from error
        return b"".join(parts)[lead : lead + size]

    def _failure(self, cause: str) -> OSError:
        if cause not in self._reported:
            self._reported.add(cause)
            self._notify(cause)
        return OSError(errno.EIO, cause)


class MountPoint:
    """Checks what a mount needs, so that no one types a passphrase in vain."""

    def __init__(self, directory: Path) -> None:
        if os.path.ismount(directory):
            raise UsageError(f"something is mounted on {directory}", "Unmount it, or name another.")
        if any(directory.iterdir()):
            raise UsageError(f"{directory} is not empty", "Name an empty directory.")
        self._directory = directory.resolve()
        self._fuse = _load_fuse()

    def serve(self, volume: VolumeReader, *, foreground: bool) -> None:
        """Returns once unmounted. In the background only a child does: this process exits first."""
        operations = VolumeFile(volume, note if foreground else self._log)
        with ExitStack() as stack:
            # libfuse unmounts on these, but only where it finds no handler.
            for number in (signal.SIGTERM, signal.SIGHUP):
                if callable(signal.getsignal(number)):
                    stack.callback(signal.signal, number, signal.signal(number, signal.SIG_DFL))
            try:
                self._fuse.FUSE(
                    operations,
                    str(self._directory),
                    foreground=foreground,
                    nothreads=True,
                    ro=True,
                    default_permissions=True,
                    fsname="dshield",
                    subtype="dshield",
                )
            except RuntimeError:  # libfuse 3 also counts a signal as a failure.
                if not operations.was_mounted:
                    raise AccessError(
                        f"FUSE cannot mount on {self._directory}",
                        "It needs /dev/fuse, and root or fusermount3. Or use `image export`.",
                    ) from None

    def _log(self, cause: str) -> None:
        syslog.syslog(syslog.LOG_ERR, f"{self._directory / _FILE}: {cause}")


def _load_fuse() -> ModuleType:
    """pip installs mfusepy. Debian has only fusepy, of which that is the fork."""
    try:
        return importlib.import_module(
            "mfusepy" if importlib.util.find_spec("mfusepy") else "fusepy"
        )
    except (ImportError, OSError) as error:
        raise UsageError(
            f"FUSE is not installed: {error}",
            "Run: sudo apt-get install fuse3 python3-fusepy",
        ) from None
