"""What a link's history of training states says is wrong with it."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from dshield.device.diagnostics import Change, History

NAMES = {"host": "the host link", "ssd": "the SSD link"}
# A change of speed, and a few retrainings, belong to a link's first moments.
_SETTLING_S = 1
_TOO_MANY_RETRAININGS = 3
_SEAT = {
    "host": "Reseat the card, use no riser, or try another slot.",
    "ssd": "Reseat the SSD and the FMC.",
}
_SLOWER = {
    "host": "Hold the slot to Gen{0} in the host's firmware, or build with HOST_LINK=gen2x4.",
    "ssd": "Type `speed gen{0}` on the card's console, or build with SSD_LINK=gen2x4.",
}
_NO_CLOCK = {
    "host": "Switch the host on. Some switch off a slot that was empty at boot: reboot.",
    "ssd": "Check that the FMC is on HPC0, seated, and has VADJ.",
}
_NO_RECEIVER = {
    "host": "Check that the card is seated in a slot that is switched on.",
    "ssd": "Check that the SSD is in the first slot of the FMC on HPC0, and is NVMe, not SATA.",
}


class Trouble(NamedTuple):
    cause: str
    next_step: str


def parse_console(lines: list[str]) -> History:
    """Read the answer to `history`."""
    found = filter(None, (re.fullmatch(r"(\d+\.\d{9}) s  (.+?)(, up)?", line) for line in lines))
    changes = [Change(float(match[1]), match[2], bool(match[3])) for match in found]
    return History(changes.pop().seconds if changes else 0, changes)


def why_down(link: str, history: History) -> Trouble | None:
    """Return None if the link is up."""
    changes = history.changes
    if not changes or changes[-1].up:
        return None
    cause, step = _obstacle(link, [change.state for change in _last_attempt(changes)])
    falls = [after for before, after in itertools.pairwise(changes) if before.up and not after.up]
    lost = f" was lost {history.now - falls[-1].seconds:.1f} s ago, and" if falls else ""
    return Trouble(f"{NAMES[link]}{lost} {cause}", step)


def _last_attempt(changes: list[Change]) -> list[Change]:
    """Each starts in Detect. One that is under way may not have reached the trouble yet."""
    if changes[-1].state in ("PERST", "no clock"):
        return changes[-1:]
    starts = [n for n, change in enumerate(changes) if change.state == "Detect"]
    since = changes[starts[-2:][0] if starts else 0 :]
    # What came before a reset, or before the link worked, is no sign of what stops it now.
    ends = [n for n, change in enumerate(since) if change.up or change.state == "PERST"]
    return since[ends[-1] + 1 :] if ends else since


def _obstacle(link: str, states: list[str]) -> tuple[str, str]:
    def reached(prefix: str) -> bool:
        return any(state.startswith(prefix) for state in states)

    if states == ["PERST"]:
        return "is held in reset", "Only stages 2 and 3 start the SSD; they do so within a second."
    if states == ["no clock"]:
        return "has no reference clock", _NO_CLOCK[link]
    if reached("Disabled") or reached("Hot Reset"):
        return "is disabled or being reset by the port above it", "Reboot the host."
    if reached("Recovery.Equalization"):
        return "trains at 2.5 GT/s, and fails at 8 GT/s", _SLOWER[link].format(2)
    if reached("Recovery.Speed"):
        return "trains at 2.5 GT/s, and fails above that", _SLOWER[link].format(1)
    if reached("Configuration"):
        step = f"{_SEAT[link]} Or build with {link.upper()}_LINK=gen3x2."
        return "hears its partner, but they do not agree on lanes", step
    if reached("Polling"):
        step = f"Its partner may be in reset, or a lane be broken. {_SEAT[link]}"
        return "finds a receiver, but hears nothing from it", step
    if states == ["Recovery.RcvrLock"]:
        return "hears nothing any more", _SEAT[link]
    return "finds no receiver on its lanes", _NO_RECEIVER[link]


def _retrainings(changes: list[Change]) -> Iterator[Change]:
    """Those that the link fell into by itself: not for a change of speed, or to leave L1."""
    rises = [after for before, after in itertools.pairwise(changes) if after.up and not before.up]
    settled = rises[-1].seconds + _SETTLING_S if rises else 0
    runs = [list(run) for _, run in itertools.groupby(changes, lambda each: each.state == "L0")]
    for run in runs[1:]:
        states = [change.state for change in run]
        by_itself = states[0] == "Recovery.RcvrLock" and "Recovery.Speed" not in states
        if by_itself and run[0].seconds > settled:
            yield run[0]


def instability(link: str, history: History) -> Trouble | None:
    """Return None unless a link that is up keeps going through Recovery."""
    found = list(_retrainings(history.changes))
    if len(found) < _TOO_MANY_RETRAININGS:
        return None
    span = history.now - found[0].seconds
    cause = f"{NAMES[link]} has retrained {len(found)} times in the last {span:.1f} s"
    return Trouble(cause, f"{_SEAT[link]} {_SLOWER[link].format(2)}")
