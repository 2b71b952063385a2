"""Tells the demos on a terminal, as they run."""

import sys

from rich import box
from rich.color import Color
from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from dshield.attack import picture
from dshield.attack.demos import Demo, Outcome
from dshield.attack.protections import CARD, PLAIN, Protection
from dshield.attack.run import Results
from dshield.terminal import printable

_STYLES = {"succeeded": "bold red", "stopped": "bold green", "n/a": "dim"}
_WIDTH_OF_A_FILE = 120
_WIDEST_PICTURE = 64
_WIDEST_WORD = len("self-encrypting")


class Narrator:
    def __init__(self, *, pause: bool) -> None:
        self._pause = pause
        width = None if sys.stdout.isatty() else _WIDTH_OF_A_FILE
        self._console = Console(markup=False, highlight=False, emoji=False, width=width)

    def introduce(self, demo: Demo) -> None:
        self._console.print(Text.assemble("\n", (demo.name, "bold"), f": {demo.story}"))
        self._wait("run it")

    def tell(self, protection: Protection, outcome: Outcome) -> None:
        row = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        row.add_column(width=27)
        row.add_column(width=11)
        row.add_column(overflow="fold")
        row.add_row(protection.title, _verdict(outcome.word), Text(printable(outcome.evidence)))
        self._console.print(row)

    def show_pictures(self, row: dict[Protection, Outcome]) -> None:
        """Draw what the probe saw with and without the card, two pixels to a character."""
        left, right = row[PLAIN].picture, row[CARD].picture
        room = min(_WIDEST_PICTURE, self._console.width // 2 - 2)
        if not (left and right and self._console.color_system) or room < 8:
            return
        if self._console.no_color or self._console.options.ascii_only:
            return
        width, height = picture.fitted(left.size, (room, room * 3 // 4))
        lines = max(1, height // 2)
        small = [side.thumbnail((width, 2 * lines)) for side in (left, right)]
        self._console.print(f"\n  {'from a plain drive':<{room}}  from behind the card")
        for line in range(lines):
            text = Text()
            for pixels in small:
                text.append("  ")
                for at in range(6 * width * line, 6 * width * line + 3 * width, 3):
                    upper, lower = (
                        Color.from_rgb(*pixels[i : i + 3]) for i in (at, at + 3 * width)
                    )
                    text.append("▀", Style(color=upper, bgcolor=lower))
                text.append(" " * (room - width))
            self._console.print(text)

    def conclude(self, results: Results) -> None:
        self._wait("see the table")
        table = Table("attack", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        if len(results.protections) <= len(results.outcomes) // 2 + 2:
            for protection in results.protections:
                table.add_column(protection.title)
            for demo in results.outcomes:
                words = (results.word(demo, protection) for protection in results.protections)
                table.add_row(demo.name, *map(_verdict, words))
        else:
            table.columns[0].header = "protection"
            table.padding = 0
            table.columns[0].width = _WIDEST_WORD
            for demo in results.outcomes:
                table.add_column(demo.name.replace("-", "-\n"), overflow="fold")
            for protection in results.protections:
                words = (results.word(demo, protection) for demo in results.outcomes)
                table.add_row(protection.title, *map(_verdict, words))
        self._console.print(table)
        if results.leaks:
            self._console.print("What the card does not stop:", style="bold")
        for leak in results.leaks:
            self._console.print(f"  {leak.name}: {printable(leak.evidence)}")

    def _wait(self, action: str) -> None:
        if self._pause:
            print(f"[Enter to {action}] ", end="", file=sys.stderr, flush=True)
            sys.stdin.buffer.readline()


def _verdict(word: str) -> Text:
    return Text(word, _STYLES[word])
