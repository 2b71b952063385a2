"""Argon2id for passphrase slots: its bounds, and costs fitted to this host."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from pathlib import Path

from argon2.exceptions import HashingError
from argon2.low_level import Type, hash_secret_raw

from dshield.errors import OutOfMemoryError, UsageError

MIN_MEMORY_KIB = 32
MAX_MEMORY_KIB = 4 << 20
MAX_LANES = 4
# Memory times passes. It bounds the time that a forged header can cost.
MAX_WORK_KIB = 32 << 20

DEFAULT_MILLISECONDS = 2000
DEFAULT_MEMORY_KIB = 1 << 20
# RFC 9106's choice for small machines. Calibration never goes below it.
FLOOR_MEMORY_KIB = 64 << 10
FLOOR_ITERATIONS = 3
_TRIAL_MEMORY_KIB = 16 << 10


@dataclass(frozen=True)
class Cost:
    iterations: int
    memory_kib: int
    lanes: int

    @property
    def within_bounds(self) -> bool:
        return (
            MIN_MEMORY_KIB <= self.memory_kib <= MAX_MEMORY_KIB
            and 1 <= self.lanes <= MAX_LANES
            and 1 <= self.iterations <= MAX_WORK_KIB // self.memory_kib
        )

    def derive(self, passphrase: bytes, salt: bytes) -> bytes:
        shortage = OutOfMemoryError(
            f"the key slot needs {self.memory_kib >> 10} MiB of memory, more than is free",
            "Free some, or use a key with a smaller --pbkdf-memory.",
        )
        # Linux grants the allocation and kills the process later, so ask first.
        if self.memory_kib > available_memory_kib():
            raise shortage
        try:
            return hash_secret_raw(
                passphrase, salt, self.iterations, self.memory_kib, self.lanes, 32, Type.ID
            )
        except HashingError as error:
            raise shortage from error


@dataclass(frozen=True)
class Pbkdf:
    """What the user asked of a new slot. Whatever is left open is found by timing this host."""

    memory_kib: int | None = None
    iterations: int | None = None
    milliseconds: int = DEFAULT_MILLISECONDS

    def __post_init__(self) -> None:
        memory = self.memory_kib if self.memory_kib is not None else FLOOR_MEMORY_KIB
        if not MIN_MEMORY_KIB <= memory <= MAX_MEMORY_KIB:
            raise UsageError(
                f"--pbkdf-memory must be from {MIN_MEMORY_KIB} to {MAX_MEMORY_KIB} (KiB)"
            )
        if self.iterations is not None and not 1 <= self.iterations <= MAX_WORK_KIB // memory:
            raise UsageError(
                f"--pbkdf-force-iterations must be from 1 to {MAX_WORK_KIB // memory} with "
                f"{memory} KiB of memory"
            )
        if not 1 <= self.milliseconds <= 60_000:
            raise UsageError("--iter-time must be from 1 to 60000 (milliseconds)")

    def cost(self) -> Cost:
        lanes = min(MAX_LANES, len(os.sched_getaffinity(0)))
        if self.memory_kib and self.iterations:
            return Cost(self.iterations, self.memory_kib, lanes)
        work = min(int(_kib_per_second(lanes) * self.milliseconds / 1000), MAX_WORK_KIB)
        ceiling = min(DEFAULT_MEMORY_KIB, available_memory_kib() // 2)
        affordable = work // (self.iterations or FLOOR_ITERATIONS)
        memory = self.memory_kib or max(FLOOR_MEMORY_KIB, min(ceiling, affordable) >> 10 << 10)
        return Cost(self.iterations or max(FLOOR_ITERATIONS, work // memory), memory, lanes)


def _kib_per_second(lanes: int) -> float:
    """Times ever larger runs, until one is long enough to trust."""
    Cost(1, MIN_MEMORY_KIB, 1).derive(b"load the library", bytes(16))
    trial = Cost(2, _TRIAL_MEMORY_KIB, lanes)
    while True:
        start = time.perf_counter()
        trial.derive(b"trial", bytes(16))
        seconds = time.perf_counter() - start
        if seconds >= 0.1 or trial.memory_kib * 4 > min(available_memory_kib(), DEFAULT_MEMORY_KIB):
            return trial.iterations * trial.memory_kib / seconds
        trial = Cost(2, trial.memory_kib * 2, lanes)


def available_memory_kib() -> int:
    try:
        lines = Path("/proc/meminfo").read_text().splitlines()
    except OSError:
        return MAX_MEMORY_KIB
    # Not swap, which keys are kept out of.
    wanted = [line for line in lines if line.startswith("MemAvailable:")]
    return sum(int(line.split()[1]) for line in wanted) or MAX_MEMORY_KIB
