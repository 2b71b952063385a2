"""Estimate each path's delay on the UltraScale+ netlist. Fails if one is longer than a cycle."""

import sys

from mapping import Report, map_design, new_parser, write_report
from netlist import yosys_name
from paths import PERIOD_NS, Timing
from wiring import Design


def make_report(design: Design, named: int) -> Report:
    timing = Timing(design)
    paths = timing.paths()
    modules: dict[str, float] = {}
    for path in paths:
        modules.setdefault(path.instance.module_name, path.ns)
    return {
        "top": design.top.module_name,
        "estimated_by": f"{yosys_name()} and hw/synth/delays.py",
        "worst_path_ns": paths[0].ns if paths else 0.0,
        "limit_ns": PERIOD_NS,
        "paths_over_limit": sum(path.ns > PERIOD_NS for path in paths),
        "modules": modules,
        "paths": [{"ns": path.ns, "route": timing.route(path)} for path in paths[:named]],
    }


def main() -> None:
    arguments = new_parser(__doc__).parse_args()
    report = write_report(
        "timing",
        arguments.output / "report.json",
        lambda: make_report(map_design(arguments), arguments.paths),
    )
    print(f"{report['top']} on UltraScale+ -2, estimated by {report['estimated_by']}\n")
    print("The longest path that ends in each module, in ns:")
    for name, ns in report["modules"].items():
        print(f"{ns:5.2f}", name)
    print("\nLongest paths, in ns:")
    for path in report["paths"]:
        print(f"{path['ns']:5.2f}", " -> ".join(path["route"]))
    if over := report["paths_over_limit"]:
        sys.exit(f"timing: worst_path_ns is {report['worst_path_ns']}; {over} over {PERIOD_NS}")


if __name__ == "__main__":
    main()
