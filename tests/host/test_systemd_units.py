"""The units are valid, and the commands in them do their job."""

import configparser
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dshield.errors import BusyError

UNITS = Path(__file__).parents[2] / "host-tools/systemd"


def command(unit, setting):
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read(UNITS / unit)
    line = parser["Service"][setting].removeprefix("dshield ")
    return line.replace("${DEVICE}", "CARD").replace("$OPTIONS", "--anchor anchor")


def test_systemd_accepts_the_units(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    for unit in UNITS.iterdir():
        text = unit.read_text().replace("=dshield ", f"={sys.executable} ")
        (tmp_path / unit.name).write_text(text)
    verify = ["systemd-analyze", "verify", "--man=no", *tmp_path.iterdir()]
    result = subprocess.run(verify, capture_output=True, text=True, check=False)
    assert (result.returncode, "dshield" in result.stderr) == (0, False), result.stderr


def test_the_units_unlock_refresh_and_lock(host, monkeypatch):
    host.format("--anchor anchor")
    agent = host.root / "systemd-ask-password"
    agent.write_text("#!/bin/sh\necho 'the key'\n")
    agent.chmod(0o755)
    monkeypatch.setenv("PATH", str(host.root), prepend=os.pathsep)
    host.card.has_ssd = False
    monkeypatch.setattr("time.sleep", lambda _: setattr(host.card, "has_ssd", True))
    anchors, states = set(), []
    for unit, setting in (
        ("dshield@.service", "ExecStart"),
        ("dshield-anchor.service", "ExecStart"),
        ("dshield@.service", "ExecStop"),
    ):
        host.run(command(unit, setting))
        anchors.add((host.root / "anchor").read_text())
        states.append(host.status()["state"])
    assert (len(anchors), states) == (3, ["unlocked", "unlocked", "locked"])


def test_power_off_locks_and_saves_the_anchor_but_leaves_the_root(host, monkeypatch):
    monkeypatch.setattr("os.sync", lambda: None)
    monkeypatch.setattr("dshield.power.ROOT_RECORD", record := host.root / "root")
    host.format("--anchor anchor")
    host.run("unlock CARD -d key --anchor anchor")
    record.write_text(f"UUID={host.status()['uuid']}\n")
    host.run(command("dshield-poweroff.service", "ExecStart"))
    host.run(command("dshield-sleep.service", "ExecStart"), code=5)
    host.run("system lock-root", code=5)
    assert host.status()["state"] == "unlocked"
    record.unlink()
    host.run(command("dshield-poweroff.service", "ExecStart"))
    assert host.status()["state"] == "locked"
    assert '"clean": true' in (host.root / "anchor").read_text()


@pytest.mark.parametrize(("busy_looks", "state"), [(0, "locked"), (3, "locked"), (99, "unlocked")])
def test_shutdown_locks_a_volume_that_falls_idle_and_anchors_another(
    host, monkeypatch, busy_looks, state
):
    looks = iter(range(busy_looks))

    def refuse_if_used(_):
        if next(looks, None) is not None:
            raise BusyError("mounted")

    host.format("--anchor anchor")
    host.run("unlock CARD -d key --anchor anchor")
    before = (host.root / "anchor").read_text()
    monkeypatch.setattr("os.sync", lambda: None)
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setattr("dshield.volume.namespace.refuse_if_used", refuse_if_used)
    host.run(command("dshield-shutdown.service", "ExecStop"))
    assert host.status()["state"] == state
    assert (host.root / "anchor").read_text() != before


def test_the_unit_succeeds_when_the_volume_was_opened_or_closed_by_hand(host):
    host.format("--anchor anchor")
    host.run("unlock CARD -d key --anchor anchor")
    host.run(command("dshield@.service", "ExecStart"))
    assert host.status()["state"] == "unlocked"
    host.run("lock CARD")
    host.run(command("dshield@.service", "ExecStop"))
    host.run("lock CARD", code=5)
