"""Entries, and opening the blocks that they seal (docs/format.md, "Sealing")."""

from __future__ import annotations

import struct

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from dshield.format.layout import BLOCK_SIZE

ENTRY_SIZE = 32
KIND_DATA, KIND_LOG, KIND_SUPERBLOCK = 0, 6, 7
SLOT, STORED, ZEROS, LOST, KEY, MOVED_SLOT = 1, 2, 4, 8, 16, 32

ZEROS_ENTRY = bytes(12) + ZEROS.to_bytes(4, "little") + bytes(16)
LOST_ENTRY = bytes(12) + LOST.to_bytes(4, "little") + bytes(16)

_ASSOCIATED = struct.Struct("<QB7x")


def entry_state(entry: bytes) -> int:
    """STORED, ZEROS or LOST. An entry that is not exactly one of them is as good as lost."""
    state = entry[12] & (STORED | ZEROS | LOST)
    return state if state in (STORED, ZEROS) else LOST


def spare_of(entry: bytes) -> int | None:
    """The spare block that stands in for the slot that this entry names, if one does."""
    spare = int.from_bytes(entry[14:16], "little")
    return spare - 1 if spare and bool(entry[12] & SLOT) == bool(entry[12] & MOVED_SLOT) else None


class Unsealer:
    """Each method returns the plaintext, or None if the block is not authentic."""

    def __init__(
        self, card_key: bytes, key_flag: int = 0, earlier_key: bytes | None = None
    ) -> None:
        """`key_flag` is KEY or 0, as in the entries of `card_key`."""
        earlier = AESGCM(earlier_key) if earlier_key else None
        self._ciphers = {key_flag: AESGCM(card_key), key_flag ^ KEY: earlier}
        self._key_flag = key_flag

    def open(self, ciphertext: bytes, entry: bytes, kind: int, position: int) -> bytes | None:
        cipher = self._ciphers[self._key_flag if kind >= KIND_LOG else entry[12] & KEY]
        try:
            associated = _ASSOCIATED.pack(position, kind)
            return (
                cipher.decrypt(entry[:12], ciphertext + entry[16:], associated) if cipher else None
            )
        except InvalidTag:
            return None

    def open_with_own_entry(self, block: bytes, kind: int, position: int) -> bytes | None:
        if len(block) != BLOCK_SIZE:
            return None
        return self.open(block[:-ENTRY_SIZE], block[-ENTRY_SIZE:], kind, position)
