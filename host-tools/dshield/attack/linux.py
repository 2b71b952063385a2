"""A plain drive under Linux's dm-crypt, in the guest of `dshield sim`."""

import contextlib
import errno
import socket
import sys
from pathlib import Path

from dshield.attack.target import Reply, Target

_CONTROL = "control.sock"


class LinuxTarget(Target):
    models_memory = False

    def _command(self, directory: Path) -> list[str | Path]:
        machine = ["--no-card", "--ssd", self.drive.path.name, "--tap", self.capture.name]
        server = ["python3", "-m", "dshield.attack.in_guest", *self.protection.options]
        sim = [sys.executable, "-m", "dshield", "sim", "--no-udev", *machine, "--control", _CONTROL]
        return [*sim, "--", *server]

    def ask(self, *words: str | int | bytes) -> Reply:
        reply = super().ask(*words)
        if words[0] in ("format", "lock"):
            self._bring_files_up_to_date()
        return reply

    def explain(self, status: int) -> str:
        return errno.errorcode.get(status, str(status))

    def metadata_of(self, block: int, written: list[int]) -> list[int]:
        """With dm-integrity, the rest of what a write changes is its tags and its journal."""
        return written[:-1]

    def _bring_files_up_to_date(self) -> None:
        with contextlib.chdir(self.drive.path.parent), socket.socket(socket.AF_UNIX) as control:
            control.connect(_CONTROL)  # The whole path could be too long for a socket.
            control.sendall(b"store-cache\n")
            control.recv(64)
