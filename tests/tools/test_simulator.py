"""`dshield sim` as a process: its streams, status, children and refusals."""

import os
import pty
import random
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest

from dshield.cli import main
from dshield.errors import UsageError
from dshield.sim import images, outputs
from dshield.sim.options import Options
from machine import DSHIELD

SIM = [*DSHIELD, "sim"]
TOOLS = """bash cryptsetup dmsetup dshield e2fsck fio grep less lspci mdadm mount nvme perf python3
    sqlite3 strings tpm2_pcrread xxd"""


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_streams_status_arguments_and_files_pass_unchanged(tmp_path):
    share = tmp_path / "a dir, with 'odd' $name"
    share.mkdir()
    (share / "a,b.img.host").mkdir()
    (share / "a,b.img.host/kept").write_text("from the last run")
    data = random.Random(0).randbytes(300_000)
    script = f"""
        set -e
        sleep 999 &
        type {" ".join(TOOLS.split())} >/dev/null
        echo "$1" >&2
        echo "$(id -u) $PWD $(blockdev --getsize64 /dev/nvme0n1)" >made
        mv /var/lib/dshield/kept /var/lib/dshield/moved
        test "$(free --mebi | awk '/^Mem/ {{ print int($2 / 100) }}')" = 6
        printf plain | dd of=/dev/nvme0n1 conv=sync bs=4096 oflag=direct status=none
        cat
        exit 42
    """
    options = ["--no-card", "--ssd", "a,b.img", "--size", "512G", "--memory", "700M"]
    command = [*SIM, *options, "--", "bash", "-c", script, "--", "$(no) 'x'\n--size"]
    result = subprocess.run(command, input=data, capture_output=True, cwd=share, timeout=3600)
    assert result.returncode == 42, result.stderr
    assert result.stdout == data
    assert result.stderr.endswith(b"$(no) 'x'\n--size\n")
    assert (share / "made").read_text() == f"0 {share} {512 << 30}\n"
    assert (share / "a,b.img.host/moved").read_text() == "from the last run"
    with (share / "a,b.img").open("rb") as image:
        assert image.read(5) == b"plain"
        assert os.fstat(image.fileno()).st_blocks < 4096


def test_the_shell_has_a_terminal_and_no_child_outlives_a_kill(tmp_path):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (33, 111))
    command = ["setsid", "--ctty", *SIM, "--no-card", "--ssd-model", "qemu", "--tpm", "tpm"]
    with subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, cwd=tmp_path) as sim:
        os.close(slave)

        def expect(text):
            screen = b""
            while text not in screen:
                screen += os.read(master, 4096)
            return screen

        try:
            assert b"mean nothing" in expect(b"dshield-sim:")
            # Bash can miss a Ctrl-C between two commands, so one process speaks and waits.
            waiter = b"sh -c 'echo $((6 * 7))nd; exec sleep 999'"
            os.write(master, b"stty size; ls /dev/tpmrm*; " + waiter + b"\r")
            screen = expect(b"42nd")
            assert b"33 111" in screen
            assert b"/dev/tpmrm0" in screen
            os.write(master, b"\x03")
            expect(b"dshield-sim:")
            started = children(sim.pid)
        finally:
            sim.send_signal(signal.SIGKILL)
            os.close(master)
    assert len(started) == 2
    deadline = time.monotonic() + 60
    while any(map(running, started)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_guest_that_crashes_gives_125(tmp_path):
    command = [*SIM, "--no-card", "--", "sh", "-c", "echo c >/proc/sysrq-trigger"]
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, cwd=tmp_path, timeout=3600
    )
    assert result.returncode == 125
    assert b"Kernel panic" in result.stderr


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--size 1000", 1, "multiple of 512"),
        ("--size lots", 1, "not a size"),
        ("--memory 2048", 1, "from 512M"),
        ("--memory 1T", 1, "to 256G"),
        ("--ssd missing/ssd.img", 1, "No such file"),
        ("--ssd notes.txt", 1, "too little"),
        ("--ssd .", 1, "directory"),
        ("--ssd new.img --tap new.img", 1, "is an SSD image"),
        ("--tap notes.txt", 1, "is not a capture"),
        ("--tap held.img", 1, "is not a capture"),
        ("--waves held.img", 1, "is not a waveform"),
        ("--console notes.txt", 1, "is not a console log"),
        ("--ssd held.img", 5, "already plugged"),
        ("--waves-cycles 5:9", 1, "--waves FILE"),
        ("--waves w.fst --waves-cycles 9:5", 1, "not a range"),
    ],
)
def test_bad_options_are_refused_before_booting(
    options, code, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("keep me")
    with images.reserved(Path("held.img"), 1 << 20):
        assert main(["sim", *options.split(), "--", "true"]) == code
    assert message in capsys.readouterr().err
    assert Path("notes.txt").read_text() == "keep me"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["held.img", "notes.txt"]


def test_the_hosts_folder_stays_only_if_it_holds_something(tmp_path):
    image, folder = tmp_path / "ssd.img", tmp_path / "ssd.img.host"
    with images.host_state(image):
        assert folder.stat().st_mode & 0o777 == 0o700
    assert not folder.exists()
    folder.touch()
    with pytest.raises(UsageError, match="is not a folder"), images.host_state(image):
        pass


def test_a_recording_may_replace_its_own_kind_or_be_forced(tmp_path):
    files = {name: tmp_path / name for name in ("tap", "waves", "console")}
    files["tap"].write_bytes(bytes.fromhex("0a0d0d0a1c0000004d3c2b1a"))
    files["waves"].write_bytes(b"\0" + (329).to_bytes(8, "big"))
    files["console"].write_bytes(b"[    7.123456] reboot: Power down\r\n")
    outputs.check(Options(**files))
    with pytest.raises(UsageError, match="not a capture"):
        outputs.check(Options(tap=files["waves"]))
    outputs.check(Options(tap=files["waves"], force=True))
