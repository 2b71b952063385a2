"""What `scrub` and `image` show while they check a volume, and afterwards."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TextIO

from dshield.cli.output import print_json
from dshield.errors import IntegrityError
from dshield.format.layout import BLOCK_SIZE
from dshield.sizes import format_size
from dshield.terminal import note

if TYPE_CHECKING:
    from dshield.progress import Progress
    from dshield.volume.report import Report

_CAUSES = {"data": "not authentic or unreadable", "tree": "lost with a tree node"}


@contextmanager
def progress_line(
    activity: str = "checking the volume", *, always: bool = False
) -> Iterator[Callable[[int, int], None] | None]:
    """The bar shows from the first report to the last, so that questions can come between.

    Off a terminal there is none, or with `always` a line now and then.
    """
    if not (always or sys.stderr.isatty()):
        yield None
        return

    with ExitStack() as stack:
        bars: list[Progress] = []

        def report(done: int, total: int) -> None:
            if not bars:
                from dshield import progress  # Slow to load, and most unlocks report nothing.

                bars.append(stack.enter_context(progress.Progress(activity)))
            bars[0].update(done / total)
            if done == total:
                stack.close()
                bars.clear()

        yield report


def conclude(
    report: Report, hint: str, *, json: dict[str, object] | None, output: TextIO | None = None
) -> None:
    """Prints the report, as JSON with the fields of `json` if that is given. Bad blocks raise."""
    for copy in report.damaged_copies:
        note(f"{copy} is damaged or outdated; `unlock` or `scrub` repairs it from a good one")
    if count := report.mended_blocks:
        note(f"mended {count} damaged {'copy' if count == 1 else 'copies'} from a good one")
    if json is not None:
        print_json(report.to_json() | json)
    else:
        for bad in report.bad_ranges:
            last = bad.first + bad.count - 1
            blocks = f"blocks {bad.first}-{last}" if bad.count > 1 else f"block {bad.first}"
            place = f"offset {bad.first * BLOCK_SIZE}, length {bad.count * BLOCK_SIZE}"
            print(f"bad {blocks} ({place}): {_CAUSES[bad.cause]}", file=output)
        size = format_size(report.checked_blocks * BLOCK_SIZE)
        print(
            f"checked {report.checked_blocks} blocks ({size}), {report.bad_blocks} bad", file=output
        )
    if report.bad_ranges:
        count = report.bad_blocks
        raise IntegrityError(f"{count} {'block is' if count == 1 else 'blocks are'} bad", hint)
