"""image verify, export and tamper."""

import subprocess
import sys

import pytest
from volume_writer import VolumeWriter, pattern, read_at, write_at

from dshield.volume.copies import HeaderCopies
from dshield.volume.opening import open_header
from machine import DSHIELD
from stored_volumes import PASSPHRASE, unpack


@pytest.fixture(autouse=True)
def writer(host):
    host.format()
    key = open_header(HeaderCopies("", [read_at(host.image, 0)] * 2), b"the key", print).key
    writer = VolumeWriter(host.image, key.card_key, 16384, key.uuid.bytes)
    writer.unlock_id, writer.sequence, _ = host.card.point
    writer.fill([3, 4, 300])
    writer.superblock()
    return writer


def bad(host):
    ranges = host.run("image verify ssd.img -d key --json", code=6).json["bad_ranges"]
    return [(found["first"], found["count"]) for found in ranges]


def test_export_is_sparse_private_and_leaves_the_source_alone(host, writer):
    write_at(host.image, 0, b"damage")
    before = host.image.stat().st_mtime_ns
    report = host.run("image export ssd.img out -d key --json").json
    assert (report["checked_blocks"], report["damaged_copies"]) == (3, ["header A"])
    output = host.root / "out"
    assert [read_at(output, block) for block in (3, 5, 300)] == [
        pattern(3),
        bytes(4096),
        pattern(300),
    ]
    info = output.stat()
    assert (info.st_size, info.st_mode & 0o777) == (writer.data_blocks * 4096, 0o600)
    assert info.st_blocks * 512 < 1 << 20
    assert host.image.stat().st_mtime_ns == before
    command = [sys.executable, "-m", "dshield", "image", "export", "ssd.img", "-", "-d", "key"]
    assert subprocess.run(command, capture_output=True, check=True).stdout == output.read_bytes()


def test_export_overwrites_nothing_by_accident(host):
    (host.root / "link").hardlink_to("ssd.img")
    for output in ("ssd.img --force", "link --force", "key2", "dev --force", "nowhere/out"):
        host.run(f"image export ssd.img {output} -d key", code=1)
    host.run("image export ssd.img out -d key2", code=2)
    assert not (host.root / "out").exists()
    host.run("image export ssd.img key2 -d key --force")


def test_export_saves_all_but_the_bad_blocks(host):
    host.run("image tamper flip ssd.img 4 -q")
    assert "bad block 4 " in host.run("image export ssd.img out -d key", code=6).out
    assert [read_at(host.root / "out", block) for block in (3, 4)] == [pattern(3), bytes(4096)]


def test_a_header_backup_opens_an_image_that_has_none(host):
    host.run("header backup CARD saved")
    host.run("erase CARD -q")
    host.run("image verify ssd.img -d key", code=4)
    assert "checked 3 blocks" in host.run("image verify ssd.img -d key --header saved").out


@pytest.mark.parametrize(("image", "code"), [("missing", 1), ("dev", 1), ("key2", 4)])
def test_other_files_are_refused(host, image, code):
    host.run(f"image verify {image} -d key", code=code)


@pytest.mark.parametrize(
    ("how", "expected"), [("flip ssd.img 4 --bit 32767", [4]), ("swap ssd.img 3 300", [3, 300])]
)
def test_tampering_needs_consent_is_found_and_can_be_undone(host, how, expected):
    host.run(f"image tamper {how}", code=1)
    host.run(f"image tamper {how} --batch-mode")
    assert bad(host) == [(block, 1) for block in expected]
    host.run(f"image tamper {how}", typed=b"YES\n")
    host.run("image verify ssd.img -d key")


def test_a_replayed_block_is_found_with_or_without_its_leaf(host, writer):
    host.snapshot()
    host.run("image tamper replay ssd.img 300 --from old.img -q", code=1)
    writer.fill([3, 4, 300])
    writer.superblock(generation=2)
    host.run("image tamper replay ssd.img 4 --from old.img -q --data-only")
    host.run("image tamper replay ssd.img 300 --from old.img -q")
    assert bad(host) == [(4, 1), (256, 128)]


@pytest.mark.parametrize(
    "how", ["flip ssd.img -1", "swap ssd.img 3 99999", "flip ssd.img 3 --bit -1"]
)
def test_tampering_stays_inside_the_volume(host, how):
    host.run(f"image tamper {how} -q", code=1)
    host.run("image verify ssd.img -d key")


def test_notes_stay_out_of_an_export_when_stderr_is_closed(tmp_path):
    export = [*DSHIELD, "image", "export", unpack("v1-crashed", tmp_path), "-"]
    key = f"{PASSPHRASE}\n".encode()
    usual = subprocess.run(export, input=key, capture_output=True, check=True)
    closed = subprocess.check_output(["sh", "-c", '"$@" 2>&-', "sh", *export], input=key)
    assert b"not locked" in usual.stderr
    assert closed == usual.stdout
