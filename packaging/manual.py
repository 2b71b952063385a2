"""Makes a manual page for each command from the parser, so that none is ever out of date."""

import argparse
from collections.abc import Iterator

from dshield.cli import build_parser
from dshield.cli.parser import Parser
from dshield.version import VERSION

_FILES = {
    "/etc/dshield/NAME.conf": "DEVICE, and OPTIONS for `dshield unlock`, of the unit dshield@NAME",
    "/etc/dshield/root.conf": "the same for the root file system, which the initramfs unlocks",
    "/var/lib/dshield/": "anchors; removing the package leaves them",
    "/usr/share/doc/dshield/": "the whole manual; start with administration.md",
}
_ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "^": r"\(ha"})


def pages(date: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each page of section 8."""
    yield from _pages(build_parser(), "manage a D-Shield card, or run a simulated one", date)


def _pages(parser: Parser, summary: str, date: str) -> Iterator[tuple[str, str]]:
    name = _name(parser)
    usage = " ".join(parser.format_usage().split()[1:])
    lines = [f'.TH {name.upper()} 8 {date} "dshield {VERSION}" "System Administration"', ".ad l"]
    lines += [".SH NAME", f"{name} \\- {summary.translate(_ESCAPES)}", ".SH SYNOPSIS", _text(usage)]
    lines += [".SH DESCRIPTION", _text(_sentence(parser.description or summary))]
    children = list(_children(parser))
    lines += _table("COMMANDS", {f"{_name(child)}(8)": text for child, text in children})
    lines += _table("OPTIONS", dict(_options(parser)))
    for block in (parser.epilog or "").split("\n\n"):
        title, _, body = block.partition(":\n")
        lines += [f".SH {title.upper()}", ".EX", *map(_text, body.splitlines()), ".EE"]
    lines += _table("FILES", _FILES) if name == "dshield" else [".SH SEE ALSO", ".BR dshield (8)"]
    yield f"{name}.8", "\n".join(lines) + "\n"
    for child, text in children:
        yield from _pages(child, text, date)


def _name(parser: Parser) -> str:
    return parser.prog.replace(" ", "-")


def _children(parser: Parser) -> Iterator[tuple[Parser, str]]:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for choice in action._choices_actions:
                yield action.choices[choice.dest], choice.help or ""


def _options(parser: Parser) -> Iterator[tuple[str, str]]:
    formatter = parser._get_formatter()
    for action in parser._actions:
        if action.help != argparse.SUPPRESS and not isinstance(action, argparse._SubParsersAction):
            text = formatter._expand_help(action) if action.help else ""
            yield formatter._format_action_invocation(action), text


def _table(title: str, rows: dict[str, str]) -> list[str]:
    items = [f".TP\n\\fB{_text(term)}\\fR\n{_text(text)}" for term, text in rows.items()]
    return [f".SH {title}", *items] if items else []


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.')}.".replace("\n", " ")


def _text(text: str) -> str:
    """The start keeps a line that begins with a dot from being a request."""
    return r"\&" + text.translate(_ESCAPES)
