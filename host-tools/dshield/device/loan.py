"""The memory that dshield.ko lends a card for its table."""

import errno
from pathlib import Path
from typing import Self

from dshield.device import nvme
from dshield.device.nodes import module_name
from dshield.errors import AccessError, DeviceError

SMALLEST_BYTES = 8 << 10
_GET_FEATURES, _HOST_MEMORY_BUFFER, _PAGE = 0x0A, 0x0D, 4096


class Loan:
    """`table_bytes` in sysfs."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @classmethod
    def of(cls, controller: nvme.Controller) -> Self | None:
        """Return None if dshield.ko does not serve the card, or is too old to lend."""
        function = controller.sysfs / "device"
        path = function / "dshield" / (module_name(function) or "") / "table_bytes"
        return cls(path) if path.exists() else None

    def lend(self, size: int) -> int:
        """Replace any loan with one of at most `size` bytes, and return what the card got."""
        try:
            self._path.write_text(f"{size}\n")
            return int(self._path.read_text())
        except PermissionError:
            raise AccessError(f"no permission to write {self._path}", "Run as root.") from None
        except OSError as error:
            # No memory, a card that refuses it, or a module that has just gone.
            if error.errno in (errno.ENOMEM, errno.EIO, errno.ENOENT, errno.ENODEV):
                return 0
            raise DeviceError(f"{self._path}: {error.strerror}", "Run `dshield doctor`.") from error

    def take_back(self) -> None:
        self.lend(0)


def host_memory_buffer_bytes(queue: nvme.AdminQueue) -> int:
    """Return what Linux has granted the card, whether or not the table lies there."""
    attributes = queue.command(_GET_FEATURES, cdw10=_HOST_MEMORY_BUFFER, receive=_PAGE)
    return int.from_bytes(attributes[:4], "little") * _PAGE
