"""Follows a recovery from the side, as Recover itself returns only when it is done."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dshield.device.connection import Connection
from dshield.errors import DShieldError

_POLL_S = 0.5


@contextmanager
def watched(card: Connection, progress: Callable[[int, int], None] | None) -> Iterator[None]:
    """Gives `progress` the log blocks that the card has replayed, and has in all."""
    finished, totals = threading.Event(), [0]

    def watch(report: Callable[[int, int], None]) -> None:
        with suppress(DShieldError):  # Recover itself will say what is wrong.
            while not finished.wait(_POLL_S):
                done, total = card.status().replay_progress
                if done < total:
                    totals[0] = total
                    report(done, total)

    if progress is None:
        yield
        return
    watcher = threading.Thread(target=watch, args=[progress], daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
    if totals[0]:
        progress(totals[0], totals[0])
