"""An image, or an SSD in an ordinary slot, in place of a card: its status and its key slots."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dshield.errors import DeviceError, IntegrityError
from dshield.format.header import ERASED_MAGIC, claimed_version
from dshield.format.layout import BLOCK_SIZE
from dshield.format.sealed import Unsealer
from dshield.image.drive import Drive
from dshield.image.reader import choose_superblock
from dshield.sizes import format_size
from dshield.terminal import Notify
from dshield.volume.copies import HeaderStore, read_blocks
from dshield.volume.opening import Opened
from dshield.volume.summary import Summary, summarize_bare


class BareDrive:
    """A `Holder` with no card. A `writable` drive is this process's alone while it is open."""

    def __init__(self, drive: Drive, notify: Notify) -> None:
        self._drive = drive
        self.path, self.notify = Path(drive.name), notify
        self.headers: HeaderStore = drive

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        yield

    def drive_blocks(self) -> int:
        return self._drive.blocks

    def require_locked(self) -> None:
        """No card can have it open."""

    def describe(self, content: str) -> list[str]:
        size = format_size(self._drive.blocks * BLOCK_SIZE)
        return [f"Drive:   {self.path}, {size}", f"Content: {content}"]

    def has_volume_of(self, opened: Opened) -> bool:
        def choose(key: bytes, _earlier: bytes | None) -> object:
            return choose_superblock(self._drive, Unsealer(key), opened.header.drive_blocks)

        with suppress(IntegrityError):
            opened.with_card_keys(choose)
            return True
        return False

    def summary(self) -> Summary:
        blocks = read_blocks(self._drive)
        if not any(claimed_version(block) or block.startswith(ERASED_MAGIC) for block in blocks):
            raise DeviceError(
                f"{self.path} is not a D-Shield card, and holds no volume",
                "Name a card, or a volume's image or SSD. `dshield header restore` mends a header.",
            )
        return summarize_bare(self)


@contextmanager
def open_bare(path: str, notify: Notify, *, writable: bool = False) -> Iterator[BareDrive]:
    with Drive(path, writable=writable) as drive:
        if writable:
            drive.claim()
        yield BareDrive(drive, notify)
