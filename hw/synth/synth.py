"""Estimate a design's area and logic depth on UltraScale+ with Yosys. Fails past a limit."""

import sys
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from cells import area_of
from depth import Depths
from mapping import MAX_LEVELS, Report, map_design, new_parser, write_report
from netlist import Instance, yosys_name

CORE = "ds_core"
# What the ZCU106 has left for the core, and what 250 MHz allows.
LIMITS = {"luts": 135_000, "bram36": 165, "uram": 92, "lut_levels": MAX_LEVELS}
# The share of the part that the whole design may fill.
SHARES = {"luts": 0.9, "bram36": 0.9, "uram": 1.0}
RESOURCES = {"luts": "LUTs", "flip_flops": "FFs", "bram36": "BRAM36", "uram": "URAM", "dsp": "DSP"}
COLUMNS = {"instances": "Copies", **RESOURCES, "lut_levels": "Levels"}


def figures(instances: Iterable[Instance], depths: Depths, levels: dict[Instance, int]) -> Report:
    area: Counter[str] = Counter()
    deepest = 0
    for instance in instances:
        area += area_of(instance.module_name, depths.wiring[instance.digest].module)
        area["instances"] += 1
        deepest = max(deepest, levels.get(instance, 0))
    halves = area["bram18"]
    derived = {"bram36": halves / 2 if halves % 2 else halves // 2, "lut_levels": deepest}
    return {column: derived.get(column, area[column]) for column in COLUMNS}


def whole_design(ours: Report, board: Path) -> Report:
    """Adds the vendor's blocks, from the sizes in a board's area.toml."""
    vendor = tomllib.loads(board.read_text())
    parts = ours | vendor["blocks"]
    return {
        "parts": parts,
        "total": {key: sum(part.get(key, 0) for part in parts.values()) for key in RESOURCES},
        "limit": {key: int(vendor["part"][key] * share) for key, share in SHARES.items()},
        "available": vendor["part"],
    }


def make_report(depths: Depths, paths: int, board: Path | None) -> Report:
    """The totals are the core's if the design has one, and what is around it is the shell."""
    core = next((i for i in depths.top.walk() if i.module_name == CORE), depths.top)
    copies: dict[str, list[Instance]] = defaultdict(list)
    for instance in core.walk():
        copies[instance.module_name].append(instance)
    endpoints = depths.endpoints()
    levels = {end.instance: end.levels for end in reversed(endpoints)}
    modules = {name: figures(instances, depths, levels) for name, instances in copies.items()}
    totals = figures(core.walk(), depths, levels)
    report = {
        "top": core.module_name,
        "estimated_by": yosys_name(),
        **totals,
        "modules": dict(sorted(modules.items(), key=lambda row: (-row[1]["luts"], row[0]))),
        "paths": [{"lut_levels": e.levels, "route": depths.route(e)} for e in endpoints[:paths]],
    }
    if board:
        shell = figures(set(depths.top.walk()) - set(core.walk()), depths, levels)
        report["design"] = whole_design({"core": totals, "shell": shell}, board)
    return report


def print_table(heading: str, rows: Report, columns: dict[str, str]) -> None:
    width = max(map(len, [heading, *rows]))
    print(heading.ljust(width), *(title.rjust(8) for title in columns.values()))
    for name, row in rows.items():
        print(name.ljust(width), *(f"{row[c]:8,}" if row.get(c) else " " * 8 for c in columns))
    print()


def print_report(report: Report) -> None:
    print(f"{report['top']} on UltraScale+, estimated by {report['estimated_by']}\n")
    print_table("Module", {**report["modules"], "Total": report, "Limit": LIMITS}, COLUMNS)
    if design := report.get("design"):
        sums = {name.capitalize(): design[name] for name in ("total", "limit", "available")}
        print_table("Whole design", design["parts"] | sums, RESOURCES)
    print("Deepest paths, in LUT levels:")
    for path in report["paths"]:
        print(f"{path['lut_levels']:3}", " -> ".join(path["route"]))


def excesses(whose: str, used: Report, limits: Report) -> list[str]:
    return [f"{whose}{k} is {used[k]:,}, over {v:,}" for k, v in limits.items() if used[k] > v]


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--board", type=Path, metavar="TOML", help="the part, and vendor's blocks")
    arguments = parser.parse_args()
    report = write_report(
        "synth",
        arguments.output / "report.json",
        lambda: make_report(map_design(arguments), arguments.paths, arguments.board),
    )
    print_report(report)
    over = excesses("", report, LIMITS)
    if design := report.get("design"):
        over += excesses("the whole design's ", design["total"], design["limit"])
        over += excesses("the shell's ", design["parts"]["shell"], {"lut_levels": MAX_LEVELS})
    if over:
        sys.exit(f"synth: {'; '.join(over)}")


if __name__ == "__main__":
    main()
