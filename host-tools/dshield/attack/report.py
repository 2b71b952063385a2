"""The demos as one HTML page, which holds its pictures and needs no script."""

import base64
from collections.abc import Iterable
from typing import NamedTuple

from dshield import pages
from dshield.attack.protections import CARD, PLAIN, SELF_ENCRYPTING
from dshield.attack.run import Results
from dshield.snoop import Transfer, describe


class _Command(NamedTuple):
    """A row of a timeline. `start` and `length` are shares of the whole."""

    cells: list[str]
    start: float
    length: float


def page(results: Results) -> str:
    outcomes = [pair for row in results.outcomes.values() for pair in row.items()]
    pictures = [
        (f"From the link: {protection.title}", outcome.picture)
        for protection, outcome in outcomes
        if outcome.picture and protection in (PLAIN, SELF_ENCRYPTING, CARD)
    ]
    if pictures:
        pictures.insert(0, ("What the host wrote", results.secret.picture))
    return pages.render(
        "dshield.attack",
        "report.html",
        results=results,
        width=results.secret.picture.size[0],
        height=results.secret.picture.size[1],
        pictures=[(name, base64.b64encode(shown.png()).decode()) for name, shown in pictures],
        timelines=[
            (protection.title, protection in (PLAIN, CARD), list(_timeline(outcome.traffic)))
            for protection, outcome in outcomes
            if outcome.traffic
        ],
    )


def _timeline(traffic: list[Transfer]) -> Iterable[_Command]:
    start = min(transfer.time_ns for transfer in traffic)
    span = max(transfer.time_ns + (transfer.latency_ns or 0) for transfer in traffic) - start or 1
    for transfer in sorted(traffic, key=lambda transfer: transfer.time_ns):
        since = transfer.time_ns - start
        cells = [f"{since / 1000:.1f}", transfer.name, describe.place(transfer)]
        cells += [str(len(transfer.payload)), describe.status(transfer), describe.preview(transfer)]
        yield _Command(cells, since / span, (transfer.latency_ns or 0) / span)
