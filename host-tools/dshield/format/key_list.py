"""The key list, which gives the slots each new volume key (docs/format.md, "Key list")."""

from __future__ import annotations

import os
import struct
from dataclasses import dataclass, field
from uuid import UUID

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from dshield.format.header import MARK_COUNT, Header, Slot
from dshield.format.keys import VolumeKey, derive_key
from dshield.format.stored_list import CONTENTS_OFFSET, HEAD, MAGIC, ROWS, StoredList, with_checksum

MAX_WITNESSES = 64

_FIELDS = struct.Struct(f"<Q4I{MARK_COUNT}I8x")
_MEMBER = struct.Struct("<32s32s")
_NONCE_SIZE, _KEY_SIZE = 12, 32
_WITNESSES_OFFSET = _FIELDS.size + ROWS * _MEMBER.size
_PLAIN_SIZE = _WITNESSES_OFFSET + MAX_WITNESSES * _KEY_SIZE


@dataclass(frozen=True)
class Recipient:
    """What it takes to give a slot a volume key. Without the secret, anyone could."""

    public: bytes
    secret: bytes = field(repr=False)


class SlotPair:
    """The keys that follow from a slot key. The nonce binds them to a header that can be erased."""

    def __init__(self, slot: Slot, slot_key: bytes, uuid: UUID) -> None:
        seed = slot_key + slot.nonce
        private = derive_key(seed, uuid, b"dshield v2 slot pair")
        self.private = X25519PrivateKey.from_private_bytes(private)
        self.recipient = Recipient(
            self.private.public_key().public_bytes_raw(),
            derive_key(seed, uuid, b"dshield v2 slot secret"),
        )

    def is_named_in(self, stored: StoredList) -> bool:
        return self.recipient.public in dict(stored.wraps)

    def unwrap(self, stored: StoredList) -> VolumeKey | None:
        if not (wrapped := dict(stored.wraps).get(self.recipient.public)):
            return None
        try:
            theirs = X25519PublicKey.from_public_bytes(stored.head[-_KEY_SIZE:])
            cipher = _wrap_cipher(self.private.exchange(theirs), self.recipient, stored.uuid)
            return VolumeKey(cipher.decrypt(bytes(_NONCE_SIZE), wrapped, stored.head), stored.uuid)
        except (InvalidTag, ValueError):
            return None


@dataclass(frozen=True)
class KeyList:
    #: By the identity of their slots.
    recipients: dict[bytes, Recipient] = field(default_factory=dict)
    #: The key that some blocks may still lie under.
    earlier: VolumeKey | None = None
    #: Of the keys that the volume had before, newest first.
    witnesses: tuple[bytes, ...] = field(default=(), repr=False)
    #: While the header's key stage is odd: whether the card may have the new key already.
    offered: bool = False

    def seal(self, key: VolumeKey, header: Header, serial: int) -> bytes:
        ephemeral = X25519PrivateKey.generate()
        head = HEAD.pack(
            *(MAGIC, self.offered, header.key_stage, header.uuid.bytes, serial),
            *(header.drive_blocks, ephemeral.public_key().public_bytes_raw()),
        )
        plain = _FIELDS.pack(
            *(header.generation, header.migrated, header.sector_size, header.trusted_ssd),
            *(header.first_drive_blocks, *(*header.marks, *[0] * MARK_COUNT)[:MARK_COUNT]),
        )
        block = head
        for identity, recipient in self.recipients.items():
            shared = ephemeral.exchange(X25519PublicKey.from_public_bytes(recipient.public))
            cipher = _wrap_cipher(shared, recipient, header.uuid)
            block += recipient.public + cipher.encrypt(bytes(_NONCE_SIZE), key.secret, head)
            plain += _MEMBER.pack(identity, recipient.secret)
        if len(block) > CONTENTS_OFFSET or len(self.witnesses) > MAX_WITNESSES:
            raise ValueError("too much for a key list")
        block = block.ljust(CONTENTS_OFFSET, b"\0")
        plain = plain.ljust(_WITNESSES_OFFSET, b"\0") + b"".join(self.witnesses)
        block += _seal(key, plain.ljust(_PLAIN_SIZE, b"\0"), block)
        return with_checksum(
            block + (_seal(key, self.earlier.secret, head) if self.earlier else b"")
        )


def open_list(stored: StoredList, key: VolumeKey) -> tuple[KeyList, Header] | None:
    """The list, and the header that it was written beside, without its slots."""
    earlier = None
    try:
        plain = _open(key, stored.sealed_contents, stored.block[:CONTENTS_OFFSET])
        if stored.has_earlier:
            earlier = VolumeKey(_open(key, stored.sealed_earlier, stored.head), stored.uuid)
    except InvalidTag:
        return None
    generation, migrated, sector_size, trusted, first, *marks = _FIELDS.unpack_from(plain)
    members = _MEMBER.iter_unpack(plain[_FIELDS.size : _WITNESSES_OFFSET])
    recipients = {
        identity: Recipient(public, secret)
        for (identity, secret), (public, _) in zip(members, stored.wraps, strict=True)
        if any(identity)
    }
    rows = struct.iter_unpack("32s", plain[_WITNESSES_OFFSET:])
    witnesses = tuple(witness for (witness,) in rows if any(witness))
    header = Header(
        *(stored.uuid, generation, stored.drive_blocks, {}),
        migrated=bool(migrated),
        sector_size=sector_size,
        trusted_ssd=trusted,
        marks=tuple(filter(None, marks)),
        key_stage=stored.stage,
        first_drive_blocks=first,
    )
    return KeyList(recipients, earlier, witnesses, stored.offered), header


def _wrap_cipher(shared: bytes, recipient: Recipient, uuid: UUID) -> AESGCM:
    """Each is used once, as the list's own key pair is new each time."""
    purpose = b"dshield v2 wrap" + recipient.public
    return AESGCM(derive_key(shared + recipient.secret, uuid, purpose))


def _seal(key: VolumeKey, plain: bytes, associated: bytes) -> bytes:
    nonce = os.urandom(_NONCE_SIZE)
    return nonce + AESGCM(key.list_key).encrypt(nonce, plain, associated)


def _open(key: VolumeKey, sealed: bytes, associated: bytes) -> bytes:
    return AESGCM(key.list_key).decrypt(sealed[:_NONCE_SIZE], sealed[_NONCE_SIZE:], associated)
