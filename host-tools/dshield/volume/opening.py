"""Finds the key slot that a user's key opens, and the authentic copy of the header."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from uuid import UUID

from dshield.errors import IntegrityError, OutOfMemoryError
from dshield.format.header import Header, Slot, SlotKind, is_authentic
from dshield.format.keys import VolumeKey
from dshield.terminal import Notify
from dshield.volume import slots
from dshield.volume.copies import HeaderCopies
from dshield.volume.credentials import Credentials, Key, WrongKeyError, credentials_of, spellings
from dshield.volume.tpm import TpmError, WrongPasswordError


@dataclass(frozen=True)
class Opened:
    """The authentic header of the highest generation, and the slot of it that opened."""

    header: Header
    block: bytes
    key: VolumeKey
    slot: int
    #: Those of the keys that the volume had before `key`, newest first.
    earlier_witnesses: tuple[bytes, ...] = field(default=(), repr=False)

    @property
    def witnesses(self) -> tuple[bytes, ...]:
        return self.key.witness, *self.earlier_witnesses


def open_header(copies: HeaderCopies, key: Key, notify: Notify) -> Opened:
    if not any(header.slots for header, _ in copies.intact()):
        raise WrongKeyError(
            f"{copies.name} has no key slots", "Bring them back with `dshield header restore`."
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
            return _authenticate(copies, slots.open_with_tpm(slot, uuid, ask_pin), slot)
        # A script that pipes in its passphrase does not know that a PIN is asked for first.
        if opened := _open_with_passphrase(copies, typed):
            return opened
    raise TpmError("the PIN is wrong")


def _open_with_passphrase(copies: HeaderCopies, passphrase: bytes) -> Opened | None:
    shortage = None
    for spelling, (uuid, slot) in product(spellings(passphrase), _slots(copies)):
        try:
            key = slots.open_with_passphrase(slot, uuid, spelling)
        except OutOfMemoryError as error:
            shortage = error
            continue
        if opened := _authenticate(copies, key, slot):
            return opened
    if shortage:
        raise shortage
    return None


def _authenticate(copies: HeaderCopies, key: VolumeKey | None, slot: Slot) -> Opened | None:
    if key is None:
        return None
    for header, block in copies.intact():
        if is_authentic(block, key.header_key):
            # A slot that only the older copy still has was removed, and opens nothing.
            numbers = [number for number, kept in header.slots.items() if kept == slot]
            return Opened(header, block, key, numbers[0]) if numbers else None
    raise IntegrityError(
        f"the key is right, but the header of {copies.name} was tampered with",
        "Run `dshield header restore` with a backup.",
    )
