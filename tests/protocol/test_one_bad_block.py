"""Each written block of volumes that the real card left goes bad in turn, and the reader copes."""

import os
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from dshield.device.vendor import DamageError, RollbackError
from dshield.errors import DeviceError
from dshield.format.checkpoint import Checkpoint
from dshield.format.layout import FANOUT, Layout, node_counts
from dshield.image import Content, VolumeReader
from dshield.image.drive import Drive
from scenarios import run_scenario
from volumes import BLOCK, stored_blocks

IMAGES = ["locked", "idle", "just-flushed", "writing", "checkpointing"]
UNREADABLE = None


class DamagedDrive(Drive):
    """Shows `damage` in place of some blocks."""

    def __init__(self, path, damage):
        super().__init__(path)
        self.damage = damage

    def read(self, block, count=1):
        data = bytearray(super().read(block, count))
        for at, content in self.damage.items():
            if block <= at < block + count:
                if content is UNREADABLE:
                    raise DeviceError("media error")
                data[(at - block) * BLOCK : (at - block + 1) * BLOCK] = content
        return bytes(data)


@dataclass
class Image:
    path: Path
    key: bytes
    layout: Layout
    anchor: Checkpoint
    #: The versions that each block may have; and may have if it is the damaged one. 0 is zeros.
    flushed: dict[int, set[int]]
    settled: dict[int, set[int]]

    def written(self):
        return sorted(offset // BLOCK for offset in stored_blocks(self.path))

    def block(self, number, suffix=".img"):
        with self.path.with_suffix(suffix).open("rb") as file:
            return os.pread(file.fileno(), BLOCK, number * BLOCK)

    def read(self, damage, **options):
        """Return the version of each block that is not zeros, and the blocks that fail."""
        versions, failing = {}, set()
        with (
            DamagedDrive(self.path, damage) as drive,
            closing(VolumeReader(drive, self.key, self.layout.drive_blocks, **options)) as volume,
        ):
            for extent in volume.extents():
                if extent.kind is Content.BAD:
                    failing.update(range(extent.first, extent.first + extent.count))
                for block, at in enumerate(range(0, len(extent.data), BLOCK), extent.first):
                    assert int.from_bytes(extent.data[at : at + 8], "little") == block
                    versions[block] = int.from_bytes(extent.data[at + 8 : at + 16], "little")
        return versions, failing

    def old_blocks(self, versions, failing, floor):
        return [
            block
            for block in (versions.keys() | floor.keys()) - failing
            if versions.get(block, 0) not in floor.get(block, ())
        ]


@pytest.fixture(scope="module", params=["tearing", pytest.param("atomic", marks=pytest.mark.slow)])
def images(request, tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("damage"), {}
    report = run_scenario(
        "images_to_damage", "--images", folder, seed=1 + (request.param != "tearing")
    )
    versions, floors = defaultdict(lambda: [0]), {"flushed": {}, "settled": {}}
    for word, *fields in map(str.split, report.splitlines()):
        if word == "volume":
            layout, key = Layout(int(fields[0])), bytes.fromhex(fields[1])
        elif word == "change":
            versions[int(fields[0])].append(int(fields[1]))
        elif word == "found":
            block, version = map(int, fields)
            assert version in versions[block][floors["flushed"].get(block, 0) :]
            versions[block] = [version]
            floors["flushed"][block] = floors["settled"][block] = 0
        elif word in floors:
            floors[word] = {block: len(past) - 1 for block, past in versions.items()}
        elif word == "image":
            anchor = Checkpoint(bytes.fromhex(fields[1]), int(fields[2]), clean=False)
            allowed = [
                {block: set(past[floor.get(block, 0) :]) for block, past in versions.items()}
                for floor in floors.values()
            ]
            found[fields[0]] = Image(folder / f"{fields[0]}.img", key, layout, anchor, *allowed)
    return found


def at_stake(layout, block):
    """How many blocks of the volume may fail with this one of the drive."""
    leaves = range(layout.level_starts[0], layout.level_starts[1])
    return FANOUT if block in leaves else int(holds_data(layout, block))


def holds_data(layout, block):
    in_journal = 0 <= block - layout.journal_start < layout.journal_blocks
    return in_journal or 0 <= block - layout.data_start < layout.data_blocks


@pytest.mark.parametrize("name", IMAGES)
def test_one_bad_block_gives_no_old_data_and_costs_at_most_a_leaf(images, name):
    image, costs = images[name], set()
    whole, failing = image.read({}, anchor=image.anchor)
    assert whole and not failing and not image.old_blocks(whole, failing, image.flushed)
    for block in image.written():
        held = image.block(block)
        kinds = {
            "flipped": held[:100] + bytes([held[100] ^ 1]) + held[101:],
            "zeroed": bytes(BLOCK),
            "stale": image.block(block, ".before"),
            "unreadable": UNREADABLE,
        }
        for kind, content in kinds.items():
            for anchor in (None, image.anchor):
                versions, failing = image.read({block: content}, anchor=anchor)
                # The open case: the damaged block is one that a Flush covered just before the cut.
                undone = image.old_blocks(versions, failing, image.flushed)
                assert len(undone) <= holds_data(image.layout, block), (block, kind)
                assert not image.old_blocks(versions, failing, image.settled), (block, kind)
                assert len(failing) <= at_stake(image.layout, block), (block, kind)
                costs.add(len(failing))
    assert {0, 1} <= costs and max(costs) > 100


@pytest.mark.parametrize("name", IMAGES)
def test_the_loss_of_both_copies_is_said_or_undoes_nothing(images, name):
    image, said = images[name], set()
    layout, written = image.layout, set(image.written())
    pairs = {
        ("log", n): [layout.log_block(n, copy) for copy in (0, 1)] for n in range(layout.log_blocks)
    }
    for level, nodes in list(enumerate(node_counts(layout.data_blocks), 1))[1:]:
        for index, slot in ((index, slot) for index in range(nodes) for slot in (0, 1)):
            pairs["node", level, index, slot] = [
                layout.node_block(level, index, slot, copy) for copy in (0, 1)
            ]
    for place, copies in pairs.items():
        if not written.intersection(copies):
            continue
        damage = dict.fromkeys(copies, bytes(BLOCK))
        try:
            versions, failing = image.read(damage, anchor=image.anchor)
        except (DamageError, RollbackError):
            said.add(place[0])
            image.read(damage, accept_rollback=True)
        else:
            assert not image.old_blocks(versions, failing, image.settled), place
    assert "node" in said and ("log" in said or name in ("locked", "checkpointing"))
