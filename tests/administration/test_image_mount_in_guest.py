"""A file is copied out of the SSD of a card that crashed, as docs/volumes.md shows."""

import importlib.util
import random
import shutil

import pytest

from machine import Machine
from volumes import Volume

pytestmark = pytest.mark.slow

CONTENT = random.Random(1).randbytes(100_000)
MOUNT = "dshield image mount crashed.img /tmp/plain --key-file key --accept-rollback"
UNTIL_MOUNTED = "until [ -e /tmp/plain/volume ]; do kill -0 $!; sleep 0.2; done"


@pytest.fixture(scope="module")
def rescuer(tmp_path_factory):
    """A machine with crashed.img, whose ext4 has `letter` only in its journal."""
    directory = tmp_path_factory.mktemp("mount")
    (directory / "letter").write_bytes(CONTENT)
    with Machine(directory, "--ssd", "ssd.img", "--size", "32M") as machine:
        volume = Volume(machine)
        volume.format()
        volume.unlock()
        machine.run(f"mkfs.ext4 -q {volume.disk} 8M; mount {volume.disk} /mnt")
        machine.run("cp letter /mnt/old; mount -o remount,ro /mnt; mount -o remount,rw /mnt")
        machine.run("dd if=letter of=/mnt/new conv=fsync; mkdir /tmp/plain")
        volume.save_image("crashed.img")
        machine.run("umount /mnt")
        yield machine


def test_the_file_system_mounts_with_or_without_its_journal(rescuer):
    before = (rescuer.directory / "crashed.img").read_bytes()
    assert "not locked" in rescuer.run(MOUNT).stderr
    assert "Read-only" in rescuer.run("echo >>/tmp/plain/volume", 1).stderr
    rescuer.run("mount -o ro,noload /tmp/plain/volume /mnt; cmp /mnt/old letter; umount /mnt")
    rescuer.run("""
        truncate -s 1G /tmp/changes
        origin=$(losetup -f --show -r /tmp/plain/volume) changes=$(losetup -f --show /tmp/changes)
        dmsetup create rescue --table "0 $(blockdev --getsz $origin) snapshot $origin $changes N 8"
        mount /dev/mapper/rescue /mnt
        cmp /mnt/new letter
        umount /mnt; dmsetup remove --retry rescue; losetup -d $origin $changes
        for _ in $(seq 50); do umount /tmp/plain && break; sleep 0.2; done
        while pgrep -f 'image [m]ount' >/dev/null; do sleep 0.2; done
    """)
    assert (rescuer.directory / "crashed.img").read_bytes() == before


def test_with_pips_library_a_bad_block_is_an_error_and_a_signal_unmounts(rescuer):
    library = rescuer.directory / "pip"
    library.mkdir()
    shutil.copy(importlib.util.find_spec("mfusepy").origin, library)
    rescuer.dshield("image tamper flip crashed.img 0 --batch-mode")
    result = rescuer.run(f"""
        PYTHONPATH=pip FUSE_LIBRARY_NAME=fuse3 {MOUNT} --foreground &
        {UNTIL_MOUNTED}
        grep -q libfuse3 /proc/$!/maps
        head -c 1 /tmp/plain/volume || echo refused
        dd if=/tmp/plain/volume bs=4k skip=1 count=8 status=none | wc -c
        kill $!; wait $!
        ls /tmp/plain
    """)
    assert result.stdout.split() == ["refused", "32768"]
    assert "Input/output error" in result.stderr and "block 0 is not authentic" in result.stderr
