"""What each module of commands declares its commands with."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

from dshield import errors
from dshield.sizes import parse_size

Handler = Callable[[argparse.Namespace], int | None]


class Parser(argparse.ArgumentParser):
    """Reports bad usage as UsageError: argparse's own status, 2, means a wrong passphrase."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **options
        )
        self.commands: Commands | None = None

    def error(self, message: str) -> NoReturn:
        raise errors.UsageError(message, f"See `{self.prog} --help`.")

    def print_help(self, file: Any = None) -> None:
        """argparse's own hides a failure to write."""
        print(self.format_help(), end="", file=file)


class Commands:
    """The subcommands of `dshield`, or of a group such as `dshield key`."""

    def __init__(self, parser: Parser) -> None:
        self._subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
        self.parsers: dict[str, Parser] = {}
        self.owner = parser
        parser.commands = self

    def add(self, name: str, run: Handler, summary: str, *, example: str, **options: Any) -> Parser:
        """Add a command and return its parser. `run` returns the exit code, or None for 0."""
        parser = self._add_parser(name, summary, example, **options)
        parser.set_defaults(run=run)
        return parser

    def group(self, name: str, summary: str, *, example: str) -> "Commands":
        """Add a command that has subcommands."""
        return Commands(self._add_parser(name, summary, example))

    def _add_parser(self, name: str, summary: str, example: str, **options: Any) -> Parser:
        options.setdefault("description", summary)
        epilog = "example:\n" + "\n".join(f"  {line}" for line in example.splitlines())
        parser = self._subparsers.add_parser(name, help=summary, epilog=epilog, **options)
        self.parsers[name] = parser
        return parser


def size(text: str) -> int:
    """An argparse `type=` for sizes such as 512G."""
    return parse_size(text)
