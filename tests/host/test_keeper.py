"""`anchor keep`, against the mock card. Its sleeps are where a test acts."""

import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from dshield.errors import UsageError
from dshield.volume import keeper, namespace
from dshield.volume.anchor_file import FileAnchor
from dshield.volume.anchor_tpm import TpmAnchor

SYNC = 0xD4
LAUNCH = keeper.launch


@pytest.fixture(autouse=True)
def formatted(host):
    host.format()


@pytest.fixture
def keep(host, monkeypatch):
    """Runs the keeper, and after each of its looks the next part of `script`, given the time."""

    def run(script):
        def sleep(seconds):
            clock.now += seconds
            next(steps, None)
            assert clock.now < 1000, "the keeper goes on for ever"

        clock = SimpleNamespace(now=0, sleep=sleep, monotonic=lambda: clock.now, time=time.time)
        steps = script(clock)
        monkeypatch.setattr(keeper, "time", clock)
        result = host.run("anchor keep CARD")
        assert next(steps, "ended") == "ended", "the keeper gave up"
        return result

    return run


def anchored_place(host):
    (path,) = (host.root / "state").iterdir()
    return json.loads(path.read_text())["checkpoint"]


def test_unlock_starts_a_keeper_whose_command_runs_from_anywhere(host):
    host.run("unlock CARD -d key")
    ((command, environment),) = host.launched
    assert command[-3:] == ["anchor", "keep", "0000:01:00.0"]
    usage = subprocess.check_output([*command[:-1], "--help"], env=environment, cwd="/", text=True)
    assert "dshield anchor keep" in usage


@pytest.mark.parametrize("systemd", ["works", "fails", "is absent"])
def test_the_keeper_is_left_to_systemd_or_else_detached(host, monkeypatch, systemd):
    stand_in, done = host.root / "systemd-run", host.root / "done"
    os.mkfifo(done)
    stand_in.write_text(
        f'#!/bin/sh\necho "$@" >{host.root}/asked\nexit {int(systemd == "fails")}\n'
    )
    stand_in.chmod(0o755)
    monkeypatch.setattr(keeper, "_SYSTEMD", host.root / ("none" if systemd == "is absent" else "."))
    program = f"import os; print(os.getsid(0), file=open({str(done)!r}, 'w'), flush=True)"
    LAUNCH([sys.executable, "-Sc", program], {"PATH": str(host.root)})
    assert (host.root / "asked").exists() == (systemd != "is absent")
    if systemd == "works":
        assert "--setenv=PATH" in (host.root / "asked").read_text()
    else:
        assert int(done.read_text()) != os.getsid(0)


def test_a_write_is_anchored_within_five_seconds_and_an_idle_volume_is_left_alone(host, keep):
    def script(clock):
        yield from range(2)
        idle = host.card.opcodes.count(SYNC), anchored_place(host)
        yield from range(5)
        assert (host.card.opcodes.count(SYNC), anchored_place(host)) == idle
        host.snapshot()
        host.card.counter_value, written_at = 1, clock.now
        while anchored_place(host) == idle[1]:
            yield
        assert clock.now - written_at < 5
        host.card.power_cycle()

    host.run("unlock CARD -d key")
    keep(script)
    host.put_back()
    host.run("unlock CARD -d key", code=6)


def test_the_keeper_ends_with_the_lock_and_leaves_nothing_behind(host, keep):
    def script(_):
        host.run("lock CARD")
        yield

    host.run("unlock CARD -d key")
    keep(script)
    assert {path.suffix for path in (host.root / "run").iterdir()} == {".lock", ".reseal"}
    assert "is locked" in host.run("anchor keep CARD").err


@pytest.mark.parametrize("noticed_by", ["keeper", "unlock"])
def test_an_ssd_that_drops_its_link_cannot_undo_what_was_flushed(host, keep, noticed_by):
    def script(_):
        host.snapshot()
        host.card.command(SYNC)
        host.card.lose_ssd()
        host.put_back()
        yield

    host.run("unlock CARD -d key")
    if noticed_by == "keeper":
        keep(script)
    else:
        next(script(None))
        host.run("unlock CARD -d key", code=6)
    host.reboot()
    host.run("unlock CARD -d key", code=6)


def test_the_keeper_outlasts_a_disk_that_fails_and_a_card_that_is_unbound(host, keep, monkeypatch):
    def refuse(*_):
        raise UsageError("the disk is read-only")

    def script(_):
        before, host.card.counter_value = anchored_place(host), 1
        with monkeypatch.context() as patch:
            patch.setattr(FileAnchor, "save", refuse)
            yield from range(3)
        host.card.sysfs.rename(host.root / "unbound")
        yield
        (host.root / "unbound").rename(host.card.sysfs)
        yield
        assert anchored_place(host) == host.card.point[1] > before
        host.card.power_cycle()

    host.run("unlock CARD -d key")
    assert keep(script).err.count("the disk is read-only") == 1


def test_the_keeper_does_not_undo_a_change_of_keys(host, keep):
    def script(_):
        host.run("header backup CARD old")
        host.run("key change CARD -d key --new-key-file key2 --keep-volume-key")
        host.card.counter_value = 1
        yield
        host.card.power_cycle()

    host.run("unlock CARD -d key")
    keep(script)
    host.run("header restore CARD old -q")
    host.run("unlock CARD -d key", code=6)


def test_a_tpm_is_written_every_five_minutes(host, keep, swtpm, monkeypatch):
    def script(clock):
        save = TpmAnchor.save
        monkeypatch.setattr(TpmAnchor, "save", lambda *a: times.append(clock.now) or save(*a))
        monkeypatch.setattr(FileAnchor, "save", lambda *_: None)
        while clock.now < 610:
            host.card.counter_value += 1
            yield
        host.card.power_cycle()

    times = []
    host.run("unlock CARD -d key --anchor tpm --accept-rollback")
    keep(script)
    assert times == [300, 600]


def test_status_says_when_the_keeper_is_gone_and_refresh_starts_another(host, keep):
    def script(_):
        assert host.status()["warnings"] == []
        raise KeyboardInterrupt
        yield

    host.run("unlock CARD -d key")
    assert host.status()["warnings"] == []
    with pytest.raises(AssertionError, match="code=130"):
        keep(script)
    assert "nothing keeps the anchor fresh" in host.status()["warnings"][0]
    host.run("anchor refresh")
    assert len(host.launched) == 2


def test_an_anchor_that_lies_on_its_own_volume_is_not_kept(host):
    host.run("unlock CARD -d key")
    device, block = host.root.stat().st_dev, host.root / "sys/class/block"
    (block / "nvme3n1/holders/dm-0").mkdir(parents=True)
    (block / "dm-0").mkdir()
    assert not namespace.lies_on(host.card.disk, host.root / "state/anchor")
    (block / "dm-0/dev").write_text(f"{os.major(device)}:{os.minor(device)}")
    before = anchored_place(host)
    host.run("anchor refresh")
    assert anchored_place(host) == before
