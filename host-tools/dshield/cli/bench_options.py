"""The flags of `dshield bench` that set up the simulator, which `--sweep` can vary too."""

import argparse
from collections.abc import Sequence

from dshield.cli.parser import Parser, size
from dshield.errors import UsageError

SIMULATION = ("ssd_model", "size", "mode", "table_size", "hmb", "start", "lab_rung")


def add_simulation_options(parser: Parser) -> None:
    add = parser.add_argument_group("in simulation").add_argument
    add("--ssd-model", metavar="NAME|FILE.toml", help="znand (default), optane, tlc or enterprise")
    add("--size", type=size, help="the SSD's size (default 512G)")
    add("--mode", choices=("basic", "pro"), help="pro (default) keeps a table in host memory")
    add("--table-size", type=size, metavar="SIZE", help="default: as `unlock` on a host of 32 GiB")
    add("--hmb", type=size, metavar="SIZE", help="no dshield.ko: only a Host Memory Buffer")
    add(
        "--start",
        choices=("steady", "cold"),
        help="as after running the job for a long time (default), or just after unlock",
    )
    add("--lab-rung", type=int, choices=range(1, 6), help="the protections of a lab build")


def refuse(args: argparse.Namespace, names: Sequence[str], reason: str) -> None:
    for name in names:
        if getattr(args, name) is not None and getattr(args, name) is not False:
            raise UsageError(f"--{name.replace('_', '-')} {reason}", "See `dshield bench --help`.")
