"""image verify, export, mount and tamper: a volume's SSD, or an image of it, without the card."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from dshield.cli import prompts, reports
from dshield.cli.parser import Commands, Handler, Parser
from dshield.cli.volume import add_anchor, add_json
from dshield.errors import UsageError
from dshield.terminal import note

if TYPE_CHECKING:
    from dshield.image.reader import VolumeReader


def register(commands: Commands) -> None:
    example = "dshield image verify ssd.img"
    image = commands.group("image", "read a volume without the card", example=example)
    _add_reader(
        image, "verify", _verify, "check every stored block, and name the bad ones", example
    )
    parser = _add_reader(
        image,
        "export",
        _export,
        "decrypt the volume into a sparse file",
        "dshield image export ssd.img plain.img",
    )
    parser.add_argument("output", metavar="OUTPUT", help="a new file, or - for stdout")
    parser.add_argument("--force", action="store_true", help="replace OUTPUT if it exists")
    example = "dshield image mount ssd.img plain && mount -o ro plain/volume /mnt"
    summary = "offer the volume as a read-only file, until it is unmounted"
    parser = _add_source(image, "mount", _mount, summary, example)
    parser.add_argument("directory", metavar="DIRECTORY", type=Path, help="an empty directory")
    parser.add_argument(
        "--foreground", "-f", action="store_true", help="stay, and name bad blocks on stderr"
    )

    example = "dshield image tamper flip ssd.img 100"
    tamper = image.group("tamper", "damage a volume, to see the card notice", example=example)
    parser = _add_tamper(tamper, "flip", _flip, "invert one bit of a block", example)
    parser.add_argument("--bit", type=int, default=0, metavar="N", help="which (default: 0)")
    example = "dshield image tamper swap ssd.img 100 200"
    parser = _add_tamper(tamper, "swap", _swap, "exchange two blocks", example)
    parser.add_argument("other", metavar="OTHER", type=int, help="the second block")
    example = "dshield image tamper replay ssd.img 100 --from yesterday.img"
    parser = _add_tamper(tamper, "replay", _replay, "put back an old block and its leaf", example)
    parser.add_argument("--from", dest="older", metavar="OLD", required=True, help="an older copy")
    parser.add_argument("--data-only", action="store_true", help="leave the leaf as it is")


def _add_reader(image: Commands, name: str, run: Handler, summary: str, example: str) -> Parser:
    parser = _add_source(image, name, run, summary, example)
    add_json(parser)
    return parser


def _add_source(image: Commands, name: str, run: Handler, summary: str, example: str) -> Parser:
    parser = image.add(name, run, summary, example=example)
    parser.add_argument("image", metavar="IMAGE", type=Path, help="an image file or block device")
    prompts.add_key_file(parser)
    parser.add_argument("--header", metavar="FILE", type=Path, help="use this header backup")
    add_anchor(parser, "check against this anchor, besides the host's; neither is changed")
    parser.add_argument(
        "--accept-rollback", action="store_true", help="read it, however old or damaged"
    )
    return parser


def _add_tamper(tamper: Commands, name: str, run: Handler, summary: str, example: str) -> Parser:
    parser = tamper.add(name, run, summary, example=example)
    parser.add_argument("image", metavar="IMAGE", help="an image file or block device")
    parser.add_argument("block", metavar="BLOCK", type=int, help="a 4096-byte block of the volume")
    prompts.add_batch_mode(parser)
    return parser


@contextmanager
def _volume(args: Namespace) -> Iterator[VolumeReader]:
    from dshield.image.offline import open_volume

    with (
        prompts.existing_key(args.key_file, str(args.image)) as key,
        reports.progress_line("reading the log") as progress,
        open_volume(
            args.image,
            key,
            header=args.header,
            anchor=args.anchor,
            accept_rollback=args.accept_rollback,
            notify=note,
            progress=progress,
        ) as volume,
    ):
        if not volume.superblock.checkpoint.clean:
            note(f"the volume was not locked: read with {volume.replayed_records} log records")
        yield volume


def _facts(args: Namespace, volume: VolumeReader) -> dict[str, object] | None:
    superblock = volume.superblock
    facts = {
        "uuid": str(superblock.uuid),
        "clean": superblock.checkpoint.clean,
        "checkpoint": volume.checkpoint.number,
        "format_version": superblock.version,
        "replayed_records": volume.replayed_records,
    }
    return facts if args.json else None


def _verify(args: Namespace) -> None:
    from dshield.image.offline import verify

    with _volume(args) as volume, reports.progress_line() as progress:
        report = verify(volume, progress)
    reports.conclude(report, "`dshield image export` saves the rest.", json=_facts(args, volume))


def _export(args: Namespace) -> None:
    from dshield.image.offline import check_output, export_file, export_stream

    to_stdout = args.output == "-"
    if to_stdout and (args.json or sys.stdout.isatty()):
        raise UsageError("stdout cannot take the volume", "Redirect it, and leave out --json.")
    if not to_stdout:
        check_output(args.image, Path(args.output), force=args.force)
    with _volume(args) as volume, reports.progress_line() as progress:
        if to_stdout:
            report = export_stream(volume, sys.stdout.buffer, progress)
        else:
            report = export_file(volume, Path(args.output), progress)
    reports.conclude(
        report,
        "The output is complete, with zeros in their place.",
        json=_facts(args, volume),
        output=sys.stderr if to_stdout else None,
    )


def _mount(args: Namespace) -> None:
    from dshield.image.mount import MountPoint

    mount_point = MountPoint(args.directory)
    with _volume(args) as volume:
        mount_point.serve(volume, foreground=args.foreground)


def _confirm(args: Namespace) -> None:
    if not args.batch_mode:
        prompts.confirmation(f"this damages block {args.block} of the volume on {args.image}")([])


def _flip(args: Namespace) -> None:
    from dshield.image import tamper

    _confirm(args)
    tamper.flip(args.image, args.block, args.bit)
    note(f"flipped bit {args.bit} of block {args.block}; the same command undoes it")


def _swap(args: Namespace) -> None:
    from dshield.image import tamper

    _confirm(args)
    tamper.swap(args.image, args.block, args.other)
    note(f"swapped blocks {args.block} and {args.other}; the same command undoes it")


def _replay(args: Namespace) -> None:
    from dshield.image import tamper

    _confirm(args)
    tamper.replay(args.image, args.older, args.block, with_leaf=not args.data_only)
    leaf = "" if args.data_only else " and its leaf, which covers 128 blocks"
    note(f"put back the old block {args.block}{leaf}")
