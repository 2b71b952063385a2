"""Usage: python -m dshield.bench.evaluation [PART...]. Finished runs are kept, so it resumes."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from dshield.bench.evaluation import checks, hyb, ladder, peers, sweeps, targets, traces, variety
from dshield.bench.evaluation.runs import Runs
from dshield.bench.evaluation.study import Study
from dshield.errors import DShieldError
from dshield.terminal import note

PARTS: dict[str, Callable[[Study], str]] = {
    "targets": targets.targets,
    "latency": targets.latency,
    "metadata": targets.metadata,
    "bridge": targets.bridge,
    "recovery": checks.recovery,
    "check": checks.check,
    "peers": peers.peers,
    "traces": traces.traces,
    "paper": targets.paper,
    "variety": variety.variety,
    "request-size": sweeps.request_size,
    "depth": sweeps.depth,
    "working-set": sweeps.working_set,
    "ladder": ladder.ladder,
    "hyb": hyb.hyb,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--page", type=Path, default=Path("docs/performance.md"))
    parser.add_argument("--runs", type=Path, default=Path("build/bench"), help="keeps each run")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    if args.cores < 1:
        parser.error("--cores must be 1 or more")
    study = Study(args.page, Runs(args.runs, args.cores), fast=True)
    try:
        study.runs.each(
            lambda name: study.publish(name, PARTS[name](study)), args.parts or [*PARTS]
        )
    except DShieldError as error:
        note(f"{error.cause}. {error.hint or ''}")
        return 1
    for miss in study.misses:
        note(f"missed: {miss}")
    return 1 if study.misses else 0


if __name__ == "__main__":
    sys.exit(main())
