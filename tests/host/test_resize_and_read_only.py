"""The host's side of `resize` and of `unlock --read-only`."""

import os

import pytest
from volume_writer import BLOCK, read_at

from dshield.format.layout import MAX_DRIVE_BLOCKS, GrownLayout, Layout, node_counts

OLD_END, NEW_END = 16384 - 64, 32768 - 64


@pytest.fixture
def copied(host):
    """A volume of 64 MiB on a drive of 128."""
    host.format()
    host.run("header backup CARD old.header")
    os.truncate(host.image, 128 << 20)
    return host


def test_resize_moves_the_last_header_and_stays_locked(copied):
    copied.run("resize CARD -d key")
    status = copied.status()
    assert status["state"] == "locked" and status["size_bytes"] == 115 << 20
    assert status["header"]["copies"] == dict.fromkeys("ABC", "ok")
    assert read_at(copied.image, NEW_END) == read_at(copied.image, 0)
    assert "already" in copied.run("resize CARD -d key").err
    copied.run("unlock CARD -d key")
    copied.run("resize CARD -d key", code=5)


def test_header_from_before_never_lands_among_the_data(copied):
    copied.run("resize CARD -d key")
    copied.run("header restore CARD old.header -q")
    copied.run("key add CARD -d key --new-key-file key2")
    copied.cycle("-d key2")
    copied.run("erase CARD -q")
    assert read_at(copied.image, OLD_END) == read_at(copied.image, OLD_END + 1) == bytes(BLOCK)
    assert read_at(copied.image, NEW_END).startswith(b"DSERASED")


def test_cut_at_any_step_leaves_a_volume_that_opens_and_grows(copied):
    copied.snapshot()
    for steps in range(100):
        copied.put_back()
        copied.move_to(f"host {steps}")
        was_cut = copied.cut_short("resize CARD -d key", steps, tears=True)
        copied.cycle()
        copied.run("resize CARD -d key")
        assert read_at(copied.image, NEW_END) == read_at(copied.image, 0)
        if not was_cut:
            break
    assert steps > 8


def test_too_little_room_is_refused_with_the_size_that_would_do(copied):
    os.truncate(copied.image, (64 << 20) + 16 * BLOCK)
    needed = int(copied.run("resize CARD -d key", code=4).err.split("a drive of ")[1].split()[0])
    assert copied.status()["state"] == "locked"
    os.truncate(copied.image, needed)
    copied.run("resize CARD -d key")


@pytest.mark.parametrize("first", [8192, 262144, 2**27 + 5])
@pytest.mark.parametrize("factor", [1.1, 2, 1000, 10**6])
def test_grown_regions_follow_each_other_inside_the_drive(first, factor):
    blocks = min(int(first * factor), MAX_DRIVE_BLOCKS)
    grown = GrownLayout(Layout(first), blocks)
    sizes = [2 * nodes for nodes in node_counts(grown.data_blocks)]
    regions = [
        *((start, grown.log_blocks) for start in grown.log_starts),
        (grown.data_start, grown.data_blocks),
        (grown.journal_start, grown.journal_blocks),
        *zip(grown.level_starts, sizes, strict=True),
        *zip(grown.mirror_starts[1:], sizes[1:], strict=True),
    ]
    end = grown.spare_start + grown.spare_blocks
    for start, size in sorted(regions):
        assert start >= end
        end = start + size
    assert blocks - 400 < end <= blocks - 64


def test_read_only_unlock_changes_neither_drive_nor_anchor(host):
    host.format()
    host.run("key add CARD -d key --new-key-file key2")
    host.run("unlock CARD -d key")
    host.reboot()
    host.run("key remove CARD -d key2")

    def everything():
        return [path.read_bytes() for path in (host.image, *sorted(host.root.glob("state/**/*.*")))]

    before = everything()
    assert len(before) > 1
    assert "as if recovered" in host.run("unlock CARD -d key --read-only").err
    status = host.status()
    assert status["state"] == "read-only" and "--read-only" in status["reason"]
    assert "no key was changed" in host.run("key add CARD -d key --recovery", code=5).err
    host.run("lock CARD")
    assert everything() == before


def test_read_only_unlock_still_refuses_a_rollback(host):
    host.format()
    host.snapshot()
    host.cycle()
    host.put_back()
    host.run("unlock CARD -d key --read-only", code=6)
