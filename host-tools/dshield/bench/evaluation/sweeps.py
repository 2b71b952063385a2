"""The card against direct, as one thing at a time varies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dshield.bench.evaluation.study import Study, paragraphs, table
from dshield.bench.plots import Panel
from dshield.bench.results import added_latency_us
from dshield.bench.simulator import LINUX_HMB, Simulator
from dshield.bench.standard import GIB, KIB, MIB, Workload
from dshield.sizes import format_size

_PATTERNS = {"random read": "randread", "random write": "randwrite"}
_WORKING_SET_IOS = 1024
_SPAN, _SWEEP_BYTES = 512 * MIB, 8 * MIB

Series = Mapping[str, Sequence[float]]


def _ratios(study: Study, jobs: Sequence[Workload], card: Simulator | None = None) -> list[float]:
    return [job["ratio"] for job in study.run_all(jobs, card=card)]


def _panel(x_title: str, labels: Sequence[str], series: Series) -> Panel:
    return Panel("Throughput, card ÷ direct", labels, series, x_title)


def _table(panel: Panel) -> str:
    rows = [[name, *(f"{ratio:.3f}" for ratio in row)] for name, row in panel.series.items()]
    return table([panel.x_title, *panel.labels], rows)


def _show(study: Study, name: str, jobs: str, *panels: Panel) -> str:
    title = f"{name.replace('-', ' ').capitalize()} (simulated)"
    return paragraphs(jobs, *map(_table, panels), study.figure(name, title, panels))


def request_size(study: Study) -> str:
    sizes = [4 * KIB << step for step in range(0, 9, 2)]
    labels = [format_size(size) for size in sizes]
    series, added = {}, []
    for name, rw in _PATTERNS.items():
        jobs = study.run_all(
            [Workload(rw, rw, n, _SPAN, _SWEEP_BYTES // n, depth=1) for n in sizes]
        )
        series[f"{name}, depth 1"] = [job["ratio"] for job in jobs]
        added.append([f"{name}, depth 1", *(f"{added_latency_us(job):+z.1f}" for job in jobs)])
    deep = [Workload("deep", "randread", n, _SPAN, _SWEEP_BYTES // n) for n in sizes]
    series["random read, depth 32"] = _ratios(study, deep)
    jobs_text = f"{format_size(_SWEEP_BYTES)} of I/O over {format_size(_SPAN)}."
    return paragraphs(
        _show(study, "request-size", jobs_text, _panel("Request size", labels, series)),
        table(["Added mean latency, µs", *labels], added),
    )


def depth(study: Study) -> str:
    depths = [1, 2, 4, 8, 16, 32, 128]
    series = {}
    for (name, rw), ios in zip(_PATTERNS.items(), (256, 4096), strict=True):
        jobs = [Workload(rw, rw, span=_SPAN, ios=ios, depth=n) for n in depths]
        series[name] = _ratios(study, jobs)
    jobs_text = f"4 KiB over {format_size(_SPAN)}: 256 reads, or 4,096 writes."
    return _show(study, "depth", jobs_text, _panel("Queue depth", list(map(str, depths)), series))


def working_set(study: Study) -> str:
    spans = [16 * MIB, 64 * MIB, 512 * MIB, 8 * GIB, 32 * GIB, None]
    jobs = [Workload("set", "randread", span=span, ios=_WORKING_SET_IOS) for span in spans]
    card = study.card()
    cards = {
        "Pro": card,
        f"Pro, {format_size(LINUX_HMB)}": replace(card, hmb=LINUX_HMB),
        "Basic": replace(card, mode="basic"),
    }
    series = {name: _ratios(study, jobs, each) for name, each in cards.items()}
    labels = [format_size(span) if span else "whole volume" for span in spans]
    jobs_text = f"Random read, 4 KiB, depth 32, {_WORKING_SET_IOS:,} I/Os."
    return _show(study, "working-set", jobs_text, _panel("Working set", labels, series))
