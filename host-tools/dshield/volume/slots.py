"""Makes and opens the three kinds of key slot."""

from __future__ import annotations

import os
import struct
from collections.abc import Callable
from uuid import UUID

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from dshield.format.header import Slot, SlotKind
from dshield.format.keys import VolumeKey, derive_key
from dshield.format.recovery import parse_recovery_key
from dshield.volume.argon import Cost
from dshield.volume.sealing import SealedSecret
from dshield.volume.tpm import open_tpm

_ARGON = struct.Struct("<III32s")
_RECOVERY_PURPOSE = b"dshield v1 recovery slot"
_TPM_PURPOSE = b"dshield v1 tpm slot"


def passphrase_slot(key: VolumeKey, passphrase: bytes, cost: Cost) -> Slot:
    salt = os.urandom(32)
    parameters = _ARGON.pack(cost.iterations, cost.memory_kib, cost.lanes, salt)
    return _wrap(key, SlotKind.PASSPHRASE, parameters, cost.derive(passphrase, salt))


def recovery_slot(key: VolumeKey, recovery_key: str) -> Slot:
    symbols = parse_recovery_key(recovery_key.encode())
    if symbols is None:
        raise ValueError("not a recovery key")
    return _wrap(key, SlotKind.RECOVERY, b"", derive_key(symbols, key.uuid, _RECOVERY_PURPOSE))


def tpm_slot(key: VolumeKey, pcrs: tuple[int, ...], pin: bytes | None = None) -> Slot:
    secret = os.urandom(32)
    parameters = SealedSecret.seal(secret, pcrs, pin).pack()
    return _wrap(key, SlotKind.TPM, parameters, derive_key(secret, key.uuid, _TPM_PURPOSE))


def key_from_passphrase(slot: Slot, uuid: UUID, passphrase: bytes) -> bytes | None:
    """The slot key, if what the user typed is this slot's passphrase or recovery key."""
    if slot.kind == SlotKind.RECOVERY and (symbols := parse_recovery_key(passphrase)):
        return derive_key(symbols, uuid, _RECOVERY_PURPOSE)
    if cost := argon_cost(slot):
        return cost.derive(passphrase, slot.parameters[-32:])
    return None


def key_from_tpm(slot: Slot, uuid: UUID, ask_pin: Callable[[], bytes] | None) -> bytes | None:
    if sealed := sealed_secret(slot):
        return derive_key(sealed.unseal(ask_pin), uuid, _TPM_PURPOSE)
    return None


def argon_cost(slot: Slot) -> Cost | None:
    """The cost of a passphrase slot, unless it is one that we would never have written."""
    if slot.kind != SlotKind.PASSPHRASE or len(slot.parameters) != _ARGON.size:
        return None
    cost = Cost(*_ARGON.unpack(slot.parameters)[:3])
    return cost if cost.within_bounds else None


def sealed_secret(slot: Slot) -> SealedSecret | None:
    return SealedSecret.parse(slot.parameters) if slot.kind == SlotKind.TPM else None


def sealed_to_this_tpm(table: dict[int, Slot]) -> dict[int, SealedSecret]:
    sealed = {number: it for number, slot in table.items() if (it := sealed_secret(slot))}
    if not sealed:
        return {}
    with open_tpm() as tpm:
        parent_digest = tpm.create_parent()
    return {number: it for number, it in sealed.items() if it.parent_digest == parent_digest}


def describe(slot: Slot) -> dict[str, object]:
    """What `key list` shows of a slot. None of it is secret."""
    if cost := argon_cost(slot):
        return {"type": "passphrase", "pbkdf": "argon2id", **vars(cost)}
    if sealed := sealed_secret(slot):
        return {"type": "tpm", "pcrs": list(sealed.pcrs), "pin": sealed.has_pin}
    return {"type": "recovery" if slot.kind == SlotKind.RECOVERY else "unusable"}


def _associated_data(uuid: UUID, kind: int, parameters: bytes) -> bytes:
    return uuid.bytes + kind.to_bytes(2, "little") + parameters


def _wrap(key: VolumeKey, kind: SlotKind, parameters: bytes, slot_key: bytes) -> Slot:
    nonce = os.urandom(12)
    associated = _associated_data(key.uuid, kind, parameters)
    wrapped = AESGCM(slot_key).encrypt(nonce, key.secret, associated)
    return Slot(kind, parameters, nonce, wrapped, slot_key)


def unwrap(slot: Slot, uuid: UUID, slot_key: bytes) -> VolumeKey | None:
    associated = _associated_data(uuid, slot.kind, slot.parameters)
    try:
        return VolumeKey(AESGCM(slot_key).decrypt(slot.nonce, slot.wrapped_key, associated), uuid)
    except InvalidTag:
        return None
