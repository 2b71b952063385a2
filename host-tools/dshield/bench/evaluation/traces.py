"""Block traces of real programs, replayed through the card."""

from dshield.bench import named
from dshield.bench.evaluation.study import Study, paragraphs, table
from dshield.bench.evaluation.targets import against_target
from dshield.bench.traces import TRACES, Trace
from dshield.sizes import format_size

_AT_DEPTH_1 = 512


def traces(study: Study) -> str:
    def row(trace: Trace) -> list[object]:
        card, ios = study.card(), trace.ios()
        deep = named.judged(card, trace, study.replay(card, ios, trace.name, trace.depth))
        shallow = study.replay(card, ios[:_AT_DEPTH_1], trace.name, depth=1)
        moved = [format_size(deep["direct"][kind]["bytes"]) for kind in ("read", "write")]
        counts = [f"{deep['direct']['ios']:,}", *moved, sum(io.kind == "flush" for io in ios)]
        ratios = [f"{job['ratio']:.3f}" for job in (shallow, deep)]
        extra = f"{deep['card']['extra_ssd_traffic']:+z.1%}"
        return [f"`{trace.name}`", *counts, extra, *ratios, against_target(deep)]

    heads = ["Job", "I/Os", "Read", "Written", "Flushes", "Extra SSD traffic"]
    return paragraphs(
        f"Card ÷ direct. Depth 1 replays only the first {_AT_DEPTH_1} requests.",
        table([*heads, "Depth 1", "Depth 32", "Target"], study.runs.each(row, TRACES)),
    )
