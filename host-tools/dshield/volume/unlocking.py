"""`unlock`: open a slot, check the anchor, recover, save the anchor, and only then start I/O."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dshield.device.connection import Connection
from dshield.device.vendor import (
    DamageError,
    Flag,
    MissingAnchorError,
    Parameters,
    RollbackError,
    Status,
)
from dshield.errors import BusyError, DeviceError, DShieldError, UsageError
from dshield.format.layout import require_drive_size
from dshield.volume import keeper, key_change, namespace, replay, session, table
from dshield.volume.anchor import AnchorPlace, AnchorStore
from dshield.volume.anchoring import Anchors, anchor_of, has_freshness, tpm_access
from dshield.volume.copies import HeaderCopies
from dshield.volume.credentials import Key
from dshield.volume.opening import Opened, open_header
from dshield.volume.refreshing import close_session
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
    read_only: bool = False

    @property
    def is_basic(self) -> bool:
        return self.mode == "basic" or self.table_size == 0


def unlock(card: Connection, status: Status, key: Key, options: UnlockOptions) -> Path:
    if status.serves_io:
        raise BusyError(
            f"{card.path} is already unlocked", f"Its volume is {card.namespace or 'not attached'}."
        )
    if options.mode not in (None, "basic", "pro"):
        raise UsageError(f"{options.mode!r} is not a mode", "Choose basic or pro.")
    table.check_size(options.table_size, options.mode)
    copies = HeaderCopies.read(card.path, card.commands)
    return attach(card, status, copies, open_header(copies, key, card.notify), options)


def attach(
    card: Connection, status: Status, copies: HeaderCopies, opened: Opened, options: UnlockOptions
) -> Path:
    with recovered(card, status, copies, opened, options):
        card.commands.start(basic=options.is_basic)
    status = card.status()
    if session.recall(status):
        keeper.start(card.controller.address, card.notify)
    disk = namespace.wait_until_attached(card)
    if options.read_only and Flag.PRO not in status.flags:
        table.take_back(card)
    elif options.mode == "pro" and Flag.PRO not in card.status().flags:
        card.notify("the host gave the card no memory buffer: it runs in Basic mode, not Pro")
    table.tell(card, card.status())
    return disk


@contextmanager
def recovered(
    card: Connection, status: Status, copies: HeaderCopies, opened: Opened, options: UnlockOptions
) -> Iterator[Opened]:
    """Takes the volume up to where I/O could start. It is locked again if anything fails."""
    header = opened.header
    require_drive_size(header.drive_blocks, status.ssd.blocks)
    if status.holds_key:  # An earlier unlock stopped between Recover and Start.
        card.commands.lock()
    with suppress(DShieldError):
        close_session(card)  # The card may have lost its SSD since the anchors were last saved.
    anchors = Anchors.load(opened, options.anchor, own=has_freshness(options.lab_rung))
    is_overruled = _check_anchors(anchors, opened, options)

    try:
        table.lend(card, header.drive_blocks, 0 if options.is_basic else options.table_size)
        _recover(card, opened, anchors, options)
        status = card.status()
        if not options.read_only:
            opened = _settle_header(card, status, copies, opened, anchors if is_overruled else None)
            if has_freshness(options.lab_rung):
                opened = key_change.hand_over(card, copies, opened)
            opened = _settle_key_list(card, copies, opened)
            _start_session(card, card.status(), opened, anchors)
        yield opened
    except BaseException:
        with suppress(DShieldError):
            if card.status().holds_key:
                card.commands.lock()
            table.take_back(card)
        raise
    _tell_news(card, status, anchors, options)


def _check_anchors(anchors: Anchors, opened: Opened, options: UnlockOptions) -> bool:
    """Does all that needs no card. Returns whether the user overruled a check of the header."""
    is_overruled = anchors.check_header(
        opened, accept_rollback=options.accept_rollback, accept_old_header=options.accept_old_header
    )
    own, given = anchors.own, anchors.given
    if own and own.anchor and own.anchor.formatted_over and not options.accept_rollback:
        raise RollbackError(
            f"rollback: this host has formatted over volume {opened.header.uuid}, yet it is back",
            "If this is a copy that you made, pass --accept-rollback; else distrust this drive.",
        )
    if given and not (given.reached or options.read_only):
        given.store.prepare()
    return is_overruled


def _recover(card: Connection, opened: Opened, anchors: Anchors, options: UnlockOptions) -> None:
    own, given = (found.reached if found else None for found in (anchors.own, anchors.given))
    common = Parameters(
        b"",
        opened.header.uuid,
        opened.header.drive_blocks,
        anchor=given,
        own_anchor=own,
        accept_rollback=options.accept_rollback,
        needs_anchor=given is not None,
        lab_rung=options.lab_rung,
        read_only=options.read_only,
    )

    def recover(card_key: bytes, earlier_key: bytes | None) -> Parameters:
        parameters = replace(common, card_key=card_key, earlier_key=earlier_key)
        card.commands.recover(parameters)
        return parameters

    try:
        with replay.watched(card, options.progress):
            parameters = opened.with_card_keys(recover)
        if anchors.given and not (given or options.read_only):
            _demand_anchor(card, opened, anchors.given.store, parameters)
    except DamageError as error:
        raise card.status().damage_error() from error
    except MissingAnchorError as error:
        lack = f"; {anchors.given.store} holds none" if anchors.given else ""
        raise MissingAnchorError(error.cause + lack, error.hint) from error
    except RollbackError as error:
        places = [f"{found.store} at {found.reached.number}" for found in anchors if found.reached]
        known = ", ".join(places) or "the card remembers a later one"
        cause = f"{error.cause} (drive at checkpoint {card.status().checkpoint.number}, {known})"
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
    store.save(anchor_of(opened, checkpoint))
    card.commands.recover(replace(parameters, anchor=checkpoint, needs_anchor=True))
    card.notify(f"made the anchor {store}; from now on the volume needs it")


def _start_session(card: Connection, status: Status, opened: Opened, anchors: Anchors) -> None:
    if not any(anchors):
        return
    anchor = anchor_of(opened, status.checkpoint, status.ssd.fingerprint)
    anchors.save(anchor, card.notify)
    own, given = (str(found.store) if found else None for found in (anchors.own, anchors.given))
    before = [found.reached.unlock_id.hex() for found in anchors if found.reached]
    session.remember(status, session.Session(anchor, own, given, tpm_access(opened), before))


def _settle_header(
    card: Connection,
    status: Status,
    copies: HeaderCopies,
    opened: Opened,
    overruled: Anchors | None,
) -> Opened:
    """Makes each copy current."""
    header = opened.header
    if header.version < status.format_version:
        header = header.upgraded(status.ssd.sector_size)
        card.notify(
            f"the volume now has format {header.version}, which earlier releases cannot open; "
            "its data, keys, header backups and anchors are as they were"
        )
        card.notify(migration_limits(status))
    header = header.grown(status.drive_blocks)
    if overruled:
        # Else the abandoned headers would later pass for newer ones.
        seen = [found.anchor.header_generation for found in overruled if found.anchor]
        header = replace(header.marked(), generation=max(header.generation, *seen) + 1)
    block = opened.block if header == opened.header else header.seal(opened.key.header_key)
    try:
        written = copies.write(card.commands, block, card.notify, trusted=opened.block)
    except DeviceError as error:
        if overruled:
            raise
        card.notify(f"the header could not be brought up to date: {error.cause}")
        written = []
    for name in written if block == opened.block else ():
        card.notify(f"header copy {name} was damaged or outdated: repaired from another")
    return replace(opened, header=header, block=block)


def _settle_key_list(card: Connection, copies: HeaderCopies, opened: Opened) -> Opened:
    if not (opened.is_pending or Flag.EARLIER_KEY in card.status().flags):
        opened = replace(opened, keys=replace(opened.keys, earlier=None))
    try:
        key_change.save_list(card.commands, copies, opened, card.notify)
    except DeviceError as error:
        card.notify(f"the key list could not be brought up to date: {error.cause}")
    return opened


def _tell_of_recovery(card: Connection, status: Status) -> None:
    if Flag.AFTER_CRASH in status.flags and Flag.WRITES_NOTHING in status.flags:
        card.notify("the volume was not locked after its last use: it reads as if recovered")
    elif Flag.AFTER_CRASH in status.flags:
        card.notify(
            "the volume was not locked after its last use: recovered from that crash "
            f"({status.replayed_records} log records replayed)"
        )
    if Flag.REPAIRED_SUPERBLOCK in status.flags:
        card.notify("a superblock was damaged or outdated: repaired from another")
    if status.unwritable_count:
        card.notify(unwritable_note(status))


def _tell_news(
    card: Connection, recovered: Status, anchors: Anchors, options: UnlockOptions
) -> None:
    _tell_of_recovery(card, recovered)
    if options.read_only:
        return
    if Flag.EARLIER_KEY in card.status().flags:
        card.notify("blocks under the earlier volume key are sealed again while it is unlocked")
    if anchors.own and not any(found.reached for found in anchors):
        card.notify(
            f"this host has not seen volume {recovered.uuid} before, so it is trusted on first "
            f"use; from now on the anchor {anchors.own.store} shows a rollback"
        )
    if options.anchor is None and Flag.NEEDS_ANCHOR in recovered.flags:
        card.notify("the volume still needs --anchor, which was not given and so is not moved on")
