"""Reads the card's own tap on the SSD's DMA, through dshield.ko, into a capture."""

import os
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from dshield import registers
from dshield.device.bar import Registers
from dshield.snoop import pcapng, tlp

_BEAT = 16
_TICK_NS = 4
_COUNT_WRAP, _BEAT_WRAP, _TIME_WRAP = 1 << 32, 1 << 16, 1 << 40
# A tap may start long after the card made its queues, which are always these.
_QUEUES = (
    "sq0=0x10000000+4096 cq0=0x10001000+4096 sq1=0x11000000+16384 cq1=0x12000000+4096 "
    "sq2=0x10002000+4096 cq2=0x10003000+4096"
)

Read = Callable[[int, int], bytes]  # an offset in the BAR, and a size


class Burst(NamedTuple):
    tick: int
    access: tlp.Access
    size: int  # of what was asked for, which a refused read does not get


class _Ring:
    """One direction. The card never waits for a reader, so rows are checked once they are read."""

    def __init__(self, *, is_write: bool) -> None:
        self._is_write = is_write
        self._row = 0 if is_write else 1
        self._next = 0
        blocks = registers.blocks()
        self._counts, self._table = blocks["tap"], blocks["tap_bursts"]
        self._rows = self._table.rows // 2
        self._beats = blocks["tap_beats"].size // 2 // _BEAT
        self._beats_offset = blocks["tap_beats"].offset + self._row * self._beats * _BEAT

    def counts(self, read: Read) -> dict[str, int]:
        stride = self._counts.stride
        return self._counts.decode(read(self._counts.offset + self._row * stride, stride))

    def take(self, read: Read) -> tuple[list[Burst], bool]:
        """Return the new bursts that are still whole, and whether any before them were lost."""
        before = self.counts(read)
        ended = before["ended"]
        new = (ended - self._next) % _COUNT_WRAP
        # A count that fell is of a card that has started again, unless it fell as it wrapped.
        filled = min(self._rows, ended if new > _COUNT_WRAP // 2 else new)
        self._next = ended
        found: list[tuple[int, int, Burst]] = []
        for number in range(ended - 1, ended - 1 - filled, -1):
            row = self._row * self._rows + number % self._rows
            stride = self._table.stride
            fields = self._table.decode(read(self._table.offset + row * stride, stride))
            last_beat = before["beats"] - (before["beats"] - fields["last_beat"]) % _BEAT_WRAP
            first_beat = last_beat - fields["last"]
            if before["beats"] - first_beat > self._beats:
                break
            data = self._data(read, first_beat, fields["last"] + 1)
            found.append((number, first_beat, self._burst(fields, data)))
        after = self.counts(read)
        whole: list[Burst] = []
        for number, first_beat, burst in found:
            if (after["begun"] - number) % _COUNT_WRAP > self._rows:
                break
            if (after["beats"] - first_beat) % _COUNT_WRAP > self._beats:
                break
            whole.append(burst)
        return whole[::-1], len(whole) < new

    def _data(self, read: Read, first: int, count: int) -> bytes:
        first %= self._beats
        head = min(count, self._beats - first)
        data = read(self._beats_offset + first * _BEAT, head * _BEAT)
        return data + read(self._beats_offset, (count - head) * _BEAT)

    def _burst(self, fields: dict[str, int], data: bytes) -> Burst:
        address, strobes = fields["address_high"] << 32 | fields["address_low"], fields["strobes"]
        start = address % _BEAT
        if self._is_write and strobes and len(data) == _BEAT:
            start = (strobes & -strobes).bit_length() - 1
        payload = data[start : len(data) - _BEAT + strobes.bit_length()] if strobes else b""
        access = tlp.Access(True, self._is_write, address - address % _BEAT + start, payload)
        return Burst(fields["ended_at"] << 8 | fields["fraction"], access, len(data) - start)


class Recorder:
    """Each `poll` adds to `file` what the tap has seen since the one before."""

    def __init__(self, bar: Registers, file: BinaryIO) -> None:
        self.bursts = 0
        self.gaps = 0
        self._bar = bar
        self._file = file
        self._rings = (_Ring(is_write=True), _Ring(is_write=False))
        self._waiting: list[Burst] = []
        self._now = 0
        self._in_gap = False
        self._started = False

    def poll(self) -> int:
        """Return the number of bursts added."""
        start = registers.blocks()["tap"].offset
        settled = self._clock()
        with self._bar.nodes.open("tap") as tap:

            def read(offset: int, size: int) -> bytes:
                return os.pread(tap, size, offset - start)

            batches = [ring.take(read) for ring in self._rings]
            sector_size = self._rings[0].counts(read)["sector_size"]
        now = self._clock() + 255

        def dated(burst: Burst) -> Burst:
            return burst._replace(tick=now - (now - burst.tick) % _TIME_WRAP)

        bursts = self._waiting + [dated(burst) for batch, _ in batches for burst in batch]
        bursts.sort(key=lambda burst: burst.tick)
        # After a loss in one direction, the other would tell only half of each command.
        resumes = [dated(batch[0]).tick if batch else now for batch, lost in batches if lost]
        if resumes:
            bursts = [burst for burst in bursts if burst.tick >= max(resumes)]
        if not self._started or (resumes and not self._in_gap):
            note = f"nvme sector={sector_size} {_QUEUES}{' after-gap' if resumes else ''}"
            self._file.write(pcapng.section(note))
            self._started, self._in_gap = True, bool(resumes)
            self.gaps += bool(resumes)
        # The rings were read one after the other, so the newest may yet get neighbours.
        self._waiting = [burst for burst in bursts if burst.tick >= settled]
        ready = bursts[: len(bursts) - len(self._waiting)]
        for tick, access, size in ready:
            for from_device, packet in tlp.packets(access, size):
                self._file.write(pcapng.packet(max(tick, 0) * _TICK_NS, from_device, packet))
            self._in_gap = False
        self._file.flush()
        self.bursts += len(ready)
        return len(ready)

    def _clock(self) -> int:
        """Return the card's time in ticks, which here does not wrap."""
        self._now += ((self._bar["uptime"] << 8) - self._now) % _TIME_WRAP
        return self._now
