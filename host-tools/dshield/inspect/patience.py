"""Gives up waiting for a card, with no harm to it."""

import os
import select
from collections.abc import Callable

PATIENCE_S = 10


def patiently(ask: Callable[[], bytes]) -> bytes | None:
    """Return the answer, nothing if `ask` raises, or None if it takes too long.

    A child asks, because nothing interrupts a command, and a short timeout would make Linux reset
    a card that is only busy.
    """
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            for stream in range(3):
                os.close(stream)
            os.write(writer, ask())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        if not select.select([pipe], [], [], PATIENCE_S)[0]:
            return None
        os.waitpid(child, 0)
        return pipe.read()
