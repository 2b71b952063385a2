"""`dshield.Card`: one card, for scripts and for the `dshield` command."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal
from uuid import UUID

from dshield.device import nvme
from dshield.device.activity import Completion, Region, regions, trace
from dshield.device.connection import Connection
from dshield.device.memory import SecureMemory
from dshield.device.nodes import IntegrityWatch
from dshield.terminal import Notify
from dshield.volume import resealing
from dshield.volume.anchor import Anchor, AnchorPlace
from dshield.volume.argon import Pbkdf
from dshield.volume.clearing import Clearing
from dshield.volume.credentials import Key, NewPassphrase
from dshield.volume.formatting import FormatOptions, format_volume
from dshield.volume.holder import CardHolder
from dshield.volume.importing import import_disk
from dshield.volume.keyring import Keyring
from dshield.volume.locate import find_controller
from dshield.volume.locking import lock
from dshield.volume.refreshing import refresh_anchor
from dshield.volume.report import Report
from dshield.volume.resizing import resize
from dshield.volume.revoking import KeptKeys
from dshield.volume.scrub import scrub
from dshield.volume.unlocking import UnlockOptions, unlock


class Card(Connection):
    """A card, named by its controller, namespace, a link to either, PCI address or `UUID=...`.

        with dshield.Card("/dev/nvme0") as card:
            disk = card.unlock(b"passphrase")

    Failures raise the classes of `dshield.errors`. `notify` gets each line that a user should
    see but that is no error, such as the news of a crash or of a repair.
    """

    def __init__(
        self,
        device: str | os.PathLike[str] | nvme.Controller,
        *,
        notify: Notify = lambda _: None,
    ) -> None:
        super().__init__(find_controller(device), notify=notify)

    @staticmethod
    def find_all() -> list[Path]:
        """The controllers of all the cards in this host."""
        return [controller.path for controller in nvme.cards()]

    def regions(self) -> list[Region]:
        """The commands in flight. This and the next two need `dshield.ko`."""
        return regions(self.registers)

    def trace(self, start: int | None = None) -> list[Completion]:
        """The last completed commands, oldest first; with `start`, from that number on."""
        return trace(self.registers, start)

    def watch_integrity(self) -> IntegrityWatch:
        """Starts listening for integrity errors."""
        return IntegrityWatch(self.registers.nodes)

    def format(
        self,
        passphrase: NewPassphrase,
        *,
        pbkdf: Pbkdf | None = None,
        anchor: AnchorPlace | None = None,
        confirm: Callable[[list[str]], None] | None = None,
        discard: bool = True,
        overwrite: bool | Callable[[], bool] = False,
        progress: Callable[[int, int], None] | None = None,
        assume_atomic_writes: bool = False,
        lab_rung: int = 0,
    ) -> UUID:
        """Destroys what is on the SSD, and makes an empty volume, which stays locked.

        `confirm` is told, a line each, what would be destroyed, and may raise to prevent it.
        The SSD is deallocated unless `discard` is false. `overwrite` writes zeros over all of it; a
        function there is asked only if old data would remain. `progress` gets MiB done, and in all.
        `assume_atomic_writes` spares the journal on an SSD that is known to tear no 4 KiB write.
        """
        with self.exclusive() as status:
            clearing = Clearing(discard, overwrite, progress)
            options = FormatOptions(pbkdf, anchor, clearing, assume_atomic_writes, lab_rung)
            return format_volume(self, status, passphrase, confirm, options)

    def unlock(
        self,
        key: Key,
        *,
        anchor: AnchorPlace | None = None,
        mode: Literal["basic", "pro"] | None = None,
        table_size: int | None = None,
        accept_rollback: bool = False,
        accept_old_header: bool = False,
        read_only: bool = False,
        progress: Callable[[int, int], None] | None = None,
        lab_rung: int = 0,
    ) -> Path:
        """Gives the card its key, and returns the block device once that can be opened.

        It starts `dshield anchor keep`, which ends by itself when the volume is locked.
        With `read_only`, nothing is written to the SSD or to an anchor.
        `table_size` is the most host memory, in bytes, that dshield.ko lends for the table.
        In a long recovery `progress` gets, on another thread, the log blocks done and in all.
        """
        options = UnlockOptions(
            anchor,
            mode,
            accept_rollback,
            accept_old_header,
            lab_rung,
            progress,
            table_size,
            read_only,
        )
        with self.exclusive() as status:
            return unlock(self, status, key, options)

    def lock(self, *, force: bool = False) -> None:
        """Flushes, erases the key and saves the anchor. `force` locks a volume that is in use."""
        lock(self, force=force)

    def reencrypt(
        self,
        key: Key,
        *,
        kept_keys: KeptKeys | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        """Draws a new volume key unless a change is under way, and returns when that is finished.

        `progress` gets the block reached, and the size. `kept_keys` is as for `keys.remove`.
        """
        self.keys.renew(key, kept_keys=kept_keys)
        resealing.finish(self, progress)

    def resize(
        self,
        key: Key,
        *,
        anchor: AnchorPlace | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> int:
        """Grows a locked volume to fill its drive, and returns its size in bytes."""
        with self.exclusive() as status:
            return resize(self, status, key, UnlockOptions(anchor, progress=progress))

    def refresh_anchor(self, *, if_written: bool = False) -> Anchor | None:
        """Makes the volume's anchors cover every completed write now, and not only within 5 s.

        `if_written` leaves an idle volume's anchor alone, which spares a TPM's flash.
        """
        return refresh_anchor(self, if_written=if_written)

    def import_disk(
        self,
        source: str | os.PathLike[str],
        *,
        confirm: Callable[[list[str]], None] | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> int:
        """Replaces the volume's content with a plain disk or image. Returns the bytes written.

        `confirm` is asked only if the volume is not empty, and may raise to prevent it.
        """
        return import_disk(self, source, confirm, progress)

    def scrub(self, progress: Callable[[int, int], None] | None = None) -> Report:
        """Checks and mends all that is stored. `progress` gets the block reached, and the size."""
        return scrub(self, progress)

    @property
    def keys(self) -> Keyring:
        """The key slots, and the header that holds them."""
        return Keyring(CardHolder(self))

    @property
    def memory(self) -> SecureMemory:
        """Secure memory: its window, and moves between it and the volume."""
        return SecureMemory(self)
