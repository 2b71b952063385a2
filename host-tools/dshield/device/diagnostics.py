"""The vendor commands Diagnose and Check Pattern, which change no data."""

import itertools
import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from dshield.device.nvme import AdminQueue, CommandError
from dshield.device.vendor import LONG_TIMEOUT_S, Opcode

LINKS = ("host", "ssd")
PATTERN_SIZE = 4096
_ROWS = 64
_HISTORIES = struct.Struct(f"<Q2I{2 * _ROWS}Q")
_REPORT_SIZE = 64
_TRANSFER_ERROR = 0x004
_TIME_BITS = 48
_TICKS_PER_SECOND = 250_000_000
_UP, _NO_CLOCK, _IN_RESET = 1 << 6, 1 << 7, 1 << 8
# As the console names them.
_STATES = {
    0x00: "Detect",
    0x02: "Polling.Active",
    0x03: "Polling.Compliance",
    0x04: "Polling.Configuration",
    0x05: "Configuration.Linkwidth.Start",
    0x06: "Configuration.Linkwidth.Accept",
    0x07: "Configuration.Lanenum.Accept",
    0x08: "Configuration.Lanenum.Wait",
    0x09: "Configuration.Complete",
    0x0A: "Configuration.Idle",
    0x0B: "Recovery.RcvrLock",
    0x0C: "Recovery.Speed",
    0x0D: "Recovery.RcvrCfg",
    0x0E: "Recovery.Idle",
    0x10: "L0",
    0x17: "L1.Entry",
    0x18: "L1.Idle",
    0x20: "Disabled",
    **dict.fromkeys(range(0x21, 0x27), "Loopback"),
    0x27: "Hot Reset",
    **{0x28 + phase: f"Recovery.Equalization.{phase}" for phase in range(4)},
}


class Part(IntEnum):
    PATTERN = 0
    LINKS = 1
    CIPHERS = 2
    DRAM = 3
    SSD = 4


@dataclass
class Change:
    """A link entered `state`, so many `seconds` after the card's power-on."""

    seconds: float
    state: str
    up: bool

    @classmethod
    def from_row(cls, row: int) -> "Change":
        flags, ticks = divmod(row, 1 << _TIME_BITS)
        name = _STATES.get(flags & 0x3F, f"state {flags & 0x3F:#04x}")
        name = "PERST" if flags & _IN_RESET else "no clock" if flags & _NO_CLOCK else name
        return cls(ticks / _TICKS_PER_SECOND, name, bool(flags & _UP))

    def __str__(self) -> str:
        return f"{self.seconds:.9f} s  {self.state}{', up' if self.up else ''}"


@dataclass
class History:
    """A link's last changes, oldest first, as they stood at the time `now`."""

    now: float
    changes: list[Change]


class CipherReport(NamedTuple):
    outcome: int  # Passed, failed, not possible now.
    with_volume_key: int


class DramReport(NamedTuple):
    outcome: int  # Good, wrong, silent, absent.
    pages: int
    write_mb_per_s: int
    read_mb_per_s: int
    wrong_beats: int
    first_wrong_address: int
    wrong_lines: int


class SsdReport(NamedTuple):
    outcome: int  # Good, unreadable, differs.
    blocks: int
    link: int
    link_changes: int


def pattern(seed: int) -> bytes:
    """Return the page that the card sends and expects for this seed."""
    words = itertools.accumulate(
        range(PATTERN_SIZE // 4),
        lambda word, _: (word * 1664525 + 1013904223) % 2**32,
        initial=seed,
    )
    return b"".join(word.to_bytes(4, "little") for word in list(words)[1:])


def parse_histories(reply: bytes) -> dict[str, History]:
    """Return the history of each of `LINKS`."""
    now, *numbers = _HISTORIES.unpack(reply)
    kept, rows = numbers[:2], numbers[2:]
    return {
        link: History(
            now / _TICKS_PER_SECOND,
            [Change.from_row(row) for row in rows[n * _ROWS :][: min(kept[n], _ROWS)]],
        )
        for n, link in enumerate(LINKS)
    }


class Diagnostics:
    def __init__(self, queue: AdminQueue) -> None:
        self._queue = queue

    def histories(self) -> bytes:
        return self._ask(Part.LINKS, _HISTORIES.size)

    def fetch_pattern(self, seed: int) -> bytes:
        return self._ask(Part.PATTERN, PATTERN_SIZE, seed)

    def accepts_pattern(self, seed: int, page: bytes) -> bool:
        try:
            self._queue.command(Opcode.CHECK_PATTERN, cdw11=seed, send=page)
        except CommandError as error:
            if error.status == _TRANSFER_ERROR:
                return False
            raise
        return True

    def test_ciphers(self) -> CipherReport:
        return CipherReport(*struct.unpack_from("<2I", self._ask(Part.CIPHERS)))

    def test_dram(self) -> DramReport:
        return DramReport(*struct.unpack_from("<6IQ", self._ask(Part.DRAM)))

    def test_ssd(self) -> SsdReport:
        return SsdReport(*struct.unpack_from("<4I", self._ask(Part.SSD)))

    def _ask(self, part: Part, size: int = _REPORT_SIZE, seed: int = 0) -> bytes:
        return self._queue.command(
            Opcode.DIAGNOSE, cdw10=part, cdw11=seed, receive=size, timeout_s=LONG_TIMEOUT_S
        )
