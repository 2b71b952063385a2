"""key, header and erase."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from dshield.cli import prompts, reports
from dshield.cli.output import print_json
from dshield.cli.parser import Commands, Handler, Parser
from dshield.cli.volume import add_anchor, add_card_command, add_json, is_bare, open_card
from dshield.errors import UsageError
from dshield.terminal import note

if TYPE_CHECKING:
    from dshield.volume.credentials import Credentials, Key
    from dshield.volume.keyring import Keyring

_RESEALING = "sealing blocks again"
_REVOKED = (
    "the old key opens nothing that is written from now on, and older blocks are sealed again "
    "while the volume is unlocked"
)
_NOT_REVOKED = "an older copy of the header still opens with the old key"


def register(commands: Commands) -> None:
    _register_key(commands.group("key", "manage key slots", example="dshield key list /dev/nvme0"))

    example = "dshield header backup /dev/nvme0 data.header"
    header = commands.group("header", "back up or restore the key slots", example=example)
    parser = add_card_command(
        header, "backup", _backup, "copy the header to a file", example, bare=True
    )
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    example = example.replace("backup", "restore")
    parser = add_card_command(
        header, "restore", _restore, "put a header backup back", example, bare=True
    )
    parser.add_argument("file", metavar="FILE")
    parser.add_argument(
        "--key-file", "-d", metavar="FILE", help="a key of the backup, to prove that it fits"
    )
    prompts.add_batch_mode(parser)

    summary = "draw a new volume key, or finish a change of key, and seal all blocks under it"
    example = "dshield reencrypt /dev/nvme0"
    parser = add_card_command(commands, "reencrypt", _reencrypt, summary, example)
    prompts.add_key_file(parser)
    _add_kept_keys(parser)

    summary = "destroy all key slots, and with them the data"
    prompts.add_batch_mode(
        add_card_command(commands, "erase", _erase, summary, "dshield erase /dev/nvme0")
    )


def _add_kept_keys(parser: Parser) -> None:
    parser.add_argument(
        "--kept-key-file",
        metavar="FILE",
        action="append",
        default=[],
        help="the key of a slot from format 1 that was not used since; may be repeated",
    )


def _add_revocation(parser: Parser) -> None:
    parser.add_argument(
        "--keep-volume-key",
        action="store_true",
        help="revoke nothing: an older copy of the header still opens all with the old key",
    )
    _add_kept_keys(parser)


def _register_key(key: Commands) -> None:
    def add_edit(name: str, run: Handler, summary: str, example: str, slot_help: str) -> Parser:
        parser = add_card_command(key, name, run, summary, example, bare=run is _add)
        prompts.add_key_file(parser)
        parser.add_argument(
            "--key-slot", "-S", type=int, choices=range(8), metavar="N", help=slot_help
        )
        add_anchor(parser, "record the change in a locked volume's second anchor now")
        return parser

    parser = add_edit(
        "add",
        _add,
        "add a passphrase, a key file, a recovery key or a TPM",
        "dshield key add /dev/nvme0 --recovery\ndshield key add /dev/nvme0 --tpm --tpm-pcrs 0,7",
        "the slot to fill (default: the first free one)",
    )
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--new-key-file", metavar="FILE", help="take the new key from all of FILE")
    kind.add_argument("--recovery", action="store_true", help="make a recovery key and print it")
    kind.add_argument("--tpm", action="store_true", help="seal a key to this host's TPM")
    parser.add_argument(
        "--tpm-pcrs", metavar="LIST", help="the PCRs to seal to (default: as before, or else 7)"
    )
    parser.add_argument("--tpm-with-pin", action="store_true", help="the TPM also wants a PIN")
    prompts.add_pbkdf(parser)

    chosen = "the slot (default: the one that the key opens)"
    parser = add_edit(
        "change", _change, "replace a passphrase", "dshield key change /dev/nvme0", chosen
    )
    parser.add_argument("--new-key-file", metavar="FILE", help="take the new key from all of FILE")
    prompts.add_pbkdf(parser)
    _add_revocation(parser)

    parser = add_edit(
        "remove", _remove, "remove a key", "dshield key remove /dev/nvme0 --key-slot 1", chosen
    )
    parser.add_argument("--force", action="store_true", help="remove even the last key")
    _add_revocation(parser)

    parser = add_card_command(
        key, "list", _list, "show the slots", "dshield key list /dev/nvme0", bare=True
    )
    parser.add_argument("--key-file", "-d", metavar="FILE", help="mark the slot that FILE opens")
    add_json(parser)


@contextmanager
def _keyring(device: str, *, bare: bool = True, writable: bool = False) -> Iterator[Keyring]:
    """A card's key slots; or, where `bare` allows it, those of an image or an SSD."""
    if bare and is_bare(device):
        from dshield.image.bare import open_bare
        from dshield.volume.keyring import Keyring

        with open_bare(device, note, writable=writable) as drive:
            yield Keyring(drive)
    else:
        with open_card(device) as card:
            yield card.keys


@contextmanager
def _editing(args: Namespace, *, bare: bool = False) -> Iterator[tuple[Keyring, Credentials]]:
    # Not the TPM: a script that pipes in the old and the new passphrase must enrol the new one.
    with (
        prompts.existing_key(args.key_file, args.device, tpm=False) as key,
        _keyring(args.device, bare=bare, writable=True) as keys,
    ):
        yield keys.anchored(args.anchor), key


def _add(args: Namespace) -> None:
    from dshield.volume.sealing import parse_pcrs

    if (args.tpm_pcrs is not None or args.tpm_with_pin) and not args.tpm:
        option = "--tpm-with-pin" if args.tpm_with_pin else "--tpm-pcrs"
        raise UsageError(f"{option} needs --tpm", "Add --tpm to seal a key to the TPM.")
    pcrs = None if args.tpm_pcrs is None else parse_pcrs(args.tpm_pcrs)
    pbkdf, new = prompts.pbkdf(args), prompts.new_key(args.new_key_file)
    with _editing(args, bare=True) as (keys, key):
        if args.recovery:
            slot, _ = keys.add_recovery(key, slot=args.key_slot, show=partial(print, flush=True))
            note(
                f"key slot {slot} holds this recovery key; keep it on paper, it is not shown again"
            )
        elif args.tpm:
            pin = partial(prompts.ask_twice, "PIN") if args.tpm_with_pin else None
            keys.add_tpm(key, pcrs, slot=args.key_slot, pin=pin)
        else:
            note(f"added key slot {keys.add(key, new, pbkdf=pbkdf, slot=args.key_slot)}")


def _kept_keys(args: Namespace) -> Callable[[int], Key | None]:
    given = [prompts.read_key_file(name) for name in args.kept_key_file]

    def ask(slot: int) -> Key | None:
        if given:
            return given.pop(0)
        if not os.isatty(0):
            return None
        with prompts.existing_key(None, f"key slot {slot}, which is kept", tpm=False) as key:
            return key

    return ask


def _change(args: Namespace) -> None:
    pbkdf, new = prompts.pbkdf(args), prompts.new_key(args.new_key_file)
    with _editing(args) as (keys, key), reports.progress_line(_RESEALING, always=True) as progress:
        slot = keys.change(
            *(key, new),
            pbkdf=pbkdf,
            slot=args.key_slot,
            keep_volume_key=args.keep_volume_key,
            kept_keys=_kept_keys(args),
            progress=progress,
        )
    note(f"changed key slot {slot}; {_NOT_REVOKED if args.keep_volume_key else _REVOKED}")


def _remove(args: Namespace) -> None:
    ask = prompts.confirmation("this can lock you out", "--force") if os.isatty(0) else None
    with _editing(args) as (keys, key), reports.progress_line(_RESEALING, always=True) as progress:
        slot = keys.remove(
            key,
            slot=args.key_slot,
            confirm=(lambda _: None) if args.force else ask,
            keep_volume_key=args.keep_volume_key,
            kept_keys=_kept_keys(args),
            progress=progress,
        )
        is_revoked = keys.slots() and not args.keep_volume_key
    note(f"removed key slot {slot}; {_REVOKED if is_revoked else _NOT_REVOKED}")


def _reencrypt(args: Namespace) -> None:
    with (
        prompts.existing_key(args.key_file, args.device) as key,
        open_card(args.device) as card,
        reports.progress_line(_RESEALING, always=True) as progress,
    ):
        card.reencrypt(key, kept_keys=_kept_keys(args), progress=progress)
        note(f"all of {card.path} lies under its new volume key, and the earlier one is destroyed")


def _list(args: Namespace) -> None:
    with _keyring(args.device) as keys:
        slots = keys.slots()
        if args.key_file is not None:
            with prompts.existing_key(args.key_file, args.device) as key:
                slots[keys.slot_of(key)]["opened"] = True
    if args.json:
        print_json({"slots": [{"slot": number, **slot} for number, slot in slots.items()]})
        return
    details = {
        "passphrase": "Argon2id, {memory_kib} KiB, {iterations} passes, {lanes} lanes",
        "tpm": "PCRs {pcrs}",
    }
    for number, slot in slots.items():
        detail = details.get(str(slot["type"]), "").format_map(slot)
        detail += ", with a PIN" if slot.get("pin") else ""
        mark = "  (this key)" if "opened" in slot else ""
        print(f"{number}  {slot['type']:<10}  {detail}".rstrip() + mark)


def _backup(args: Namespace) -> None:
    with _keyring(args.device) as keys:
        keys.backup(args.file, force=args.force)


def _restore(args: Namespace) -> None:
    ask = None if args.batch_mode else prompts.confirmation("restore replaces all key slots")
    with _keyring(args.device, writable=True) as keys:
        if args.key_file is None:
            keys.restore(args.file, confirm=ask)
        else:
            with prompts.existing_key(args.key_file, args.file) as key:
                keys.restore(args.file, key=key, confirm=ask)
        note(f"restored the header of {args.device}")
        note("if keys were changed after the backup, unlock once with --accept-old-header")


def _erase(args: Namespace) -> None:
    with open_card(args.device) as card:
        ask = prompts.confirmation(f"erase destroys every key of {card.path}, and so its data")
        card.keys.erase(confirm=None if args.batch_mode else ask)
        note(f"erased the key slots of {card.path}; only a header backup can open it now")
