"""The jobs that `dshield bench --job` knows by name, and how each kind is run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dshield.bench import results
from dshield.bench.hyb import RoundTrip
from dshield.bench.results import Json
from dshield.bench.simulated import entry_of
from dshield.bench.simulator import Simulator
from dshield.bench.standard import TARGETS, WORKLOADS, Target, Workload
from dshield.bench.traces import TRACES, Trace

NamedJob = Workload | Trace | RoundTrip
_ALSO_WITH_TLC_PREFIX = ("seq-read", "seq-write", "rand-read", "rand-write")


def jobs(ssd_model: str) -> list[NamedJob]:
    known: list[NamedJob] = [*WORKLOADS.values(), *TRACES, RoundTrip()]
    if ssd_model == "tlc":
        known += [replace(WORKLOADS[name], name=f"tlc-{name}") for name in _ALSO_WITH_TLC_PREFIX]
    return known


def run(simulator: Simulator, chosen: Sequence[NamedJob]) -> Iterator[Json]:
    for job in chosen:
        if isinstance(job, RoundTrip):
            for hyb in (True, False):
                yield job.entry(simulator.run(job.arguments(hyb), job.name), hyb)
        elif isinstance(job, Trace):
            yield judged(simulator, job, simulator.replay(job.ios(), job.name, depth=job.depth))
        else:
            yield judged(simulator, job, job.set_up(simulator).run(job.arguments(), job.name))


def judged(simulator: Simulator, job: Workload | Trace, played: Json) -> Json:
    """Make the entry of a job, with its target if it has one in this set-up."""
    entry = entry_of(played, job.name, job.description)
    target = TARGETS.get(simulator.ssd_model, {}).get(job.name)
    return entry | {"target": _verdict(target, entry) if target and simulator.is_usual else None}


def _verdict(target: Target, entry: Json) -> Json:
    if target.most_added_us:
        added = results.added_latency_us(entry)
        met = added <= target.most_added_us
        return {"most_added_us": target.most_added_us, "added_us": added, "met": met}
    return {"least_ratio": target.least_ratio, "met": entry["ratio"] >= target.least_ratio}
