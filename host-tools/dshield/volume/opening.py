"""Finds the key slot that a user's key opens, and the authentic copy of the header."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TypeVar
from uuid import UUID

from dshield.device.vendor import OtherKeyError
from dshield.errors import DeviceError, IntegrityError, OutOfMemoryError
from dshield.format.header import Header, Slot, SlotKind, is_authentic
from dshield.format.key_list import KeyList, SlotPair, open_list
from dshield.format.keys import VolumeKey
from dshield.terminal import Notify
from dshield.volume import slots
from dshield.volume.copies import HeaderCopies
from dshield.volume.credentials import Credentials, Key, WrongKeyError, credentials_of, spellings
from dshield.volume.tpm import TpmError, WrongPasswordError

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Opened:
    """The authentic header of the highest generation, and the slot of it that opened."""

    header: Header
    block: bytes
    key: VolumeKey
    slot: int
    keys: KeyList = field(default_factory=KeyList)
    slot_key: bytes = field(default=b"", repr=False)

    @property
    def witnesses(self) -> tuple[bytes, ...]:
        return self.key.witness, *self.keys.witnesses

    @property
    def is_pending(self) -> bool:
        """Whether `key` was drawn, but is not known to have reached the card."""
        return self.header.key_stage % 2 == 1

    def with_card_keys(self, use: Callable[[bytes, bytes | None], _Result]) -> _Result:
        """Gives `use` the superblocks' key, and the earlier one if blocks may lie under that."""
        earlier = self.keys.earlier.card_key if self.keys.earlier else None
        if not (self.is_pending and earlier):
            return use(self.key.card_key, earlier)
        if self.keys.offered:
            # The latter error is for one superblock that cannot be read.
            with suppress(OtherKeyError, DeviceError):
                return use(self.key.card_key, earlier)
        return use(earlier, None)

    def with_header(self, header: Header) -> Opened:
        """A slot that the header lacks is no recipient any more."""
        kept = {slot.identity for slot in header.slots.values()}
        recipients = {name: it for name, it in self.keys.recipients.items() if name in kept}
        keys = replace(self.keys, recipients=recipients)
        return replace(self, header=header, block=header.seal(self.key.header_key), keys=keys)


def open_header(copies: HeaderCopies, key: Key, notify: Notify) -> Opened:
    if not any(header.slots for header, _ in copies.intact()):
        raise WrongKeyError(
            f"{copies.name} has no key slots", "Bring them back with `dshield header restore`."
        )
    newest, _ = copies.newest()
    if newest.key_stage and not copies.key_lists(newest.uuid):
        raise IntegrityError(
            f"all copies of the key list of {copies.name} are damaged",
            "Run `dshield header restore` with a backup from after the last change of keys.",
        )
    offer = credentials_of(key)
    if offer.tpm and (opened := _open_with_tpm(copies, offer, notify)):
        return opened
    for attempt in range(offer.attempts if offer.passphrase else 0):
        if attempt:
            notify("wrong passphrase; try again")
        if offer.passphrase and (opened := _open_with_passphrase(copies, offer.passphrase())):
            return opened
    raise WrongKeyError(
        f"wrong passphrase: it opens no key slot of {copies.name}",
        "Try another passphrase, a key file or the recovery key.",
    )


def reopen(copies: HeaderCopies, opened: Opened) -> Opened:
    """Opens the same slot again, after the header has changed."""
    slot = opened.header.slots[opened.slot]
    if again := _authenticate(copies, opened.header.uuid, slot, opened.slot_key):
        return again
    raise WrongKeyError(f"key slot {opened.slot} of {copies.name} is gone", "Try again.")


def _slots(copies: HeaderCopies) -> Iterator[tuple[UUID, Slot]]:
    """Every distinct slot of either copy, the cheap kinds first."""
    found = [(head.uuid, slot) for head, _ in copies.intact() for slot in head.slots.values()]
    yield from sorted(dict.fromkeys(found), key=lambda it: it[1].kind == SlotKind.PASSPHRASE)


def _open_with_tpm(copies: HeaderCopies, offer: Credentials, notify: Notify) -> Opened | None:
    reasons = []
    for uuid, slot in _slots(copies):
        try:
            if opened := _open_tpm_slot(copies, uuid, slot, offer, notify):
                return opened
        except TpmError as error:
            reasons.append(error.cause)
    for reason in dict.fromkeys(reasons):
        notify(f"the TPM cannot unlock {copies.name}: {reason}; the passphrase is needed")
    return None


def _open_tpm_slot(
    copies: HeaderCopies, uuid: UUID, slot: Slot, offer: Credentials, notify: Notify
) -> Opened | None:
    typed = b""

    def ask_pin() -> bytes:
        nonlocal typed
        return (typed := offer.pin() if offer.pin else b"")

    for attempt in range(offer.attempts):
        if attempt:
            notify("wrong PIN; try again")
        with suppress(WrongPasswordError):
            return _authenticate(copies, uuid, slot, slots.key_from_tpm(slot, uuid, ask_pin))
        # A script that pipes in its passphrase does not know that a PIN is asked for first.
        if opened := _open_with_passphrase(copies, typed):
            return opened
    raise TpmError("the PIN is wrong")


def _open_with_passphrase(copies: HeaderCopies, passphrase: bytes) -> Opened | None:
    shortage = None
    for spelling, (uuid, slot) in product(spellings(passphrase), _slots(copies)):
        try:
            slot_key = slots.key_from_passphrase(slot, uuid, spelling)
        except OutOfMemoryError as error:
            shortage = error
            continue
        if opened := _authenticate(copies, uuid, slot, slot_key):
            return opened
    if shortage:
        raise shortage
    return None


def _authenticate(
    copies: HeaderCopies, uuid: UUID, slot: Slot, slot_key: bytes | None
) -> Opened | None:
    if slot_key is None:
        return None
    pair = SlotPair(slot, slot_key, uuid)
    if not (found := _find_volume_key(copies, uuid, slots.unwrap(slot, uuid, slot_key), pair)):
        return None
    key, keys, listed = found
    header = _choose_header(copies, key, keys, listed)
    # A slot that only an older copy still has was removed, and opens nothing.
    numbers = [number for number, kept in header.slots.items() if kept.identity == slot.identity]
    if not numbers:
        return None
    recipients = keys.recipients | {slot.identity: pair.recipient}
    opened = Opened(header, b"", key, numbers[0], replace(keys, recipients=recipients), slot_key)
    opened = opened.with_header(header.grown(listed.drive_blocks) if listed else header)
    same = (block for it, block in copies.intact() if it == opened.header)
    return replace(
        opened, block=next((b for b in same if is_authentic(b, key.header_key)), opened.block)
    )


def _find_volume_key(
    copies: HeaderCopies, uuid: UUID, in_slot: VolumeKey | None, pair: SlotPair
) -> tuple[VolumeKey, KeyList, Header | None] | None:
    """The slot's own volume key counts only as long as no other was drawn."""
    stage = copies.key_stage(uuid)
    for stored in copies.key_lists(uuid):
        for key in filter(None, (pair.unwrap(stored), in_slot)):
            if content := open_list(stored, key):
                return key, *content
        # Older lists are for when this one was tampered with, not for keys that it leaves out.
        if not pair.is_named_in(stored):
            break
    return (in_slot, KeyList(), None) if in_slot and not stage else None


def _choose_header(
    copies: HeaderCopies, key: VolumeKey, keys: KeyList, listed: Header | None
) -> Header:
    stage = listed.key_stage if listed else 0
    for header, block in copies.intact():
        if header.key_stage == stage and is_authentic(block, key.header_key):
            return header
    for header, _ in copies.intact():
        if listed and header.uuid == listed.uuid and header.key_stage < stage:
            # Nothing vouches for a header from before, so it gives only slots that the list names.
            kept = {
                n: it.emptied() for n, it in header.slots.items() if it.identity in keys.recipients
            }
            return replace(listed, slots=kept)
    raise IntegrityError(
        f"the key is right, but the header or the key list of {copies.name} was tampered with",
        "Run `dshield header restore` with a backup.",
    )
