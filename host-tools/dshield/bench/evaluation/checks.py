"""Checks the prepared steady state against a long cold run, and times a recovery."""

from dataclasses import replace
from itertools import accumulate

from dshield.bench.evaluation.study import Study, met_or_missed, table
from dshield.bench.results import Json
from dshield.bench.simulator import REFERENCE_SIZE
from dshield.bench.standard import GIB, MIB, WORKLOADS
from dshield.errors import SimulatorError
from dshield.format.layout import BLOCK_SIZE, Layout
from dshield.sizes import format_size

MOST_DIFFERENCE = 0.01
_JOB = WORKLOADS["volume-write"]
_SMALL_DRIVE = GIB
_LOG_RECORDS = 166
_SLOWEST_IO_MS, _SLOWEST_UNLOCK_S = 5, 25
_RECOVERED_DRIVE = 512 * MIB
# The last Flush drains the write queue, so the last intervals are no part of a lap.
_LAST_INTERVALS = 3


def speed_of_last(timeline: Json, size: float) -> float:
    """Return the speed at which the last `size` bytes of a timeline were written."""
    speeds = timeline["write_bytes_per_s"][:-_LAST_INTERVALS][::-1]
    interval: float = timeline["interval_s"]
    for whole, moved in enumerate(accumulate(speed * interval for speed in speeds)):
        if moved >= size:
            return float(size / ((whole + 1) * interval - (moved - size) / speeds[whole]))
    raise SimulatorError("the cold run was shorter than a lap of the log")


def on_small_drive(study: Study) -> tuple[float, float, float]:
    """Return the ratio when prepared, and of a cold run its second lap's and its slowest I/O."""
    card = replace(study.card(), size=_SMALL_DRIVE)
    steady = study.run(_JOB, card=card)
    log_blocks = Layout(_SMALL_DRIVE // BLOCK_SIZE).log_blocks
    job = replace(_JOB, ios=2 * log_blocks * _LOG_RECORDS * 104 // 100)
    words = [*job.arguments(), "--only", "card"]
    cold = study.play(replace(card, start="cold"), words, "two laps of the log")["card"]
    laps = cold["counters"]["log_writes"] / log_blocks
    if laps < 2:
        raise SimulatorError(f"the cold run took the log round only {laps:.2f} times")
    speed = speed_of_last(cold["timeline"], cold["bytes"] / laps)
    return steady["ratio"], speed / steady["direct"]["bytes_per_s"], cold["max_latency_us"] / 1e3


def check(study: Study) -> str:
    prepared, cold, slowest = on_small_drive(study)
    verdict = study.verdict(
        "the check of the steady state", abs(prepared - cold) <= MOST_DIFFERENCE
    )
    heads = ["Card ÷ direct", "`--start steady`", "Cold, second lap", f"Within {MOST_DIFFERENCE}"]
    row = [f"`{_JOB.name}`", f"{prepared:.3f}", f"{cold:.3f}", verdict, f"{slowest:.2f}"]
    heads += ["Slowest I/O from cold, ms", f"Target ≤ {_SLOWEST_IO_MS}"]
    return table(heads, [[*row, met_or_missed(slowest <= _SLOWEST_IO_MS)]])


def recovery(study: Study) -> str:
    timed = study.play(replace(study.card(), size=_RECOVERED_DRIVE), ["--recovery"], "an unlock")
    projected = timed["seconds"] * REFERENCE_SIZE / _RECOVERED_DRIVE
    heads = ["Records", f"Unlock of {format_size(_RECOVERED_DRIVE)}, ms"]
    heads += [f"Projected to {format_size(REFERENCE_SIZE)}, s", f"Target ≤ {_SLOWEST_UNLOCK_S}"]
    row = [f"{timed['records']:,}", f"{timed['seconds'] * 1e3:.1f}", f"{projected:.1f}"]
    return table(heads, [[*row, met_or_missed(projected <= _SLOWEST_UNLOCK_S)]], words=0)
