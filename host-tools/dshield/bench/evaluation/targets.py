"""The standard set against its targets, and the paper's own fio jobs."""

from dataclasses import replace

from dshield.bench import results
from dshield.bench.evaluation.study import Study, met_or_missed, paragraphs, table
from dshield.bench.plots import Panel
from dshield.bench.results import Json
from dshield.bench.standard import GIB, MIB, TARGETS, WORKLOADS, Workload, standard_set
from dshield.sizes import format_size

PAPER_SEQUENTIAL, PAPER_RANDOM = 0.958, 0.72
_ALSO_SHOWN = {"tlc": ("volume-latency",)}


def _entries(study: Study, model: str) -> list[Json]:
    jobs = [*standard_set(model), *(WORKLOADS[name] for name in _ALSO_SHOWN.get(model, ()))]
    return study.run_all(jobs, model)


def against_target(entry: Json) -> str:
    target = entry["target"]
    if not target:
        return ""
    verdict = met_or_missed(target["met"])
    if "most_added_us" in target:
        return f"≤ {target['most_added_us']} µs more: {verdict}"
    return f"≥ {target['least_ratio']}: {verdict}"


def targets(study: Study) -> str:
    rows, ratios, described = [], {}, {}
    for model in TARGETS:
        for entry in _entries(study, model):
            speeds = [f"{entry[side]['bytes_per_s'] / 1e6:,.1f}" for side in results.SIDES]
            figures = [*speeds, f"{entry['ratio']:.3f}", against_target(entry)]
            rows.append([f"`{model}`", f"`{entry['name']}`", *figures])
            described[f"`{entry['name']}`"] = entry["mode"]
            ratios[f"{model}: {entry['name']}"] = entry["ratio"]
    panel = Panel("Throughput, card ÷ direct", list(ratios), {"ratio": list(ratios.values())})
    return paragraphs(
        table(["Job", "What it does"], described.items(), words=2),
        table(["Model", "Job", "Card, MB/s", "Direct, MB/s", "Card ÷ direct", "Target"], rows, 2),
        study.figure("targets", "The standard set (simulated)", [panel]),
    )


def latency(study: Study) -> str:
    rows = []
    for model in TARGETS:
        for entry in _entries(study, model):
            cells = [
                f"{entry[side][f'{name}_latency_us']:,.1f}"
                for side in results.SIDES
                for name in ("mean", "p99", "max")
            ]
            rows.append([f"`{model}`", f"`{entry['name']}`", *cells])
    heads = [f"{side}, {name}" for side in ("Card", "Direct") for name in ("mean", "p99", "max")]
    return table(["Model", "Job", *heads], rows, words=2)


def metadata(study: Study) -> str:
    rows = []
    for entry in _entries(study, "znand"):
        card = entry["card"]
        rates = ["-" if rate is None else f"{rate:.0%}" for rate in card["hit_rates"].values()]
        extra = [f"{card['extra_ssd_traffic']:+z.1%}", f"{card['unpaid_blocks']:,}"]
        rows.append([f"`{entry['name']}`", *rates, *extra, f"{card['busy']['ssd_units']:.0%}"])
    heads = ["Job", "Leaf hits", "Table hits", "Inner hits", "Extra SSD traffic", "Unpaid blocks"]
    return table([*heads, "SSD busy"], rows)


def bridge(study: Study) -> str:
    jobs = [WORKLOADS[name] for name in ("seq-read", "seq-write", "volume-read", "volume-write")]
    rows = []
    for bursts, card in ((8, study.card()), (32, replace(study.card(), bridge_depth=32))):
        rows.append([bursts, *(f"{job['ratio']:.3f}" for job in study.run_all(jobs, card=card))])
    return table(["Bursts in flight", *(f"`{job.name}`" for job in jobs)], rows)


def paper(study: Study) -> str:
    spans = (512 * MIB, 2 * GIB)
    rows = []
    for rw in ("read", "write", "randread", "randwrite"):
        job = Workload(rw, rw, ios=8192 if rw.endswith("write") else 1024)
        entries = study.run_all([replace(job, span=span) for span in spans])
        reported = PAPER_RANDOM if rw.startswith("rand") else PAPER_SEQUENTIAL
        rows.append([job.mode, *(f"{entry['ratio']:.3f}" for entry in entries), reported])
    return table(["Card ÷ direct", *map(format_size, spans), "Paper, mean"], rows)
