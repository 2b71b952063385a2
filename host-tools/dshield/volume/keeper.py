"""The process that keeps an unlocked volume's anchors fresh, and sees a change of its key through.

It never sees a key.
"""

from __future__ import annotations

import fcntl
import os
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from dshield.device import nvme
from dshield.device.connection import Connection
from dshield.device.vendor import Flag, State, Status
from dshield.errors import DShieldError
from dshield.format.checkpoint import Checkpoint
from dshield.terminal import Notify
from dshield.volume import resealing, session
from dshield.volume.anchor_tpm import TpmAnchor
from dshield.volume.refreshing import close_session, count_changes, save_anchors

# Of the 5 s that a write may stay outside the anchor, this leaves 3 for the Flush and the save.
INTERVAL_S = 2
# A TPM's flash wears out.
TPM_INTERVAL_S = 300
_START_UP_S = 60
_RESEAL_AGAIN_S = 60
_SYSTEMD = Path("/run/systemd/system")
_INHERITED = ("PATH", "TPM2TOOLS_TCTI", "DSHIELD_RUNTIME_DIR")


class Keeper:
    """Follows one unlock."""

    def __init__(self, card: Connection, status: Status) -> None:
        self._address, self._notify = card.controller.address, card.notify
        self._record = session.record_of(status)
        # A write that was counted at one look may have completed only after that look's Sync.
        self._changes: deque[int | None] = deque([None], maxlen=2)
        self._saved: Checkpoint | None = None
        self._saved_in_tpm: Checkpoint | None = None
        self._tpm_is_due_at = time.monotonic() + TPM_INTERVAL_S
        self._trouble = ""
        self._resealer = threading.Thread()

    def run(self) -> None:
        """Returns when the unlock has ended. Waits for a keeper that came first."""
        with session.keeper_lock(self._record).open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            while self._record.exists():
                started = time.monotonic()
                self.look()
                time.sleep(max(0.0, started + INTERVAL_S - time.monotonic()))
        session.forget(self._record)

    def look(self) -> None:
        """Outlasts resets and full disks. The card is open only now, so that it can be unbound."""
        try:
            with Connection(nvme.find_card(self._address), notify=self._notify) as card:
                self._follow(card)
            self._trouble = ""
        except (DShieldError, OSError) as error:
            if str(error) != self._trouble:
                self._notify(f"the anchor is not fresh: {error}; trying on")
            self._trouble = str(error)

    def _reseal(self) -> None:
        try:
            with Connection(nvme.find_card(self._address), notify=self._notify) as card:
                resealing.finish(card, unattended=True)
        except (DShieldError, OSError) as error:
            self._notify(f"the change of key is held up: {error}; trying on")
            time.sleep(_RESEAL_AGAIN_S)

    def _follow(self, card: Connection) -> None:
        status = card.status()
        if session.record_of(status) != self._record:
            session.forget(self._record)
            return
        if not status.holds_key:
            close_session(card)
            return
        is_changing = status.state is State.UNLOCKED and Flag.EARLIER_KEY in status.flags
        if is_changing and card.namespace and not self._resealer.is_alive():
            self._resealer = threading.Thread(target=self._reseal, daemon=True)
            self._resealer.start()
        changes = count_changes(card)
        if status.state is State.UNLOCKED and changes != self._changes[0]:
            card.commands.sync()
            status = card.status()
        self._changes.append(changes)
        if status.checkpoint != self._saved_in_tpm and time.monotonic() >= self._tpm_is_due_at:
            self._tpm_is_due_at = time.monotonic() + TPM_INTERVAL_S
            save_anchors(card, status)
            self._saved = self._saved_in_tpm = status.checkpoint
        elif status.checkpoint != self._saved:
            save_anchors(card, status, lambda store: not isinstance(store, TpmAnchor))
            self._saved = status.checkpoint


def is_missing(status: Status) -> bool:
    """Whether this unlock has anchors, and has had time to get a keeper, but has none."""
    record = session.record_of(status)
    lock = session.keeper_lock(record)
    with suppress(FileNotFoundError, BlockingIOError):
        if not lock.exists():
            return time.time() - record.stat().st_mtime > _START_UP_S
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return True
    return False


def start(address: str, notify: Notify) -> None:
    """Starts `dshield anchor keep` as a new program, so that it inherits no copy of a key."""
    # This process may have found its modules in a way that a fresh interpreter would not.
    paths = [str(Path(__file__).parents[2]), *filter(os.path.isabs, sys.path)]
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(paths))
    try:
        launch([sys.executable, "-PSm", "dshield", "anchor", "keep", address], environment)
    except (OSError, subprocess.CalledProcessError) as error:
        notify(f"nothing keeps the anchor fresh ({error}): run `dshield anchor keep {address}`")


def launch(command: list[str], environment: dict[str, str]) -> None:
    """Leaves `command` running, whatever becomes of this process, its terminal or its login."""

    def run(*words: str) -> None:
        null = subprocess.DEVNULL
        subprocess.run(
            [*words, *command],
            env=environment,
            cwd="/",
            stdin=null,
            stdout=null,
            stderr=null,
            start_new_session=True,
            check=True,
        )

    if _SYSTEMD.is_dir():
        with suppress(OSError, subprocess.CalledProcessError):
            run(
                *("systemd-run", "--no-block", "--no-ask-password", "--collect"),
                f"--unit=dshield-anchor-keep-{os.urandom(4).hex()}",
                "--description=Keep the anchor of a D-Shield volume fresh",
                # It must start early at boot, and outlast the last write at shutdown.
                *("-pDefaultDependencies=no", "-pIgnoreOnIsolate=yes"),
                "-pWants=dshield-shutdown.service",
                *("-pRestart=on-failure", "-pRestartSec=1"),
                *(f"--setenv={name}" for name in environment),
            )
            return
    run("/bin/sh", "-c", '"$@" &', "sh")
