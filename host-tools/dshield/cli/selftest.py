"""`dshield selftest`."""

import argparse

from dshield.cli.output import print_json
from dshield.cli.parser import Commands
from dshield.terminal import printable


def register(commands: Commands) -> None:
    """Add the commands of this module."""
    parser = commands.add(
        "selftest",
        _selftest,
        "test a live card's interrupts, DMA, ciphers, DRAM and SSD link, changing no data",
        example="sudo dshield selftest\nsudo dshield selftest /dev/nvme0 --json",
    )
    parser.add_argument("device", metavar="DEVICE", nargs="?", help="default: the only card")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _selftest(arguments: argparse.Namespace) -> int:
    from dshield.inspect import selftest
    from dshield.inspect.choice import one_card

    results = []
    for each in selftest.run(one_card(arguments.device)):
        results.append(each)
        if not arguments.json:
            print(f"{each.result:<8} {each.check:<11} {printable(each.detail)}", flush=True)
            if each.next_step:
                print(f"{'':<20} {printable(each.next_step)}", flush=True)
    passed = all(each.result != "failed" for each in results)
    if arguments.json:
        print_json({"passed": passed, "checks": [each._asdict() for each in results]})
    return 0 if passed else 4
