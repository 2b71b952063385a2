"""`dshield tap`, `snoop` and `dissector`: record the SSD's link, and read a capture of it."""

import argparse
import contextlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from dshield.cli.parser import Commands
from dshield.errors import UsageError
from dshield.terminal import note

if TYPE_CHECKING:
    from dshield.snoop import Transfer

_LARGEST_IMAGE = 16 << 40
_TAP_PAUSE_S = 0.001


def register(commands: Commands) -> None:
    parser = commands.add(
        "snoop",
        _snoop,
        "decode a capture of the SSD's link into NVMe commands and payloads",
        example="dshield sim --no-card --tap link.pcapng\n"
        "dshield snoop link.pcapng --follow --search password",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="what `sim --tap` or `tap` wrote")
    search = parser.add_mutually_exclusive_group()
    search.add_argument(
        "--search", type=os.fsencode, metavar="TEXT", help="show only payloads that hold TEXT"
    )
    search.add_argument(
        "--search-hex", dest="search", type=_hex, metavar="HEX", help="the same, for any bytes"
    )
    parser.add_argument(
        "--exit-status",
        "-e",
        action="store_true",
        help="exit with 1 if nothing is found, as grep does",
    )
    parser.add_argument("--payload", action="store_true", help="show each payload in full")
    parser.add_argument("--follow", action="store_true", help="wait for more, until Ctrl-C")
    parser.add_argument(
        "--rebuild",
        type=Path,
        metavar="IMAGE",
        help="put every sector seen into a new, sparse image of the drive",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")

    tap = commands.add(
        "tap",
        _tap,
        "save the SSD's latest DMA, as the card's own tap saw it, for `dshield snoop`",
        example="dshield tap /dev/nvme0 link.pcapng --follow",
    )
    tap.add_argument("device", metavar="DEVICE")
    tap.add_argument("file", type=Path, metavar="FILE", help="a new pcapng file")
    tap.add_argument("--follow", action="store_true", help="keep recording, until Ctrl-C")

    commands.add(
        "dissector",
        _dissector,
        "print the path of the plugin with which Wireshark shows a capture as NVMe",
        example='wireshark -X "lua_script:$(dshield dissector)" link.pcapng',
    )


def _dissector(_: argparse.Namespace) -> None:
    from dshield.snoop import DISSECTOR

    print(DISSECTOR)


def _tap(args: argparse.Namespace) -> None:
    from dshield.device.bar import Registers
    from dshield.device.nodes import Nodes
    from dshield.inspect.choice import one_card
    from dshield.snoop.card_tap import Recorder

    bar = Registers(Nodes.of(one_card(args.device)))
    with bar.nodes.open("tap"):
        bar.check_version()
    if args.file.exists():
        raise UsageError(f"{args.file} exists", "Name a new file.")
    with args.file.open("xb") as file:
        recorder = Recorder(bar, file)
        recorder.poll()
        gaps_before = recorder.gaps
        with contextlib.suppress(KeyboardInterrupt):
            while args.follow:
                if not recorder.poll():
                    time.sleep(_TAP_PAUSE_S)
    note(f"saved {recorder.bursts} transfers in {args.file}")
    if gaps := recorder.gaps - gaps_before:
        note(f"the SSD outran the tap {gaps} times; space the I/O out to lose nothing")


def _hex(text: str) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise argparse.ArgumentTypeError("give pairs of hex digits, such as 89504e47") from None


def _snoop(args: argparse.Namespace) -> int:
    from dshield.snoop import transfers

    if args.search == b"":
        raise UsageError("there is nothing to search for", "Give --search some text.")
    found: Iterable[Transfer] = transfers(args.file, follow=args.follow)
    # A file that is no capture is refused before anything is printed or created.
    found = chain(list(islice(found, 1)), found)
    if args.rebuild:
        found = _rebuilding(found, args.rebuild)
    if args.search:
        found = (transfer for transfer in found if args.search in transfer.payload)
    count = (_print_json if args.json else _print_text)(found, args)
    return int(args.exit_status and not count)


def _rebuilding(found: Iterable["Transfer"], path: Path) -> Iterator["Transfer"]:
    if path.exists():
        raise UsageError(f"{path} exists", "Name a new file for --rebuild.")
    with path.open("xb", buffering=0) as image:
        for transfer in found:
            offset = transfer.drive_offset
            if offset is not None and offset + len(transfer.payload) < _LARGEST_IMAGE:
                image.seek(offset)
                image.write(transfer.payload)
            yield transfer


def _print_text(found: Iterable["Transfer"], args: argparse.Namespace) -> int:
    from dshield.snoop import describe

    count = 0
    for count, transfer in enumerate(found, 1):
        lines = [describe.HEADING] if count == 1 else []
        lines.append(describe.line(transfer))
        for at in transfer.find(args.search or b""):
            lines.append(f"    at byte {at}: {describe.context(transfer, at, len(args.search))}")
        if args.payload:
            lines += describe.dump(transfer.payload)
        print("\n".join(lines), flush=args.follow)
    if not count:
        note("no payload holds that" if args.search else "the capture holds no NVMe command")
    return count


def _print_json(found: Iterable["Transfer"], args: argparse.Namespace) -> int:
    """Print as it comes, a command to a line, and close the value however the capture ends."""

    from dshield.snoop import describe

    count = 0
    print('{"commands": [')
    try:
        for count, transfer in enumerate(found, 1):
            fields = describe.as_json(transfer, with_payload=args.payload)
            if args.search:
                fields["matches"] = list(transfer.find(args.search))
            print(f"{',' if count > 1 else ' '}{json.dumps(fields)}", flush=args.follow)
    finally:
        print("]}")
    return count
