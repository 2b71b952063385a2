"""`lock`: flush, erase the key, and save where the volume ended."""

from __future__ import annotations

from contextlib import nullcontext

from dshield.device.connection import Connection
from dshield.device.vendor import Flag, State, Status
from dshield.errors import BusyError, DShieldError
from dshield.volume import namespace, session, table
from dshield.volume.refreshing import close_session


def lock(card: Connection, *, force: bool, if_unlocked: bool = False) -> None:
    with card.exclusive(needs_ssd=False) as status:
        if status.holds_key:
            lock_held(card, status, force=force)
            return
        table.take_back(card)
        close_session(card)  # An earlier lock may have stopped short of it.
        if not if_unlocked:
            card.require_ssd(status)
            state = "not formatted" if status.state is State.UNFORMATTED else "already locked"
            raise BusyError(f"{card.path} is {state}", "The card holds no key.")


def lock_held(card: Connection, status: Status, *, force: bool = False) -> None:
    """For a caller that has the card to itself."""
    is_writable = status.serves_io and Flag.WRITES_NOTHING not in status.flags
    if is_writable and Flag.NEEDS_ANCHOR in status.flags and not session.recall(status):
        card.notify("no anchor is on record for this unlock, so none is saved")
    try:
        turn = nullcontext() if force else session.resealing_turn(card.controller.address)
        with turn, namespace.flushed_and_held(card, force=force):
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
    close_session(card)
    namespace.wait_until_detached(card)
