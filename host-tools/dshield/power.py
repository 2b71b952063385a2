"""Erases every card's key before the host sleeps or powers off, and reopens what sleep closed."""

import json
import os
import shlex
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from dshield.device import nvme
from dshield.device.connection import Connection
from dshield.errors import BusyError, UsageError
from dshield.terminal import Notify
from dshield.volume.locate import find_controller
from dshield.volume.locking import lock
from dshield.volume.refreshing import refresh_anchor

# The initramfs leaves the DEVICE that it unlocked here.
ROOT_RECORD = Path("/run/dshield/root")
STOPPED_UNITS = Path("/run/dshield/stopped-for-sleep")
_UNMOUNT_SECONDS = 10
_LAST_INIT = "systemd-shutdow\n"  # Linux keeps 15 letters of a name.


def root_card() -> nvme.Controller | None:
    """The card that holds the root file system."""
    return find_controller(ROOT_RECORD.read_text().strip()) if ROOT_RECORD.exists() else None


def stop_units(notify: Notify) -> None:
    """Stops each volume's unit and all that needs it, and notes them for `restart_units`."""
    if root := root_card():
        raise BusyError(
            f"the root file system is on {root.path}, whose key would be erased in sleep",
            "Shut the host down instead.",
        )
    active = _active_units()
    volumes = {unit for unit in active if unit.startswith("dshield@")}
    if not volumes:
        return
    STOPPED_UNITS.parent.mkdir(mode=0o700, exist_ok=True)
    STOPPED_UNITS.write_text(json.dumps(sorted(_with_dependents(volumes, active))))
    try:
        _systemctl("stop", "--", *volumes)
    except UsageError as error:  # The key is erased all the same, by force.
        notify(error.cause)


def restart_units() -> None:
    """Does not wait for them, as one may ask for a passphrase."""
    if STOPPED_UNITS.exists():
        # A mount that was made by hand is no unit any more.
        stopped = json.loads(STOPPED_UNITS.read_text())
        STOPPED_UNITS.unlink()
        known = [unit for unit in stopped if _property("LoadState", {unit}) == {"loaded"}]
        _systemctl("start", "--no-block", "--", *known)


def lock_or_anchor(card: Connection) -> None:
    """For the last moment at which anchors can be saved, while systemd unmounts the others."""
    if not card.status().holds_key:
        return
    # The root's volume never falls idle.
    if card.controller != root_card() and _lock_once_idle(card):
        card.notify(f"locked {card.path}")
        return
    os.sync()
    refresh_anchor(card, if_written=False)


def _lock_once_idle(card: Connection) -> bool:
    for _ in range(_UNMOUNT_SECONDS):
        with suppress(BusyError):
            lock(card, force=False, if_unlocked=True)
            return True
        time.sleep(1)
    return False


def lock_regardless(card: Connection) -> None:
    """Locks a volume even if it is in use, with all that was written to it stored first."""
    if card.status().holds_key:
        os.sync()
        lock(card, force=True, if_unlocked=True)
        card.notify(f"locked {card.path}")


def lock_root(card: Connection) -> None:
    """No program can be loaded after this, so the anchor is saved first."""
    if Path("/proc/1/comm").read_text() != _LAST_INIT:
        raise BusyError(
            f"the running system is on {card.path}", "Shut the host down, which locks it."
        )
    os.sync()
    try:
        refresh_anchor(card, if_written=False)
    finally:
        card.commands.lock()


def _active_units() -> set[str]:
    table = _systemctl("list-units", "--state=active", "--output=json")
    return {row["unit"] for row in json.loads(table)}


def _with_dependents(units: set[str], active: set[str]) -> set[str]:
    found = units | _property("RequiredBy,BoundBy,ConsistsOf", units) & active
    return units if found == units else _with_dependents(found, active)


def _property(names: str, units: set[str]) -> set[str]:
    text = _systemctl("show", "--value", f"--property={names}", "--", *units)
    # A name with a backslash, such as mnt-a\x2db.mount, comes quoted as for a shell.
    return set(shlex.split(text))


def _systemctl(*words: str) -> str:
    result = subprocess.run(["systemctl", *words], capture_output=True, text=True, check=False)
    if result.returncode:
        raise UsageError(f"systemctl {words[0]} failed: {result.stderr.strip()}")
    return result.stdout
