"""`dshield bench`, with `compare` and `calibrate`."""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from dshield.cli.bench_options import SIMULATION, add_simulation_options, refuse
from dshield.cli.output import print_json
from dshield.cli.parser import Commands, Parser
from dshield.errors import UsageError
from dshield.terminal import printable

if TYPE_CHECKING:
    from dshield.bench.results import Json
    from dshield.bench.tables import Table

_USAGE = """\
%(prog)s [JOB.fio...] [OPTION]...
       %(prog)s compare A.json B.json... [--report FILE.html] [--plot FILE] [--json]
       %(prog)s calibrate DEVICE --output FILE.toml [--runtime TIME] [--batch-mode]"""
_DESCRIPTION = """\
Run fio job files, or with none the standard set. With no --device, each job runs in simulated
time, through the card's RTL and on the bare SSD model. With --device, real fio runs on that drive,
and OVERWRITES the jobs' ranges first. `compare` sets saved results side by side. `calibrate`
OVERWRITES all of a bare SSD to measure it, and writes a model of it for --ssd-model."""
_EXAMPLE = """\
dshield bench --job latency
dshield bench job.fio --mode basic --plot job.svg
dshield bench job.fio --sweep iodepth=1,4,16,64 --plot depth.svg
sudo dshield bench job.fio --device /dev/nvme0n1 --repeat 5 --output card.json
dshield bench compare bare.json card.json --report report.html"""
_SWEEP_HELP = """run once with each value of a fio option, of a parameter of the card, or of
ssd-model, ssd-size, mode, table-size, hmb, start or lab-rung"""
_DEVICE = ("repeat", "precondition", "no_fill", "batch_mode")
_MICROSECONDS = {"us": 1, "ms": 10**3, "s": 10**6, "": 10**6, "m": 60 * 10**6, "h": 3600 * 10**6}
_MOST_REPEATS = 100
_MOST_POINTS = 64


def register(commands: Commands) -> None:
    """Add the commands of this module."""
    bench = commands.add(
        "bench",
        _bench,
        "measure speed against the bare SSD, simulated or on a drive",
        usage=_USAGE,
        description=_DESCRIPTION,
        example=_EXAMPLE,
    )
    add = bench.add_argument
    add("files", nargs="*", action="extend", metavar="JOB.fio", help="fio job files")
    add("--job", action="extend", type=_list, metavar="NAME,...", help="run only these jobs")
    add("--runtime", type=_duration, metavar="TIME", help="stop each job after this, as in 50ms")
    add("--skip", action="extend", type=_list, metavar="OPTION,...", help="leave out fio options")
    add("--sweep", type=_sweep, action="append", metavar="OPTION=A,B,...", help=_SWEEP_HELP)
    add("--dry-run", action="store_true", help="show and check what would run, and stop")
    _add_output_options(bench)

    add_simulation_options(bench)

    add = bench.add_argument_group("on a drive").add_argument
    add("--device", help="a card, a bare SSD, or any block device or file")
    add("--repeat", type=_repeats, metavar="N", help="run each job N times, to show the spread")
    add("--precondition", action="store_true", help="write ALL of it twice; wait for steady state")
    add("--no-fill", action="store_true", help="do not write the range first")
    add("--batch-mode", "-q", action="store_true", help="overwrite data without asking")


def _add_output_options(bench: Parser) -> None:
    add = bench.add_argument
    add("--json", action="store_true", help="print the result as JSON")
    add("--output", "-o", type=Path, metavar="FILE", help="save that JSON as well")
    add("--report", type=Path, metavar="FILE.html", help="write tables and a chart as one page")
    add("--plot", type=Path, metavar="FILE", help="draw plots, as .svg, .png or .pdf")


def _list(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _duration(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(us|ms|s|m|h|)", text.strip().lower())
    if not match or not (duration := round(float(match[1]) * _MICROSECONDS[match[2]])):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 50ms or 30s")
    return duration


def _repeats(text: str) -> int:
    if not re.fullmatch("[0-9]{1,3}", text) or not 1 <= int(text) <= _MOST_REPEATS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count from 1 to {_MOST_REPEATS}")
    return int(text)


def _sweep(text: str) -> tuple[str, list[str]]:
    name, _, values = (part.strip() for part in text.partition("="))
    listed = list(dict.fromkeys(_list(values)))
    if not re.fullmatch(r"[\w-]+", name) or not 1 <= len(listed) <= _MOST_POINTS:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not an option with 1 to {_MOST_POINTS} values, such as iodepth=1,4,32"
        )
    if not values.isprintable() or set(values) & set("#;"):
        raise argparse.ArgumentTypeError(f"{values!r} is no list of values")
    return name, listed


def _bench(args: argparse.Namespace) -> None:
    from dshield.bench import tables

    _check_outputs(args)
    if args.files[:1] == ["compare"]:
        _compare(args)
        return
    if args.files[:1] == ["calibrate"]:
        from dshield.cli.bench_calibrate import calibrate

        calibrate(args)
        return
    from dshield.cli import bench_runs

    if args.device is None:
        refuse(args, _DEVICE, "needs --device")
        result = bench_runs.simulate(args)
    else:
        refuse(args, SIMULATION, "is for simulation, not for --device")
        result = bench_runs.measure(args)
    if args.dry_run:
        if args.json:
            print_json(result)
        return
    try:
        _show(args, result, tables.of_result(result), tables.result_notes(result))
    finally:  # A long run is not lost to a closed pipe.
        _save(args, result, comparison=False)


def _compare(args: argparse.Namespace) -> None:
    from dshield.bench import tables
    from dshield.bench.compare import compare

    others = ("device", "job", "runtime", "skip", "sweep", "dry_run")
    refuse(args, (*SIMULATION, *_DEVICE, *others), "means nothing to `bench compare`")
    comparison = compare([Path(name) for name in args.files[1:]])
    _save(args, comparison, comparison=True)
    _show(args, comparison, tables.of_comparison(comparison), tables.comparison_notes(comparison))


def _check_outputs(args: argparse.Namespace) -> None:
    """A run may take an hour, so find out now if its result could not be kept."""
    taken = [Path(name).resolve() for name in (*args.files, args.device) if name]
    for path in filter(None, (args.output, args.report, args.plot)):
        if path.resolve() in taken:
            raise UsageError(f"{path} would be overwritten", "Give each file its own name.")
        writable = os.access(path if path.exists() else path.parent, os.W_OK)
        if path.is_dir() or path.is_block_device() or not writable:
            raise UsageError(f"cannot write {path}", "Name a file in a directory that exists.")
        taken.append(path.resolve())
    if args.plot:
        if not importlib.util.find_spec("matplotlib"):
            raise UsageError("--plot needs matplotlib", "Install it, or use --report FILE.html.")
        from dshield.bench import plots

        plots.check(args.plot)


def _show(args: argparse.Namespace, value: Json, parts: list[Table], notes: list[str]) -> None:
    if args.json:
        print_json(value)
        return
    for table in parts:
        print(*table.lines(), sep="\n", end="\n\n")
    print(*map(printable, notes), sep="\n")


def _save(args: argparse.Namespace, value: Json, *, comparison: bool) -> None:
    if args.output:
        args.output.write_text(json.dumps(value, indent=2) + "\n")
    if args.report:
        from dshield.bench import report

        page = (report.of_comparison if comparison else report.of_result)(value)
        args.report.write_text(page, encoding="utf-8", errors="replace")
    if args.plot:
        from dshield.bench import charts

        (charts.of_comparison if comparison else charts.of_result)(value, args.plot)
