"""A volume's anchors as a command finds them, and the host's half of the check: the header."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from dshield.device.vendor import RollbackError
from dshield.errors import DShieldError
from dshield.format.checkpoint import Checkpoint
from dshield.terminal import Notify
from dshield.volume.anchor import Anchor, AnchorPlace, AnchorStore, fingerprint_of
from dshield.volume.anchor_file import HostAnchor
from dshield.volume.anchor_places import anchor_store
from dshield.volume.anchor_tpm import TpmAccess, password_of
from dshield.volume.opening import Opened

_BOTH_FLAGS = "unlock with --accept-rollback and --accept-old-header"


@dataclass(frozen=True)
class Found:
    store: AnchorStore
    anchor: Anchor | None

    @classmethod
    def at(cls, store: AnchorStore) -> Self:
        return cls(store, store.load())

    @property
    def reached(self) -> Checkpoint | None:
        return self.anchor.reached if self.anchor else None

    def objection(self, opened: Opened) -> tuple[RollbackError, bool] | None:
        """What is wrong with the header, and whether the data is in doubt with it."""
        store, anchor, header = self.store, self.anchor, opened.header
        if anchor is None:
            return None
        if anchor.uuid != header.uuid:
            return RollbackError(
                f"the anchor {store} is of volume {anchor.uuid}, but the drive holds {header.uuid}",
                "Check both names. If both are right, the drive was swapped or rolled back.",
            ), True
        if anchor.fingerprint and anchor.fingerprint not in map(fingerprint_of, opened.witnesses):
            return RollbackError(
                f"the anchor {store} was not made with this volume's key: the drive holds another "
                "volume with the same UUID, or a copy from before a key was revoked",
                f"Distrust this drive. If you restored such a copy on purpose, {_BOTH_FLAGS}.",
            ), True
        if anchor.header_generation > header.generation:
            cause = (
                f"(generation {header.generation}) is older than its anchor "
                f"({anchor.header_generation})"
            )
        elif anchor.header_mark and anchor.header_mark not in header.marks:
            cause = "does not descend from the one that its anchor knows"
        else:
            return None
        return RollbackError(
            f"rollback: the header {cause}, so it may hold keys that were removed",
            "After `header restore`, unlock with --accept-old-header, which still checks the data.",
        ), False


@dataclass(frozen=True)
class Anchors:
    #: The one that the host keeps of every volume, and the one that `--anchor` adds.
    own: Found | None
    given: Found | None

    @classmethod
    def load(cls, opened: Opened, place: AnchorPlace | None, *, own: bool = True) -> Self:
        uuid = opened.header.uuid
        given = None if place is None else Found.at(anchor_store(place, uuid, tpm_access(opened)))
        return cls(Found.at(HostAnchor.of(uuid)) if own else None, given)

    def __iter__(self) -> Iterator[Found]:
        return filter(None, (self.given, self.own))

    def check_header(
        self, opened: Opened, *, accept_rollback: bool = False, accept_old_header: bool = False
    ) -> bool:
        """Raises unless each anchor vouches for the header. Returns whether one was overruled."""
        given = self.given
        if given and given.store.chosen_by_drive and not (given.anchor or accept_rollback):
            raise RollbackError(
                f"the TPM holds no anchor for volume {opened.header.uuid}",
                "If this is the drive that you expect, pass --accept-rollback once to make one.",
            )
        objections = [objection for found in self if (objection := found.objection(opened))]
        for error, doubts_data in objections:
            if not accept_old_header or (doubts_data and not accept_rollback):
                raise error
        return bool(objections)

    def save(self, anchor: Anchor, notify: Notify) -> None:
        """A failure is only notified: it must not keep the owner from the data."""
        for found in self:
            try:
                found.store.save(anchor)
            except DShieldError as error:
                notify(f"{error.cause}; until it is saved, it shows no rollback of what follows")


def anchor_of(opened: Opened, checkpoint: Checkpoint, ssd: int = 0) -> Anchor:
    header, fingerprint = opened.header, fingerprint_of(opened.key.witness)
    mark = header.marks[0] if header.marks else 0
    return Anchor(header.uuid, header.generation, checkpoint, mark, fingerprint, ssd)


def tpm_access(opened: Opened) -> TpmAccess:
    is_old = opened.header.version == 1 or opened.header.migrated
    return TpmAccess([password_of(witness) for witness in opened.witnesses], is_old)


def has_freshness(lab_rung: int) -> bool:
    """The lower rungs of a lab build keep no log, so a crash would pass for a rollback."""
    return lab_rung in (0, 5)
