"""Results and comparisons as tables of text, for the terminal and the HTML report alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dshield.bench.results import SIDES, Json, has_both_directions, in_words
from dshield.sizes import format_size
from dshield.terminal import printable

SOURCES = {
    "simulated": "Simulated, in the time of the card's 250 MHz clock.",
    "measured": "Measured with fio.",
    "emulated": "Emulated: under `dshield sim` the counts are right, but the times mean nothing.",
}
_SPEED_HEADS = ["MB/s", "IOPS", "mean us", "p99 us", "p99.99 us", "max us"]
_TAIL = ("50", "90", "99", "99.9", "99.99")
_STALLS = {
    "read_buffer": "read buffer",
    "write_buffer": "write buffer",
    "host_link": "host link",
    "ssd": "SSD queue",
}


@dataclass
class Table:
    title: str
    heads: list[str]
    rows: list[list[str]] = field(default_factory=list)
    words: Sequence[int] = (0,)  # the columns that hold words, not figures

    def add(self, cells: list[str]) -> None:
        """Add a row, which may end early."""
        self.rows.append(cells + [""] * (len(self.heads) - len(cells)))

    def lines(self) -> Iterator[str]:
        rows = [[printable(cell) for cell in row] for row in (self.heads, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield self.title
        for row in rows:
            cells = [
                cell.ljust(width) if index in self.words else cell.rjust(width)
                for index, (cell, width) in enumerate(zip(row, widths, strict=True))
            ]
            yield "  ".join(cells).rstrip()


def figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def target_text(target: Json | None) -> str:
    if not target:
        return ""
    verdict = "met" if target["met"] else "MISSED"
    if "least_ratio" in target:
        return f"at least {target['least_ratio']:.2f}: {verdict}"
    return f"adds {target['added_us']:.2f} us, at most {target['most_added_us']}: {verdict}"


def _speed(side: Json) -> list[str]:
    latencies = (side.get(f"{name}_latency_us") for name in ("mean", "p99", "p9999", "max"))
    speed = figure(side["bytes_per_s"] and side["bytes_per_s"] / 1e6, ",.1f")
    return [speed, figure(side["iops"], ",.0f"), *(figure(us, ",.1f") for us in latencies)]


def _directions(side: Json) -> list[tuple[str, Json]]:
    """The reads and the writes of a job that has both, to be shown under it."""
    return [(f"  {name}", side[name]) for name in ("read", "write") if has_both_directions(side)]


def of_result(result: Json) -> list[Table]:
    jobs = [(job["name"] + " (INVALID)" * bool(job["invalid"]), job) for job in result["jobs"]]
    heads = ["job", "leaf hits", "table hits", "inner hits", "extra SSD traffic", "unpaid blocks"]
    caches = Table("Metadata", heads)
    heads = ["job", "cycles", "SSD busy", "host link", "SSD link", "cycles spent waiting for"]
    cycles = Table("Where the cycles went", heads, words=(0, 5))
    for name, job in jobs:
        if card := job["card"]:
            rates = [figure(rate, ".1%") for rate in card["hit_rates"].values()]
            extra = figure(card["extra_ssd_traffic"], "+z.1%")
            caches.rows.append([name, *rates, extra, figure(card.get("unpaid_blocks"), ",.0f")])
            cycles.rows.append([name, *_cycles(card)])
    speed = _speed_table(jobs, simulated=result["source"] == "simulated")
    return [table for table in (speed, _latency_table(jobs), caches, cycles) if table.rows]


def _speed_table(jobs: list[tuple[str, Json]], *, simulated: bool) -> Table:
    heads = ["job", "", *_SPEED_HEADS, "moved", "seconds"]
    heads += ["ratio", ""] if simulated else ["spread", "host CPU"]
    table = Table("Speed", heads, words=(0, 1, len(heads) - 1) if simulated else (0, 1))
    for name, job in jobs:
        for index, kind in enumerate(kind for kind in SIDES if job[kind]):
            side = job[kind]
            row = ["" if index else name, kind, *_speed(side)]
            row += [format_size(int(side["bytes"])), f"{side['seconds']:.4g}"]
            if not simulated:
                row += [figure(side["spread"], ".1%"), f"{side['host_cpu_percent']:.0f}%"]
            elif not index:
                row += [figure(job["ratio"], ".3f"), target_text(job["target"])]
            table.add(row)
            for label, part in _directions(side):
                table.add(["", label, *_speed(part), format_size(int(part["bytes"]))])
    return table


def _latency_table(jobs: list[tuple[str, Json]]) -> Table:
    table = Table("Latency percentiles, us", ["job", "", *(f"p{p}" for p in _TAIL)], words=(0, 1))
    for name, job in jobs:
        sides = [(kind, job[kind]) for kind in SIDES if job[kind]]
        parts = [part for kind, side in sides for part in ((kind, side), *_directions(side))]
        for index, (label, part) in enumerate(parts):
            if tail := part.get("latency_percentiles_us"):
                table.add(["" if index else name, label, *(figure(tail[p], ",.1f") for p in _TAIL)])
    return table


def run_cycles(card: Json) -> int:
    """A measured run's length in cycles follows from its time."""
    runs = len(card.get("samples_bytes_per_s", [0]))
    return int(card.get("run_cycles") or card["seconds"] * runs * 250e6) or 1


def _cycles(card: Json) -> list[str]:
    total, busy = run_cycles(card), card.get("busy", {})
    shares = [
        max((share for name, share in busy.items() if name.startswith(part)), default=None)
        for part in ("ssd_units", "host_link", "ssd_link")
    ]
    stalls = sorted(card["stall_cycles"].items(), key=lambda stall: -stall[1])
    waits = [f"{_STALLS.get(name, name)} {n / total:.0%}" for name, n in stalls if n > total / 200]
    return [f"{total:,}", *(figure(share, ".0%") for share in shares), ", ".join(waits) or "-"]


def result_notes(result: Json) -> list[str]:
    setup, jobs = result["setup"], result["jobs"]
    notes = [SOURCES[result["source"]], f"Preconditioning: {in_words(setup['preconditioning'])}."]
    if any("steps_us" in (job["card"] or {}) for job in jobs):
        notes.append("A round trip through secure memory always starts cold.")
    if setup.get("skipped"):
        notes.append(f"Run with --skip, without {in_words(setup['skipped'])}.")
    notes += [f"{job['name']} is invalid: {job['invalid']}." for job in jobs if job["invalid"]]
    if any(job["ran_with"] and job["card"] for job in jobs):
        notes.append("Jobs that ran at once share their figures for metadata and cycles.")
    if any(job[kind] and job[kind]["ios"] < 10_000 for job in jobs for kind in SIDES):
        notes.append("Of fewer than 10,000 I/Os, p99.99 is only the slowest.")
    return notes


def of_comparison(comparison: Json) -> list[Table]:
    keys = comparison["results"]
    heads = ["job", "", *_SPEED_HEADS, "spread", "ratio", ""]
    speed = Table("Speed, against the first result", heads, words=(0, 1, len(heads) - 1))
    for job in comparison["jobs"]:
        for index, key in enumerate(key for key in keys if job[key]):
            side = job[key]
            row = ["" if index else job["name"], f"{key.upper()} {side['side']}", *_speed(side)]
            against = [figure(side["ratio"], ".3f"), side["verdict"]] if index else []
            speed.add([*row, figure(side["spread"], ".1%"), *against])
            for label, part in _directions(side):
                speed.add(["", label, *_speed(part)])
    unlike = Table("Unlike set-ups", ["what", *map(str.upper, keys)], words=range(len(keys) + 1))
    unlike.rows = [[row["what"], *(in_words(row[k]) for k in keys)] for row in comparison["unlike"]]
    return [table for table in (speed, unlike) if table.rows]


def comparison_notes(comparison: Json) -> list[str]:
    notes, keys, jobs = [], comparison["results"], comparison["jobs"]
    for key in keys:
        notes.append(f"{key.upper()} is {comparison[key]['file']} ({comparison[key]['source']}).")
        if alone := comparison[f"only_in_{key}"]:
            notes.append(f"Only in {key.upper()}: {', '.join(alone)}.")
    concerned: dict[str, dict[str, None]] = {}
    for job in jobs:
        for warning in job["warnings"]:
            concerned.setdefault(warning, {})[job["name"]] = None
    notes += [f"{', '.join(names)}: {warning}." for warning, names in concerned.items()]
    if any(job[key] and job[key]["verdict"] == "noise unknown" for job in jobs for key in keys):
        notes.append("To tell a difference from noise, measure with --repeat 3 or more.")
    return notes
