"""What a key command does besides changing a slot, so that a removed key opens nothing new."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from dshield.device.vendor import Flag, State, Status
from dshield.errors import BusyError, DShieldError, UsageError
from dshield.format.header import Slot, SlotKind
from dshield.volume import key_change, resealing, session, unlocking
from dshield.volume.anchor import AnchorPlace
from dshield.volume.copies import HeaderCopies
from dshield.volume.credentials import Credentials, Key, WrongKeyError
from dshield.volume.holder import CardHolder, Holder
from dshield.volume.locking import lock_held
from dshield.volume.opening import Opened, open_header, reopen

#: Gets the number of a slot that has no key pair yet. Gives its key, or None.
KeptKeys = Callable[[int], Key | None]

_FULL_LAB_RUNG = 5


@dataclass(frozen=True)
class Revocation:
    kept_keys: KeptKeys | None = None
    progress: resealing.Progress | None = None


def pair_all(
    holder: Holder,
    copies: HeaderCopies,
    opened: Opened,
    table: dict[int, Slot],
    ask: KeptKeys | None,
) -> Opened:
    """Makes a recipient of every slot in `table`. One from format 1 needs its key for that."""
    recipients = dict(opened.keys.recipients)

    def unpaired() -> list[int]:
        return [number for number, slot in table.items() if slot.identity not in recipients]

    def pair(key: Key) -> None:
        other = open_header(copies, key, holder.notify)
        identity = other.header.slots[other.slot].identity
        if other.key == opened.key:
            recipients[identity] = other.keys.recipients[identity]

    if any(table[number].kind == SlotKind.TPM for number in unpaired()):
        with suppress(WrongKeyError):
            pair(Credentials(tpm=True))
    while (left := unpaired()) and ask and (key := ask(left[0])):
        pair(key)
        if unpaired() == left:
            break
    if left := unpaired():
        raise UsageError(
            f"key slot {left[0]} cannot be given a new volume key until its own key is given once",
            "Give it with --kept-key-file, unlock with it, or first remove that slot with "
            "--keep-volume-key; or pass that option now, which revokes nothing.",
        )
    return replace(opened, keys=replace(opened.keys, recipients=recipients))


def finish_earlier_change(
    holder: Holder,
    status: Status | None,
    opened: Opened,
    anchor: AnchorPlace | None,
    progress: resealing.Progress | None,
) -> Opened:
    """The card holds only two keys. A locked volume is unlocked for the time that it takes."""
    if not (isinstance(holder, CardHolder) and status) or status.state is State.READ_ONLY:
        raise BusyError(
            f"the last change of key is not finished, and {holder.path} cannot be written",
            "Unlock the volume, and run `dshield reencrypt`.",
        )
    card = holder.card
    card.notify("the last change of key must be finished first")
    if status.serves_io:
        with session.resealing_turn(card.controller.address):
            key_change.hand_over(card, HeaderCopies.read(card.path, card.commands), opened)
        resealing.finish(card, progress)
    else:
        rung = _FULL_LAB_RUNG if Flag.LAB_BUILD in status.flags else 0
        copies = HeaderCopies.read(card.path, card.commands)
        unlocking.attach(
            card, status, copies, opened, unlocking.UnlockOptions(anchor, lab_rung=rung)
        )
        try:
            resealing.finish(card, progress)
        except BaseException:
            with suppress(DShieldError):
                lock_held(card, card.status())
            raise
        lock_held(card, card.status())
    again = reopen(HeaderCopies.read(card.path, card.commands), opened)
    return replace(again, keys=replace(again.keys, recipients=opened.keys.recipients, earlier=None))
