"""`unlock`: open a slot, check the anchor, recover, save the anchor, and only then start I/O."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dshield.device.connection import Connection
from dshield.device.vendor import DamageError, Flag, Parameters, RollbackError, Status
from dshield.errors import BusyError, DeviceError, DShieldError, UsageError
from dshield.format.header import Header
from dshield.format.layout import require_drive_size
from dshield.volume import namespace, replay, session, table
from dshield.volume.anchor import Anchor, AnchorPlace, AnchorStore, anchor_store
from dshield.volume.copies import HeaderCopies
from dshield.volume.credentials import Key
from dshield.volume.opening import Opened, open_header
from dshield.volume.summary import migration_limits, unwritable_note


@dataclass(frozen=True)
class UnlockOptions:
    anchor: AnchorPlace | None = None
    mode: str | None = None
    accept_rollback: bool = False
    accept_old_header: bool = False
    lab_rung: int = 0
    progress: Callable[[int, int], None] | None = None
    table_size: int | None = None


def unlock(card: Connection, status: Status, key: Key, options: UnlockOptions) -> Path:
    if status.serves_io:
        raise BusyError(
            f"{card.path} is already unlocked", f"Its volume is {card.namespace or 'not attached'}."
        )
    if options.mode not in (None, "basic", "pro"):
        raise UsageError(f"{options.mode!r} is not a mode", "Choose basic or pro.")
    table.check_size(options.table_size, options.mode)
    basic = options.mode == "basic" or options.table_size == 0
    copies = HeaderCopies.read(card.path, card.commands)
    opened = open_header(copies, key, card.notify)
    header = opened.header
    require_drive_size(header.drive_blocks, status.ssd.blocks)
    store = None if options.anchor is None else anchor_store(options.anchor, header.uuid)
    anchor = load_anchor(store, header, options) if store else None
    if store:
        store.prepare()
    if status.holds_key:  # An earlier unlock stopped between Recover and Start.
        card.commands.lock()

    try:
        table.lend(card, header.drive_blocks, 0 if basic else options.table_size)
        _recover(card, opened, store, anchor, options)
        status = card.status()
        generation = _settle_header(card, status, copies, opened, anchor)
        if store:
            store.save(Anchor(header.uuid, generation, status.checkpoint))
            session.remember(status, session.Session(str(store), generation))
        card.commands.start(basic=basic)
    except BaseException:
        with suppress(DShieldError):
            if card.status().holds_key:
                card.commands.lock()
            table.take_back(card)
        raise
    disk = namespace.wait_until_attached(card)
    _tell_news(card, status, options)
    table.tell(card, card.status())
    return disk


def load_anchor(store: AnchorStore, header: Header, options: UnlockOptions) -> Anchor | None:
    """Checks the host's part of the anchor: the UUID and the header's generation."""
    anchor = store.load()
    if options.accept_rollback:
        return anchor if anchor and anchor.uuid == header.uuid else None
    if anchor is None and store.chosen_by_drive:
        raise RollbackError(
            f"the TPM holds no anchor for volume {header.uuid}",
            "If this is the drive that you expect, pass --accept-rollback once to make one.",
        )
    if anchor and anchor.uuid != header.uuid:
        raise RollbackError(
            f"the anchor {store} is of volume {anchor.uuid}, but the drive holds {header.uuid}",
            "Check both names. If both are right, the drive was swapped or rolled back.",
        )
    if anchor and anchor.header_generation > header.generation and not options.accept_old_header:
        raise RollbackError(
            f"rollback: the header (generation {header.generation}) is older than its anchor "
            f"({anchor.header_generation}), so it may hold keys that were removed",
            "After `header restore`, pass --accept-old-header, which still checks the data.",
        )
    return anchor


def _recover(
    card: Connection,
    opened: Opened,
    store: AnchorStore | None,
    anchor: Anchor | None,
    options: UnlockOptions,
) -> None:
    parameters = Parameters(
        opened.key.card_key,
        opened.header.uuid,
        opened.header.drive_blocks,
        anchor=anchor.checkpoint if anchor else None,
        accept_rollback=options.accept_rollback,
        needs_anchor=anchor is not None,
        lab_rung=options.lab_rung,
    )
    try:
        with replay.watched(card, options.progress):
            card.commands.recover(parameters)
        if store and not anchor:
            _demand_anchor(card, opened, store, parameters)
    except DamageError as error:
        raise card.status().damage_error() from error
    except RollbackError as error:
        if anchor:
            found, expected = card.status().checkpoint.number, anchor.checkpoint.number
            cause = f"{error.cause} (drive at checkpoint {found}, {store} at {expected})"
        else:
            cause = f"{error.cause}; {store} holds none" if store else error.cause
        raise type(error)(cause, error.hint) from error


def _demand_anchor(
    card: Connection, opened: Opened, store: AnchorStore, parameters: Parameters
) -> None:
    """Marks the volume as anchored only once its first anchor is saved.

    The other way round, a power cut between the two would look like a lost anchor.
    """
    status = card.status()
    if Flag.NEEDS_ANCHOR in status.flags:
        return
    _tell_of_recovery(card, status)
    card.commands.lock()
    checkpoint = card.status().checkpoint
    store.save(Anchor(opened.header.uuid, opened.header.generation, checkpoint))
    card.commands.recover(replace(parameters, anchor=checkpoint, needs_anchor=True))
    card.notify(f"made the anchor {store}; from now on the volume needs it")


def _settle_header(
    card: Connection, status: Status, copies: HeaderCopies, opened: Opened, anchor: Anchor | None
) -> int:
    """Makes each copy current, and returns their generation."""
    header = opened.header
    if header.version < status.format_version:
        header = header.upgraded(status.ssd.sector_size)
        card.notify(
            f"the volume now has format {header.version}, which earlier releases cannot open; "
            "its data, keys, header backups and anchors are as they were"
        )
        card.notify(migration_limits(status))
    overtakes = anchor and anchor.header_generation > header.generation
    if anchor and overtakes:
        # Else the abandoned headers would later pass for newer ones.
        header = replace(header, generation=anchor.header_generation + 1)
    block = opened.block if header == opened.header else header.seal(opened.key.header_key)
    try:
        written = copies.write(card.commands, block, card.notify, trusted=opened.block)
    except DeviceError as error:
        if overtakes:
            raise
        card.notify(f"the header could not be brought up to date: {error.cause}")
        written = []
    for name in written if block == opened.block else ():
        card.notify(f"header copy {name} was damaged or outdated: repaired from another")
    return header.generation


def _tell_of_recovery(card: Connection, status: Status) -> None:
    if Flag.AFTER_CRASH in status.flags:
        card.notify(
            "the volume was not locked after its last use: recovered from that crash "
            f"({status.replayed_records} log records replayed)"
        )
    if Flag.REPAIRED_SUPERBLOCK in status.flags:
        card.notify("a superblock was damaged or outdated: repaired from another")
    if status.unwritable_count:
        card.notify(unwritable_note(status))


def _tell_news(card: Connection, recovered: Status, options: UnlockOptions) -> None:
    _tell_of_recovery(card, recovered)
    if options.anchor is None and Flag.NEEDS_ANCHOR in recovered.flags:
        card.notify("no anchor is kept this time: the next unlock needs --accept-rollback too")
    if options.mode == "pro" and Flag.PRO not in card.status().flags:
        card.notify("the host gave the card no memory buffer: it runs in Basic mode, not Pro")
