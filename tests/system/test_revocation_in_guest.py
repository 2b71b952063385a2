"""Changing the volume key, growing and the read-only unlock, with the real card under Linux."""

import os
import random
import struct
from unittest.mock import patch

import pytest
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from dshield.format.sealed import Unsealer
from dshield.image.drive import Drive
from dshield.image.offline import open_volume
from dshield.volume.copies import HeaderCopies
from dshield.volume.opening import open_header
from machine import Machine
from volumes import BLOCK, CHEAP_KEY, Volume, stored_blocks, wait_until

DATA = random.Random(5).randbytes(64 * BLOCK)
OWNER, GUEST = b"correct horse battery staple", b"a guest's key"


@pytest.fixture(scope="module")
def machine(tmp_path_factory, device):
    if device:
        pytest.skip("needs the simulator, for its SSD's image and its power switch")
    options = ["--ssd", "ssd.img", "--size", "32M", "--control", "control.sock"]
    with Machine(tmp_path_factory.mktemp("revocation"), *options) as booted:
        yield booted


@pytest.fixture
def card(machine):
    card = Volume(machine)
    card.format()
    card.unlock()
    card.write(0, DATA)
    return card


def add_guest(card):
    """Returns the card key that the guest, or anyone with that key and this header, then has."""
    (card.machine.directory / "guest").write_bytes(GUEST)
    card.dshield("key add", f"-d key --new-key-file guest {CHEAP_KEY}")
    card.dshield("header backup", "old.header --force")
    with Drive(card.image) as drive:
        return open_header(HeaderCopies.read("drive", drive), GUEST, print).key.card_key


def power_cycle(card):
    card.inject("power-cycle")
    card.run(f"nvme reset {card.controller}")
    card.wait_for_state("locked")


def readable_with(card_key, card, blocks):
    """Those of the blocks that open under this key, even if the owner gave away their entries."""
    opened = []
    for block in blocks:
        with (
            open_volume(card.image, OWNER, accept_rollback=True) as volume,
            patch.object(Unsealer, "open", autospec=True, side_effect=Unsealer.open) as spy,
        ):
            volume.read_block(block)
        _, ciphertext, entry, kind, position = spy.call_args.args
        assert (kind, position) == (0, block)
        try:
            sealed = ciphertext + entry[16:]
            AESGCM(card_key).decrypt(entry[:12], sealed, struct.pack("<QB7x", block, 0))
        except InvalidTag:
            continue
        opened.append(block)
    return opened


def test_a_removed_key_soon_opens_nothing_while_io_goes_on(card):
    known = add_guest(card)
    card.lock()
    assert readable_with(known, card, range(64)) == [*range(64)]
    card.unlock()
    card.run(f"""
        fio --name=busy --filename={card.disk} --ioengine=libaio --direct=1 --iodepth=4 \\
            --rw=randwrite --offset=128k --size=256k --loops=2 --verify=crc32c \\
            --verify_state_save=0 >/dev/null &
        dshield key remove {card.controller} -d key --key-slot 1
        wait $!
    """)
    wait_until(lambda: not card.status()["reencrypt_blocks_left"])
    assert card.read(0, 32) == DATA[: 32 * BLOCK]
    card.lock()
    assert readable_with(known, card, range(96)) == []

    card.dshield("header restore", "old.header --batch-mode")
    card.dshield("unlock", "-d guest --accept-rollback --accept-old-header", status=2)
    card.unlock()
    assert card.dshield("scrub", "--json").json()["checked_blocks"] == 96


@pytest.mark.slow
def test_a_change_of_key_outlasts_a_cut_and_a_second_change(card):
    known = add_guest(card)
    card.lock()
    card.dshield("key remove", "-d key --key-slot 1")
    assert card.status()["reencrypt_blocks_left"] > 0
    card.unlock()
    card.write(100, DATA[:BLOCK])
    power_cycle(card)
    with open_volume(card.image, OWNER, accept_rollback=True) as volume:
        assert volume.read_block(63) + volume.read_block(100) == DATA[-BLOCK:] + DATA[:BLOCK]
    assert readable_with(known, card, [100]) == []

    card.dshield("key change", f"-d key --new-key-file key {CHEAP_KEY}")
    card.unlock()
    assert "destroyed" in card.dshield("reencrypt", "-d key").stderr
    assert card.status()["reencrypt_blocks_left"] == 0
    assert card.read(0, 64) == DATA
    card.lock()
    assert readable_with(known, card, range(64)) == []


@pytest.mark.slow
def test_a_read_only_unlock_of_a_crashed_volume_changes_no_byte(card):
    power_cycle(card)
    before = stored_blocks(card.image)
    assert "reads as if recovered" in card.unlock("--read-only").stderr
    assert card.run(f"blockdev --getro {card.disk}").stdout == "1\n"
    assert card.read(0, 64) == DATA
    card.run(f"! dd if=/dev/zero of={card.disk} bs={BLOCK} count=1 oflag=direct")
    card.lock()
    card.inject("store-cache")
    assert stored_blocks(card.image) == before


@pytest.mark.slow
def test_a_file_system_grows_with_its_volume_on_a_larger_drive(card):
    card.run(f"""
        mkfs.ext4 -q -b 4096 -O ^has_journal {card.disk}
        mount {card.disk} /mnt && echo kept >/mnt/file && umount /mnt
    """)
    before = card.blocks()
    card.dshield("header backup", "small.header --force")
    card.lock()
    card.machine.reboot()
    os.truncate(card.image, 1 << 30)
    card.machine.sim_options[card.machine.sim_options.index("32M")] = "1G"

    card.dshield("resize", "-d key")
    assert card.status()["state"] == "locked"
    card.dshield("header restore", "small.header --batch-mode")
    card.unlock()
    assert card.blocks() > 40 * before
    card.run(f"e2fsck -fp {card.disk} && resize2fs {card.disk} 100M && mount {card.disk} /mnt")
    assert card.run("cat /mnt/file && umount /mnt").stdout == "kept\n"
    card.write(last := card.blocks() - 64, DATA)
    card.lock()
    with open_volume(card.image, OWNER) as volume:
        assert volume.read_block(last) == DATA[:BLOCK]
        assert volume.verify().bad_ranges == []
