"""The entries that a log lays over the tree, in bounded memory however long the log is.

The volume is cut into windows. Each window's records are kept in order, in a temporary file once
there are many, and become a flat table of entries only while that window is being read.
"""

from __future__ import annotations

import os
import struct
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import BinaryIO

from dshield.format.layout import FANOUT
from dshield.format.sealed import ENTRY_SIZE, STORED, ZEROS_ENTRY
from dshield.volume.files import file_error

#: A record as in the log, then its log block's base nonce: block, nonce's low bytes and kind, body.
RECORD = struct.Struct("<II16s12s")
KIND_SHIFT = 24
WRITE, TRIM = 1, 2

_MAX_WINDOWS = 4096
_CHUNK_SIZE = 128 * RECORD.size
_HELD_RECORDS = 1 << 18
_TABLE_BYTES = 16 << 20


def entry_of_write(detail: int, tag: bytes, base_nonce: bytes, key_flag: int) -> bytes:
    base = int.from_bytes(base_nonce, "little")
    nonce = (base + (detail - base) % (1 << KIND_SHIFT)) % (1 << 96)
    return nonce.to_bytes(12, "little") + (STORED | key_flag).to_bytes(4, "little") + tag


class Overlay:
    """Takes records oldest first. Look nothing up until the last is in."""

    def __init__(self, data_blocks: int, key_flag: int) -> None:
        self._data_blocks, self._key_flag = data_blocks, key_flag
        self._shift = (max(data_blocks // _MAX_WINDOWS, FANOUT**2 - 1)).bit_length()
        windows = (data_blocks >> self._shift) + 1
        self._held = [bytearray() for _ in range(windows)]
        self._chunks = [array("I") for _ in range(windows)]
        # Wholly trimmed at some time, which forgot the records before.
        self._wiped = [False] * windows
        self._added, self._file_chunks = 0, 0
        self._file: BinaryIO | None = None
        self._table = lru_cache(max(_TABLE_BYTES // ENTRY_SIZE >> self._shift, 1))(self._load)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def add_writes(self, blocks: list[int], records: Iterable[bytes]) -> None:
        held, shift = self._held, self._shift
        for block, record in zip(blocks, records, strict=True):
            held[block >> shift] += record
        self._count(len(blocks))

    def add_trim(self, first: int, count: int) -> None:
        for window, start, end in self._cut(first, first + count):
            if (start, end) == self._bounds(window):
                self._held[window], self._chunks[window] = bytearray(), array("I")
                self._wiped[window] = True
            else:
                body = (end - start).to_bytes(16, "little")
                self._held[window] += RECORD.pack(start, TRIM << KIND_SHIFT, body, b"")
                self._count(1)

    def may_touch(self, start: int, end: int) -> bool:
        """Quick, and never false if `touches` is true."""
        return any(self._has_records(window) for window, _, _ in self._cut(start, end))

    def touches(self, start: int, end: int) -> bool:
        """Whether any of these blocks is written or trimmed."""
        return any(
            self._wiped[window]
            or (self._has_records(window) and any(self._states(window, low, high)))
            for window, low, high in self._cut(start, end)
        )

    def trims_all(self, start: int, end: int) -> bool:
        """Whether the last record of each of these blocks is a trim."""
        return all(
            self._states(window, low, high).count(ZEROS_ENTRY[12]) == high - low
            if self._has_records(window)
            else self._wiped[window]
            for window, low, high in self._cut(start, end)
        )

    def laid_over(self, entries: list[bytes], first: int) -> list[bytes]:
        """The entries of some blocks of one leaf, as the log leaves them."""
        window = first >> self._shift
        table, at = self._table(window), (first - self._bounds(window)[0]) * ENTRY_SIZE
        return [
            bytes(table[place : place + ENTRY_SIZE]) if table[place + 12] else entry
            for entry, place in zip(entries, range(at, len(table), ENTRY_SIZE), strict=False)
        ]

    def _bounds(self, window: int) -> tuple[int, int]:
        return window << self._shift, min(window + 1 << self._shift, self._data_blocks)

    def _cut(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        for window in range(start >> self._shift, (end - 1 >> self._shift) + 1):
            low, high = self._bounds(window)
            yield window, max(start, low), min(end, high)

    def _has_records(self, window: int) -> bool:
        return bool(self._held[window] or self._chunks[window])

    def _states(self, window: int, start: int, end: int) -> bytearray:
        """The flags of each block's entry: 0 where the log has none."""
        base = self._bounds(window)[0]
        table = self._table(window)
        return table[(start - base) * ENTRY_SIZE + 12 : (end - base) * ENTRY_SIZE : ENTRY_SIZE]

    def _load(self, window: int) -> bytearray:
        base, end = self._bounds(window)
        table = bytearray(ZEROS_ENTRY if self._wiped[window] else ENTRY_SIZE) * (end - base)
        for chunk in self._records(window):
            for block, detail, body, nonce in RECORD.iter_unpack(chunk):
                if detail >> KIND_SHIFT == WRITE:
                    entries = entry_of_write(detail, body, nonce, self._key_flag)
                else:
                    entries = ZEROS_ENTRY * int.from_bytes(body, "little")
                at = (block - base) * ENTRY_SIZE
                table[at : at + len(entries)] = entries
        return table

    def _records(self, window: int) -> Iterator[bytes]:
        if self._file:
            for chunk in self._chunks[window]:
                yield os.pread(self._file.fileno(), _CHUNK_SIZE, chunk * _CHUNK_SIZE)
        yield bytes(self._held[window])

    def _count(self, records: int) -> None:
        self._added += records
        if self._added >= _HELD_RECORDS:
            self._added = 0
            # Not /tmp, which is often memory.
            directory = os.environ.get("TMPDIR") or "/var/tmp"
            try:
                self._spill(directory)
            except OSError as error:
                failure = file_error("keep the log's index in", directory, error)
                failure.hint = "Set TMPDIR to a directory with room: 36 bytes for each log record."
                raise failure from error

    def _spill(self, directory: str) -> None:
        self._file = self._file or tempfile.TemporaryFile(dir=directory)  # noqa: SIM115
        for window, held in enumerate(self._held):
            if chunks := len(held) // _CHUNK_SIZE:
                self._file.write(held[: chunks * _CHUNK_SIZE])
                self._held[window] = held[chunks * _CHUNK_SIZE :]
                self._chunks[window].extend(range(self._file_chunks, self._file_chunks + chunks))
                self._file_chunks += chunks
        self._file.flush()
