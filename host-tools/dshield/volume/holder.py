"""What holds a volume's headers: a card, or an image or SSD that is at hand without one."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from dshield.device.connection import Connection
from dshield.device.vendor import DamageError, Parameters, RollbackError, Status
from dshield.errors import BusyError, DeviceError, IntegrityError
from dshield.format.checkpoint import Checkpoint
from dshield.format.layout import BLOCK_SIZE
from dshield.sizes import format_size
from dshield.terminal import Notify
from dshield.volume import namespace
from dshield.volume.copies import HeaderStore

if TYPE_CHECKING:  # It loads the ciphers, which `status` has no use for.
    from dshield.volume.opening import Opened


class Holder(Protocol):
    path: Path
    notify: Notify
    headers: HeaderStore

    def exclusive(self) -> AbstractContextManager[Status | None]:
        """Keeps others from changing the drive. Gives the card's status, if there is a card."""

    def drive_blocks(self) -> int:
        """The drive's size. Raises if there is no drive."""

    def require_locked(self) -> None: ...

    def describe(self, content: str) -> list[str]:
        """The drive and its `content`, for someone who is about to destroy that."""

    def has_volume_of(self, opened: Opened) -> bool:
        """Whether a superblock on the drive is authentic under this header's key."""


class CardHolder:
    def __init__(self, card: Connection) -> None:
        self.card = card
        self.path, self.notify = card.path, card.notify
        self.headers: HeaderStore = card.commands

    def exclusive(self) -> AbstractContextManager[Status]:
        return self.card.exclusive()

    def drive_blocks(self) -> int:
        status = self.card.status()
        self.card.require_ssd(status)
        return status.ssd.blocks

    def require_locked(self) -> None:
        if self.card.status().holds_key:
            namespace.refuse_if_used(self.card.namespace)
            raise BusyError(f"{self.path} is unlocked", f"Run `dshield lock {self.path}` first.")

    def describe(self, content: str) -> list[str]:
        controller, ssd = self.card.controller, self.card.status().ssd
        return [
            f"Card:    {self.path}, {controller.model}, serial {controller.serial}",
            f"SSD:     {ssd.model}, serial {ssd.serial}, {format_size(ssd.blocks * BLOCK_SIZE)}",
            f"Content: {content}",
        ]

    def has_volume_of(self, opened: Opened) -> bool:
        """Recovers with an anchor that fits no history. The refusal tells whose key it is."""
        header, nowhere = opened.header, Checkpoint(os.urandom(16), 0, clean=False)

        def recover(key: bytes, earlier: bytes | None) -> None:
            self.card.commands.recover(
                Parameters(key, header.uuid, header.drive_blocks, nowhere, earlier_key=earlier)
            )

        try:
            opened.with_card_keys(recover)
        except (RollbackError, DamageError):
            return True
        except IntegrityError:
            return False
        self.card.commands.lock()
        raise DeviceError("the card accepted an impossible anchor", "Run `dshield doctor`.")
