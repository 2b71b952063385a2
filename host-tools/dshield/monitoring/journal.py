"""Watches the cards, and words each change that an administrator should hear of."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from syslog import LOG_ERR, LOG_INFO, LOG_WARNING
from typing import NamedTuple

from dshield.device import nvme
from dshield.device.connection import Connection
from dshield.device.vendor import Status
from dshield.errors import AccessError, BusyError, DShieldError
from dshield.volume.summary import AS_ASKED, Summary, summarize

# A counter or a field of `status --json`, and what to say when it has grown.
COUNTS = (
    ("integrity_errors", LOG_ERR, "integrity errors: reads were refused as not authentic"),
    ("bad_blocks", LOG_ERR, "bad blocks: `dshield scrub` names them"),
    ("media_errors", LOG_ERR, "media errors: the SSD could not read blocks"),
    ("refused_dma", LOG_ERR, "refused DMA: the SSD reached outside its transfers"),
    ("false_completions", LOG_ERR, "false completions: the SSD answered commands never sent"),
    ("mended_blocks", LOG_WARNING, "mended copies: damaged ones were written again"),
)
_BAD_STATES = ("read-only", "no-ssd")
# A summary reads the headers, which wakes the SSD, so an unchanged card gets one this seldom.
_SUMMARY_SECONDS = 3600


class Message(NamedTuple):
    priority: int
    text: str


@dataclass
class _Seen:
    status: Status | None = None
    summary: Summary = field(default_factory=dict)
    summarized_at: float = 0
    counts: dict[str, int] = field(default_factory=dict)
    failure: str | None = None


class Watcher:
    """Remembers what each card looked like. A fault that was there from the start counts as new."""

    def __init__(self) -> None:
        self._seen: dict[nvme.Controller, _Seen] = {}

    def look(self) -> Iterator[Message]:
        """Yield what has changed since the last look."""
        cards = nvme.cards()
        for gone in [card for card in self._seen if card not in cards]:
            del self._seen[gone]
            yield Message(LOG_ERR, f"{gone.path}: the card is gone")
        for card in cards:
            for priority, text in _look(card, self._seen.setdefault(card, _Seen())):
                yield Message(priority, f"{card.path}: {text}")


def _look(controller: nvme.Controller, seen: _Seen) -> Iterator[Message]:
    before = seen.summary
    try:
        with Connection(controller) as card:
            status, counters = card.status(), card.counters()
            grown = any(counters.get(name, 0) > seen.counts.get(name, 0) for name, _, _ in COUNTS)
            stale = time.monotonic() > seen.summarized_at + _SUMMARY_SECONDS
            if status != seen.status or grown or stale:
                seen.summary = summarize(card)
                seen.status, seen.summarized_at = status, time.monotonic()
    except AccessError:
        raise
    except BusyError:
        return
    except DShieldError as error:
        if error.cause != seen.failure:
            yield Message(LOG_ERR, error.cause)
        seen.failure = error.cause
        return
    seen.failure = None
    yield from _state_changes(before, seen.summary)
    # A locked card gives None for those of its volume.
    figures = counters | seen.summary
    counts = {name: figures.get(name) or 0 for name, _, _ in COUNTS}
    yield from _growth(seen.counts, counts)
    seen.counts = counts


def _state_changes(before: Summary, now: Summary) -> Iterator[Message]:
    if now["state"] != before.get("state"):
        bad = now["state"] in _BAD_STATES and now["reason"] != AS_ASKED
        reason = f" ({now['reason']})" if now["reason"] else ""
        yield Message(LOG_ERR if bad else LOG_INFO, f"{now['state']}{reason}")
    said = {_without_figures(warning) for warning in before.get("warnings", ())}
    for warning in now["warnings"]:
        if _without_figures(warning) not in said:
            yield Message(LOG_WARNING, warning)


def _without_figures(warning: str) -> str:
    """A change of key, for one, counts down for hours."""
    return re.sub(r"^(up to )?\d+", "", warning)


def _growth(before: dict[str, int], now: dict[str, int]) -> Iterator[Message]:
    for name, priority, text in COUNTS:
        old, new = before.get(name, 0), now[name]
        if new > old:
            yield Message(priority, f"{text} ({new - old} new, {new} in all)")
