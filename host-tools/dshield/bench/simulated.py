"""Benchmarks in simulated time: the same I/O through the card and direct."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from dshield.bench import record, results
from dshield.bench.fio import Fio
from dshield.bench.job import Job, Range
from dshield.bench.plan import BLOCK, MOST_STREAMS, Stage, stages
from dshield.bench.results import Json
from dshield.bench.simulator import DEEPEST_QUEUE, Simulator, Span, write_list
from dshield.errors import UsageError
from dshield.toolchain.ssd_models import own_values
from dshield.version import VERSION

_PRECONDITIONING = {
    "steady": "the volume is full, and card and SSD are as after running the job for a long time",
    "cold": "every block that a job touches was written before; it starts at unlock",
}
_FIGURES = ("ios", "bytes", "seconds", "cycles", "bytes_per_s", "iops", "read", "write")
_DETAILS = ("unpaid_seconds", "latency_percentiles_us", "timeline")
_LATENCIES = tuple(f"{name}_latency_us" for name in ("mean", "p50", "p99", "p9999", "max"))
_OF_CARD = ("mode", "table_bytes", "unpaid_blocks", "unpaid_read_blocks", "checkpoint")


def setup(simulator: Simulator, fio: Fio | None) -> Json:
    return {
        "start": simulator.start,
        "preconditioning": _PRECONDITIONING[simulator.start],
        "ssd": {
            "model": simulator.ssd_model,
            "size_bytes": simulator.size,
            "values": own_values(simulator.ssd_model),
        },
        "card": {
            "mode": "pro" if simulator.table_bytes else "basic",
            "host_memory_buffer_bytes": simulator.table_bytes,
            "table_bytes": simulator.table_bytes,
            "shell": True,
            "lab_rung": simulator.rung,
            "parameters": simulator.card_parameters,
        },
        "versions": {"dshield": VERSION, "fio": fio and fio.version, "build": simulator.build},
    }


def check(jobs: Sequence[Job]) -> None:
    for job in jobs:
        record.check_size(job)
        if job.depth > DEEPEST_QUEUE:
            raise UsageError(f"{job.place('iodepth')}: iodepth must be at most {DEEPEST_QUEUE}")
    for stage in stages(jobs):
        if sum(len(job.ranges) for row in stage for job in row) > MOST_STREAMS:
            place = stage[0][0].section.place
            raise UsageError(
                f"{place}: over {MOST_STREAMS} jobs would run at once", "Add stonewall."
            )


def run_jobs(simulator: Simulator, jobs: Sequence[Job], fio: Fio, capacity: int) -> Iterator[Json]:
    with tempfile.TemporaryDirectory(prefix="dshield-bench-") as scratch:
        logs = iter(record.record(jobs, fio, Path(scratch)))
        # Every list is made first, so that a mistake in the last job costs no simulation.
        plans = [(stage, _write_lists(stage, logs, fio, capacity)) for stage in stages(jobs)]
        for stage, lists in plans:
            names = [row[0].name for row in stage]
            played = simulator.run(lists, ", ".join(names))
            for group, row in enumerate(stage):
                mode = " + ".join(job.describe(capacity) for job in row)
                entry = entry_of(played, names[group], mode, group)
                yield entry | {"ran_with": names[:group] + names[group + 1 :]}


def _write_lists(stage: Stage, logs: Iterator[list[Path]], fio: Fio, capacity: int) -> list[str]:
    lists = []
    for group, row in enumerate(stage):
        for job in row:
            for log, reach in zip(next(logs), job.reach, strict=True):
                path = log.with_suffix(".list")
                write_list(
                    path,
                    record.sequence(job, log, fio, capacity),
                    depth=job.depth,
                    group=group,
                    runtime_us=job.runtime_us,
                    pacing=job.pacing.lines(),
                    span=_span(job, reach, capacity),
                )
                log.unlink(missing_ok=True)
                lists.append(str(path))
    return lists


def _span(job: Job, reach: Range, capacity: int) -> Span | None:
    """A log is all that its job ever does. Any other job goes on over its whole range."""
    if job.iolog:
        return None
    start, end = reach.offset - reach.offset % BLOCK, min(reach.end + -reach.end % BLOCK, capacity)
    return Span(start, end - start, random=job.text("rw").startswith("rand"))


def entry_of(played: Json, name: str, mode: str, group: int | None = None) -> Json:
    """Make a job's entry of card-bench's output. Jobs that ran together share the counters."""

    def side(whole: Json) -> Json:
        own = whole if group is None else whole["groups"][str(group)]
        figures = {key: own[key] for key in (*_FIGURES, *_LATENCIES, *_DETAILS)}
        return figures | {"ssd": whole["ssd"], "busy": whole["busy"], "run_cycles": whole["cycles"]}

    run = played["card"]
    unpaid = run["unpaid_blocks"] + run["unpaid_read_blocks"]
    card = side(run) | results.inside_card(run["counters"], unpaid)
    card |= {key: run[key] for key in _OF_CARD}
    entry = results.job_entry(name, mode, card, side(played["direct"]))
    return entry | {"invalid": results.unserved_reads(run["counters_in_all"])}
