"""`resize`: has the card grow a locked volume to fill its drive."""

from __future__ import annotations

from dshield.device.connection import Connection
from dshield.device.vendor import DamageError, Status
from dshield.errors import DeviceError
from dshield.format.layout import BLOCK_SIZE, MAX_DRIVE_BLOCKS, GrownLayout, Layout
from dshield.sizes import format_size
from dshield.volume import key_change, replay, table
from dshield.volume.copies import HeaderCopies
from dshield.volume.credentials import Key
from dshield.volume.holder import CardHolder
from dshield.volume.opening import open_header
from dshield.volume.refreshing import close_session
from dshield.volume.unlocking import UnlockOptions, recovered


def resize(card: Connection, status: Status, key: Key, options: UnlockOptions) -> int:
    """Returns the volume's new size in bytes."""
    CardHolder(card).require_locked()
    copies = HeaderCopies.read(card.path, card.commands)
    opened = open_header(copies, key, card.notify)
    blocks = min(status.ssd.blocks, MAX_DRIVE_BLOCKS)
    try:
        with recovered(card, status, copies, opened, options) as opened:
            if blocks == opened.header.drive_blocks:
                card.notify("the volume fills its drive already")
                card.commands.lock()
            else:
                _require_room(opened.header.layout, blocks)
                _grow(card, options)
    finally:
        close_session(card)
    table.take_back(card)
    # If this is cut short, the next unlock learns the size from the card.
    grown = opened.with_header(opened.header.grown(blocks))
    copies = HeaderCopies.read(card.path, card.commands)
    key_change.save_list(card.commands, copies, grown, card.notify)
    copies.write(card.commands, grown.block, card.notify, trusted=opened.block)
    return grown.header.layout.data_blocks * BLOCK_SIZE


def _grow(card: Connection, options: UnlockOptions) -> None:
    try:
        with replay.watched(card, options.progress):
            card.commands.grow()
    except DamageError as error:
        raise DamageError(
            f"the volume was not grown: {card.status().damage_error().cause}",
            "Unlock it, trim what `dshield scrub` lists, and try again.",
        ) from error


def _require_room(layout: Layout, blocks: int) -> None:
    if GrownLayout(layout, blocks).is_possible:
        return
    needed = blocks
    while needed <= MAX_DRIVE_BLOCKS and not GrownLayout(layout, needed).is_possible:
        needed += max(layout.drive_blocks // 1000, 256)
    raise DeviceError(
        f"the drive has only {format_size((blocks - layout.drive_blocks) * BLOCK_SIZE)} more than "
        "the volume uses, which is no room for a second tree while the first must stay whole",
        f"It takes a drive of {needed * BLOCK_SIZE} bytes ({format_size(needed * BLOCK_SIZE)}).",
    )
