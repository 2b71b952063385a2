"""How commands get secrets and consent from the user, and the options that go with that."""

from __future__ import annotations

import argparse
import os
import sys
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING

from dshield.cli.parser import Parser
from dshield.errors import AccessError, UsageError
from dshield.sizes import parse_size
from dshield.terminal import note, printable

if TYPE_CHECKING:
    from dshield.volume.argon import Pbkdf
    from dshield.volume.credentials import Credentials

_MAX_KEY_FILE = 8 << 20
_MAX_LINE = 4096
_ATTEMPTS = 3


def add_key_file(parser: Parser) -> None:
    parser.add_argument(
        "--key-file", "-d", metavar="FILE", help="take the key from all of FILE (- for stdin)"
    )


def add_batch_mode(parser: Parser) -> None:
    parser.add_argument("--batch-mode", "-q", action="store_true", help="do not ask first")


def add_pbkdf(parser: Parser) -> None:
    add = parser.add_argument
    add("--pbkdf-memory", type=_kibibytes, metavar="KIB", help="Argon2id memory, in KiB")
    add("--pbkdf-force-iterations", type=int, metavar="N", help="Argon2id passes")
    add("--iter-time", type=int, default=2000, metavar="MS", help="time to aim for (2000 ms)")


def _kibibytes(text: str) -> int:

    return parse_size(text) if text.strip().isdigit() else parse_size(text) >> 10


def pbkdf(args: argparse.Namespace) -> Pbkdf:
    from dshield.volume.argon import Pbkdf

    return Pbkdf(args.pbkdf_memory, args.pbkdf_force_iterations, args.iter_time)


@cache
def protect_keys() -> None:
    from dshield.secrecy import protect_process

    if not protect_process():
        note("this user may not lock memory, so the key could reach swap; root may")


def read_key_file(name: str) -> bytes:
    """Every byte counts, a last newline too, as in cryptsetup."""
    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            key = file.read(_MAX_KEY_FILE + 1)
    except OSError as error:
        kind = AccessError if isinstance(error, PermissionError) else UsageError
        raise kind(
            f"cannot read the key file {name}: {error.strerror}", "Check its name."
        ) from None
    if not 0 < len(key) <= _MAX_KEY_FILE:
        problem = "larger than 8 MiB" if key else "empty"
        raise UsageError(f"the key file {name} is {problem}", "Check its name and content.")
    return key


@contextmanager
def existing_key(
    key_file: str | None, subject: str, *, tpm: bool = True, systemd: bool = False
) -> Iterator[Credentials]:
    """A key file if one is named; else the TPM, and then a passphrase."""
    from dshield.volume.credentials import Credentials, WrongKeyError

    protect_keys()
    if key_file is None:
        ask = _ask_systemd if systemd else _ask
        attempts = _ATTEMPTS if systemd or os.isatty(0) else 1
        pin = partial(ask, f"TPM PIN for {subject} (or Enter for the passphrase): ")
        yield Credentials(lambda: ask(f"Passphrase for {subject}: "), tpm, attempts, pin)
        return
    key = read_key_file(key_file)
    try:
        yield Credentials(lambda: key)
    except WrongKeyError as error:
        raise WrongKeyError(error.cause, _key_file_hint(key_file, key) or error.hint) from None


def _key_file_hint(name: str, key: bytes) -> str | None:
    """Names what an editor may have added to a passphrase unseen."""
    if key.startswith((b"\xff\xfe", b"\xfe\xff")):
        extra = "is saved as UTF-16"
    elif key.startswith(b"\xef\xbb\xbf"):
        extra = "starts with a byte order mark"
    elif key.endswith((b"\r", b"\r\n")):
        extra = "has Windows or Mac line ends"
    elif key.endswith(b"\n"):
        extra = "ends in a newline"
    elif key != key.strip():
        extra = "starts or ends with a space"
    else:
        return "Every byte of a key file counts: check that it is the same, last newline included."
    return f"Every byte of a key file counts, and {name} {extra}."


def new_key(key_file: str | None) -> bytes | Callable[[], bytes]:
    """Reads a key file now, so that a wrong name stops the command early; asks later."""
    protect_keys()
    return ask_twice if key_file is None else read_key_file(key_file)


def ask_twice(what: str = "passphrase") -> bytes:
    from dshield.volume.credentials import composed

    passphrase = composed(_ask(f"New {what}: "))
    if os.isatty(0) and passphrase and composed(_ask(f"New {what} again: ")) != passphrase:
        raise AccessError(f"the two {what}s differ", "Nothing was changed. Try again.")
    return passphrase


def _ask(prompt: str) -> bytes:
    if not os.isatty(0):
        return _read_line()

    # Not getpass, which decodes: a passphrase must be the same bytes in every locale.
    saved, silent = termios.tcgetattr(0), termios.tcgetattr(0)
    silent[3] &= ~termios.ECHO
    termios.tcsetattr(0, termios.TCSADRAIN, silent)
    try:
        print(printable(prompt), end="", file=sys.stderr, flush=True)
        return _read_line()
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, saved)
        print(file=sys.stderr)


def _ask_systemd(prompt: str) -> bytes:
    import subprocess

    timeout = os.environ.get("DSHIELD_ASK_TIMEOUT", "0")
    command = ["systemd-ask-password", f"--timeout={timeout}", "--", printable(prompt).strip()]
    answer = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if answer.returncode:
        raise AccessError("systemd got no passphrase", "Run `dshield unlock` on a terminal.")
    return answer.stdout.removesuffix(b"\n")


def _read_line() -> bytes:
    """Byte by byte, to leave the rest of stdin for the next reader."""
    line = b""
    while not line.endswith(b"\n") and (byte := os.read(0, 1)):
        line += byte
        if len(line) > _MAX_LINE:
            raise UsageError("the passphrase is longer than 4096 bytes", "Use --key-file.")
    if not line:
        raise AccessError("no passphrase was given", "Type one, pipe in a line, or use --key-file.")
    return line.removesuffix(b"\n").removesuffix(b"\r")


def says_yes(question: str) -> bool:
    print(question, end="", file=sys.stderr, flush=True)
    return os.read(0, _MAX_LINE).strip() == b"YES"


def confirmation(warning: str, flag: str = "--batch-mode") -> Callable[[list[str]], None]:
    """A `confirm` callback that shows what is at stake, and wants YES from a terminal."""

    def confirm(lines: list[str]) -> None:
        if not os.isatty(0):
            facts = "; ".join(" ".join(line.split()) for line in lines)
            raise UsageError(
                f"{warning} ({facts})" if facts else warning,
                f"There is no terminal to ask on, so nothing was changed. Pass {flag} to go ahead.",
            )
        for line in lines:
            print(printable(line), file=sys.stderr)
        note(warning)
        if not says_yes("Type YES to go ahead: "):
            raise UsageError(
                "not confirmed, so nothing was changed", "Only YES in capitals counts."
            )

    return confirm
