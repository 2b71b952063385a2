"""The header's three copies, its partition table, and its upgrade from version 1."""

import itertools
import json
import os
import shutil
import subprocess

import pytest
from volume_writer import read_at, write_at

from stored_volumes import DIRECTORY, PASSPHRASE, unpack

LAST = 16384 - 64


def tool(name, *arguments):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not path:
        pytest.skip(f"needs {name}")
    return subprocess.run([path, *arguments], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def old(host):
    """A stored format 1 volume, with its header backup and its anchor."""
    unpack("v1-clean", host.root).rename(host.image)
    (host.root / "key").write_text(PASSPHRASE)
    (host.root / "backup").write_bytes(read_at(host.image, 0))
    shutil.copy(DIRECTORY / "v1-clean.anchor", "anchor")
    return host


def test_other_programs_see_the_bare_ssd_as_in_use(host):
    host.format()
    assert "PTTYPE=dos" in tool("blkid", "-p", "-o", "export", "ssd.img")
    assert [it["type"] for it in json.loads(tool("wipefs", "-J", "ssd.img"))["signatures"]] == [
        "dos"
    ]
    assert tool("partx", "-rgo", "START,END,TYPE", "ssd.img").split() == ["1", "131071", "0xda"]


def test_the_partition_counts_in_the_ssds_sectors(host):
    host.card.offers_large_sectors = True
    host.format()
    # partx answers in units of 512 bytes.
    assert tool("partx", "-S4096", "-rgo", "START,END", "ssd.img").split() == ["8", "131071"]


@pytest.mark.parametrize("how", ["dd", "wipefs"])
def test_a_slip_at_the_start_of_the_ssd_loses_nothing(host, how):
    host.format()
    good = read_at(host.image, 0)
    write_at(host.image, 0, bytes(5 << 20)) if how == "dd" else tool("wipefs", "-af", "ssd.img")
    assert host.status()["state"] == "locked"
    host.run("image verify ssd.img -d key")
    assert "copy A was damaged" in host.cycle().err
    assert [read_at(host.image, block) for block in (0, 1024, LAST)] == [good] * 3


def test_on_a_larger_drive_the_last_copy_stays_at_the_volumes_end(host):
    host.format()
    os.truncate(host.image, 96 << 20)
    host.run("key add CARD -d key --new-key-file key2")
    assert read_at(host.image, LAST) == read_at(host.image, 0)
    host.run("erase CARD -q")
    assert b"DSHIELD\0" not in host.image.read_bytes()


def test_another_volumes_backup_never_lands_among_the_data(host):
    os.truncate(host.image, 32 << 20)
    host.format()
    host.run("header backup CARD small")
    os.truncate(host.image, 0)
    os.truncate(host.image, 64 << 20)
    host.run("header restore CARD small -q")
    assert read_at(host.image, 8192 - 64) == bytes(4096)


@pytest.mark.parametrize("copy", range(3))
def test_a_volume_is_made_and_used_around_an_unwritable_copy(host, copy):
    host.format()
    host.run("key add CARD -d key --new-key-file key2")
    host.card.unwritable, host.card.ignores_discards = {copy}, True
    stuck = read_at(host.image, block := (0, 1024, LAST)[copy])
    zero = host.card._zero
    host.card._zero = lambda *span: zero(*span) or write_at(host.image, block, stuck)
    assert f"SSD block {block} cannot" in host.run("format CARD -q -d key").err
    assert f"SSD block {block} cannot" in host.cycle().err
    assert "still holds the keys" in host.run("erase CARD -q", code=4).err


def test_format_names_what_was_written_over_a_volume(host):
    host.format()
    write_at(host.image, 0, b"LUKS\xba\xbe")
    assert "a LUKS volume, written over" in host.run("format CARD -d key", code=1).err


def test_unlock_upgrades_the_header_and_says_so_once(old):
    before = old.status()
    assert (before["format_version"], before["warnings"]) == (1, [])
    assert "now has format 2" in old.cycle("-d key --anchor anchor").err
    assert "format" not in old.cycle("-d key --anchor anchor").err
    after = old.status()
    assert (after["format_version"], after["size_bytes"]) == (2, before["size_bytes"])
    assert after["header"] == before["header"] | {"copies": dict.fromkeys("ABC", "ok")}
    assert "PTTYPE=dos" in tool("blkid", "-p", "-o", "export", "ssd.img")


def test_a_backup_and_an_anchor_of_format_1_outlast_the_upgrade(old):
    old.cycle("-d key --anchor anchor")
    old.run("header restore CARD backup -q")
    old.run(f"image verify ssd.img -d key --anchor {DIRECTORY}/v1-clean.anchor")
    old.cycle("-d key --anchor anchor")
    assert old.status()["format_version"] == 2


def test_a_key_change_leaves_a_format_1_volume_to_the_old_release(old):
    old.run("key add CARD -d key --new-key-file key2")
    assert read_at(old.image, 0).startswith(b"DSHIELD\0\1")
    assert read_at(old.image, 8192 - 64) == bytes(4096)


@pytest.mark.parametrize("tears", [False, True])
def test_an_upgrade_that_is_cut_short_is_finished_by_the_next_unlock(old, tears):
    old.snapshot()
    for steps in itertools.count():
        old.put_back()
        old.move_to(f"host-{steps}")
        was_cut = old.cut_short("unlock CARD -d key", steps, tears=tears)
        old.cycle()
        assert old.status()["header"]["copies"] == dict.fromkeys("ABC", "ok")
        if not was_cut:
            break
    assert steps == 9
