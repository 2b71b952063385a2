"""Remembers, until the host restarts, all that it takes to move an unlock's anchors on."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dshield.device.vendor import Status
from dshield.errors import UsageError
from dshield.format.checkpoint import Checkpoint
from dshield.volume.anchor import Anchor, AnchorStore
from dshield.volume.anchor_file import HostAnchor
from dshield.volume.anchor_places import anchor_store
from dshield.volume.anchor_tpm import TpmAccess
from dshield.volume.files import replacing


@dataclass(frozen=True)
class Session:
    #: What to save, but for its checkpoint.
    template: Anchor
    #: The places of the host's own anchor, and of the one that `--anchor` named.
    own: str | None
    given: str | None
    access: TpmAccess
    #: The unlock ids, in hexadecimal, that the anchors had before, and still have if a save failed.
    superseded: list[str]
    #: The card's count of changed blocks at the last refresh.
    changes: int | None = None

    @property
    def stores(self) -> list[AnchorStore]:
        own = [HostAnchor(Path(self.own))] if self.own else []
        given = [anchor_store(self.given, self.template.uuid, self.access)] if self.given else []
        return [*own, *given]

    def advance(self, store: AnchorStore, checkpoint: Checkpoint) -> Anchor:
        """Moves an anchor on to `checkpoint`, and never back. Needs `held`."""
        anchor, saved = replace(self.template, checkpoint=checkpoint), store.load()
        if saved and saved.checkpoint.unlock_id.hex() not in self.superseded:
            if saved.uuid != anchor.uuid:
                raise UsageError(
                    f"{store} now holds the anchor of another volume, {saved.uuid}",
                    "Move it away: each volume needs an anchor of its own.",
                )
            # After a refused Recover, the status describes the refused superblock.
            if saved.reached and not checkpoint.reaches(saved.checkpoint):
                return saved
        if saved and saved.uuid == anchor.uuid:
            if saved.header_generation > anchor.header_generation:
                anchor = replace(saved, checkpoint=checkpoint)
            if saved.pack() == anchor.pack():
                return saved
        store.save(anchor)
        return anchor


def record_of(status: Status) -> Path:
    # Named for the unlock, not the device: numbers change, and clones share a UUID.
    unlock = hashlib.sha256(status.checkpoint.unlock_id).hexdigest()[:16]
    return _directory() / f"{status.uuid}-{unlock}.session"


def _directory() -> Path:
    return Path(os.environ.get("DSHIELD_RUNTIME_DIR", "/run/dshield")).absolute()


@contextmanager
def held(status: Status) -> Iterator[Session | None]:
    """Gives the session, if there is one, and keeps others from it and from its anchors."""
    if not record_of(status).exists():
        yield None
        return
    with (_directory() / f"{status.uuid}.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield recall(status)


@contextmanager
def resealing_turn(address: str) -> Iterator[None]:
    """Keeps all others from sealing that card's blocks again, and from changing its key list."""
    with ExitStack() as stack:
        # Where nothing can be written, no session is either, and so no keeper.
        with suppress(OSError):
            _directory().mkdir(mode=0o700, parents=True, exist_ok=True)
            file = stack.enter_context((_directory() / f"{address}.reseal").open("w"))
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def remember(status: Status, session: Session) -> None:
    _directory().mkdir(mode=0o700, parents=True, exist_ok=True)
    template = json.dumps(session.template.to_json())
    fields = vars(session) | {"template": template, "access": vars(session.access)}
    with replacing(record_of(status)) as file:
        file.write(json.dumps(fields).encode())


def recall(status: Status) -> Session | None:
    """The session of the unlock that `status` names."""
    try:
        fields = json.loads(record_of(status).read_bytes())
    except FileNotFoundError:
        return None
    template, access = Anchor.from_json(fields.pop("template")), TpmAccess(**fields.pop("access"))
    return Session(template, access=access, **fields)


def keeper_lock(record: Path) -> Path:
    """The file that the session's keeper holds a lock on."""
    return record.with_suffix(".keeper")


def forget(record: Path) -> None:
    record.unlink(missing_ok=True)
    keeper_lock(record).unlink(missing_ok=True)
