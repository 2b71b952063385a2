"""`dshield system`: what systemd's units do to every card at once."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from dshield.cli import reports
from dshield.cli.output import exit_code
from dshield.cli.parser import Commands
from dshield.errors import DShieldError
from dshield.terminal import note

if TYPE_CHECKING:
    from dshield.device.connection import Connection


def register(commands: Commands) -> None:
    """Add the commands of this module."""
    group = commands.group(
        "system", "act on every card, for systemd's units", example="dshield system scrub"
    )
    for name, run, summary in (
        ("scrub", _scrub, "scrub every unlocked volume"),
        ("sleep", _sleep, "stop the volumes' units, and lock every volume, even one in use"),
        ("wake", _wake, "start the units that `system sleep` stopped"),
        ("shutdown", _shutdown, "lock every volume that falls idle, and anchor the others"),
        ("power-off", _power_off, "lock every volume but the root's, even one in use"),
        ("lock-root", _lock_root, "lock the root file system's volume, as the host's last act"),
    ):
        group.add(name, run, summary, example=f"dshield system {name}")


def _on_every_card(action: Callable[[Connection], None]) -> int:
    """One card's failure does not keep the others waiting."""
    from dshield.device import nvme
    from dshield.device.connection import Connection

    code = 0
    for controller in nvme.cards():
        try:
            with Connection(controller, notify=note) as card:
                action(card)
        except DShieldError as error:
            note(f"{controller.path}: {error.cause}")
            code = exit_code(error)
    return code


def _scrub(_: Namespace) -> int:
    from dshield.volume.scrub import scrub

    def check(card: Connection) -> None:
        if card.status().serves_io:
            note(f"scrubbing {card.path}")
            reports.conclude(scrub(card, None), "", json=None)

    return _on_every_card(check)


def _sleep(_: Namespace) -> int:
    from dshield import power

    power.stop_units(note)
    return _on_every_card(power.lock_regardless)


def _wake(_: Namespace) -> None:
    from dshield import power

    power.restart_units()


def _shutdown(_: Namespace) -> int:
    from dshield import power

    return _on_every_card(power.lock_or_anchor)


def _power_off(_: Namespace) -> int:
    from dshield import power

    root = power.root_card()

    def lock(card: Connection) -> None:
        if card.controller != root:
            power.lock_regardless(card)

    return _on_every_card(lock)


def _lock_root(_: Namespace) -> None:
    from dshield import power
    from dshield.device.connection import Connection

    if root := power.root_card():
        with Connection(root, notify=note) as card:
            power.lock_root(card)
