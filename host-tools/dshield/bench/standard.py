"""The jobs that the simulator generates itself, and the targets that are stated for them."""

from dataclasses import dataclass, replace

from dshield.bench.jobfile import Section
from dshield.bench.plan import section_of
from dshield.bench.simulator import LINUX_HMB, Simulator
from dshield.sizes import format_size

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
_DEVICE_SECONDS = 10
_PATTERNS = {
    "read": "sequential read",
    "write": "sequential write",
    "randread": "random read",
    "randwrite": "random write",
    "randrw": "random mix",
}


@dataclass(frozen=True)
class Workload:
    """A job that is the same under every fio."""

    name: str
    rw: str
    block_size: int = 4 * KIB
    span: int | None = None  # None is the whole volume
    ios: int | None = None  # None is the span, once
    depth: int = 32
    read_percent: int | None = None
    flush_each: bool = False
    # These hold only in simulation.
    no_module: bool = False
    tearing_ssd: bool = False
    first_write: bool = False

    @property
    def mode(self) -> str:
        mix = f" ({self.read_percent}% reads)" if self.read_percent else ""
        flush = " and a Flush" if self.flush_each else ""
        size = format_size(self.block_size)
        return f"{_PATTERNS[self.rw]}{mix}{flush}, {size}, depth {self.depth}"

    @property
    def description(self) -> str:
        ios = self.ios or (self.span or 0) // self.block_size
        span = format_size(self.span) if self.span else "the whole volume"
        conditions = {
            f"only a Host Memory Buffer of {format_size(LINUX_HMB)}": self.no_module,
            "an SSD with 512-byte sectors that can tear": self.tearing_ssd,
            "blocks that were never written": self.first_write,
        }
        unusual = "".join(f"; {words}" for words, holds in conditions.items() if holds)
        return f"{self.mode}, {ios:,} I/Os over {span}{unusual}"

    def set_up(self, simulator: Simulator) -> Simulator:
        """A table that the user has sized stays as it is."""
        is_default = simulator.table_size is None and simulator.hmb is None
        return replace(simulator, hmb=LINUX_HMB) if self.no_module and is_default else simulator

    def arguments(self) -> list[str]:
        """The words for card-bench."""
        values = {
            "--rw": self.rw,
            "--bs": self.block_size,
            "--span": self.span or "all",
            "--ios": self.ios,
            "--depth": self.depth,
            "--read-percent": self.read_percent,
        }
        words = [str(word) for pair in values.items() if pair[1] for word in pair]
        words += ["--sector-size", "512", "--not-atomic"] * self.tearing_ssd
        return words + ["--first-write"] * self.first_write + ["--flush-each"] * self.flush_each

    def section(self) -> Section:
        """The same as a fio job, for a real drive, which would finish one pass in an instant."""
        settings = {
            "ioengine": "libaio",
            "rw": self.rw,
            "bs": self.block_size,
            "size": self.span,
            "iodepth": self.depth,
            "rwmixread": self.read_percent,
            "fsync": int(self.flush_each),
            "time_based": 1,
            "runtime": _DEVICE_SECONDS,
        }
        return section_of(self.name, {key: value for key, value in settings.items() if value})


WORKLOADS = {
    job.name: job
    for job in (
        Workload("seq-read", "read", 128 * KIB, ios=256),
        # Eight times the write queue: on flash, each of those costs a slow Flush.
        Workload("seq-write", "write", 128 * KIB, ios=1024),
        Workload("volume-read", "randread", ios=4096),
        Workload("volume-write", "randwrite", ios=8192),
        Workload("volume-mixed", "randrw", 16 * KIB, ios=2048, read_percent=70),
        Workload("volume-latency", "randread", ios=256, depth=1),
        Workload("deep-read", "randread", ios=4096, depth=256),
        Workload("flush-write", "randwrite", ios=128, depth=1, flush_each=True),
        Workload("hmb-read", "randread", span=8 * GIB, ios=4096, no_module=True),
        Workload("hmb-write", "randwrite", span=8 * GIB, ios=8192, no_module=True),
        Workload("journal-write", "write", 128 * KIB, ios=256, tearing_ssd=True),
        Workload("first-write", "write", 128 * KIB, ios=512, tearing_ssd=True, first_write=True),
        Workload("rand-read", "randread", span=512 * MIB, ios=4096),
        Workload("rand-write", "randwrite", span=512 * MIB, ios=8192),
        Workload("mixed", "randrw", 16 * KIB, 512 * MIB, ios=2048, depth=12, read_percent=70),
        Workload("latency", "randread", span=4 * MIB, ios=256, depth=1),
    )
}


@dataclass(frozen=True)
class Target:
    least_ratio: float | None = None
    most_added_us: float | None = None


_WHOLE_VOLUME = {"volume-read": Target(0.98), "volume-write": Target(0.96)}


def _on_flash(write: float) -> dict[str, Target]:
    reads = dict.fromkeys(("seq-read", "deep-read"), Target(0.97))
    return reads | dict.fromkeys(("seq-write", "volume-write"), Target(write))


# For Pro in steady state on a 512 GiB drive.
TARGETS = {
    "znand": {
        "seq-read": Target(0.985),
        "seq-write": Target(0.97),
        **_WHOLE_VOLUME,
        "volume-mixed": Target(0.93),
        "volume-latency": Target(most_added_us=3.7),
        "flush-write": Target(0.55),
        "hmb-read": Target(0.95),
        "hmb-write": Target(0.90),
        "journal-write": Target(0.45),
        "first-write": Target(0.95),
        **dict.fromkeys(("rocksdb", "sqlite", "graph"), Target(0.96)),
    },
    "optane": _WHOLE_VOLUME,
    "tlc": _on_flash(0.80) | {"flush-write": Target(0.85)},
    "enterprise": _on_flash(0.93),
}


def standard_set(ssd_model: str, capacity: int | None = None) -> list[Workload]:
    """The workloads that have a target on that model, or else on `znand`, and that fit."""
    targets = TARGETS.get(ssd_model, TARGETS["znand"])
    chosen = (job for name, job in WORKLOADS.items() if name in targets)
    return [job for job in chosen if capacity is None or (job.span or 0) <= capacity]
