"""The card beside dm-crypt and dm-integrity, by replaying what those send to the SSD."""

from collections.abc import Iterator
from dataclasses import replace

from dshield.bench.evaluation.study import Study, paragraphs, table
from dshield.bench.record import Io
from dshield.bench.recordings import recorded, requests
from dshield.bench.results import Json
from dshield.bench.simulator import REFERENCE_SIZE, Span
from dshield.bench.standard import GIB, MIB, TARGETS, WORKLOADS, Workload

CARD = "D-Shield"
# The jobs keep above the peers' headers and journal, and within what is left beside their tags.
_OFFSET, _RANGE = GIB, 494 * GIB
# As much as the journal holds, or more. Writes come first, since only written blocks can be read.
_MOVED = {
    "seq-write": 128 * MIB,
    "seq-read": 128 * MIB,
    "volume-write": 64 * MIB,
    "volume-read": 64 * MIB,
}


def _fio_options(name: str) -> str:
    job = WORKLOADS[name]
    options = {"rw": job.rw, "bs": job.block_size, "iodepth": job.depth}
    options |= {"offset": _OFFSET, "size": _RANGE, "io_size": _MOVED[name]}
    return ",".join(f"{option}={value}" for option, value in options.items())


def without_close(ios: list[Io]) -> list[Io]:
    """Keep the copying of the journal at close, but not its erasure, which comes last."""
    last = max(index for index, io in enumerate(ios) if io.offset >= _OFFSET)
    return ios[: last + 1]


def peers(study: Study) -> str:
    stacks = recorded("stacks", [*map(_fio_options, _MOVED)], REFERENCE_SIZE)
    lists = {
        (stack, name): without_close(list(requests(events)))
        for stack, recording in stacks.items()
        for name, events in zip(_MOVED, recording["events"], strict=True)
    }
    speeds, costs = [], []
    for name in _MOVED:
        job = WORKLOADS[name]
        theirs = [lists[stack, name] for stack in stacks]
        for model in TARGETS:
            if name in TARGETS[model]:
                ours = study.run(job, model)
                ratios = [_ratio(study, job, model, ios, ours) for ios in theirs]
                speeds.append(
                    [f"`{name}`", f"`{model}`", *(f"{r:.3f}" for r in (*ratios, ours["ratio"]))]
                )
        costs.append((name, [*(_cost(job, ios) for ios in theirs), _our_cost(study.run(job))]))

    def cost_rows(which: int) -> Iterator[list[str]]:
        return ([f"`{name}`", *(f"{cost[which]:.2f}" for cost in row)] for name, row in costs)

    volumes = [*(stack["volume_bytes"] for stack in stacks.values()), study.card().capacity()]
    space = ["space given up", *(f"{1 - size / REFERENCE_SIZE:.3%}" for size in volumes)]
    return paragraphs(
        table(["Throughput ÷ direct", "Model", *stacks, CARD], speeds, words=2),
        table(["SSD bytes for each byte of the job", *stacks, CARD], cost_rows(0)),
        table(["SSD commands for each I/O of the job", *stacks, CARD], cost_rows(1)),
        table(["On 512 GiB", *stacks, CARD], [space]),
    )


def _ratio(study: Study, job: Workload, model: str, ios: list[Io], ours: Json) -> float:
    bare = replace(study.card(), ssd_model=model)
    span = Span(0, bare.capacity(), random=True) if job.rw == "randwrite" else None
    played = study.replay(bare, ios, job.name, job.depth, span=span, only="direct")
    return float(_MOVED[job.name] / played["direct"]["seconds"] / ours["direct"]["bytes_per_s"])


def _cost(job: Workload, ios: list[Io]) -> tuple[float, float]:
    moved = _MOVED[job.name]
    return sum(io.length for io in ios) / moved, len(ios) * job.block_size / moved


def _our_cost(entry: Json) -> tuple[float, float]:
    card = entry["card"]
    commands = card["ssd"]["commands"] + card["unpaid_blocks"] + card["unpaid_read_blocks"]
    return 1 + card["extra_ssd_traffic"], commands / card["ios"]
