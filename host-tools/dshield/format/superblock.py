"""The superblock of either format (docs/format.md, "Superblock")."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from uuid import UUID

from dshield.format.checkpoint import Checkpoint
from dshield.format.header import NewerVersionError
from dshield.format.layout import FORMAT_VERSION, Format1Layout, Layout, StoredLayout
from dshield.format.sealed import KEY

_COMMON = struct.Struct("<8sII16sQQ16s32s")
_PLACES = struct.Struct("<QQQ")
_FORMAT_1 = struct.Struct("<16sQ8x16sQI")
_HISTORY = struct.Struct("<16sQ")
_TABLE_OFFSET, _HISTORY_OFFSET, _HISTORY_LENGTH = 160, 256, 64
_CLEAN, _NEEDS_ANCHOR, _KEY_BIT, _EARLIER_KEY = 1, 2, 8, 16


@dataclass(frozen=True)
class Superblock:
    version: int
    generation: int
    uuid: UUID
    needs_anchor: bool
    layout: Layout
    root: bytes
    #: In format 2 its number is the horizon.
    checkpoint: Checkpoint
    #: The first log block to replay, and the first that is not known to be durable.
    tail: int
    durable: int
    #: Where each earlier unlock ended. Format 1 has only the anchor that it started from.
    history: tuple[Checkpoint, ...]
    log_chain: bytes = b""
    #: KEY or 0, as in the entries of the key that it is sealed under.
    key_flag: int = 0
    needs_earlier_key: bool = False

    @classmethod
    def parse(cls, plaintext: bytes) -> Superblock | None:
        fields = _COMMON.unpack_from(plaintext)
        magic, version, flags, uuid, drive_blocks, generation, unlock_id, root = fields
        if magic != b"DSHSUPER":
            return None
        if version > FORMAT_VERSION:
            raise NewerVersionError(version)
        try:
            table = plaintext[_TABLE_OFFSET:]
            layout = (
                StoredLayout(drive_blocks, table) if version > 1 else Format1Layout(drive_blocks)
            )
        except ValueError:
            return None
        common = version, generation, UUID(bytes=uuid), bool(flags & _NEEDS_ANCHOR), layout, root
        clean = bool(flags & _CLEAN)
        if version == 1:
            chain, tail, from_id, number, from_flags = _FORMAT_1.unpack_from(
                plaintext, _COMMON.size
            )
            origin = Checkpoint(from_id, number, bool(from_flags & _CLEAN))
            own = Checkpoint(unlock_id, generation, clean)
            return cls(*common, own, tail, tail, (origin,), chain)
        tail, durable, horizon = _PLACES.unpack_from(plaintext, _COMMON.size)
        rows = _HISTORY.iter_unpack(plaintext[_HISTORY_OFFSET:][: _HISTORY_LENGTH * _HISTORY.size])
        history = tuple(Checkpoint(name, end, clean=False) for name, end in rows if any(name))
        return cls(
            *(*common, Checkpoint(unlock_id, horizon, clean), tail, durable, history),
            key_flag=KEY if flags & _KEY_BIT else 0,
            needs_earlier_key=bool(flags & _EARLIER_KEY),
        )

    def descends_from(self, anchor: Checkpoint) -> bool:
        """Whether an earlier unlock of this drive got as far as the anchor."""
        if self.version == 1:
            return anchor in self.history
        return any(end.reaches(anchor) for end in self.history)
