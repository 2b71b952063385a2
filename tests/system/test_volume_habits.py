"""Mishaps that people have had with other encrypted disks, healing and keys, on the card."""

import os
import random
import subprocess

import pytest

from dshield.image import Layout, tamper
from machine import DSHIELD, Machine
from volumes import BLOCK, CHEAP_KEY, Volume, stored_blocks

pytestmark = pytest.mark.slow

MIB = 1 << 20
HUGE_SSD = 2 << 40
ODD_SSD = (1 << 30) + 512
DATA = random.Random(1).randbytes(8 * BLOCK)


def blank(path, size):
    with path.open("ab") as file:
        file.truncate(size)


def fresh(volume, options=""):
    """An unlocked volume whose first blocks hold DATA."""
    volume.format(options)
    volume.unlock(options)
    volume.write(0, DATA)


@pytest.fixture(scope="module")
def machine(tmp_path_factory, device):
    if device:
        pytest.skip("needs the simulator, for its SSD images")
    directory = tmp_path_factory.mktemp("habits")
    blank(directory / "huge.img", HUGE_SSD)
    blank(directory / "odd.img", ODD_SSD)
    options = ("--sector-size", 512, "--control", "control.sock", "--tpm", "tpm")
    with Machine(directory, "--ssd", "huge.img", "--ssd", "odd.img", *options) as booted:
        yield booted


@pytest.fixture
def huge(machine):
    return Volume(machine, "/dev/nvme0", "huge.img")


@pytest.fixture
def odd(machine):
    return Volume(machine, "/dev/nvme1", "odd.img")


def test_format_leaves_no_old_signature_or_data(odd):
    odd.format()
    odd.inject("store-cache")
    md = bytes.fromhex("fc4e2ba9 01000000").ljust(144, b"\0")
    md_at = (ODD_SSD - 8192) // BLOCK * BLOCK
    old = {
        4 * MIB + BLOCK: b"an old file",
        500 * MIB: b"an old file",
        16384: b"SKUL\xba\xbe\0\2".ljust(256, b"\0") + (16384).to_bytes(8, "big"),
        md_at: md + (md_at // 512).to_bytes(8, "little"),
        ODD_SSD - 512: b"EFI PART",
    }
    with odd.image.open("r+b") as image:
        for offset, content in old.items():
            os.pwrite(image.fileno(), content, offset)
        assert "crypto_LUKS" in odd.run("wipefs odd.img").stdout
        odd.format()
        odd.inject("store-cache")
        left = [os.pread(image.fileno(), len(content), offset) for offset, content in old.items()]
    assert left == [bytes(len(content)) for content in old.values()]
    assert odd.run("wipefs --noheadings --output TYPE odd.img").stdout.split() == ["dos"]


def test_a_2_tib_drive_formats_without_being_wiped(huge):
    huge.format()
    assert huge.image.stat().st_blocks * 512 < MIB
    huge.unlock()
    blocks = huge.blocks()
    assert blocks * BLOCK > 0.975 * HUGE_SSD
    assert [huge.read(block) for block in (0, blocks // 2, blocks - 1)] == [bytes(BLOCK)] * 3


def test_a_2_tib_volume_takes_ext4_and_scrubs_only_what_is_stored(huge):
    huge.format()
    huge.unlock()
    huge.run(f"mkfs.ext4 -q -T largefile4 -O sparse_super2 -J size=4 -G 4096 {huge.disk}")
    assert huge.dshield("scrub", "--json").json()["checked_blocks"] < 1 << 16


def test_discarded_data_stays_gone(odd):
    data = random.Random(2).randbytes(16 * MIB)
    odd.format()
    odd.unlock()
    assert odd.status()["discards"] is True
    odd.write(0, data)
    middle = range(6 * MIB // BLOCK, 10 * MIB // BLOCK)
    old = b"".join(map(odd.ciphertext, middle))
    odd.run(f"blkdiscard -f --offset 6M --length 4M {odd.disk}")
    odd.lock()
    odd.overwrite(odd.drive_block(middle[0]), old)
    odd.unlock()
    assert odd.read(0, len(data) // BLOCK) == data[: 6 * MIB] + bytes(4 * MIB) + data[10 * MIB :]


def test_a_volume_in_use_is_refused_with_its_holder(odd):
    fresh(odd)
    refused = f"dshield lock {odd.disk} && exit 99 || test $? = 5"
    opened = odd.run(f"sleep 600 <{odd.disk} & trap 'kill $!' EXIT; {refused}")
    assert "open in sleep (pid" in opened.stderr
    mapped = odd.run(f"""
        dmsetup create --noudevsync held --table '0 8 linear {odd.disk} 0'
        trap 'dmsetup remove --noudevsync held' EXIT
        {refused}
    """)
    assert "held by dm-0" in mapped.stderr
    assert odd.read(0, 8) == DATA


def test_a_reset_carries_on_and_a_suspend_needs_only_an_unlock(odd):
    fresh(odd)
    odd.run(f"""
        mkfs.ext4 -q -F -b 4096 {odd.disk} 16M
        mkdir -p /tmp/mnt && mount {odd.disk} /tmp/mnt
        echo before >/tmp/mnt/file && sync
        nvme reset {odd.controller}
        echo after >>/tmp/mnt/file && sync
    """)
    for command in ("lock", "format --batch-mode --key-file key"):
        assert "mounted on /tmp/mnt" in odd.machine.dshield(f"{command} {odd.disk}", 5).stderr

    odd.inject("power-cycle")
    odd.run(f"nvme reset {odd.controller}")  # As the driver does at wake-up.
    odd.wait_for_state("locked")
    assert "powered on" in odd.status()["reason"]
    assert odd.run(f"dd if={odd.disk} of=/dev/null iflag=direct bs=4k count=1", None).status
    odd.run("umount /tmp/mnt")
    assert "crash" in odd.unlock().stderr
    back = odd.run(f"mount {odd.disk} /tmp/mnt; cat /tmp/mnt/file; umount /tmp/mnt")
    assert back.stdout == "before\nafter\n"


def test_format_follows_the_device_and_not_its_name(huge, odd):
    huge.format()
    fresh(odd)
    status = odd.status()
    link = "/dev/disk/by-id/nvme-" + "{model} {serial}".format_map(status).replace(" ", "_")
    odd.run(f"mkdir -p /tmp/crossed; cp -a {odd.controller} /tmp/crossed/nvme0")
    odd.run(f"cp -a {odd.disk} /tmp/crossed/nvme0n1; dshield lock /tmp/crossed/nvme0n1")
    before = [stored_blocks(volume.image) for volume in (huge, odd)]
    for name in ("/tmp/crossed/nvme0", link, f"UUID={status['uuid']}"):
        said = odd.machine.dshield(f"format '{name}' --key-file key", 1).stderr
        facts = (odd.controller, status["ssd"]["model"], status["ssd"]["serial"], status["uuid"])
        assert all(fact in said for fact in (*facts, "1 GiB")), said
    assert [stored_blocks(volume.image) for volume in (huge, odd)] == before


def test_an_overwritten_start_of_the_drive_is_repaired(odd):
    anchor = "--anchor anchor"
    fresh(odd, anchor)
    odd.lock()
    odd.dshield("header backup", "header --force")
    older = odd.save_image("older.img")
    odd.overwrite(0, bytes(5 * MIB))
    assert odd.status()["header"]["copies"] == {"A": "damaged", "B": "damaged", "C": "ok"}
    said = odd.unlock(anchor).stderr
    assert "header copy A" in said
    assert "superblock" in said
    assert odd.read(0, 8) == DATA
    odd.lock()
    verified = odd.machine.dshield(f"image verify odd.img -d key --json {anchor}").json()
    assert verified["damaged_copies"] == []

    with older.open("rb") as file:
        odd.overwrite(0, file.read(32 * MIB))
        file.seek((odd.layout.drive_blocks - 64) * BLOCK)
        odd.overwrite(odd.layout.drive_blocks - 64, file.read())
    for block in (0, 1024, odd.layout.drive_blocks - 64):
        odd.overwrite(block, bytes(BLOCK))
    assert "damaged or missing" in odd.unlock(anchor, 4).stderr
    odd.dshield("header restore", "header --key-file key")
    assert "rollback" in odd.unlock(f"{anchor} --accept-old-header", 6).stderr


def test_scrub_and_the_offline_reader_name_the_same_damage_and_it_heals(odd):
    fresh(odd)
    odd.write(300, DATA)
    odd.write(20000, DATA)
    odd.lock()
    tamper.flip(odd.image, 5)
    for level, index, copy in ((1, 2, 0), (2, 1, 0), (2, 1, 1)):
        for slot in (0, 1):
            odd.overwrite(odd.layout.node_block(level, index, slot, copy), bytes(BLOCK))
    expected = [
        {"first": 5, "count": 1, "cause": "data"},
        {"first": 256, "count": 128, "cause": "tree"},
        {"first": 16384, "count": 16384, "cause": "tree"},
    ]
    assert (
        odd.machine.dshield("image verify odd.img -d key --json", 6).json()["bad_ranges"]
        == expected
    )
    odd.unlock()
    assert odd.machine.dshield(f"scrub {odd.disk} --json", 6).json()["bad_ranges"] == expected
    odd.write(5, DATA[5 * BLOCK : 6 * BLOCK])
    for bad in expected[1:]:
        odd.run(f"blkdiscard -f -o {bad['first'] * BLOCK} -l {bad['count'] * BLOCK} {odd.disk}")
    odd.machine.dshield(f"scrub {odd.disk}")
    assert (odd.read(0, 8), odd.read(300), odd.read(20000)) == (DATA, bytes(BLOCK), bytes(BLOCK))
    odd.lock()
    odd.machine.dshield("image verify odd.img -d key")


def test_a_format_cut_short_can_be_repeated(huge):
    huge.format()
    huge.run(f"""python3 - <<'END'
import os, dshield
from dshield.volume.argon import Pbkdf
card = dshield.Card("{huge.controller}")
card.commands.format = lambda it, send=card.commands.format: send(it) or os._exit(0)
card.format(b"never stored", pbkdf=Pbkdf(32, 1))
END""")
    huge.inject("power-cycle")
    huge.run(f"nvme reset {huge.controller}")
    huge.wait_for_state("unformatted")
    huge.dshield("format", f"--key-file key --batch-mode {CHEAP_KEY}")
    huge.unlock()
    assert huge.read(0) == bytes(BLOCK)


def test_changed_pcrs_fall_back_to_the_passphrase_until_enrolled_again(odd):
    odd.format()
    odd.dshield("key add", "--key-file key --tpm --tpm-pcrs 0,7")
    odd.run("tpm2_pcrextend -T device:/dev/tpmrm0 7:sha256=" + "ab" * 32)
    assert "PCRs changed" in odd.run(f"dshield unlock {odd.controller} <key").stderr
    odd.dshield("key add", "--key-file key --tpm")
    odd.lock()
    odd.dshield("unlock")
    assert "needs no TPM" in odd.dshield("key remove", "--key-file key", 1).stderr


def test_keys_change_under_a_running_volume_and_its_anchor_follows(odd):
    odd.format("--anchor anchor")
    odd.unlock("--anchor anchor")
    odd.write(0, DATA)
    anchor, paper = (odd.machine.directory / name for name in ("anchor", "paper"))
    odd.dshield("header backup", "header --force")
    paper.write_text(odd.dshield("key add", "--key-file key --recovery").stdout)
    saved = []
    for writes in (False, False, True):
        if writes:
            odd.write(8, DATA)
        odd.dshield("anchor refresh", "--if-written")
        saved.append(anchor.read_text())
    assert saved[0] == saved[1] != saved[2]
    odd.lock()
    odd.dshield("unlock", "--key-file paper --anchor anchor")
    odd.lock()
    odd.dshield("erase", "--batch-mode")
    assert odd.status()["state"] == "unformatted"
    odd.dshield("header restore", "header")
    assert "generation 1" in odd.unlock("--anchor anchor", 6).stderr
    odd.unlock("--anchor anchor --accept-old-header")
    assert odd.read(0, 16) == DATA * 2
    odd.format()
    assert "another volume" in odd.dshield("header restore", "header -d key", 1).stderr


def test_a_volume_moves_from_an_odd_sized_ssd_to_one_with_larger_sectors(odd):
    odd.format()
    odd.unlock()
    blocks = odd.blocks()
    assert (blocks, odd.status()["ssd"]["sector_size"]) == (Layout(1 << 18).data_blocks, 512)
    odd.write(blocks - 8, DATA)
    odd.lock()
    directory = odd.machine.directory
    blank(odd.save_image("larger.img"), 2 << 30)
    export = [*DSHIELD, "image", "export", "larger.img", "plain.img", "--key-file", "key"]
    subprocess.run(export, cwd=directory, check=True)
    with (directory / "plain.img").open("rb") as plain:
        plain.seek((blocks - 8) * BLOCK)
        assert plain.read() == DATA

    with odd.save_image("short.img").open("r+b") as short:
        short.truncate(512 * MIB)
    odd.machine.shutdown()
    ssds = ("--ssd", "larger.img", "--ssd", "short.img", "--sector-size", 4096)
    with Machine(directory, *ssds) as other:
        moved = Volume(other)
        moved.unlock()
        assert (moved.blocks(), moved.read(blocks - 8, 8)) == (blocks, DATA)
        said = Volume(other, "/dev/nvme1").unlock(status=4).stderr
        assert str(1 << 30) in said
        assert str(512 * MIB) in said
