"""Volumes that the card wrote in each format open, and always will."""

import pytest

from dshield.device.vendor import RollbackError
from dshield.image import Content
from dshield.image.offline import open_volume
from stored_volumes import DIRECTORY, PASSPHRASE, expected_blocks, unpack


@pytest.mark.parametrize("name", ["v1-clean", "v1-crashed", "v2-clean", "v2-crashed"])
def test_a_stored_volume_holds_what_was_written(tmp_path, name):
    image = unpack(name, tmp_path)
    for key in (PASSPHRASE.encode(), (DIRECTORY / f"{name[:2]}-recovery-key.txt").read_bytes()):
        with open_volume(image, key) as volume:
            assert (volume.replayed_records > 0) == name.endswith("crashed")
            found = {
                block: volume.read_block(block)
                for extent in volume.extents()
                if extent.kind is not Content.ZEROS
                for block in range(extent.first, extent.first + extent.count)
            }
            assert (found, volume.damaged_copies) == (expected_blocks(name), [])


def test_a_stored_anchor_accepts_its_volume_and_no_other_history(tmp_path):
    anchor, key = DIRECTORY / "v1-clean.anchor", PASSPHRASE.encode()
    with open_volume(unpack("v1-clean", tmp_path), key, anchor=anchor) as volume:
        assert volume.superblock.checkpoint.clean
    # It was unlocked again without the anchor.
    crashed = unpack("v1-crashed", tmp_path)
    with pytest.raises(RollbackError), open_volume(crashed, key, anchor=anchor):
        pass


def test_a_stored_anchor_of_format_2_accepts_its_volume_and_a_later_unlock(tmp_path):
    anchor, key = DIRECTORY / "v2-clean.anchor", PASSPHRASE.encode()
    for name in ("v2-clean", "v2-crashed"):
        with open_volume(unpack(name, tmp_path), key, anchor=anchor) as volume:
            assert volume.superblock.checkpoint.clean == (name == "v2-clean")


def test_a_header_backup_opens_a_stored_volume_that_has_lost_both_headers(tmp_path):
    image, backup = unpack("v1-clean", tmp_path), tmp_path / "backup"
    with image.open("r+b") as file:
        backup.write_bytes(file.read(4096))
        for block in (0, 1024):
            file.seek(block * 4096)
            file.write(bytes(4096))
    with open_volume(image, PASSPHRASE.encode(), header=backup) as volume:
        assert volume.read_block(0) == expected_blocks("v1-clean")[0]
