"""The `dshield` command: its parser, and the one place where errors become exit codes.

Each module of `_MODULES` adds its commands in `register`. All of them are imported on every run, so
they, and nothing else in dshield, import inside functions: a command loads only what it uses.
"""

import errno
import io
import os
import signal
import sys
from collections.abc import Sequence

from dshield import errors
from dshield.cli import (
    attack,
    bench,
    completion,
    driver,
    image,
    inspect,
    keys,
    memory,
    monitor,
    selftest,
    sim,
    snoop,
    system,
    volume,
)
from dshield.cli.output import exit_code
from dshield.cli.parser import Commands, Parser
from dshield.signals import unwinding
from dshield.terminal import note, printable
from dshield.version import VERSION

_MODULES = (
    *(attack, bench, completion, driver, image, inspect, keys),
    *(memory, monitor, selftest, sim, snoop, system, volume),
)
# What only some commands need, and the Debian package of dshield therefore only suggests.
_OPTIONAL = {"matplotlib": "matplotlib", "numpy": "matplotlib", "PIL": "pil", "shtab": "shtab"}
_ERRNO_CLASSES: dict[int | None, tuple[type[errors.DShieldError], str | None]] = {
    errno.EACCES: (errors.AccessError, "Check its permissions, or run as root."),
    errno.EPERM: (errors.AccessError, "Check its permissions, or run as root."),
    errno.ENOMEM: (errors.OutOfMemoryError, "Free some memory and try again."),
    errno.ENODEV: (errors.DeviceError, "Run `dshield doctor`."),
    errno.ENXIO: (errors.DeviceError, "Run `dshield doctor`."),
    errno.ENOTTY: (errors.DeviceError, "Name a controller such as /dev/nvme0."),
    errno.EIO: (errors.DeviceError, "See `dmesg` for the cause."),
    errno.EBUSY: (errors.BusyError, "Stop whatever is using it and try again."),
    errno.ENOSPC: (errors.UsageError, "Free some space and try again."),
}
_EPILOG = """\
exit codes:
  0 done    1 wrong arguments or input file    2 wrong passphrase or no permission
  3 out of memory    4 wrong device    5 busy or already so    6 integrity failure or rollback

example:
  dshield demo"""


def build_parser() -> Parser:
    """Return the parser for every command."""
    parser = Parser(
        prog="dshield",
        description="Manage a D-Shield card, or run a simulated one.",
        epilog=_EPILOG,
    )
    parser.add_argument("--version", action="version", version=f"dshield {VERSION}")
    commands = Commands(parser)
    for module in _MODULES:
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    _prepare_streams()
    try:
        try:
            arguments = build_parser().parse_args(argv)
            with unwinding():
                code: int = arguments.run(arguments) or 0
        finally:
            _flush_results()
    except errors.DShieldError as error:
        return _report(error)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE  # The reader has gone, as with `| head`.
    except OSError as error:
        kind, hint = _ERRNO_CLASSES.get(error.errno, (errors.UsageError, None))
        subject = f"{error.filename}: " if error.filename else ""
        return _report(kind(f"{subject}{error.strerror or error}", hint))
    except ModuleNotFoundError as error:
        if error.name not in _OPTIONAL:
            raise
        hint = f"Run: sudo apt-get install python3-{_OPTIONAL[error.name]}"
        return _report(errors.UsageError(f"this command needs Python's {error.name}", hint))
    except MemoryError:
        return _report(errors.OutOfMemoryError("out of memory", "Free some and try again."))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return code


def _prepare_streams() -> None:
    """A stream that is closed, or cannot spell a letter, must not end in a traceback."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            # This takes the free number before a drive can. Results cannot be written to it.
            descriptor = os.open(os.devnull, os.O_WRONLY if number == 2 else os.O_RDONLY)
            setattr(sys, name, os.fdopen(descriptor, "w" if number else "r"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _flush_results() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        # Keep the flush at exit from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        error.filename = "stdout"
        raise


def _report(error: errors.DShieldError) -> int:
    note(error.cause)
    if error.hint:
        print(printable(error.hint), file=sys.stderr)
    return exit_code(error)
