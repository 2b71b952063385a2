"""The anchor that a host keeps of every volume with no option, against the mock card."""

import errno
import itertools
import json
import os
import shutil
from uuid import UUID

import pytest
from volume_writer import read_at, write_at

from dshield.errors import UsageError
from dshield.volume import anchor_file, formatting

BOTH = "--accept-rollback --accept-old-header"


@pytest.fixture(autouse=True)
def formatted(host):
    host.format()


def own_anchor(host):
    return host.root / "state" / f"{host.status()['uuid']}.anchor"


def put_header(host, block):
    for at in (0, 1024, 16320):
        write_at(host.image, at, block)


def test_an_old_copy_of_the_drive_is_refused_with_default_settings(host):
    host.snapshot()
    assert "first use" not in host.cycle().err
    host.put_back()
    host.reboot()
    assert "/state/" in host.run("unlock CARD -d key", code=6).err
    host.run("image verify ssd.img -d key", code=6)
    host.run("image verify ssd.img -d key --accept-rollback")
    host.run("unlock CARD -d key --accept-old-header", code=6)
    host.cycle("-d key --accept-rollback")
    host.cycle()
    assert own_anchor(host).stat().st_mode & 0o777 == 0o600


def test_a_new_host_trusts_the_volume_once_and_says_so(host):
    host.move_to("second")
    host.snapshot()
    assert "trusted on first use" in host.cycle().err
    assert "first use" not in host.cycle().err
    host.put_back()
    host.run("unlock CARD -d key", code=6)


def test_a_drive_that_visited_another_host_is_accepted_but_a_fork_is_not(host):
    host.move_to("second")
    host.cycle()
    host.run("key add CARD -d key --new-key-file key2")
    host.run("key change CARD -d key --new-key-file key3")
    host.snapshot()
    host.move_to("state")
    host.cycle("-d key3")
    host.put_back()
    host.move_to("second")
    for _ in range(3):
        host.cycle("-d key3")
    host.move_to("state")
    assert "fork" in host.run("unlock CARD -d key3", code=6).err


def test_each_of_two_anchors_counts(host):
    host.cycle("-d key --anchor stick")
    host.snapshot()
    shutil.copy("stick", "old-stick")
    host.move_to("second")
    host.cycle("-d key --anchor stick")
    host.put_back()
    host.run("unlock CARD -d key --anchor old-stick", code=6)
    host.move_to("state")
    host.run("unlock CARD -d key --anchor stick", code=6)
    host.cycle("-d key --anchor old-stick")


@pytest.mark.parametrize("unlocked", [False, True])
@pytest.mark.parametrize("where", ["CARD", "ssd.img"])
def test_an_old_header_does_not_pass_by_a_raised_generation(host, where, unlocked):
    host.run("key add CARD -d key --new-key-file key2")
    old = read_at(host.image, 0)
    if unlocked:
        host.run("unlock CARD -d key")
    host.run("key remove CARD -d key2 --keep-volume-key")
    host.run("lock CARD --if-unlocked")
    put_header(host, old)
    host.run("key add CARD -d key --recovery", code=6)
    host.move_to("second")
    for _ in range(3):
        host.run(f"key add {where} -d key --recovery")
    host.move_to("state")
    for line in ("unlock CARD", "unlock CARD --accept-rollback", "image verify ssd.img"):
        assert "does not descend" in host.run(f"{line} -d key2", code=6).err


def test_a_header_that_was_given_up_stays_so(host):
    old = read_at(host.image, 0)
    host.run("key add CARD -d key --new-key-file key2")
    abandoned = read_at(host.image, 0)
    put_header(host, old)
    host.run("unlock CARD -d key --accept-rollback", code=6)
    host.cycle("-d key --accept-old-header")
    put_header(host, abandoned)
    for _ in range(3):
        host.run("key add ssd.img -d key --recovery")
    host.run("unlock CARD -d key2", code=6)


def test_a_key_added_to_a_backup_image_does_not_outdate_the_drive(host):
    host.snapshot()
    host.run("key add old.img -d key --recovery")
    host.cycle()


@pytest.mark.parametrize("option", ["", "--keep-volume-key"])
def test_a_key_removed_before_the_first_unlock_stays_removed(host, option):
    host.move_to("second")
    host.snapshot()
    host.run(f"key change CARD -d key --new-key-file key2 {option}")
    host.snapshot("new.img")
    host.put_back()
    host.run("unlock CARD -d key", code=6)
    host.put_back("new.img")
    assert "first use" in host.cycle("-d key2").err


def test_another_volume_with_the_same_uuid_cannot_stand_in(host, monkeypatch):
    path, uuid = own_anchor(host), UUID(host.status()["uuid"])
    host.move_to("second")
    monkeypatch.setattr(formatting, "uuid4", lambda: uuid)
    host.format()
    # Its maker can give it any history. This has the same effect.
    planted = json.loads((host.root / "second" / path.name).read_text())
    place = {name: planted[name] for name in ("unlock_id", "checkpoint")}
    path.write_text(json.dumps(json.loads(path.read_text()) | place))
    host.move_to("state")
    for flag in ("", *BOTH.split()):
        assert "same UUID" in host.run(f"unlock CARD -d key {flag}", code=6).err
    host.run("key add CARD -d key --recovery", code=6)
    host.run("image export ssd.img plain.img -d key", code=6)
    host.cycle(f"-d key {BOTH}")
    host.cycle()


def test_a_format_cannot_be_undone_unnoticed(host):
    host.snapshot()
    host.format()
    host.put_back()
    assert "formatted over" in host.run("unlock CARD -d key", code=6).err
    host.cycle("-d key --accept-rollback")
    host.cycle()


def test_a_volume_that_moved_to_another_ssd_outlives_a_format_of_the_first(host):
    host.snapshot("first.img")
    first, host.card.model = host.card.model, b"Larger SSD"
    host.cycle()
    host.snapshot("larger.img")
    host.put_back("first.img")
    host.card.model = first
    host.format()
    host.put_back("larger.img")
    host.cycle()


def test_no_power_cut_is_mistaken_for_a_rollback(host):
    keys = itertools.cycle(["key", "key2"])
    key = next(keys)
    for steps in range(5):
        host.cut_short(f"unlock CARD -d {key}", steps)
        host.run(f"unlock CARD -d {key}")
        host.cut_short("anchor refresh CARD", steps)
        host.run(f"unlock CARD -d {key}")
        host.cut_short("lock CARD", steps)
        host.cut_short(f"key change CARD -d {key} --new-key-file {(new := next(keys))}", steps)
        if host.cycle(f"-d {new}", code=None).code:
            host.run(f"key change CARD -d {key} --new-key-file {new}")
        key = new


def test_a_full_disk_keeps_neither_the_owner_out_nor_the_anchors_back(host, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    host.cycle("-d key --anchor anchor")
    host.snapshot()
    monkeypatch.setattr(anchor_file, "replacing", no_room)
    monkeypatch.setattr(anchor_file, "try_writing", no_room)
    assert "No space" not in host.cycle("-d key --anchor anchor").err
    host.run("key add CARD -d key --recovery --anchor anchor")
    assert own_anchor(host).read_text().split() == (host.root / "anchor").read_text().split()
    host.put_back()
    host.run("unlock CARD -d key --anchor anchor --accept-old-header", code=6)
    host.move_to("second")
    assert "No space" in host.cycle(f"-d key --anchor anchor {BOTH}").err


def test_an_anchor_that_could_not_be_saved_catches_up(host, monkeypatch):
    def refuse(*_):
        raise UsageError("the disk is read-only")

    with monkeypatch.context() as patch:
        patch.setattr(anchor_file.FileAnchor, "save", refuse)
        host.cycle()
        assert "read-only" in host.run("unlock CARD -d key").err
    host.snapshot()
    host.run("lock CARD")
    host.put_back()
    host.run("unlock CARD -d key", code=6)


def test_a_damaged_anchor_is_named_and_not_replaced(host):
    own_anchor(host).write_text("{")
    assert "remove it" in host.run("unlock CARD -d key", code=1).err
    assert own_anchor(host).read_text() == "{"


def test_the_offline_reader_finds_the_anchor_of_a_simulated_host(host):
    host.snapshot()
    host.move_to("ssd.img.host")
    host.cycle()
    host.move_to("state")
    host.run("image verify ssd.img -d key")
    host.put_back()
    assert "ssd.img.host" in host.run("image verify ssd.img -d key", code=6).err
    host.run("image verify old.img -d key")
