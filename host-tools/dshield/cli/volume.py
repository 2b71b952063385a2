"""format, unlock, lock, import, anchor, scrub, status and counters."""

from __future__ import annotations

from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING

from dshield.cli import prompts, reports
from dshield.cli.output import exit_code, print_json
from dshield.cli.parser import Commands, Handler, Parser, size
from dshield.errors import BusyError, DShieldError
from dshield.terminal import note, printable

if TYPE_CHECKING:
    from dshield.card import Card
    from dshield.device.connection import Connection

DEVICE_HELP = "the card: its controller, its namespace, a link, its PCI address, or UUID=..."
OR_BARE = "; or an image, or the SSD in an ordinary slot"


def add_card_command(
    commands: Commands, name: str, run: Handler, summary: str, example: str, *, bare: bool = False
) -> Parser:
    parser = commands.add(name, run, summary, example=example)
    parser.add_argument("device", metavar="DEVICE", help=DEVICE_HELP + OR_BARE * bare)
    return parser


def add_anchor(parser: Parser, purpose: str) -> None:
    parser.add_argument("--anchor", metavar="FILE|tpm", help=purpose)


def add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def connect(device: str | None) -> Connection:
    """For a command that needs no key: this loads far less than `open_card`."""
    from dshield.device.connection import Connection
    from dshield.volume.locate import find_controller

    if device is None:
        from dshield.inspect.choice import one_card

        return Connection(one_card(None), notify=note)
    return Connection(find_controller(device), notify=note)


def open_card(device: str) -> Card:
    from dshield.card import Card

    return Card(device, notify=note)


def is_bare(device: str | None) -> bool:
    """Whether DEVICE is an image or a drive of its own, and nothing of a card's."""
    from dshield.device import nvme

    return device is not None and nvme.is_plain_storage(device)


def register(commands: Commands) -> None:
    parser = add_card_command(
        commands,
        "format",
        _format,
        "make an empty volume, destroying what is on the SSD",
        "dshield format /dev/nvme0",
    )
    prompts.add_key_file(parser)
    prompts.add_batch_mode(parser)
    prompts.add_pbkdf(parser)
    add_anchor(parser, "keep a second anchor there, without which the volume opens on no host")
    parser.add_argument("--no-discard", action="store_true", help="do not deallocate the SSD")
    parser.add_argument("--overwrite", action="store_true", help="write zeros over the whole SSD")
    parser.add_argument(
        "--assume-atomic-writes",
        action="store_true",
        help="no journal: you know that this SSD tears no 4 KiB write",
    )
    _add_lab_rung(parser)

    parser = add_card_command(
        commands,
        "unlock",
        _unlock,
        "give the card its key, and attach the volume",
        "dshield unlock /dev/nvme0",
    )
    prompts.add_key_file(parser)
    add_anchor(parser, "also check the drive against this anchor, and keep it up to date")
    add = parser.add_argument
    add("--mode", type=str.lower, choices=("basic", "pro"), help="default: pro where possible")
    add(
        "--table-size",
        type=size,
        metavar="SIZE",
        help="host memory for the table (default: what the volume needs, up to a quarter of RAM)",
    )
    add("--accept-rollback", action="store_true", help="take the data as it is, old or damaged")
    add("--accept-old-header", action="store_true", help="take a restored header; check the data")
    add("--read-only", action="store_true", help="write nothing to the SSD, even after a crash")
    add("--ask-password", action="store_true", help="ask through systemd, as at boot")
    add("--if-locked", action="store_true", help="succeed if it is unlocked already")
    add("--wait", type=int, default=0, metavar="SECONDS", help="for the card and its SSD to start")
    _add_lab_rung(parser)

    parser = add_card_command(
        commands,
        "lock",
        _lock,
        "flush, save the anchor and erase the key",
        "dshield lock /dev/nvme0",
    )
    parser.add_argument("--force", action="store_true", help="lock even a volume that is in use")
    parser.add_argument(
        "--if-unlocked", action="store_true", help="succeed if it is locked already"
    )

    summary = "copy a plain disk or image into an unlocked volume, skipping holes and zeros"
    example = "dshield import /dev/nvme0 /dev/sdb1"
    parser = add_card_command(commands, "import", _import, summary, example)
    parser.add_argument("source", metavar="SOURCE", help="a block device, a file, or - for stdin")
    prompts.add_batch_mode(parser)

    summary = "grow a locked volume to fill its drive"
    parser = add_card_command(commands, "resize", _resize, summary, "dshield resize /dev/nvme0")
    prompts.add_key_file(parser)
    add_anchor(parser, "as for unlock")

    example = "dshield anchor refresh /dev/nvme0"
    anchor = commands.group("anchor", "keep anchors up to date", example=example)
    parser = anchor.add(
        "refresh", _refresh, "make the anchor cover all writes so far", example=example
    )
    parser.add_argument("device", metavar="DEVICE", nargs="?", help="default: every unlocked card")
    parser.add_argument("--if-written", action="store_true", help="skip an idle volume")
    summary = "keep the anchors fresh until the volume is locked; unlock starts this by itself"
    add_card_command(anchor, "keep", _keep, summary, "dshield anchor keep /dev/nvme0")

    summary = "check every stored block through the card, mend copies, and name bad blocks"
    add_json(add_card_command(commands, "scrub", _scrub, summary, "dshield scrub /dev/nvme0"))
    for name, run, summary in (
        ("status", _status, "show the state of a card and its volume"),
        ("counters", _counters, "show a card's counters"),
    ):
        parser = commands.add(name, run, summary, example=f"dshield {name} /dev/nvme0")
        which = f"{DEVICE_HELP} (default: the only one)" + OR_BARE * (run is _status)
        parser.add_argument("device", metavar="DEVICE", nargs="?", help=which)
        add_json(parser)


def _add_lab_rung(parser: Parser) -> None:
    parser.add_argument(
        "--lab-rung",
        type=int,
        choices=range(6),
        default=0,
        metavar="N",
        help="lab builds only: 1 to 5",
    )


def _format(args: Namespace) -> None:
    pbkdf, passphrase = prompts.pbkdf(args), prompts.new_key(args.key_file)
    question = "Type YES to overwrite it now, which takes minutes to hours; or just Enter: "
    offer = False if args.batch_mode or args.no_discard else partial(prompts.says_yes, question)
    with open_card(args.device) as card, reports.progress_line("clearing the SSD") as progress:
        ask = prompts.confirmation(f"format destroys all data on {card.path}")
        uuid = card.format(
            passphrase,
            pbkdf=pbkdf,
            anchor=args.anchor,
            confirm=None if args.batch_mode else ask,
            discard=not args.no_discard,
            overwrite=args.overwrite or offer,
            progress=progress,
            assume_atomic_writes=args.assume_atomic_writes,
            lab_rung=args.lab_rung,
        )
        note(f"formatted {card.path} as volume {uuid}; it is locked")


def _unlock(args: Namespace) -> None:
    if args.wait:
        from dshield.volume.locate import wait_for_card

        wait_for_card(lambda: connect(args.device), args.wait)
    with (
        prompts.existing_key(args.key_file, args.device, systemd=args.ask_password) as key,
        open_card(args.device) as card,
        reports.progress_line("replaying the log", always=True) as progress,
    ):
        if args.if_locked and card.status().serves_io:
            note(f"{card.path} is already unlocked")
            return
        disk = card.unlock(
            key,
            anchor=args.anchor,
            mode=args.mode,
            table_size=args.table_size,
            accept_rollback=args.accept_rollback,
            accept_old_header=args.accept_old_header,
            read_only=args.read_only,
            progress=progress,
            lab_rung=args.lab_rung,
        )
        note(f"unlocked {card.path} as {disk}")


def _resize(args: Namespace) -> None:
    from dshield.sizes import format_size

    with (
        prompts.existing_key(args.key_file, args.device) as key,
        open_card(args.device) as card,
        reports.progress_line("moving the tree", always=True) as progress,
    ):
        size_bytes = card.resize(key, anchor=args.anchor, progress=progress)
        note(f"the volume of {card.path} has {format_size(size_bytes)}; it is locked")


def _lock(args: Namespace) -> None:
    from dshield.volume.locking import lock

    with connect(args.device) as card:
        lock(card, force=args.force, if_unlocked=args.if_unlocked)


def _import(args: Namespace) -> None:
    from dshield.sizes import format_size
    from dshield.volume.importing import import_disk

    with connect(args.device) as card, reports.progress_line("importing") as progress:
        ask = prompts.confirmation(f"import replaces all data on {card.path}")
        written = import_disk(card, args.source, None if args.batch_mode else ask, progress)
        note(f"imported {args.source} into {card.namespace}: {format_size(written)} of data")


def _refresh(args: Namespace) -> int:
    from dshield.device import nvme
    from dshield.device.connection import Connection
    from dshield.volume import keeper
    from dshield.volume.refreshing import refresh_anchor

    def refresh(card: Connection) -> bool:
        if keeper.is_missing(card.status()):
            keeper.start(card.controller.address, note)
        return refresh_anchor(card, if_written=args.if_written) is not None

    if args.device is not None:
        with connect(args.device) as card:
            if not refresh(card):
                note(f"{card.path} has no anchor to refresh")
        return 0
    code = 0
    for controller in nvme.cards():
        try:
            with Connection(controller, notify=note) as card:
                if card.status().serves_io:
                    refresh(card)
        except BusyError:
            continue  # Whatever is working on it saves the anchor itself.
        except DShieldError as error:
            note(f"{controller.path}: {error.cause}")
            code = exit_code(error)
    return code


def _keep(args: Namespace) -> None:
    from dshield.volume import session
    from dshield.volume.keeper import Keeper

    with connect(args.device) as card:
        if not session.recall(status := card.status()):
            note(f"{card.path} is locked, or has no anchor to keep")
            return
        keeper = Keeper(card, status)
    keeper.run()


def _scrub(args: Namespace) -> None:
    from dshield.volume.scrub import scrub

    with connect(args.device) as card, reports.progress_line() as progress:
        report = scrub(card, progress)
    hint = "Write a bad block to heal it; trim a lost range with blkdiscard."
    reports.conclude(report, hint, json={} if args.json else None)


def _status(args: Namespace) -> None:
    from dshield.volume.summary import summarize, summary_lines

    if is_bare(args.device):
        from dshield.image.bare import open_bare

        with open_bare(args.device, note) as drive:
            summary = drive.summary()
    else:
        with connect(args.device) as card:
            summary = summarize(card)
    if args.json:
        print_json(summary)
    else:
        for label, text in summary_lines(summary):
            print(f"{label + ':':<11}{printable(text)}")


def _counters(args: Namespace) -> None:
    with connect(args.device) as card:
        counters = card.counters()
    if args.json:
        print_json(counters)
    else:
        width = max(map(len, counters))
        for name, value in counters.items():
            print(f"{name:<{width}}  {value}")
