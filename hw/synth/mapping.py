"""What the estimates share: their command line, and the netlist that they judge."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from depth import Depths
from netlist import Mapper, SynthesisError, elaborate
from paths import Timing

Report = dict[str, Any]
MAX_LEVELS = 8


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE")
    parser.add_argument("--top", required=True, metavar="MODULE")
    parser.add_argument("--output", required=True, type=Path, metavar="DIR")
    parser.add_argument("--cache", required=True, type=Path, metavar="DIR")
    parser.add_argument(
        "--inline", nargs="*", default=[], metavar="MODULE", help="map these within their users"
    )
    parser.add_argument("--parameter", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--paths", type=int, default=10, help="how many of the worst to name")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    return parser


def map_design(arguments: argparse.Namespace) -> Depths:
    """Maps every module for area, then for depth those that lie on paths too deep or too slow."""
    modules = elaborate(arguments.top, arguments.sources, arguments.inline, arguments.parameter)
    mapper = Mapper(arguments.cache, arguments.jobs)
    top = mapper.add(modules, arguments.top)
    mapped = mapper.map(mapper.sources)
    shallow: set[str] = set()
    while True:
        depths = Depths(top, mapped)
        deep = depths.modules_deeper_than(MAX_LEVELS)
        if not (again := (deep | Timing(depths).slow_modules()) - shallow):
            return depths
        mapped |= mapper.map(sorted(again), shallow=True)
        shallow |= again


def write_report(program: str, path: Path, make: Callable[[], Report]) -> Report:
    """Leaves the new report at `path`, or none and an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    sys.setrecursionlimit(10_000)
    try:
        report = make()
    except SynthesisError as error:
        sys.exit(f"{program}: {error}")
    path.write_text(json.dumps(report, indent=2) + "\n")
    return report
