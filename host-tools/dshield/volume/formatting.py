"""`format`: from whatever is on the SSD to an empty, locked volume."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from uuid import UUID, uuid4

from dshield.device.connection import Connection
from dshield.device.vendor import Flag, Parameters, Refusal, Status, refusal
from dshield.errors import DeviceError, DShieldError
from dshield.format import signatures
from dshield.format.header import MAX_GENERATION, Header, NewerVersionError
from dshield.format.keys import VolumeKey
from dshield.format.layout import BLOCK_SIZE, COPY_NAMES, MAX_DRIVE_BLOCKS, MIN_DRIVE_BLOCKS
from dshield.sizes import format_size
from dshield.volume import slots
from dshield.volume.anchor import AnchorPlace, AnchorStore
from dshield.volume.anchor_file import HostAnchor
from dshield.volume.anchor_places import anchor_store
from dshield.volume.anchor_tpm import TpmAccess, TpmAnchor, index_of, password_of
from dshield.volume.anchoring import Anchors, Found, anchor_of, has_freshness
from dshield.volume.argon import Pbkdf
from dshield.volume.clearing import Clearing, clear
from dshield.volume.copies import HeaderCopies, overwrite_headers
from dshield.volume.credentials import NewPassphrase, new_passphrase
from dshield.volume.holder import CardHolder, Holder
from dshield.volume.opening import Opened


@dataclass(frozen=True)
class FormatOptions:
    pbkdf: Pbkdf | None = None
    anchor: AnchorPlace | None = None
    clearing: Clearing = field(default_factory=Clearing)
    assume_atomic_writes: bool = False
    lab_rung: int = 0


def format_volume(
    card: Connection,
    status: Status,
    passphrase: NewPassphrase,
    confirm: Callable[[list[str]], None] | None,
    options: FormatOptions,
) -> UUID:
    holder = CardHolder(card)
    holder.require_locked()
    if bool(options.lab_rung) != (Flag.LAB_BUILD in status.flags):
        raise refusal(Refusal.LAB_MISMATCH)
    if status.ssd.blocks < MIN_DRIVE_BLOCKS:
        raise DeviceError(
            f"the SSD has {format_size(status.ssd.blocks * BLOCK_SIZE)}, and a volume needs 32 MiB",
            "Use a larger SSD.",
        )
    key = VolumeKey(os.urandom(32), uuid4())
    access = TpmAccess([password_of(key.witness)])
    store = None if options.anchor is None else anchor_store(options.anchor, key.uuid, access)
    old_uuid, content = survey(holder)
    replaced = store.load() if store else None
    takes_anchor = replaced and replaced.uuid != old_uuid
    if confirm:
        lines = holder.describe(content)
        if replaced and takes_anchor:
            lines.append(f"Anchor:  {store} belongs to volume {replaced.uuid}, and is replaced")
        confirm(lines)

    slot = slots.passphrase_slot(key, new_passphrase(passphrase), (options.pbkdf or Pbkdf()).cost())
    if store:
        store.prepare()
    # The headers go first and return last: a cut between leaves a plainly unformatted drive.
    failures = overwrite_headers(card.commands, bytes(BLOCK_SIZE))
    if len(failures) > 1:
        raise failures.popitem()[1]
    status = _choose_sectors(card, status)
    clear(card, status, options.clearing)
    generation = _outranking_generation(card) if failures else 1
    header = Header(
        *(key.uuid, generation, min(status.ssd.blocks, MAX_DRIVE_BLOCKS), {0: slot}),
        sector_size=status.ssd.sector_size,
        trusted_ssd=status.ssd.fingerprint if options.assume_atomic_writes else 0,
    )
    _write_volume(card, key, header, store, options)

    if old_uuid:
        _retire_anchor(old_uuid, status)
    if store and store.chosen_by_drive and old_uuid:
        _free_nv_index(old_uuid)
    card.notify(_tearing_note(status, options))
    if status.ssd.blocks > MAX_DRIVE_BLOCKS:
        card.notify("a volume uses at most 16 TiB: the rest of this SSD stays unused")
    return key.uuid


def _choose_sectors(card: Connection, status: Status) -> Status:
    """An SSD tears no single sector, so one that is a whole block needs no journal."""
    if Flag.OFFERS_LARGE_SECTORS not in status.flags:
        return status
    try:
        card.commands.use_large_sectors()
        card.notify(f"switched the SSD from {status.ssd.sector_size}-byte to 4096-byte sectors")
    except DeviceError as error:
        card.notify(f"the SSD offers 4096-byte sectors, but did not switch: {error.cause}")
    status = card.status()
    card.require_ssd(status)
    return status


def _outranking_generation(card: Connection) -> int:
    """Above that of a header that could not be overwritten."""
    with suppress(DeviceError):
        old, _ = HeaderCopies.read(card.path, card.commands).newest()
        return min(old.generation + 1, MAX_GENERATION // 2)
    return 1


def _tearing_note(status: Status, options: FormatOptions) -> str:
    sectors = f"the SSD has {status.ssd.sector_size}-byte sectors"
    if Flag.ATOMIC_WRITES in status.flags:
        return f"{sectors} and tears no block at a power cut, so overwrites need no journal"
    if options.assume_atomic_writes:
        return (
            f"{sectors} and promises no atomic 4 KiB writes; as you asked, overwrites take no "
            "journal, and a block that a power cut tears will read as an error"
        )
    return (
        f"{sectors} and promises no atomic 4 KiB writes, so overwrites go through a journal: each "
        "is written twice, which can halve their speed and doubles their wear"
    )


def _write_volume(
    card: Connection,
    key: VolumeKey,
    header: Header,
    store: AnchorStore | None,
    options: FormatOptions,
) -> None:
    card.commands.format(
        Parameters(
            key.card_key,
            key.uuid,
            header.drive_blocks,
            needs_anchor=store is not None,
            lab_rung=options.lab_rung,
            assume_atomic_writes=options.assume_atomic_writes,
        )
    )
    status, block = card.status(), header.seal(key.header_key)
    anchor = anchor_of(Opened(header, block, key, 0), status.checkpoint, status.ssd.fingerprint)
    if store:
        store.save(anchor)
    if has_freshness(options.lab_rung):
        Anchors(Found(HostAnchor.of(key.uuid), None), None).save(anchor, card.notify)
    blank = HeaderCopies(str(card.path), [b""] * len(COPY_NAMES))
    blank.write(card.commands, block, card.notify, trusted=b"")


def _retire_anchor(uuid: UUID, status: Status) -> None:
    """Else the SSD could undo the format. A volume that has moved to another SSD lives on."""
    store = HostAnchor.of(uuid)
    with suppress(DShieldError):
        if (old := store.load()) and old.ssd == status.ssd.fingerprint:
            store.save(replace(old, formatted_over=True))


def _free_nv_index(uuid: UUID) -> None:
    """Left behind, the old volume's anchor would vouch for a copy of that volume."""
    store = TpmAnchor(index_of(uuid), uuid, TpmAccess())
    with suppress(DShieldError):
        if (old := store.load()) and old.uuid == uuid:
            store.delete()


def survey(holder: Holder) -> tuple[UUID | None, str]:
    """The volume on the SSD, if there is one, and what the SSD holds in words."""
    read = partial(holder.headers.read_header, 0)
    try:
        header, _ = HeaderCopies.read(holder.path, holder.headers).newest()
    except NewerVersionError:
        return None, "a D-Shield volume of a newer format version"
    except DeviceError:
        try:
            return None, signatures.identify(read)
        except DeviceError:
            return None, "blocks that cannot be read"
    content = f"D-Shield volume {header.uuid}, with {len(header.slots)} of 8 keys"
    # A header far into the drive can outlast another program's format.
    with suppress(DeviceError):
        if foreign := signatures.foreign(read):
            content = f"{foreign}, written over {content}"
    return header.uuid, content
