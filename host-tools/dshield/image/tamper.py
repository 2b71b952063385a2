"""Changes a volume's SSD behind the card's back, to show that the card notices.

Blocks are numbered as in the volume. No key is needed: the header gives the layout away.
"""

from __future__ import annotations

import os

from dshield.errors import UsageError
from dshield.format.header import Header
from dshield.format.layout import BLOCK_SIZE, FANOUT, require_drive_size
from dshield.image.drive import Drive
from dshield.volume.copies import HeaderCopies

Image = str | os.PathLike[str]


def flip(image: Image, block: int, bit: int = 0) -> None:
    """Inverts one bit of a block's ciphertext. Doing it again undoes it."""
    if not 0 <= bit < 8 * BLOCK_SIZE:
        raise UsageError(f"a block has no bit {bit}", f"Choose from 0 to {8 * BLOCK_SIZE - 1}.")
    with Drive(image, writable=True) as drive:
        at = _locate(drive, block)
        data = bytearray(drive.read(at))
        data[bit // 8] ^= 1 << bit % 8
        drive.write(at, bytes(data))


def swap(image: Image, first: int, second: int) -> None:
    """Exchanges two blocks' ciphertext. Doing it again undoes it."""
    if first == second:
        raise UsageError("swapping a block with itself changes nothing", "Name two blocks.")
    with Drive(image, writable=True) as drive:
        one, other = _locate(drive, first), _locate(drive, second)
        held = drive.read(one)
        drive.write(one, drive.read(other))
        drive.write(other, held)


def replay(image: Image, older: Image, block: int, *, with_leaf: bool = True) -> None:
    """Puts back a block from an older copy, with both slots of the leaf that vouched for it."""
    with Drive(image, writable=True) as drive, Drive(older) as source:
        header = _header(drive)
        if _header(source).uuid != header.uuid:
            raise UsageError(f"{older} holds another volume", f"Name an older copy of {image}.")
        places = [_locate(drive, block)]
        if source.read(places[0]) == drive.read(places[0]):
            raise UsageError(
                f"block {block} is the same in both images", "Name one that was written since."
            )
        if with_leaf:
            layout = header.layout
            places += [layout.node_block(1, block // FANOUT, slot) for slot in range(2)]
        for at in places:
            drive.write(at, source.read(at))


def _header(drive: Drive) -> Header:
    header, _ = HeaderCopies.read(drive.name, drive).newest()
    require_drive_size(header.drive_blocks, drive.blocks)
    return header


def _locate(drive: Drive, block: int) -> int:
    layout = _header(drive).layout
    if not 0 <= block < layout.data_blocks:
        raise UsageError(
            f"the volume has no block {block}", f"Choose from 0 to {layout.data_blocks - 1}."
        )
    return layout.data_start + block
