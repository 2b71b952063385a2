"""The key list, which gives the slots each new volume key (docs/format.md, "Key list")."""

from __future__ import annotations

import hashlib
import os
import struct
from dataclasses import dataclass, field
from uuid import UUID

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from dshield.format.header import MARK_COUNT, MAX_GENERATION, SLOT_COUNT, Header, Slot
from dshield.format.keys import VolumeKey, derive_key
from dshield.format.layout import BLOCK_SIZE, MAX_DRIVE_BLOCKS, MIN_DRIVE_BLOCKS

#: Its place in each header area.
LIST_BLOCK = 1
MAX_WITNESSES = 64

_MAGIC = b"DSHKEYS\0"
# While a slot is replaced, both it and its successor are listed.
_ROWS = SLOT_COUNT + 1
_HEAD = struct.Struct("<8sII16sQQ32s")
_WRAP = struct.Struct("<32s48s")
_FIELDS = struct.Struct(f"<Q4I{MARK_COUNT}I8x")
_MEMBER = struct.Struct("<32s32s")
_NONCE_SIZE, _TAG_SIZE, _KEY_SIZE = 12, 16, 32
_SEALED_OFFSET = _HEAD.size + _ROWS * _WRAP.size
_WITNESSES_OFFSET = _FIELDS.size + _ROWS * _MEMBER.size
_PLAIN_SIZE = _WITNESSES_OFFSET + MAX_WITNESSES * _KEY_SIZE
_EARLIER_OFFSET = _SEALED_OFFSET + _NONCE_SIZE + _PLAIN_SIZE + _TAG_SIZE
_EARLIER_SIZE = _NONCE_SIZE + _KEY_SIZE + _TAG_SIZE
_CHECKSUM_OFFSET = BLOCK_SIZE - 32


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
        head = _HEAD.pack(
            *(_MAGIC, self.offered, header.key_stage, header.uuid.bytes, serial),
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
        if len(block) > _SEALED_OFFSET or len(self.witnesses) > MAX_WITNESSES:
            raise ValueError("too much for a key list")
        block = block.ljust(_SEALED_OFFSET, b"\0")
        plain = plain.ljust(_WITNESSES_OFFSET, b"\0") + b"".join(self.witnesses)
        block += _seal(key, plain.ljust(_PLAIN_SIZE, b"\0"), block)
        return _with_checksum(
            block + (_seal(key, self.earlier.secret, head) if self.earlier else b"")
        )


@dataclass(frozen=True)
class StoredList:
    """An intact key list, which anyone may have written."""

    block: bytes = field(repr=False)
    uuid: UUID
    stage: int
    serial: int
    drive_blocks: int

    @classmethod
    def parse(cls, block: bytes) -> StoredList | None:
        if not block.startswith(_MAGIC) or _with_checksum(block[:_CHECKSUM_OFFSET]) != block:
            return None
        _, _, stage, uuid, serial, drive_blocks, _ = _HEAD.unpack_from(block)
        if serial >= MAX_GENERATION or not MIN_DRIVE_BLOCKS <= drive_blocks <= MAX_DRIVE_BLOCKS:
            return None
        return cls(block, UUID(bytes=uuid), stage, serial, drive_blocks)

    @property
    def has_earlier(self) -> bool:
        return any(self.block[_EARLIER_OFFSET:][:_EARLIER_SIZE])

    def without_earlier(self) -> bytes:
        """Destroying the earlier key takes no key."""
        return _with_checksum(self.block[:_EARLIER_OFFSET])

    def unwrap(self, pair: SlotPair) -> VolumeKey | None:
        head = self.block[: _HEAD.size]
        if not (wrapped := dict(self._wraps()).get(pair.recipient.public)):
            return None
        try:
            shared = pair.private.exchange(X25519PublicKey.from_public_bytes(head[-_KEY_SIZE:]))
            cipher = _wrap_cipher(shared, pair.recipient, self.uuid)
            return VolumeKey(cipher.decrypt(bytes(_NONCE_SIZE), wrapped, head), self.uuid)
        except (InvalidTag, ValueError):
            return None

    def names(self, recipient: Recipient) -> bool:
        return recipient.public in dict(self._wraps())

    def open(self, key: VolumeKey) -> tuple[KeyList, Header] | None:
        """The list, and the header that it was written beside, without its slots."""
        block, earlier = self.block, None
        try:
            plain = _open(key, block[_SEALED_OFFSET:_EARLIER_OFFSET], block[:_SEALED_OFFSET])
            if self.has_earlier:
                sealed = block[_EARLIER_OFFSET:][:_EARLIER_SIZE]
                earlier = VolumeKey(_open(key, sealed, block[: _HEAD.size]), self.uuid)
        except InvalidTag:
            return None
        generation, migrated, sector_size, trusted, first, *marks = _FIELDS.unpack_from(plain)
        members = _MEMBER.iter_unpack(plain[_FIELDS.size : _WITNESSES_OFFSET])
        recipients = {
            identity: Recipient(public, secret)
            for (identity, secret), (public, _) in zip(members, self._wraps(), strict=True)
            if any(identity)
        }
        rows = struct.iter_unpack("32s", plain[_WITNESSES_OFFSET:])
        witnesses = tuple(witness for (witness,) in rows if any(witness))
        header = Header(
            *(self.uuid, generation, self.drive_blocks, {}),
            migrated=bool(migrated),
            sector_size=sector_size,
            trusted_ssd=trusted,
            marks=tuple(filter(None, marks)),
            key_stage=self.stage,
            first_drive_blocks=first,
        )
        return KeyList(recipients, earlier, witnesses, bool(block[8] & 1)), header

    def _wraps(self) -> list[tuple[bytes, bytes]]:
        return [*_WRAP.iter_unpack(self.block[_HEAD.size : _SEALED_OFFSET])]


def _wrap_cipher(shared: bytes, recipient: Recipient, uuid: UUID) -> AESGCM:
    """Each is used once, as the list's own key pair is new each time."""
    purpose = b"dshield v2 wrap" + recipient.public
    return AESGCM(derive_key(shared + recipient.secret, uuid, purpose))


def _seal(key: VolumeKey, plain: bytes, associated: bytes) -> bytes:
    nonce = os.urandom(_NONCE_SIZE)
    return nonce + AESGCM(key.list_key).encrypt(nonce, plain, associated)


def _open(key: VolumeKey, sealed: bytes, associated: bytes) -> bytes:
    return AESGCM(key.list_key).decrypt(sealed[:_NONCE_SIZE], sealed[_NONCE_SIZE:], associated)


def _with_checksum(body: bytes) -> bytes:
    body = body.ljust(_CHECKSUM_OFFSET, b"\0")
    return body + hashlib.sha256(body).digest()
