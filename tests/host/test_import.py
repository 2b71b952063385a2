"""`import`, into a file that stands for the mock card's disk."""

import gzip
import os
import random

import pytest
from volume_writer import BLOCK, blank_image, write_at

from dshield.volume import importing

MIB = 1 << 20


@pytest.fixture(autouse=True)
def disk(host, monkeypatch):
    def discard(target, size):
        os.ftruncate(target, 0)
        os.ftruncate(target, size)

    host.format()
    host.run("unlock CARD -d key")
    monkeypatch.setattr(importing, "_discard", discard)
    return blank_image(host.card.disk, host.status()["size_bytes"])


def holds(disk, content):
    return disk.read_bytes() == content.ljust(disk.stat().st_size, b"\0")


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_data_zeros_and_holes_arrives_and_only_data_is_written(host, disk, seed):
    choose = random.Random(seed)
    source = blank_image(host.root / "plain", choose.randrange(8 * MIB, 12 * MIB))
    with source.open("r+b") as file:
        for _ in range(8):
            file.seek(choose.randrange(8 * MIB))
            file.write(choose.choice([choose.randbytes, bytes])(1 << choose.randrange(21)))
        file.seek(0, os.SEEK_END)
        file.write(b"the end" * (seed % 2))
    host.run("import CARD plain")
    content = source.read_bytes()
    assert holds(disk, content)
    data = sum(any(content[at : at + BLOCK]) for at in range(0, len(content), BLOCK))
    assert disk.stat().st_blocks * 512 <= (data + 2) * BLOCK


def test_a_pipe_is_read_to_its_end(host, disk):
    content = bytes(2 * BLOCK) + b"piped"
    host.run("import CARD -", stdin=content)
    assert holds(disk, content)


def test_old_data_goes_only_with_consent_and_never_shows_through(host, disk):
    write_at(disk, 3000, b"old")
    write_at(blank_image(host.root / "plain", 16 * MIB), 1, b"new")
    assert "not empty" in host.run("import CARD plain", code=1).err
    assert holds(disk, bytes(3000 * BLOCK) + b"old")
    host.run("import CARD plain", typed=b"YES\n")
    assert holds(disk, bytes(BLOCK) + b"new")
    blank_image(host.root / "plain", MIB)
    host.run("import CARD plain --batch-mode")
    assert holds(disk, b"")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("missing", "No such file"),
        ("dev", "no disk or image"),
        ("/dev/zero", "no disk or image"),
        ("dev/nvme3n1", "the volume itself"),
        ("empty", "is empty"),
        ("-", "is empty"),
        ("large", "does not fit"),
        ("encrypted", "image export"),
        ("packed", "gzip"),
    ],
)
def test_a_wrong_source_is_refused_before_anything_changes(host, disk, source, said):
    write_at(disk, 0, b"old")
    blank_image(host.root / "empty", 0)
    blank_image(host.root / "large", disk.stat().st_size + 1)
    (host.root / "encrypted").write_bytes(b"DSHIELD\0\2")
    (host.root / "packed").write_bytes(gzip.compress(b"a disk"))
    assert said in host.run(f"import CARD {source} -q", code=1).err
    assert holds(disk, b"old")


def test_a_source_as_large_as_the_volume_fits(host, disk):
    source = blank_image(host.root / "plain", disk.stat().st_size)
    write_at(source, source.stat().st_size // BLOCK - 1, b"x" * BLOCK)
    host.run("import CARD plain")
    assert disk.read_bytes() == source.read_bytes()


@pytest.mark.parametrize("sector", [512, 4096])
def test_a_partition_table_that_linux_will_not_see_is_explained(host, sector):
    (host.root / "plain").write_bytes((bytes(510) + b"\x55\xaa").ljust(sector, b"\0") + b"EFI PART")
    assert ("losetup" in host.run("import CARD plain").err) == (sector == 512)


def test_a_locked_volume_is_refused(host):
    host.run("lock CARD")
    assert "is locked" in host.run("import CARD key", code=5).err
