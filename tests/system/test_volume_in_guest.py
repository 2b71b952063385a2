"""Linux, fio and ext4 through the card, and what its SSD holds, with each set of kernels."""

import random
import shutil
from pathlib import Path

import pytest

from dshield.image import tamper
from volumes import BLOCK, CHEAP_KEY, stored_blocks, stored_extents

both_kernels = pytest.mark.parametrize(
    "machine", ["rtl", pytest.param("hls", marks=pytest.mark.slow)], indirect=True
)
CACHED_NODES = 64
TEXT = b"attack at dawn. " * (BLOCK // 16)


def refusal(result):
    """Return the message of a refused command, which must be short and on stderr."""
    assert result.stdout == ""
    assert 1 <= len(result.stderr.splitlines()) <= 2
    return result.stderr.lower()


@both_kernels
def test_an_unformatted_ssd_is_refused_and_left_alone(small):
    assert small.status()["state"] == "unformatted"
    assert "format" in refusal(small.unlock(status=4))
    assert stored_blocks(small.image) == {}


@pytest.mark.slow
@both_kernels
def test_512_gib_formats_with_no_more_writing_than_64_mib(large, small):
    for volume in (large, small):
        volume.format()
    assert 0 < len(stored_blocks(large.image)) == len(stored_blocks(small.image)) <= 68


@both_kernels
def test_a_wrong_passphrase_is_refused_and_changes_nothing(small):
    small.format()
    before = stored_blocks(small.image)
    assert "passphrase" in refusal(small.run(f"echo no | dshield unlock {small.controller}", 2))
    assert small.status()["state"] == "locked"
    assert stored_blocks(small.image) == before


@pytest.mark.slow
@both_kernels
def test_a_missing_ssd_is_named_and_can_be_put_back(small):
    small.format()
    before = stored_blocks(small.image)
    small.inject("remove")
    try:
        small.wait_for_state("no-ssd")
        assert "ssd" in refusal(small.unlock(status=4))
    finally:
        small.inject("insert")
    small.wait_for_state("locked")
    assert stored_blocks(small.image) == before


@both_kernels
def test_format_needs_consent(small):
    small.format()
    before = stored_blocks(small.image)
    result = small.dshield("format", f"--key-file key {CHEAP_KEY}", status=1)
    assert "--batch-mode" in result.stderr
    assert stored_blocks(small.image) == before


@both_kernels
def test_unwritten_blocks_read_as_zeros(large):
    large.format()
    large.unlock()
    blocks = large.blocks()
    for block in (0, blocks // 2, blocks - 8):
        assert large.read(block, 8) == bytes(8 * BLOCK)


@pytest.mark.parametrize("mode", ["basic", pytest.param("pro", marks=pytest.mark.slow)])
@both_kernels
def test_fio_verifies_over_more_metadata_than_the_caches_hold(large, mode):
    shutil.copy(Path(__file__).with_name("verify.fio"), large.machine.directory)
    large.format()
    large.unlock(f"--mode {mode}")
    before = large.counters()
    variables = f"DISK={large.disk} SEED={len(mode)} SPAN={large.blocks() * BLOCK}"
    # Pro differs only in where nodes are cached, so it runs only the job that spreads out most.
    only = "--section=random-4k-depth-32" if mode == "pro" else ""
    jobs = large.run(f"{variables} fio --output-format=json {only} verify.fio").json()["jobs"]
    if mode == "pro":  # A block that was still in the write queue was read with no lookup.
        large.run(f"sync {large.disk} && {variables} fio --verify_only {only} verify.fio")
    counted = {name: value - before[name] for name, value in large.counters().items()}
    large.lock()  # A checkpoint of full, dirty caches must fetch parents as it goes.

    for job in jobs:
        assert job["error"] == 0
        assert job["read"]["io_bytes"] >= job["write"]["io_bytes"] > 0, job["jobname"]
    assert counted["written_blocks"] * BLOCK == sum(job["write"]["io_bytes"] for job in jobs)
    assert counted["integrity_errors"] == 0
    if mode == "basic":
        assert counted["metadata_reads"] > 2 * CACHED_NODES
    else:
        assert counted["hmb_hits"] > 2 * CACHED_NODES


@pytest.mark.slow
@both_kernels
def test_the_same_data_never_gives_the_same_ciphertext(small):
    small.format()
    seen = []
    for _ in range(2):
        small.unlock()
        for _ in range(2):
            small.write(5, TEXT * 2)
            small.sync()
            seen += [small.ciphertext(5), small.ciphertext(6)]
        small.lock()
    # Counter mode would repeat 16 bytes at a time if it reused part of a key stream.
    pieces = [block[at : at + 16] for block in seen for at in range(0, BLOCK, 16)]
    assert len(set(pieces)) == len(pieces)
    assert not any(TEXT[:16] in data for _, data in stored_extents(small.image))


@both_kernels
class TestTampering:
    """One volume, attacked while locked in three places that share no leaf."""

    FLIPPED, SWAPPED, SWAPPED_WITH, REPLAYED = 3, 130, 131, 260
    DATA = random.Random(1).randbytes(270 * BLOCK)

    @pytest.fixture(scope="class")
    @classmethod
    def attacked(cls, small):
        small.format()
        small.unlock()
        small.write(0, cls.DATA)
        small.lock()
        older = small.save_image("older.img")
        small.unlock()
        small.write(cls.REPLAYED, TEXT)
        small.lock()
        tamper.flip(small.image, cls.FLIPPED, bit=8 * BLOCK - 1)
        tamper.swap(small.image, cls.SWAPPED, cls.SWAPPED_WITH)
        tamper.replay(small.image, older, cls.REPLAYED, with_leaf=True)
        small.unlock()
        return small

    def test_each_changed_block_is_an_io_error_and_is_counted(self, attacked):
        count = attacked.counters()["integrity_errors"]
        for block in (self.FLIPPED, self.SWAPPED, self.SWAPPED_WITH, self.REPLAYED):
            assert attacked.read(block) is None
            count, before = attacked.counters()["integrity_errors"], count
            assert count == before + 1

    def test_the_hosts_buffer_gets_none_of_their_data(self, attacked):
        blocks = (self.FLIPPED, self.SWAPPED, self.SWAPPED_WITH, self.REPLAYED)
        script = f"""if True:
            import mmap, os
            disk = os.open("{attacked.disk}", os.O_RDONLY | os.O_DIRECT)
            buffer = mmap.mmap(-1, {BLOCK})
            for block in {blocks}:
                buffer[:] = b"U" * {BLOCK}
                try:
                    os.preadv(disk, [buffer], block * {BLOCK})
                except OSError as error:
                    print(error.errno, set(buffer[:]) <= set(b"U\\0"))
        """
        assert attacked.run(f"python3 -S -c '{script}'").stdout == "5 True\n" * len(blocks)

    def test_other_blocks_still_read(self, attacked):
        for first, count in ((0, 3), (4, 126), (132, 124)):
            assert attacked.read(first, count) == self.DATA[first * BLOCK :][: count * BLOCK]

    def test_scrub_names_the_bad_ranges_and_writes_and_trims_heal_them(self, attacked):
        ranges = attacked.dshield("scrub", "--json", status=6).json()["bad_ranges"]
        assert [(bad["first"], bad["count"]) for bad in ranges] == [(3, 1), (130, 2), (256, 128)]
        attacked.write(self.FLIPPED, TEXT)
        attacked.write(self.SWAPPED, TEXT * 2)
        attacked.run(f"blkdiscard -f -o {256 * BLOCK} -l {128 * BLOCK} {attacked.disk}")
        assert attacked.dshield("scrub", "--json").json()["bad_ranges"] == []
        assert attacked.read(self.FLIPPED) == TEXT
        assert attacked.read(self.REPLAYED) == bytes(BLOCK)


@pytest.mark.slow
@both_kernels
def test_a_full_ext4_survives_lock_and_reboot(large):
    large.format()
    large.unlock()
    large.run(f"""
        mkfs.ext4 -q -b 4096 -m 0 {large.disk} 12M
        mkdir -p /tmp/fs && mount {large.disk} /tmp/fs
        cp -r /usr/share/zoneinfo/Europe /tmp/fs
        head -c 16M /dev/urandom >/tmp/fs/filler 2>filler.error || true
        grep 'No space left' filler.error
        find /tmp/fs -type f -exec md5sum {{}} + >sums
        umount /tmp/fs
    """)
    large.lock()
    if not large.machine.real:
        large.machine.reboot()
    assert large.status()["state"] == "locked"
    large.unlock()
    checked = large.run(f"""
        e2fsck -fn {large.disk} >&2
        mkdir -p /tmp/fs && mount -o ro {large.disk} /tmp/fs
        md5sum --check sums
        umount /tmp/fs
    """)
    assert checked.stdout.count(": OK") > 30
