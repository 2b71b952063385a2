"""The volumes in tests/host/volumes, which the card made and every later release must open.

Never replace them. For a new format version, add a pair: python tests/support/stored_volumes.py v3
"""

import lzma
import shutil
import sys
import tempfile
from pathlib import Path

from machine import Machine
from volumes import BLOCK, Volume

DIRECTORY = Path(__file__).parents[1] / "host/volumes"
PASSPHRASE = "correct horse battery staple"
LAST_BLOCK = 5119
# The action, the first block and the count. The crashed volume has the later steps in its log.
BEFORE_LOCK = [("write", 0, 6), ("write", 126, 4), ("trim", 2, 2), ("write", LAST_BLOCK, 1)]
BEFORE_CRASH = [("write", 1, 2), ("trim", 127, 129), ("write", 200, 1), ("write", 290, 2)]


def content(block, step):
    return f"block {block}, step {step}".encode().ljust(BLOCK, b".")


def expected_blocks(name):
    """Every block that is not zeros."""
    blocks = {}
    steps = BEFORE_LOCK + (BEFORE_CRASH if name.endswith("crashed") else [])
    for step, (action, first, count) in enumerate(steps):
        for block in range(first, first + count):
            blocks[block] = content(block, step) if action == "write" else None
    return {block: data for block, data in blocks.items() if data}


def unpack(name, directory):
    image = directory / f"{name}.img"
    image.write_bytes(lzma.decompress((DIRECTORY / f"{name}.img.xz").read_bytes()))
    return image


def make(version, directory):
    def play(steps, start):
        for step, (action, first, count) in enumerate(steps, start):
            if action == "write":
                volume.write(first, b"".join(content(first + n, step) for n in range(count)))
            else:
                volume.run(f"blkdiscard -f -o {first * BLOCK} -l {count * BLOCK} {volume.disk}")

    def keep(name):
        with (DIRECTORY / f"{version}-{name}.img.xz").open("xb") as file:
            file.write(lzma.compress(volume.image.read_bytes()))

    with Machine(directory, "--ssd", "ssd.img", "--size", "32M") as machine:
        volume = Volume(machine)
        (directory / "key").write_text(PASSPHRASE)
        volume.format()
        recovery_key = volume.run(f"dshield key add {volume.controller} -d key --recovery").stdout
        volume.unlock()
        play(BEFORE_LOCK, 0)
        volume.lock()
        keep("clean")
        [anchor] = directory.glob("ssd.img.host/*.anchor")
        shutil.copy(anchor, DIRECTORY / f"{version}-clean.anchor")
        volume.unlock()
        play(BEFORE_CRASH, len(BEFORE_LOCK))
        machine.power_cut()
        keep("crashed")
    (DIRECTORY / f"{version}-recovery-key.txt").write_text(recovery_key)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(sys.argv[1], Path(scratch))
