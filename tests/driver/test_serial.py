"""`dshield reg --serial` and `doctor --serial`, on a simulated card that has no host."""

import contextlib
import json
import os
import socket
import subprocess
import time

import pytest
import serial

from dshield.device import console
from scenarios import program


@contextlib.contextmanager
def bench(folder, *options):
    """Give the console's port, once the card has looked for its SSD."""
    with (folder / "ssd.img").open("wb") as image:
        image.truncate(64 << 20)
    command = [program("dshield-card"), "--ssd", "ssd.img", "--console-port", "port", *options]
    with subprocess.Popen([*command, "--control", "control"], cwd=folder) as card:
        try:
            while not (folder / "control").exists():
                assert card.poll() is None
                time.sleep(0.02)
            port = str(folder / "port")
            with console.Console(port) as typed:
                while "SSD: starting" in typed.ask("status"):
                    time.sleep(0.1)
            yield port
        finally:
            card.terminate()


@pytest.fixture(scope="module", autouse=True)
def slow_simulator():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(console, "PATIENCE_S", 120)
        yield


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with bench(tmp_path_factory.mktemp("bench"), "--ssd-link", "gen3x2") as found:
        yield found


def test_registers_are_read_with_no_host_link(port, dshield):
    assert dshield("reg", "--serial", port, "magic") == "0x44485344\n"
    assert dshield("reg", "--serial", port, "ssd_link") == "0x00001882\n"
    assert dshield("reg", "--serial", port, "read_blocks") == f"0x{0:016x}\n"
    assert json.loads(dshield("reg", "--serial", port, "state", "--json"))["fields"]["state"] == 1


def test_it_neither_writes_nor_shows_data(port, dshield):
    assert "only reads" in dshield("reg", "--serial", port, "scratch", "1", status=1)
    assert "the SSD's data" in dshield("reg", "--serial", port, "0x18000", status=1)


def test_what_the_last_user_left_does_no_harm(port, dshield):
    with serial.Serial(port) as line:
        line.write(b"reg version\ridentify namespace\rspeed gen1")
    assert dshield("reg", "--serial", port, "magic") == "0x44485344\n"
    with console.Console(port) as typed:
        assert "SSD link: Gen3 x2" in typed.ask("status")
        assert "is in use" in dshield("reg", "--serial", port, "magic", status=5)


def test_a_wrong_port_is_named(tmp_path, dshield, monkeypatch):
    (tmp_path / "file").touch()
    assert "not a serial port" in dshield("reg", "--serial", f"{tmp_path}/file", "magic", status=4)
    assert "does not exist" in dshield("doctor", "--serial", f"{tmp_path}/none", status=4)
    monkeypatch.setattr(console, "PATIENCE_S", 0.05)
    ends = os.openpty()
    assert "no D-Shield console" in dshield("doctor", "--serial", os.ttyname(ends[1]), status=4)
    for end in ends:
        os.close(end)


def test_doctor_follows_a_marginal_link_until_its_next_step_cures_it(
    tmp_path, dshield, monkeypatch
):
    def findings():
        report = json.loads(dshield("doctor", "--serial", port, "--json", status=4))
        return {each["check"]: each for each in report["findings"]}

    with bench(tmp_path, "--board-fault", "link-fault ssd gen3-fails") as port:
        found = findings()
        assert "finds no receiver" in found["host-link-down"]["cause"]
        assert "fails at 8 GT/s" in found["ssd-link-down"]["cause"]
        with console.Console(port) as typed:
            typed.ask(found["ssd-link-down"]["next_step"].split("`")[1])
            while "SSD link: Gen2 x4" not in typed.ask("status"):
                time.sleep(0.05)
        assert findings()["ssd-link"]["severity"] == "ok"

        monkeypatch.chdir(tmp_path)
        with socket.socket(socket.AF_UNIX) as control:
            control.connect("control")
            control.sendall(b"link-fault host no-clock\n")
            assert control.recv(16) == b"ok\n"
        printed = dshield("doctor", "--serial", port, status=4)
        assert "the host link has no reference clock" in printed
        assert " s  Detect\n" in printed and "Polling" not in printed
