"""A Linux machine that tests run scripts on: the simulated one, or this host with a real card.

with Machine(tmp_path, "--ssd", "ssd.img", "--iommu") as machine:
    assert "D-Shield" in machine.run("nvme id-ctrl /dev/nvme0").stdout
"""

import contextlib
import json
import os
import select
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

DSHIELD = [sys.executable, "-m", "dshield"]
SERVER = Path(__file__).with_name("shell_server.py").read_text()
# Deadlines only end a test that hangs. The first boot includes every build.
BOOT_SECONDS = 3600
SCRIPT_SECONDS = 600


class Result(NamedTuple):
    status: int
    stdout: str
    stderr: str

    def json(self):
        return json.loads(self.stdout)


class Machine:
    """Boots on first use, and again after a shutdown or a power cut. Scripts run in `directory`.

    udev reads a disk after each change, which upsets exact counts, so a test has to ask for it.
    """

    def __init__(self, directory, *sim_options, real=False, udev=False):
        self.directory = Path(directory)
        self.sim_options = [str(word) for word in sim_options] + ([] if udev else ["--no-udev"])
        self.real = real
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.shutdown()

    def run(self, script, status=0):
        """Run `script` under `bash -euo pipefail`. Its status must be `status`, unless None."""
        if not self._process:
            self._boot()
        result = self._exchange(script, SCRIPT_SECONDS)
        if status is not None and result.status != status:
            kernel = self._exchange("dmesg | tail -n 15", SCRIPT_SECONDS).stdout
            pytest.fail(
                f"status {result.status}, not {status}, from: {script}\n{result.stdout[-3000:]}"
                f"{result.stderr[-3000:]}\n{kernel}\n{self._replay()}",
                pytrace=False,
            )
        return result

    def dshield(self, arguments, status=0):
        """Like `run(f"dshield {arguments}")`, but far quicker, and with no shell."""
        return self.run(shlex.split(arguments), status)

    def shutdown(self):
        """Shut down in good order."""
        if process := self._process:
            try:
                process.communicate(timeout=SCRIPT_SECONDS)
            finally:
                self._kill()
            assert process.returncode == 0, self._messages()

    def reboot(self):
        self.require_simulator()
        self.shutdown()

    def power_cut(self):
        self.require_simulator()
        self._kill()

    def inject(self, fault, card=0):
        """Send a line to a card's control socket. Needs `--control control.sock`."""
        self.require_simulator()
        self.run("true")
        name = f"control.{card}.sock" if card else "control.sock"
        with contextlib.chdir(self.directory), socket.socket(socket.AF_UNIX) as control:
            control.settimeout(SCRIPT_SECONDS)
            control.connect(name)  # The whole path could be too long for a socket.
            control.sendall(f"{fault}\n".encode())
            with control.makefile() as answers:
                answer = answers.readline()
        assert answer.startswith("ok"), answer
        return answer.removeprefix("ok").strip()

    def require_simulator(self):
        if self.real:
            pytest.skip("needs the simulator, for its SSD image or its power switch")

    def _boot(self):
        if self.real:
            command = [sys.executable, "-c", SERVER]
        else:
            command = [*DSHIELD, "sim", *self.sim_options, "--console", "console.log"]
            command += ["--", "python3", "-P", "-c", SERVER]
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        with (self.directory / "messages.log").open("w") as messages:
            self._process = subprocess.Popen(
                command,
                cwd=self.directory,
                env=os.environ | {"PATH": path},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=messages,
                bufsize=0,
                process_group=0,
            )
        self._exchange("true", BOOT_SECONDS)

    def _exchange(self, script, seconds):
        reply = b""
        try:
            self._process.stdin.write(json.dumps(script).encode() + b"\n")
            while not reply.endswith(b"\n"):
                if not select.select([self._process.stdout], [], [], seconds)[0]:
                    raise TimeoutError(f"no answer in {seconds} s")
                if not (more := self._process.stdout.read(1 << 16)):
                    raise ConnectionError("the machine stopped")
                reply += more
        except OSError as error:
            self._kill()
            pytest.fail(f"{error}: {script}\n{self._messages()}\n{self._replay()}", pytrace=False)
        return Result(*json.loads(reply))

    def _kill(self):
        process, self._process = self._process, None
        with process:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)

    def _messages(self):
        logs = [self.directory / name for name in ("console.log", "messages.log")]
        return "\n".join(log.read_text(errors="replace")[-2000:] for log in logs if log.exists())

    def _replay(self):
        command = shlex.join(["dshield", "sim", *self.sim_options, "--waves", "card.fst"])
        return "" if self.real else f"Replay it in: cd {self.directory} && {command}"
