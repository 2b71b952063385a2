"""Bad blocks, tearing SSDs and format 1 volumes, through the card and the `dshield` command."""

import random
import shutil

import pytest

from dshield.format.layout import superblock_blocks
from dshield.image.offline import open_volume
from machine import Machine
from stored_volumes import DIRECTORY, PASSPHRASE, expected_blocks, unpack
from volumes import BLOCK, Volume, stored_blocks

DATA = random.Random(1).randbytes(8 * BLOCK)
FORGET_ANCHORS = "rm -f /var/lib/dshield/*.anchor"


@pytest.fixture(scope="module")
def machine(tmp_path_factory, device):
    """Its SSD starts with 512-byte sectors, which it can tear, and offers larger ones."""
    if device:
        pytest.skip("needs the simulator, for its SSD's image and faults")
    options = ["--ssd", "ssd.img", "--size", "32M", "--control", "control.sock"]
    options += ["--sector-size", 512, "--card-option=--not-atomic"]
    options += ["--card-option=--both-sector-sizes"]
    with Machine(tmp_path_factory.mktemp("format2"), *options) as booted:
        yield booted


@pytest.fixture
def card(machine):
    yield Volume(machine)
    machine.inject("media-error off")


@pytest.fixture
def written(card):
    card.format()
    card.unlock()
    card.write(0, DATA)
    return card


def power_cycle(card):
    card.inject("power-cycle")
    card.run(f"nvme reset {card.controller}")
    card.wait_for_state("locked")


def superblock_of(card):
    with open_volume(card.image, PASSPHRASE.encode(), accept_rollback=True) as volume:
        return volume.superblock


def assert_holds(card, name):
    expected = expected_blocks(name)
    assert card.read(0, 300) == b"".join(expected.get(n, bytes(BLOCK)) for n in range(300))
    assert card.read(max(expected)) == expected[max(expected)]
    assert card.dshield("scrub", "--json").json()["checked_blocks"] == len(expected)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name == "v1-crashed" else pytest.mark.slow)
        for name in sorted(path.name.removesuffix(".img.xz") for path in DIRECTORY.glob("*.img.xz"))
    ],
)
def test_a_stored_volume_opens_whole_with_its_backup_and_anchor(card, name):
    directory = card.machine.directory
    card.run(FORGET_ANCHORS)  # The stored volumes share a UUID.
    card.restore_image(unpack(name, directory))
    power_cycle(card)
    card.dshield("header backup", "header --force")
    anchor = DIRECTORY / f"{name}.anchor"
    option = (
        f"--anchor {shutil.copy(anchor, directory).rpartition('/')[2]}" if anchor.exists() else ""
    )

    said = card.unlock(option).stderr
    assert ("crash" in said, "now has format 2" in said) == ("crashed" in name, "v1" in name)
    status = card.status()
    assert (status["format_version"], status["migrated"]) == (2, "v1" in name)
    assert status["journal"] is not status["ssd"]["atomic_writes"]
    assert_holds(card, name)
    card.write(400, DATA)
    card.run(f"blkdiscard -f -o {400 * BLOCK} -l {len(DATA)} {card.disk}")
    card.lock()

    card.dshield("header restore", "header --key-file key")
    card.unlock(option)
    assert_holds(card, name)
    card.lock()
    with open_volume(card.image, PASSPHRASE.encode(), anchor=(option and anchor) or None) as volume:
        assert {n: volume.read_block(n) for n in expected_blocks(name)} == expected_blocks(name)
        assert volume.verify().damaged_copies == []


def test_format_takes_large_sectors_and_so_needs_no_journal(card):
    card.machine.run("true")
    was_small = card.status()["ssd"]["sector_size"] == 512
    assert ("to 4096-byte sectors" in card.format().stderr) == was_small
    card.unlock()
    status = card.status()
    assert (status["ssd"]["sector_size"], status["journal"]) == (4096, False)


@pytest.mark.slow
def test_scrub_mends_a_node_and_a_header(written):
    written.lock()
    written.unlock()
    top = written.layout.node_block(2, 0, superblock_of(written).root[12] & 1, copy=1)
    written.inject("store-cache")
    for block in (top, 1024):
        written.overwrite(block, bytes(BLOCK))
    report = written.dshield("scrub", "--json").json()
    assert (report["checked_blocks"], report["mended_blocks"]) == (8, 2)
    assert written.status()["mended_blocks"] == 1
    assert "mended-blocks" in written.dshield("doctor", "--json", None).stdout
    written.lock()
    assert (
        written.machine.dshield("image verify ssd.img -d key --json").json()["damaged_copies"] == []
    )


@pytest.mark.slow
@pytest.mark.parametrize("place", ["superblock", "leaf", "log"])
def test_an_unwritable_block_is_named_and_the_volume_goes_on(written, place):
    written.lock()
    layout, tail = written.layout, superblock_of(written).tail
    blocks = {
        "superblock": [1056],
        # The slot that holds nothing yet.
        "leaf": [
            block
            for block in (layout.node_block(1, 0, slot) for slot in (0, 1))
            if block * BLOCK not in stored_blocks(written.image)
        ],
        "log": [layout.log_block(tail + 1)],
    }
    (block,) = blocks[place]
    written.inject(f"media-error write {block}")
    written.unlock()
    for first in (8, 16, 24):
        written.write(first, DATA)
    written.checkpoint()
    status = written.status()
    assert (status["state"], status["unwritable_blocks"]) == ("unlocked", [block])
    assert f"its blocks: {block}" in written.dshield("doctor", "--json", None).stdout
    written.lock()
    written.unlock()
    assert written.read(0, 32) == DATA * 4


@pytest.mark.slow
def test_one_copy_of_the_log_is_enough_and_the_loss_of_both_is_said(card):
    card.format()
    card.unlock()
    unswept = card.save_image("unswept.img").read_bytes()
    for first in (0, 8, 16):
        card.write(first, DATA)
    card.sync()
    power_cycle(card)
    # An idle card soon sweeps its log into the tree: go back to before that.
    for block in superblock_blocks(card.layout.drive_blocks):
        card.overwrite(block, unswept[block * BLOCK :][:BLOCK])
    crashed = card.save_image("crashed.img")
    tail = superblock_of(card).tail
    card.overwrite(card.layout.log_block(tail, 0), bytes(BLOCK))
    card.inject(f"media-error read {card.layout.log_block(tail + 1, 1)}")
    assert "crash" in card.unlock().stderr
    assert card.read(0, 24) == DATA * 3
    card.lock()

    card.restore_image(crashed)
    card.run(FORGET_ANCHORS)
    for copy in (0, 1):
        card.overwrite(card.layout.log_block(tail, copy), bytes(BLOCK))
    power_cycle(card)
    for said in (
        card.unlock(status=6),
        card.machine.dshield("image verify ssd.img -d key", 6),
    ):
        assert f"log block {tail} " in said.stderr
    card.unlock("--accept-rollback")
    assert card.read(8, 16) == DATA * 2
