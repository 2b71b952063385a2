"""What protects a volume with no option, and moving a disk in, with the real card under Linux."""

import json
import random

import pytest

from volumes import BLOCK, wait_until

OLD, NEW = b"old." * (BLOCK // 4), b"new." * (BLOCK // 4)


def anchor_of(volume):
    path = volume.machine.directory / "ssd.img.host" / f"{volume.status()['uuid']}.anchor"
    return lambda: json.loads(path.read_text())["checkpoint"]


def test_the_anchor_follows_writes_and_refuses_an_older_drive_after_a_power_cut(small):
    small.format()
    small.unlock()
    small.write(0, OLD)
    small.dshield("anchor refresh")
    older, place = small.save_image("older.img"), anchor_of(small)
    before = place()
    (small.machine.directory / "block.in").write_bytes(NEW)
    small.run(f"dd if=block.in of={small.disk} bs={BLOCK} oflag=direct")  # It sends no Flush.
    wait_until(lambda: place() > before)

    small.inject("power-cycle")
    newer = small.save_image("newer.img")
    small.restore_image(older)
    small.run(f"nvme reset {small.controller}")
    small.wait_for_state("locked")
    assert "older than its anchor" in small.unlock(status=6).stderr
    small.machine.dshield("image verify small.img -d key", 6)
    small.restore_image(newer)
    assert "crash" in small.unlock().stderr
    assert small.read(0) == NEW
    assert small.keepers()
    small.lock()
    wait_until(lambda: not small.keepers())


@pytest.mark.slow
def test_an_ssd_that_drops_its_link_cannot_cut_the_log_short(small):
    small.format()
    small.unlock()
    small.write(0, OLD)
    older = small.save_image("older.img")
    small.write(0, NEW)
    small.inject("remove")
    small.wait_for_state("no-ssd")
    newer = small.save_image("newer.img")
    small.restore_image(older)
    small.inject("insert")
    small.wait_for_state("locked")
    assert "rollback" in small.unlock(status=6).stderr
    small.run("rm /var/lib/dshield/*.anchor")
    assert "the card remembers" in small.unlock(status=6).stderr
    small.restore_image(newer)
    small.unlock()
    assert small.read(0) == NEW


@pytest.mark.slow
def test_a_full_disk_keeps_neither_the_owner_out_nor_the_anchor_back(small):
    small.format()
    small.run("mount -t tmpfs -o size=16k full /var/lib/dshield")
    try:
        small.unlock()
        small.lock()
        older = small.save_image("older.img")
        small.run("! cat /dev/zero >/var/lib/dshield/filler")
        assert "space" not in small.unlock().stderr
        small.write(0, NEW)
        assert small.dshield("lock").stderr == ""
        small.restore_image(older)
        small.machine.dshield("image verify small.img -d key", 6)
    finally:
        small.run("umount -l /var/lib/dshield")


@pytest.mark.slow
def test_lock_names_a_mount_in_a_container_and_from_one(small):
    small.format()
    small.unlock()
    refused = f"dshield lock {small.controller} && exit 99 || test $? = 5"
    said = small.run(f"""
        mkfs.ext4 -q -b 4096 {small.disk} 8M
        mkdir -p /tmp/inside && mkfifo /tmp/mounted
        unshare -m sh -c 'mount {small.disk} /tmp/inside; echo >/tmp/mounted; exec sleep 600' &
        trap 'kill $!; wait' EXIT
        read -r </tmp/mounted
        {refused}
        unshare --mount --pid --fork --mount-proc bash -c '{refused}'
    """).stderr
    assert "mounted on /tmp/inside in the mount namespace of sleep (pid" in said
    assert "ext4 on nvme1n1 is mounted out of sight" in said


@pytest.mark.slow
def test_import_writes_only_data_and_leaves_nothing_of_what_was_there(small):
    data = random.Random(3).randbytes(3 * BLOCK - 100)
    with (small.machine.directory / "plain.img").open("wb") as plain:
        plain.write(NEW + bytes(BLOCK))
        plain.seek(3000 * BLOCK)
        plain.write(data)
    small.format()
    small.unlock()
    before = small.counters()["written_blocks"]
    small.dshield("import", "plain.img")
    assert small.counters()["written_blocks"] - before == 4
    small.write(1, OLD)
    small.write(5000, OLD)
    assert "not empty" in small.dshield("import", "plain.img", 1).stderr
    small.run(f"cat plain.img | dshield import {small.controller} - --batch-mode")
    assert small.read(0, 2) + small.read(5000) == NEW + bytes(2 * BLOCK)
    assert small.read(3000, 3) == data + bytes(100)
