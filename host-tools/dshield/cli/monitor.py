"""`dshield metrics` and `monitor`: what a host's monitoring runs."""

import os
import time
from argparse import Namespace
from pathlib import Path

from dshield.cli.parser import Commands
from dshield.cli.volume import DEVICE_HELP
from dshield.errors import AccessError, DeviceError, DShieldError, UsageError
from dshield.terminal import printable

_POLL_SECONDS = 5


def register(commands: Commands) -> None:
    """Add the commands of this module."""
    parser = commands.add(
        "metrics",
        _metrics,
        "print the cards' state and counters for Prometheus",
        example="dshield metrics --output /var/lib/prometheus/node-exporter/dshield.prom",
    )
    parser.add_argument("device", metavar="DEVICE", nargs="?", help=f"{DEVICE_HELP} (default: all)")
    parser.add_argument("--output", metavar="FILE", help="replace FILE atomically")
    parser = commands.add(
        "monitor",
        _monitor,
        "watch every card, and print a line for each fault or change of state",
        example="dshield monitor",
    )
    parser.add_argument("--once", action="store_true", help="look once, and exit")


def _metrics(args: Namespace) -> None:
    from dshield.device import nvme
    from dshield.device.connection import Connection
    from dshield.monitoring import metrics
    from dshield.volume.locate import find_controller
    from dshield.volume.summary import summarize

    if args.output == "":
        raise UsageError("--output is empty", "Name a file, or leave it out.")
    output = None if args.output in (None, "-") else Path(args.output)
    if output:
        metrics.check_output(output)
    controllers = nvme.cards() if args.device is None else [find_controller(args.device)]
    readings = []
    failures: list[DShieldError] = []
    for controller in controllers:
        try:
            with Connection(controller) as card:
                readings.append(metrics.Reading(controller.name, summarize(card), card.counters()))
        except AccessError:
            raise
        except DShieldError as error:
            readings.append(metrics.Reading(controller.name))
            failures.append(error)
    # Even with no card, or the old file would go on saying that all is well.
    text = metrics.exposition(readings)
    if output:
        metrics.write(output, text)
    else:
        print(text, end="")
    if not controllers:
        raise DeviceError("this host shows no card", "Run `dshield doctor`.")
    if failures:
        raise failures[0]


def _monitor(args: Namespace) -> None:
    from dshield.monitoring.journal import Watcher

    watcher = Watcher()
    while True:
        for priority, text in watcher.look():
            level = f"<{priority}>" if "JOURNAL_STREAM" in os.environ else ""
            print(level + printable(text), flush=True)
        if args.once:
            return
        time.sleep(_POLL_SECONDS)
