"""Resets, power cuts, trim and rollback, as Linux and its programs meet them."""

import random
import time

import pytest

from dshield.image import tamper
from volumes import BLOCK

pytestmark = pytest.mark.slow

OLD, NEW = (random.Random(seed).randbytes(BLOCK) for seed in (1, 2))
FIO = "fio --name=job --ioengine=libaio --direct=1 --iodepth=32 --bsrange=4k-32k --rw=randwrite"


def when_writing(volume):
    """A script that returns once 20 more writes have completed, and more are in flight."""
    block = volume.disk.replace("/dev", "/sys/block")
    return f"""
        read -ra stat <{block}/stat
        goal=$((stat[4] + 20))
        until read -ra stat <{block}/stat && ((stat[4] >= goal && stat[8] > 0)); do
            kill -0 $job
            sleep 0.05
        done
    """


@pytest.fixture(scope="module")
def unlocked(large):
    large.format()
    large.unlock()
    return large


@pytest.mark.parametrize(
    "reset",
    ["echo 1 >{sysfs}/reset_controller", "echo flr >{pci}/reset_method; echo 1 >{pci}/reset"],
    ids=["controller-reset", "function-level-reset"],
)
def test_a_reset_in_mid_io_loses_nothing_and_keeps_the_key(unlocked, reset):
    reset = reset.format(sysfs=unlocked.sysfs, pci=f"{unlocked.sysfs}/device")
    verify = f"--verify=crc32c --verify_state_save=0 --randseed={len(reset)}"
    report = unlocked.run(f"""
        {FIO} --filename={unlocked.disk} --size=4G --io_size=2M {verify} --output-format=json &
        job=$!
        {when_writing(unlocked)}
        {reset}
        wait $job
    """).json()["jobs"][0]
    assert report["error"] == 0
    assert report["read"]["io_bytes"] == report["write"]["io_bytes"] > 0
    assert unlocked.status()["state"] == "unlocked"


def test_unbinding_the_driver_in_mid_io_leaves_every_block_whole(unlocked):
    blocks = 512
    unlocked.write(0, b"a" * blocks * BLOCK)
    unlocked.run(f"""
        address=$(cat {unlocked.sysfs}/address)
        {FIO} --filename={unlocked.disk} --size={blocks * BLOCK} --buffer_pattern=0x62 --loops=999 &
        job=$!
        {when_writing(unlocked)}
        echo $address >/sys/bus/pci/drivers/nvme/unbind
        wait $job || true
        echo $address >/sys/bus/pci/drivers/nvme/bind
    """)
    if unlocked.status()["state"] == "locked":  # Linux shuts the controller down as it unbinds.
        unlocked.unlock()
    data = unlocked.read(0, blocks)
    assert {data[at : at + BLOCK] for at in range(0, len(data), BLOCK)} - {b"a" * BLOCK} == {
        b"b" * BLOCK
    }


def test_discarding_the_whole_volume_takes_little_work(unlocked):
    unlocked.lock()
    unlocked.unlock("--table-size 1M")  # Each discard looks through the table, slowly if simulated.
    places = (0, 12345, unlocked.blocks() - 1)
    for block in places:
        unlocked.write(block, OLD)
    before = unlocked.counters()
    unlocked.run(f"blkdiscard -f {unlocked.disk}")
    after = unlocked.counters()
    assert after["trimmed_blocks"] - before["trimmed_blocks"] == places[-1] + 1
    assert after["ssd_commands"] - before["ssd_commands"] < 10_000  # It has a million leaves.
    assert [unlocked.read(block) for block in places] == [bytes(BLOCK)] * len(places)


def test_trimmed_data_does_not_return_with_its_old_ciphertext(small):
    small.format()
    small.unlock()
    small.write(0, OLD * 12)
    small.lock()
    older = small.save_image("older.img")
    small.unlock()
    small.run(f"blkdiscard -f -o {4 * BLOCK} -l {2 * BLOCK} {small.disk}")
    small.run(f"blkdiscard -f --zeroout -o {6 * BLOCK} -l {2 * BLOCK} {small.disk}")
    small.lock()
    for block in range(4, 8):
        tamper.flip(small.image, block)  # The SSD may have ignored the discard.
        tamper.replay(small.image, older, block, with_leaf=False)
    small.unlock()
    assert small.read(0, 12) == OLD * 4 + bytes(4 * BLOCK) + OLD * 4


@pytest.mark.parametrize("anchor", ["anchor.file", "tpm"])
def test_an_older_drive_is_refused_until_it_is_accepted(small, anchor):
    option = f"--anchor {anchor}"
    small.format(option)
    small.unlock(option)
    small.write(0, OLD)
    small.lock()
    older = small.save_image("older.img")
    small.unlock(option)
    small.write(0, NEW)
    small.lock()
    newer = small.save_image("newer.img")

    small.restore_image(older)
    assert "--accept-rollback" in small.unlock(option, status=6).stderr
    assert "anchor" in small.unlock(status=6).stderr
    small.unlock(f"{option} --accept-rollback")
    assert small.read(0) == OLD
    small.lock()

    # What was the newest drive is now a fork of the accepted one.
    small.restore_image(newer)
    small.unlock(option, status=6)


def test_a_media_error_fails_one_block_and_reaches_the_error_log(small):
    small.format()
    small.unlock()
    small.write(40, OLD * 2)
    small.lock()
    small.unlock()
    small.inject(f"media-error read {small.drive_block(41)}")
    try:
        failed = small.run(f"dd if={small.disk} bs={BLOCK} skip=41 count=1 iflag=direct", 1)
        assert "No data available" in failed.stderr  # Linux's ENODATA, as for any bad sector.
        assert small.read(40) == OLD
    finally:
        small.inject("media-error off")
    log = small.run(f"nvme error-log {small.controller} -o json").json()["errors"]
    assert log[0]["lba"] == 41
    assert small.read(41) == OLD


@pytest.mark.parametrize(("fault", "cure"), [("silence on", "silence off"), ("remove", "insert")])
def test_an_ssd_that_stops_gives_an_error_from_the_card_not_a_timeout(small, fault, cure):
    small.format()
    small.unlock()
    small.write(0, OLD)
    small.lock()
    small.unlock()
    timeouts = "dmesg | grep -c 'nvme.*timeout' || true"
    before = small.run(timeouts).stdout
    small.inject(fault)
    try:
        assert small.run(f"dd if={small.disk} bs={BLOCK} count=1 iflag=direct", 1).stdout == ""
        assert small.run(timeouts).stdout == before
    finally:
        small.inject(cure)
        small.machine.reboot()
    small.unlock()
    assert small.read(0) == OLD


def test_a_stall_of_20_s_costs_neither_the_key_nor_a_write(small):
    small.format()
    small.unlock()
    small.inject("stall 20s all")
    small.write(0, OLD)
    small.lock()
    small.unlock()
    assert small.read(0) == OLD


def wait_for_lines(path, count):
    deadline = time.monotonic() + 600
    while not path.exists() or len(path.read_text().split()) < count:
        assert time.monotonic() < deadline, f"{path} did not grow"
        time.sleep(0.05)


def test_ext4_and_sqlite_keep_every_commit_across_a_power_cut(large):
    """Two writers run on ext4, and tell the host of each commit after it returns."""
    machine, anchor = large.machine, "--anchor cut.anchor"
    machine.require_simulator()
    large.format(anchor)
    large.unlock(anchor)
    large.run(f"""
        mkfs.ext4 -q -b 4096 -E lazy_journal_init=1 {large.disk} 64M
        mkdir -p /tmp/fs && mount {large.disk} /tmp/fs
        sqlite3 /tmp/fs/db 'CREATE TABLE t(n INTEGER PRIMARY KEY, data)'
        for n in $(seq 9999); do
            echo "PRAGMA synchronous=EXTRA; INSERT INTO t VALUES($n, randomblob(9000));"
            echo ".shell echo $n >>committed"
        done | sqlite3 -bail /tmp/fs/db &
        for n in $(seq 9999); do
            seq $n 9000 | dd of=/tmp/fs/file$n bs=1M conv=fsync status=none
            echo $n >>synced
        done &
    """)
    for name in ("committed", "synced"):
        wait_for_lines(machine.directory / name, 12)
    machine.power_cut()
    committed, synced = (
        len((machine.directory / name).read_text().split()) for name in ("committed", "synced")
    )

    assert large.status()["state"] == "locked"
    assert "rollback" not in large.unlock(anchor).stderr
    checks = large.run(f"""
        mkdir -p /tmp/fs && mount {large.disk} /tmp/fs
        sqlite3 /tmp/fs/db 'PRAGMA integrity_check' 'SELECT count(*) FROM t WHERE n <= {committed}'
        for n in $(seq {synced}); do seq $n 9000 | cmp - /tmp/fs/file$n; done
        umount /tmp/fs
        e2fsck -fn {large.disk} >&2
    """)
    assert checks.stdout.split() == ["ok", str(committed)]
    assert large.counters()["integrity_errors"] == 0


def test_shutting_down_in_mid_io_keeps_completed_writes(small):
    small.format()
    small.unlock()
    (small.machine.directory / "block.in").write_bytes(NEW)
    small.run(f"""
        {FIO} --filename={small.disk} --offset=1M --size=2M --loops=999 &
        job=$!
        {when_writing(small)}
        dd if=block.in of={small.disk} bs={BLOCK} oflag=direct  # Completed, but never flushed.
    """)
    small.machine.reboot()
    small.unlock()
    assert small.read(0) == NEW
    assert small.read(256, 512) is not None
