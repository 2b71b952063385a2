"""A host with one mock card, on which `dshield` runs in this process."""

import json
import os
import pty
import re
import shutil
import subprocess
import time
from dataclasses import dataclass

import pytest
from hypothesis import settings
from mock_card import MockCard, PowerCut
from volume_writer import blank_image

from dshield import cli
from dshield.device import nvme
from dshield.volume import keeper
from dshield.volume.anchor_file import FileAnchor

settings.register_profile("host", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("host")

CHEAP = " --pbkdf-memory 32 --pbkdf-force-iterations 1"
CARD = "0000:01:00.0"


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Host:
    """Works in a scratch directory that holds ssd.img and the key files key, key2 and key3."""

    def __init__(self, root, capfd):
        self.root, self._capfd = root, capfd
        self.launched = []
        self.image = blank_image(root / "ssd.img", 64 << 20)
        for name in ("key", "key2", "key3"):
            (root / name).write_text(f"the {name}")
        (root / "dev").mkdir()
        sysfs = self.add_controller("nvme0", "D-Shield card", "CARD-1", CARD, nvme.PCI_ID)
        self.card = MockCard(self.image, sysfs, root / "dev/nvme3n1")

    def add_controller(self, name, model, serial, address, ids):
        path = self.root / "sys/class/nvme" / name
        (path / "device").mkdir(parents=True)
        values = {"model": model, "serial": serial, "address": address}
        for attribute, value in {
            **values,
            "device/vendor": ids[0],
            "device/device": ids[1],
        }.items():
            (path / attribute).write_text(f"{value}  \n")
        return path

    def run(self, line, *, code=0, stdin=b"", typed=None):
        """Runs a command line, in which CARD is the card. `typed` comes from a terminal."""
        if line.startswith(("format", "key add", "key change")) and "--pbkdf" not in line:
            line += CHEAP
        reader, writer = os.pipe() if typed is None else reversed(pty.openpty())
        os.write(writer, stdin if typed is None else typed)
        if typed is None:
            os.close(writer)
        saved = os.dup(0)
        os.dup2(reader, 0)
        self._capfd.readouterr()
        try:
            status = cli.main(line.replace("CARD", CARD).split())
        finally:
            os.dup2(saved, 0)
            for descriptor in (saved, reader, *([] if typed is None else [writer])):
                os.close(descriptor)
        # The directory is named after the test, and must not satisfy its assertions.
        result = Result(status, *(t.replace(str(self.root), "") for t in self._capfd.readouterr()))
        assert code is None or result.code == code, f"{line}: {result}"
        return result

    def format(self, options=""):
        return self.run(f"format CARD --batch-mode --key-file key {options}")

    def cycle(self, options="--key-file key", **keywords):
        """Unlocks and locks, and returns what unlock said."""
        result = self.run(f"unlock CARD {options}", **keywords)
        if result.code == 0:
            self.run("lock CARD")
        return result

    def status(self):
        return self.run("status CARD --json").json

    def snapshot(self, name="old.img"):
        subprocess.run(["cp", "--sparse=always", self.image, name], check=True)

    def put_back(self, name="old.img"):
        subprocess.run(["cp", "--sparse=always", name, self.image], check=True)

    def reboot(self):
        self.card.power_cycle()
        shutil.rmtree(self.root / "run", ignore_errors=True)

    def move_to(self, name):
        """From now on the drive is in the host of that name. The first is `state`."""
        self.reboot()
        os.environ["DSHIELD_STATE_DIR"] = str(self.root / name)

    def cut_short(self, line, steps, *, tears=False):
        """Loses power after `steps` lasting changes. Returns whether the command got that far."""
        self.card.steps_left, self.card.tears = steps, tears
        try:
            self.run(line)
        except PowerCut:
            return True
        finally:
            self.reboot()
        return False


@pytest.fixture
def host(tmp_path, monkeypatch, capfd):
    host = Host(tmp_path, capfd)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DSHIELD_RUNTIME_DIR", str(tmp_path / "run"))
    monkeypatch.setenv("DSHIELD_STATE_DIR", str(tmp_path / "state"))
    # No test may reach the TPM or a drive of the machine that runs it.
    monkeypatch.delenv("TPM2TOOLS_TCTI", raising=False)
    monkeypatch.setattr("dshield.volume.tpm._DEVICE", tmp_path / "dev/tpmrm0")
    monkeypatch.setattr(nvme, "SYSFS", tmp_path / "sys")
    monkeypatch.setattr(nvme, "DEV", tmp_path / "dev")
    monkeypatch.setattr(nvme, "AdminQueue", lambda _: host.card)
    monkeypatch.setattr(nvme, "io_command", host.card.io_command)
    monkeypatch.setattr("dshield.volume.resealing._RETRY_PAUSE_S", 0)
    # Another process would not find the mock, but this machine's devices.
    monkeypatch.setattr(keeper, "launch", lambda *launched: host.launched.append(launched))
    save = FileAnchor.save
    monkeypatch.setattr(FileAnchor, "save", lambda *args: host.card.step() or save(*args))
    return host


@pytest.fixture
def swtpm(host, monkeypatch, tmp_path_factory):
    """A software TPM of the test's own. Gives a function that returns its bus traffic."""
    if not (shutil.which("swtpm") and shutil.which("tpm2_getcap")):
        pytest.skip("needs swtpm and tpm2-tools")
    state = tmp_path_factory.mktemp("tpm")
    socket, log = state / "socket", state / "log"
    process = subprocess.Popen(
        [
            *("swtpm", "socket", "--tpm2", f"--tpmstate=dir={state}"),
            *(f"--server=type=unixio,path={socket}", f"--ctrl=type=unixio,path={socket}.ctrl"),
            *("--flags=not-need-init,startup-clear", f"--log=file={log},level=2"),
        ]
    )
    while not socket.exists():
        assert process.poll() is None
        time.sleep(0.01)
    monkeypatch.setenv("TPM2TOOLS_TCTI", f"swtpm:path={socket}")
    # As a host's firmware does.
    monkeypatch.setattr("dshield.volume.sealing._SECURE_BOOT", host.root / "SecureBoot")
    (host.root / "SecureBoot").write_bytes(b"\6\0\0\0\1")
    subprocess.run(
        ["tpm2_pcrextend", *(f"{pcr}:sha256={'01' * 32}" for pcr in range(8))], check=True
    )
    yield lambda: bytes.fromhex("".join(re.findall(r"(?m)^(?: [0-9A-F]{2})+", log.read_text())))
    process.terminate()
    process.wait()
