"""Moves the anchors of an unlock on to the card's last flushed place."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from dshield.device.connection import Connection
from dshield.device.vendor import State, Status
from dshield.errors import BusyError, DShieldError
from dshield.volume import namespace, session
from dshield.volume.anchor import Anchor, AnchorStore
from dshield.volume.anchor_file import FileAnchor, HostAnchor

_CHANGES = ("written_blocks", "trimmed_blocks", "stored_blocks")


def count_changes(card: Connection) -> int:
    counters = card.counters()
    return sum(counters[name] for name in _CHANGES)


def refresh_anchor(card: Connection, *, if_written: bool) -> Anchor | None:
    status = card.status()
    card.require_ssd(status)
    if not status.serves_io:
        raise BusyError(f"{card.path} is not unlocked", "Its anchor needs no refresh.")
    if not (running := session.recall(status)):
        return None
    # Read first, so that a write from now on counts next time.
    changes = count_changes(card)
    if status.state is State.UNLOCKED and not (if_written and changes == running.changes):
        card.commands.sync()
    status = card.status()
    anchor = save_anchors(card, status)
    with session.held(status) as running:
        if running:
            session.remember(status, replace(running, changes=changes))
    return anchor


def save_anchors(
    card: Connection, status: Status, is_due: Callable[[AnchorStore], bool] = lambda _: True
) -> Anchor | None:
    """Tries each anchor before it raises the first failure."""
    anchor, failures = None, []
    with session.held(status) as running:
        if not running:
            return None
        for store in filter(is_due, running.stores):
            # Such an anchor would be rolled back with the drive, and each save is a new write.
            if isinstance(store, FileAnchor) and namespace.lies_on(card.namespace, store.path):
                continue
            try:
                anchor = running.advance(store, status.checkpoint)
            except DShieldError as error:
                failures.append(error)
    if failures:
        raise failures[0]
    return anchor


def close_session(card: Connection) -> None:
    """Saves where the last unlock ended, which the card knows even if it has lost its SSD."""
    status = card.status()
    try:
        save_anchors(card, status, lambda store: isinstance(store, HostAnchor))
    except DShieldError as error:
        # A host with no disk to write to can still use the card.
        card.notify(f"{error.cause}; it shows no rollback of the writes since it was last saved")
    try:
        save_anchors(card, status, lambda store: not isinstance(store, HostAnchor))
    except DShieldError as error:
        raise type(error)(
            f"the volume is locked, but its anchor was not updated: {error.cause}",
            f"Mend that, then run `dshield lock {card.path}` again.",
        ) from error
    with session.held(status) as running:
        if running:
            session.forget(session.record_of(status))
