"""`dshield top`, `regions`, `trace`, `reg` and `doctor`: looking inside a card."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import re
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

from dshield.cli.output import print_json
from dshield.cli.parser import Commands, Parser
from dshield.errors import UsageError
from dshield.terminal import note, printable

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from dshield.device.activity import Completion
    from dshield.device.bar import Registers
    from dshield.device.diagnostics import History
    from dshield.inspect.diagnosis import Finding

_SHOWN_CHANGES = 16
_REGION_COLUMNS = "{:>3} {:>5} {:>7}  {:<13} {:>11} {:>6} {:>4}  {:>14}"
_TRACE_COLUMNS = "{:>8} {:>14} {:>5}  {:<13} {:>11} {:>6} {:>11}  {}"


def register(commands: Commands) -> None:
    """Add the commands of this module."""
    top = commands.add(
        "top",
        _top,
        "show throughput, latency, hit rates and errors, live",
        example="dshield top\ndshield top /dev/nvme0 --interval 10 --json",
    )
    _add_common(top, "every card")
    top.add_argument("--interval", type=_seconds, default=1.0, metavar="S", help="default 1")
    top.add_argument(
        "--count",
        type=_positive,
        metavar="N",
        help="stop after N intervals (default: never on a terminal, else 1)",
    )

    regions = commands.add(
        "regions", _regions, "list the commands in flight", example="dshield regions /dev/nvme0"
    )
    _add_common(regions, "the only card")

    trace = commands.add(
        "trace", _trace, "list the last 256 completed commands", example="dshield trace --follow"
    )
    _add_common(trace, "the only card")
    trace.add_argument("-f", "--follow", action="store_true", help="keep printing new commands")

    _register_reg(commands)
    doctor = commands.add(
        "doctor",
        _doctor,
        "find out why a card does not work, and what to do next",
        example="sudo dshield doctor\nsudo dshield doctor --json > report.json\n"
        "dshield doctor --serial /dev/ttyUSB2",
    )
    _add_common(doctor, "every card")
    doctor.add_argument("--history", action="store_true", help="print both links' training states")
    doctor.add_argument("--serial", metavar="PORT", help="judge the links by the card's console")


def _register_reg(commands: Commands) -> None:
    reg = commands.add(
        "reg",
        _reg,
        "read or write a register of the management BAR",
        example="dshield reg /dev/nvme0 state.reason\ndshield reg /dev/nvme0 0x8 0xc0ffee\n"
        "dshield reg --serial /dev/ttyUSB2 ssd_link",
    )
    reg.add_argument("device", metavar="DEVICE", help="or a serial port, with --serial")
    reg.add_argument("name", metavar="NAME|OFFSET", help="NAME.FIELD gives one field")
    reg.add_argument("value", metavar="VALUE", nargs="?", type=_number, help="write this")
    reg.add_argument(
        "--serial", action="store_true", help="read through the card's console, with no host link"
    )
    reg.add_argument("--json", action="store_true", help="print JSON, with every field")
    reg.add_argument("--list", action=_List, nargs=0, help="print the register table and exit")


def _add_common(parser: Parser, default: str) -> None:
    parser.add_argument("device", metavar="DEVICE", nargs="?", help=f"default: {default}")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _number(text: str) -> int:
    if not re.fullmatch(r"0[xX][0-9a-fA-F]{1,32}|0[bB][01]{1,64}|0|[1-9][0-9]{0,31}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number such as 12, 0xc or 0b1100")
    return int(text, 0)


def _positive(text: str) -> int:
    if not 0 < (number := _number(text)) <= sys.maxsize:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count of 1 or more")
    return number


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0.01 <= float(text) <= 86400:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a time from 0.01 to 86400 seconds")


class _List(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from dshield.registers.export import markdown

        print(markdown(), end="", flush=True)
        parser.exit()


def _bar(device: str | None) -> Registers:
    from dshield.device.bar import Registers
    from dshield.device.nodes import Nodes
    from dshield.inspect.choice import one_card

    return Registers(Nodes.of(one_card(device)))


@contextlib.contextmanager
def _console_bar(port: str) -> Iterator[Registers]:
    from dshield.device.bar import Registers
    from dshield.device.console import Console, ConsoleNodes

    with Console(port) as console:
        yield Registers(ConsoleNodes(console))


def _print_row(columns: str, *cells: object) -> None:
    print(columns.format(*("-" if cell is None else cell for cell in cells)))


def _top(arguments: argparse.Namespace) -> None:
    from dshield.inspect import top
    from dshield.inspect.choice import every_card

    live = sys.stdout.isatty() and not arguments.json
    samples = top.samples(every_card(arguments.device), arguments.interval)
    samples = itertools.islice(samples, arguments.count or (None if live else 1))
    if arguments.json:
        rows = [{"device": name} | each.to_json() for one in samples for name, each in one.items()]
        print_json({"samples": rows})
        return
    screens = ("\n\n".join(itertools.starmap(top.render, one.items())) for one in samples)
    if live:
        _show_live(screens)
        return
    for screen in screens:
        print(screen, end="\n\n", flush=True)


def _show_live(screens: Iterable[str]) -> None:
    from rich.live import Live
    from rich.text import Text

    waiting = Text("measuring; Ctrl-C ends")
    with contextlib.suppress(KeyboardInterrupt), Live(waiting, auto_refresh=False) as live:
        live.refresh()
        for screen in screens:
            text = Text(screen)
            text.highlight_regex(r"(?m)^/dev/.*", "bold")
            text.highlight_regex(r"(\w+ errors|refused dma|false completions) [1-9]\d*", "bold red")
            live.update(text, refresh=True)


def _regions(arguments: argparse.Namespace) -> None:
    from dshield.device.activity import regions

    rows = regions(_bar(arguments.device))
    if arguments.json:
        print_json({"regions": [row._asdict() for row in rows]})
        return
    titles = ("row", "queue", "command", "operation", "first block", "blocks", "left", "host page")
    _print_row(_REGION_COLUMNS, *titles)
    for row in rows:
        address = None if row.host_address is None else f"{row.host_address:#x}"
        _print_row(_REGION_COLUMNS, *row[:-1], address)


def _trace(arguments: argparse.Namespace) -> None:
    from dshield.device.activity import follow, trace

    if arguments.json and arguments.follow:
        raise UsageError("--json prints one value, so it cannot follow", "Leave one of them out.")
    bar = _bar(arguments.device)
    events = trace(bar)
    if arguments.json:
        print_json({"trace": [event._asdict() for event in events]})
        return
    titles = ("number", "time (us)", "queue", "operation", "first block", "blocks", "took (us)")
    _print_row(_TRACE_COLUMNS, *titles, "result")
    for event in events:
        _print_event(event)
    if arguments.follow:
        sys.stdout.flush()
        for lost, event in follow(bar, events[-1].number + 1 if events else None):
            if lost:
                note(f"{lost} commands went by too fast to read")
            _print_event(event)
            sys.stdout.flush()


def _print_event(event: Completion) -> None:
    _print_row(
        _TRACE_COLUMNS,
        *(event.number, f"{event.time_us:.0f}", event.queue, event.operation),
        *(event.first_block, event.blocks, f"{event.latency_us:.0f}", event.result),
    )


def _reg(arguments: argparse.Namespace) -> None:
    from dshield import registers

    try:
        name = _number(arguments.name) if arguments.name[:1].isdigit() else arguments.name
    except argparse.ArgumentTypeError as error:
        raise UsageError(str(error), "`dshield reg --list` gives every offset.") from None
    registers.find(name)
    if arguments.serial:
        with _console_bar(arguments.device) as bar:
            _access(bar, name, arguments)
    else:
        _access(_bar(arguments.device), name, arguments)


def _access(bar: Registers, name: str | int, arguments: argparse.Namespace) -> None:
    from dshield import registers

    found, field = registers.find(name)
    if arguments.value is not None:
        bar[name] = arguments.value
    if arguments.json:
        value = bar[name]
        fields = found.decode(value) if found.fields and not field else {}
        label = f"{found.name}.{field.name}" if field else found.name
        print_json({"name": label, "offset": found.offset, "value": value, "fields": fields})
    elif arguments.value is None:
        print(f"{bar[name]:#x}" if field else f"{bar[name]:#0{2 + 2 * found.size}x}")


class _Report(NamedTuple):
    card: str | None
    findings: list[Finding]
    links: dict[str, History]


def _examine_host(device: str | None) -> tuple[list[_Report], object]:
    from dshield.inspect import diagnosis, evidence
    from dshield.inspect.choice import every_function

    found = evidence.collect(every_function(device))
    reports = [
        _Report(card.address, diagnosis.diagnose(found, card), card.links or {})
        for card in found.cards
    ]
    return reports or [_Report(None, [diagnosis.diagnose_absence(found)], {})], asdict(found)


def _examine_console(port: str) -> tuple[list[_Report], object]:
    from dshield.device.console import Console
    from dshield.device.diagnostics import LINKS
    from dshield.inspect import diagnosis, training

    with Console(port) as console:
        links = {link: training.parse_console(console.ask(f"history {link}")) for link in LINKS}
    evidence = {"links": {link: asdict(history) for link, history in links.items()}}
    return [_Report(port, diagnosis.diagnose_links(links), links)], evidence


def _doctor(arguments: argparse.Namespace) -> int:
    if arguments.serial is None:
        reports, evidence = _examine_host(arguments.device)
    elif arguments.device is None:
        reports, evidence = _examine_console(arguments.serial)
    else:
        raise UsageError("DEVICE and --serial each name a card", "Leave one of them out.")
    findings = [(report.card, each) for report in reports for each in report.findings]
    if arguments.json:
        listed = [{"card": address} | finding._asdict() for address, finding in findings]
        print_json({"findings": listed, "evidence": evidence})
    else:
        for report in reports:
            _print_findings(report.card, report.findings)
            _print_histories(report, whole=arguments.history)
    errors = {finding.check for _, finding in findings if finding.severity == "error"}
    return 0 if not errors else 2 if errors == {"permission"} else 4


def _print_histories(report: _Report, *, whole: bool) -> None:
    """Unasked, only the end of the history of a link that is in trouble."""
    from dshield.inspect.training import NAMES

    troubles = [finding.check for finding in report.findings if finding.severity != "ok"]
    for link, history in report.links.items():
        if whole or any(check.startswith((f"{link}-link", f"no-{link}")) for check in troubles):
            print(f"  the last states of {NAMES[link]}, at {history.now:.3f} s after power-on:")
            for change in history.changes[0 if whole else -_SHOWN_CHANGES :]:
                print(f"    {printable(str(change))}")


def _print_findings(address: str | None, findings: list[Finding]) -> None:
    if address:
        print(f"card at {printable(address)}")
    for finding in findings:
        print(f"  {finding.severity:<8} {printable(finding.cause)}")
        # A line each, so that a command can be copied whole.
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", finding.next_step or ""):
            if sentence:
                print(f"  {'':<8} {printable(sentence)}")
