"""The host's steps in a change of the volume key (docs/format.md, "Changing the volume key")."""

from __future__ import annotations

import os
from dataclasses import replace

from dshield.device.connection import Connection
from dshield.format.header import Header
from dshield.format.key_list import MAX_WITNESSES, KeyList, open_list
from dshield.format.keys import VolumeKey
from dshield.format.layout import FORMAT_VERSION
from dshield.terminal import Notify
from dshield.volume.copies import HeaderCopies, HeaderStore
from dshield.volume.opening import Opened


def is_under_way(opened: Opened) -> bool:
    """Whether the drive may hold blocks under two keys, and so has no room for a third."""
    return opened.keys.offered if opened.is_pending else opened.keys.earlier is not None


def draw(opened: Opened, header: Header, *, offered: bool) -> Opened:
    """A new volume key for the slots of `header`, which must all be recipients."""
    assert not is_under_way(opened)
    key, old = VolumeKey(os.urandom(32), header.uuid), opened.keys
    keys = KeyList(
        {slot.identity: old.recipients[slot.identity] for slot in header.slots.values()},
        old.earlier if opened.is_pending else opened.key,
        opened.witnesses[:MAX_WITNESSES],
        offered,
    )
    if header.version < FORMAT_VERSION:
        header = header.upgraded(header.sector_size)
    slots = {number: slot.emptied() for number, slot in header.slots.items()}
    header = replace(header, slots=slots, key_stage=(header.key_stage + 1) | 1)
    return replace(opened, key=key, keys=keys).with_header(header)


def list_block(copies: HeaderCopies, opened: Opened) -> bytes:
    """The key list as it should be stored: the very block that is, if that says the same."""
    stored = copies.key_lists(opened.header.uuid)
    wanted = opened.keys, replace(opened.header, slots={}, version=FORMAT_VERSION)
    if stored and open_list(stored[0], opened.key) == wanted:
        return stored[0].block
    serial = max((found.serial for found in stored), default=0) + 1
    return opened.keys.seal(opened.key, opened.header, serial)


def save_list(drive: HeaderStore, copies: HeaderCopies, opened: Opened, notify: Notify) -> None:
    header = opened.header
    # A single slot needs no list: whoever changes the volume key has just given its key.
    if len(header.slots) > 1 or header.first_drive_blocks or copies.key_lists(header.uuid):
        copies.write_list(drive, list_block(copies, opened), notify, last=header.version > 1)


def hand_over(card: Connection, copies: HeaderCopies, opened: Opened) -> Opened:
    """Gives the card a key that was drawn. From then on, no drive under the earlier one opens."""
    if not opened.is_pending:
        return opened
    drive, notify = card.commands, card.notify
    save_list(drive, copies, replace(opened, keys=replace(opened.keys, offered=True)), notify)
    drive.change_key(opened.key.card_key, opened.key.label)
    header = opened.header
    header = replace(header, generation=header.generation + 1, key_stage=header.key_stage + 1)
    taken = replace(opened, keys=replace(opened.keys, offered=False)).with_header(header)
    save_list(drive, copies, taken, notify)
    copies.write(drive, taken.block, notify, trusted=opened.block)
    return taken
