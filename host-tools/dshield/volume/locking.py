"""`lock`, and keeping the anchor fresh until then."""

from __future__ import annotations

from dataclasses import replace

from dshield.device.connection import Connection
from dshield.device.vendor import Flag, State, Status
from dshield.errors import BusyError, DShieldError, UsageError
from dshield.volume import namespace, session, table
from dshield.volume.anchor import Anchor, anchor_store


def lock(card: Connection, *, force: bool, if_unlocked: bool = False) -> None:
    with card.exclusive(needs_ssd=False) as status:
        if status.holds_key:
            _lock(card, status, force)
            return
        table.take_back(card)
        _close_session(card)  # An earlier lock may have stopped short of it.
        if not if_unlocked:
            card.require_ssd(status)
            state = "not formatted" if status.state is State.UNFORMATTED else "already locked"
            raise BusyError(f"{card.path} is {state}", "The card holds no key.")


def refresh_anchor(card: Connection, *, if_written: bool) -> Anchor | None:
    with card.exclusive() as status:
        return _refresh_anchor(card, status, if_written)


def _lock(card: Connection, status: Status, force: bool) -> None:
    if status.serves_io and Flag.NEEDS_ANCHOR in status.flags and not session.recall(status):
        card.notify("no anchor is on record for this unlock, so none is saved")
    try:
        with namespace.flushed_and_held(card, force=force):
            card.commands.lock()
    except BusyError:
        raise
    except DShieldError as error:
        if card.status().holds_key:
            raise
        raise type(error)(
            f"the key is erased, but the volume was not closed in good order: {error.cause}",
            "The next unlock recovers it, as after a crash.",
        ) from error
    table.take_back(card)
    _close_session(card)
    namespace.wait_until_detached(card)


def _refresh_anchor(card: Connection, status: Status, if_written: bool) -> Anchor | None:
    if not status.serves_io:
        raise BusyError(f"{card.path} is not unlocked", "Its anchor needs no refresh.")
    if not (running := session.recall(status)):
        return None
    # Every change goes through the log. Read first, so that a write from now on counts next time.
    log_writes = card.counters()["log_writes"]
    if status.state is State.UNLOCKED and not (if_written and log_writes == running.log_writes):
        card.commands.sync()
    anchor = _save_anchor(card.status())
    session.remember(status, replace(running, log_writes=log_writes))
    return anchor


def _close_session(card: Connection) -> None:
    status = card.status()
    try:
        if _save_anchor(status):
            session.forget(status)
    except DShieldError as error:
        raise type(error)(
            f"the volume is locked, but its anchor was not updated: {error.cause}",
            f"Mend that, then run `dshield lock {card.path}` again.",
        ) from error


def _save_anchor(status: Status) -> Anchor | None:
    if not (status.uuid and (running := session.recall(status))):
        return None
    store = anchor_store(running.anchor, status.uuid)
    anchor = Anchor(status.uuid, running.header_generation, status.checkpoint)
    saved = store.load()
    if saved and saved.uuid != anchor.uuid:
        raise UsageError(
            f"{store} now holds the anchor of another volume, {saved.uuid}",
            "Move it away: each volume needs an anchor of its own.",
        )
    # After a refused Recover, the status describes the refused superblock: never step back to it.
    if saved and not anchor.checkpoint.reaches(saved.checkpoint):
        return saved
    if anchor != saved:
        store.save(anchor)
    return anchor
