"""Replays the log of a volume that was not locked (docs/format.md, "Recovery")."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import repeat

from dshield.device.vendor import DamageError, RollbackError
from dshield.errors import IntegrityError
from dshield.format.sealed import KIND_DATA, KIND_LOG, Unsealer
from dshield.format.superblock import Superblock
from dshield.image.drive import Drive
from dshield.image.overlay import KIND_SHIFT, RECORD, TRIM, WRITE, Overlay, entry_of_write

Progress = Callable[[int, int], None]

_HEAD = struct.Struct("<16xQQ12sII28x")
_PAIRS = struct.Struct("<" + "IIII16s16s" * 83)
_MAX_RECORDS = 166
_HEAD_1 = struct.Struct("<16sQI4x")
_RECORD_1 = struct.Struct("<QII32s")
_MAX_RECORDS_1 = 84
_PROGRESS_BLOCKS = 1024


@dataclass(frozen=True)
class LogBlock:
    plaintext: bytes
    horizon: int
    durable: int
    base_nonce: bytes
    count: int
    journal: int

    def records(self) -> tuple[list[int], list[int], list[bytes]]:
        """In order: each record's block; its kind and the low bytes of its nonce; its body."""
        fields = _PAIRS.unpack_from(self.plaintext, _HEAD.size)
        columns = []
        for even, odd in ((0, 2), (1, 3), (4, 5)):
            column = list(fields[:_MAX_RECORDS])
            column[::2], column[1::2] = fields[even::6], fields[odd::6]
            columns.append(column[: self.count])
        return columns[0], columns[1], columns[2]


class Replay:
    """What the log changes in the tree under a superblock. Nothing, until it is `run`."""

    def __init__(self, drive: Drive, unsealer: Unsealer, superblock: Superblock) -> None:
        self._drive, self._unsealer, self._superblock = drive, unsealer, superblock
        self._layout = superblock.layout
        self.overlay = Overlay(self._layout.data_blocks, superblock.key_flag)
        self.records = 0
        self.horizon = superblock.checkpoint.number
        #: The drive block of each entry whose data is only in the journal.
        self.journalled: dict[bytes, int] = {}
        #: Durable log blocks: how many have one good copy, and how many none.
        self.single_blocks = self.missing_blocks = 0

    def run(self, final: int, *, accept_damage: bool, progress: Progress | None) -> None:
        """The log must reach `final`, an anchor's place, and every record below that counts."""
        if self._superblock.version == 1:
            self._run_format_1()
            return
        tail = self._superblock.tail
        end, durable = self._survey()
        end = min(max(end, durable), tail + self._layout.log_blocks)
        for number in range(tail, end):
            if progress and (number - tail) % _PROGRESS_BLOCKS == _PROGRESS_BLOCKS - 1:
                progress(number - tail, end - tail)
            if block := self._find(number, check_copies=number < durable):
                self._apply(number, block, is_final=number < final)
            elif number >= durable:
                end = number
                break
            elif accept_damage:
                self.missing_blocks += 1
            else:
                raise DamageError.of_log_block(number)
        if progress and end - tail >= _PROGRESS_BLOCKS:
            progress(end - tail, end - tail)
        if end < final:
            raise RollbackError(f"its log ends at block {end}, and the anchor is at {final}")

    def _survey(self) -> tuple[int, int]:
        """Finds the log's end, and up to where it was durable. Blocks land in any order."""
        durable, last, before = self._superblock.durable, self._superblock.tail - 1, None
        powers = range((self._layout.log_blocks - 1).bit_length())
        steps = [*(1 << power for power in reversed(powers)), 3]
        while last != before:
            before = last
            for step in steps:
                if block := self._find(last + step):
                    last += step
                    durable = max(durable, block.durable)
                    self.horizon = max(self.horizon, block.horizon)
        return last + 1, durable

    def _find(self, number: int, *, check_copies: bool = False) -> LogBlock | None:
        if number >= min(self._superblock.tail + self._layout.log_blocks, 2**64):
            return None
        first, second = (
            self._drive.read_or_nothing(self._layout.log_block(number, copy)) for copy in (0, 1)
        )
        for raw in (first, second):
            plaintext = self._unsealer.open_with_own_entry(raw, KIND_LOG, number)
            if plaintext and plaintext.startswith(self._superblock.checkpoint.unlock_id):
                self.single_blocks += check_copies and first != second
                return LogBlock(plaintext, *_HEAD.unpack_from(plaintext))
        return None

    def _apply(self, number: int, block: LogBlock, *, is_final: bool) -> None:
        if block.count > _MAX_RECORDS:
            raise _malformed(number)
        if not block.count:
            return
        blocks, details, bodies = block.records()
        nonce, is_home = block.base_nonce, number < self.horizon
        only_writes = min(details) >> KIND_SHIFT == WRITE == max(details) >> KIND_SHIFT
        # Nearly all of a long log goes this way, at a fraction of the cost.
        if is_home and only_writes and max(blocks) < self._layout.data_blocks:
            self.records += block.count
            records = map(RECORD.pack, blocks, details, bodies, repeat(nonce))
            self.overlay.add_writes(blocks, records)
            return
        rows, key_flag = zip(blocks, details, bodies, strict=True), self._superblock.key_flag
        for slot, (first, detail, body) in enumerate(rows, block.journal):
            if not (kind := detail >> KIND_SHIFT):
                continue
            count = int.from_bytes(body[:4], "little") if kind == TRIM else 1
            self._take(number, kind, first, count)
            if kind == WRITE and (
                is_home
                or self._find_data(first, entry_of_write(detail, body, nonce, key_flag), slot)
                or is_final
            ):
                self.overlay.add_writes([first], [RECORD.pack(first, detail, body, nonce)])

    def _take(self, number: int, kind: int, first: int, count: int) -> None:
        """Checks and counts a record, and applies it if it is a trim."""
        if kind not in (WRITE, TRIM) or first + count > self._layout.data_blocks:
            raise _malformed(number)
        self.records += 1
        if kind == TRIM and count:
            self.overlay.add_trim(first, count)

    def _find_data(self, block: int, entry: bytes, slot: int) -> bool:
        layout = self._layout
        home = layout.data_start + block
        for at in (home, layout.journal_start + slot % layout.journal_blocks):
            if self._unsealer.open(self._drive.read_or_nothing(at), entry, KIND_DATA, block):
                if at != home:
                    self.journalled[entry] = at
                return True
        return False

    def _run_format_1(self) -> None:
        """Nothing has a copy here, so an I/O error is raised: else old entries would return."""
        horizon = max((stated for _, stated, _ in self._chain()), default=0)
        for number, _, records in self._chain():
            for first, count, kind, entry in _RECORD_1.iter_unpack(records):
                self._take(number, kind, first, count)
                if kind != WRITE or not count:
                    continue
                if number < horizon or self._unsealer.open(
                    self._drive.read(self._layout.data_start + first), entry, KIND_DATA, first
                ):
                    detail = int.from_bytes(entry[:3], "little") | WRITE << KIND_SHIFT
                    record = RECORD.pack(first, detail, entry[16:], entry[:12])
                    self.overlay.add_writes([first], [record])

    def _chain(self) -> Iterator[tuple[int, int, bytes]]:
        """Each block of a format 1 log: its number, its horizon and its records."""
        start, chain = self._superblock.tail, self._superblock.log_chain
        for number in range(start, min(start + self._layout.log_blocks, 2**64)):
            raw = self._drive.read(self._layout.log_block(number))
            plaintext = self._unsealer.open_with_own_entry(raw, KIND_LOG, number)
            if plaintext is None or not plaintext.startswith(chain):
                return
            _, horizon, count = _HEAD_1.unpack_from(plaintext)
            if count > _MAX_RECORDS_1:
                raise _malformed(number)
            yield number, horizon, plaintext[_HEAD_1.size :][: count * _RECORD_1.size]
            chain = raw[-16:]


def _malformed(number: int) -> IntegrityError:
    return IntegrityError(
        f"log block {number} is authentic, but breaks the format",
        "Keep the image, and report this as a fault of the card that wrote it.",
    )
