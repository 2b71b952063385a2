"""What `image mount` serves. tests/system/test_image_mount_in_guest.py mounts it."""

import errno
import random

import pytest

from dshield.image import tamper
from dshield.image.drive import Drive
from dshield.image.mount import VolumeFile
from dshield.image.offline import open_volume
from dshield.volume.credentials import Credentials
from stored_volumes import BLOCK, LAST_BLOCK, PASSPHRASE, expected_blocks, unpack

KEY = Credentials(PASSPHRASE.encode)
SIZE = (LAST_BLOCK + 1) * BLOCK


@pytest.mark.parametrize("name", ["v1-clean", "v1-crashed"])
def test_any_range_of_bytes_reads_as_it_was_written(tmp_path, name):
    blocks, rng = expected_blocks(name), random.Random(1)
    whole = b"".join(blocks.get(number, bytes(BLOCK)) for number in range(LAST_BLOCK + 1))
    with open_volume(unpack(name, tmp_path), KEY) as volume:
        file = VolumeFile(volume, pytest.fail)
        assert file.getattr("/volume")["st_size"] == SIZE
        for block in [*blocks, 2, 128, LAST_BLOCK + 1, LAST_BLOCK + 9]:
            offset = max(0, block * BLOCK + rng.randrange(-BLOCK, BLOCK))
            for size in (0, 1, BLOCK, rng.randrange(40 * BLOCK)):
                assert file.read("/volume", size, offset, 0) == whole[offset : offset + size]


def test_a_bad_block_fails_every_read_that_touches_it_and_is_named_once(tmp_path):
    image, said = unpack("v1-clean", tmp_path), []
    tamper.flip(str(image), 4, 0)
    with open_volume(image, KEY) as volume:
        file = VolumeFile(volume, said.append)
        for size, offset in ((1, 5 * BLOCK - 1), (8 * BLOCK, 0), (2, 4 * BLOCK - 1)):
            with pytest.raises(OSError, match="block 4 ") as failure:
                file.read("/volume", size, offset, 0)
            assert failure.value.errno == errno.EIO
        assert file.read("/volume", BLOCK, 5 * BLOCK, 0) == expected_blocks("v1-clean")[5]
    assert len(said) == 1


def test_only_what_is_asked_for_is_read(tmp_path, monkeypatch):
    read, counts = Drive.read, []

    def counting_read(drive, block, count=1):
        counts.append(count)
        return read(drive, block, count)

    with open_volume(unpack("v1-clean", tmp_path), KEY) as volume:
        monkeypatch.setattr(Drive, "read", counting_read)
        VolumeFile(volume, pytest.fail).read("/volume", 10, 127 * BLOCK, 0)
        assert sum(counts) == volume.layout.levels + 1


@pytest.mark.parametrize(
    ("directory", "cause"),
    [("missing", "No such file"), ("key", "Not a directory"), (".", "not empty"), ("/", "mounted")],
)
def test_a_wrong_directory_is_refused_before_the_passphrase(host, directory, cause):
    assert cause in host.run(f"image mount ssd.img {directory}", code=1).err
