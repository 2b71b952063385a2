"""A key list as it lies on the drive: all that can be done with it without a cipher."""

from __future__ import annotations

import hashlib
import struct
from dataclasses import dataclass, field
from uuid import UUID

from dshield.format.header import MAX_GENERATION, SLOT_COUNT
from dshield.format.layout import BLOCK_SIZE, MAX_DRIVE_BLOCKS, MIN_DRIVE_BLOCKS

#: Its place in each header area.
LIST_BLOCK = 1
MAGIC = b"DSHKEYS\0"
# While a slot is replaced, both it and its successor are listed.
ROWS = SLOT_COUNT + 1
HEAD = struct.Struct("<8sII16sQQ32s")

_WRAP = struct.Struct("<32s48s")
CONTENTS_OFFSET = HEAD.size + ROWS * _WRAP.size
_EARLIER_OFFSET, _EARLIER_SIZE = 3516, 60
_CHECKSUM_OFFSET = BLOCK_SIZE - 32


@dataclass(frozen=True)
class StoredList:
    """An intact key list, which anyone may have written."""

    block: bytes = field(repr=False)
    uuid: UUID
    stage: int
    serial: int
    drive_blocks: int
    offered: bool

    @classmethod
    def parse(cls, block: bytes) -> StoredList | None:
        if not block.startswith(MAGIC) or with_checksum(block[:_CHECKSUM_OFFSET]) != block:
            return None
        _, flags, stage, uuid, serial, drive_blocks, _ = HEAD.unpack_from(block)
        if serial >= MAX_GENERATION or not MIN_DRIVE_BLOCKS <= drive_blocks <= MAX_DRIVE_BLOCKS:
            return None
        return cls(block, UUID(bytes=uuid), stage, serial, drive_blocks, bool(flags & 1))

    @property
    def head(self) -> bytes:
        return self.block[: HEAD.size]

    @property
    def wraps(self) -> list[tuple[bytes, bytes]]:
        """A slot's public key, and the volume key that is wrapped to it."""
        return [*_WRAP.iter_unpack(self.block[HEAD.size : CONTENTS_OFFSET])]

    @property
    def sealed_contents(self) -> bytes:
        return self.block[CONTENTS_OFFSET:_EARLIER_OFFSET]

    @property
    def sealed_earlier(self) -> bytes:
        return self.block[_EARLIER_OFFSET:][:_EARLIER_SIZE]

    @property
    def has_earlier(self) -> bool:
        return any(self.sealed_earlier)

    def without_earlier(self) -> bytes:
        """Destroying the earlier key takes no key."""
        return with_checksum(self.block[:_EARLIER_OFFSET])


def with_checksum(body: bytes) -> bytes:
    body = body.ljust(_CHECKSUM_OFFSET, b"\0")
    return body + hashlib.sha256(body).digest()
