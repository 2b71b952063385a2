"""`dshield attack`: the demos, on a plain drive and through the simulated card."""

import argparse
import os
import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from dshield.cli.output import print_json
from dshield.cli.parser import Commands
from dshield.errors import IntegrityError, UsageError
from dshield.terminal import note


def register(commands: Commands) -> None:
    parser = commands.add(
        "attack",
        _attack,
        "attack a simulated SSD, with and without the card",
        example="dshield attack\n"
        "dshield attack snoop replay --text 'meet at noon' --pause --report attacks.html",
    )
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="snoop, theft, tamper, splice, replay, rollback, rogue-dma, double-fetch, "
        "dram-snoop or dram-replay (default: all)",
    )
    parser.add_argument("--text", help="the secret note, up to 4000 bytes")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="the secret picture")
    parser.add_argument(
        "--picture-size",
        type=_picture_size,
        metavar="WxH",
        help="scale the picture down to fit this, for a quicker run (default and most: 1920x1080)",
    )
    parser.add_argument(
        "--ladder", action="store_true", help="also attack each rung of a lab build of the card"
    )
    parser.add_argument(
        "--dm-crypt",
        action="store_true",
        help="also attack dm-crypt, alone and with dm-integrity, under Linux",
    )
    parser.add_argument("--report", type=Path, metavar="FILE", help="write an HTML report")
    parser.add_argument(
        "--keep", type=Path, metavar="DIRECTORY", help="keep the captures and drive images there"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--pause", action="store_true", help="wait for Enter before each step")
    output.add_argument("--json", action="store_true", help="print JSON")


def _picture_size(text: str) -> tuple[int, int]:
    from dshield.attack.picture import LARGEST

    if match := re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", text):
        width, height = map(int, match.groups())
        if 0 < width <= LARGEST[0] and 0 < height <= LARGEST[1]:
            return width, height
    raise argparse.ArgumentTypeError("give a width and height from 1x1 to {}x{}".format(*LARGEST))


def _attack(args: argparse.Namespace) -> None:
    from dshield.attack import estimate, picture, protections, report, run
    from dshield.attack.narration import Narrator
    from dshield.attack.secret import DEFAULT_NOTE, Secret

    demos = run.demos_named(args.names)
    if args.picture_size and not args.picture:
        raise UsageError("--picture-size scales your own picture", "Add --picture FILE.")
    frame = args.picture_size or picture.LARGEST
    secret = Secret(
        os.fsencode(DEFAULT_NOTE if args.text is None else args.text),
        picture.load(args.picture, frame) if args.picture else picture.draw_default(),
    )
    if args.report:
        _check_report(args.report, args.picture)
    chosen = protections.chosen(ladder=args.ladder, dm_crypt=args.dm_crypt)
    if args.picture and (seconds := round(estimate.added_seconds(secret.picture, demos, chosen))):
        size = "{} x {}".format(*secret.picture.size)
        note(f"a picture of {size} adds about {seconds} s; --picture-size makes it smaller")
    narrator = None if args.json else Narrator(pause=args.pause)

    with _folder(args.keep) as folder, run.session(secret, chosen, Path(folder)) as session:
        results = session.results
        for demo in demos:
            if narrator:
                narrator.introduce(demo)
            for protection, outcome in session.run(demo):
                if narrator:
                    narrator.tell(protection, outcome)
            if narrator:
                narrator.show_pictures(results.outcomes[demo])

    if narrator:
        narrator.conclude(results)
    else:
        print_json(results.as_json())
    if args.report:
        args.report.write_text(report.page(results), encoding="utf-8")
        note(f"wrote {args.report}")
    if surprises := results.surprises():
        raise IntegrityError(
            f"{', '.join(surprises)}: failed on the plain drive, or got through the card",
            "Run it again with --keep DIRECTORY, and report what is there.",
        )


def _check_report(path: Path, picture: Path | None) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(f"cannot write {path}", "Name a file in a directory that exists.")
    if picture and path.exists() and path.samefile(picture):
        raise UsageError(f"{path} is the picture", "Name another file for --report.")


def _folder(keep: Path | None) -> AbstractContextManager[str]:
    import tempfile

    if keep is None:
        return tempfile.TemporaryDirectory(prefix="dshield-attack-")
    if keep.exists() and any(keep.iterdir()):
        raise UsageError(f"{keep} is not empty", "Name a new directory for --keep.")
    keep.mkdir(parents=True, exist_ok=True)
    return nullcontext(str(keep))
