"""The keys that follow from a volume key."""

from dataclasses import dataclass, field
from uuid import UUID

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF


@dataclass(frozen=True)
class VolumeKey:
    secret: bytes = field(repr=False)
    uuid: UUID

    @property
    def card_key(self) -> bytes:
        return derive_key(self.secret, self.uuid, b"dshield v1 card key")

    @property
    def header_key(self) -> bytes:
        return derive_key(self.secret, self.uuid, b"dshield v1 header key")

    @property
    def list_key(self) -> bytes:
        return derive_key(self.secret, self.uuid, b"dshield v2 list key")

    @property
    def label(self) -> int:
        """By which the card knows that it has this key already. Never 0."""
        return int.from_bytes(derive_key(self.secret, self.uuid, b"dshield v2 label")[:4]) | 1

    @property
    def witness(self) -> bytes:
        """Proves to an anchor that its holder has had this key. It opens nothing."""
        return derive_key(self.secret, self.uuid, b"dshield v2 witness")


def derive_key(secret: bytes, uuid: UUID, purpose: bytes) -> bytes:
    return HKDF(SHA256(), length=32, salt=uuid.bytes, info=purpose).derive(secret)
