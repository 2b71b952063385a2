"""A removed key is revoked: the key list, and the host's steps in a change of the volume key."""

import os
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from volume_writer import BLOCK, VolumeWriter, blank_image, pattern, read_at, write_at

import dshield
from dshield.errors import IntegrityError
from dshield.format.key_list import KeyList, Recipient
from dshield.format.keys import VolumeKey
from dshield.image.drive import Drive
from dshield.image.reader import VolumeReader
from dshield.volume import resealing
from dshield.volume.copies import HeaderCopies
from dshield.volume.opening import open_header

AREAS = (0, 1024, 16384 - 64)


def opened_by(image, key):
    with Drive(image) as drive:
        return open_header(HeaderCopies.read("drive", drive), f"the {key}", print)


def copy_blocks(source, target, offset):
    for area in AREAS:
        write_at(target, area + offset, read_at(source, area + offset))


@pytest.fixture
def shared(host):
    """A volume with the owner's `key` and a guest's `key2`, of which the guest keeps a copy."""
    host.format()
    host.run("key add CARD -d key --new-key-file key2")
    host.run("header backup CARD old.header")
    host.snapshot()
    return host


def remove_guest(host):
    return host.run("key remove CARD -d key --key-slot 1")


@pytest.mark.parametrize("unlocked", [False, True])
def test_removed_key_opens_nothing_written_later(shared, unlocked):
    known = opened_by("old.img", "key2").key
    if unlocked:
        shared.run("unlock CARD -d key")
    remove_guest(shared)
    if not unlocked:
        shared.run("unlock CARD -d key")
    assert shared.status()["reencrypt_blocks_left"] > 0
    assert "could read or alter" in shared.run("status CARD").out
    with pytest.raises(IntegrityError, match="no superblock"):
        VolumeReader.open(shared.image, known.card_key, 16384)
    shared.run("lock CARD")

    shared.run("image verify ssd.img -d key2 --header old.header", code=2)
    shared.run("header restore CARD old.header -q")
    shared.cycle("-d key2 --accept-old-header --accept-rollback", code=2)
    shared.run("image verify ssd.img -d key")
    shared.cycle()
    assert len(shared.run("key list CARD --json").json["slots"]) == 1


def test_slot_whose_key_is_not_at_hand_gets_each_new_key(shared):
    recovery = shared.run("key add CARD -d key --recovery").out
    shared.run("key change CARD -d key2 --new-key-file key3")
    shared.cycle("-d key3")
    shared.run("key remove CARD -d key3")
    shared.cycle("", stdin=recovery.encode())
    shared.cycle()
    for gone in ("key2", "key3"):
        shared.cycle(f"-d {gone}", code=2)


def test_wrap_is_as_the_format_says(host):
    host.format()
    symbols = host.run("key add CARD -d key --recovery").out.strip().replace("-", "").encode()
    host.run("key remove CARD -d key --key-slot 0")
    header, listed = read_at(host.image, 0), read_at(host.image, 1)

    def derive(secret, label):
        return HKDF(SHA256(), 32, header[16:32], label).derive(secret)

    seed = derive(symbols, b"dshield v1 recovery slot") + header[120 + 480 + 72 + 4 :][:12]
    private = X25519PrivateKey.from_private_bytes(derive(seed, b"dshield v2 slot pair"))
    assert listed[80:112] == private.public_key().public_bytes_raw()
    shared = private.exchange(X25519PublicKey.from_public_bytes(listed[48:80]))
    secret = shared + derive(seed, b"dshield v2 slot secret")
    cipher = AESGCM(derive(secret, b"dshield v2 wrap" + listed[80:112]))
    key = cipher.decrypt(bytes(12), listed[112:160], listed[:80])
    with Drive(host.image) as drive:
        assert open_header(HeaderCopies.read("", drive), symbols, print).key.secret == key


def plant(host, opened, recipients):
    """A volume under the planter's own key, with the owner's slot."""
    key = VolumeKey(os.urandom(32), opened.header.uuid)
    slot = opened.header.slots[0].emptied()
    header = replace(opened.header, generation=99, key_stage=98, slots={0: slot})
    keys = KeyList(recipients, witnesses=opened.witnesses)
    for area in AREAS:
        write_at(host.image, area, header.seal(key.header_key) + keys.seal(key, header, 99))
    VolumeWriter(host.image, key.card_key, 16384, header.uuid.bytes).superblock()


def test_holder_of_the_ssd_cannot_plant_a_volume(shared):
    opened = opened_by(shared.image, "key")
    public = {name: Recipient(it.public, bytes(32)) for name, it in opened.keys.recipients.items()}
    plant(shared, opened, public)
    shared.move_to("a host with no anchor")
    shared.cycle(code=2)


def test_anchor_refuses_a_volume_that_the_removed_person_plants(shared):
    remove_guest(shared)
    theirs = opened_by("old.img", "key2")
    plant(shared, theirs, theirs.keys.recipients)
    assert "was not made with this volume's key" in shared.cycle(code=6).err
    shared.put_back()
    shared.cycle(code=6)


def test_no_superblock_under_the_earlier_key_counts_once_the_card_has_the_new(shared):
    remove_guest(shared)
    shared.snapshot("pending.img")
    shared.cycle()
    shared.reboot()
    forger = VolumeWriter(shared.image, opened_by("old.img", "key2").key.card_key, 16384)
    forger.unlock_id, forger.sequence = shared.card.point[0], 1000
    forger.superblock()
    assert "no superblock" in shared.cycle(code=6).err
    copy_blocks(shared.root / "pending.img", shared.image, 1)
    assert "tampered" in shared.cycle(code=6).err
    copy_blocks(shared.root / "pending.img", shared.image, 0)
    assert "older than its anchor" in shared.cycle(code=6).err


def test_reencrypt_destroys_the_earlier_key(shared):
    shared.run("reencrypt CARD -d key", code=5)
    shared.run("unlock CARD -d key")
    remove_guest(shared)
    drawn = opened_by(shared.image, "key")
    assert drawn.keys.earlier and not any(drawn.header.slots[0].wrapped_key)
    shared.card.earlier_blocks = set(range(5, 500, 2))
    shared.run("reencrypt CARD")
    assert shared.card.resealed_blocks == [*range(5, 500, 2)]
    done = opened_by(shared.image, "key")
    assert (done.key, done.keys.earlier) == (drawn.key, None)
    assert shared.status()["reencrypt_blocks_left"] == 0
    shared.run("reencrypt CARD -d key")
    assert opened_by(shared.image, "key").key != drawn.key


@pytest.mark.parametrize("unlocked", [False, True])
def test_second_removal_finishes_the_first(shared, unlocked):
    shared.run("key add CARD -d key --new-key-file key3")
    shared.run("unlock CARD -d key")
    remove_guest(shared)
    first = opened_by(shared.image, "key").key
    shared.card.earlier_blocks = {7, 9}
    if not unlocked:
        shared.run("lock CARD")
    shared.run("key remove CARD -d key3")
    assert shared.card.resealed_blocks == [7, 9]
    assert opened_by(shared.image, "key").keys.earlier == first
    assert shared.status()["state"] == ("unlocked" if unlocked else "locked")


def test_key_that_never_reached_the_card_is_just_replaced(shared):
    first = opened_by(shared.image, "key").key
    shared.run("key change CARD -d key2 --new-key-file key3")
    shared.run("key remove CARD -d key3")
    assert 0xC5 not in shared.card.opcodes
    assert opened_by(shared.image, "key").keys.earlier == first
    shared.cycle()


def test_unreadable_blocks_keep_the_earlier_key_unless_they_are_few_and_the_user_asks(shared):
    shared.run("unlock CARD -d key")
    remove_guest(shared)
    shared.card.earlier_blocks, shared.card.unreadable = set(range(400)), set(range(100, 229))
    assert "129 blocks from block 100" in shared.run("reencrypt CARD", code=6).err
    assert shared.card.earlier_blocks == shared.card.unreadable
    shared.card.unreadable = {150, 152}
    with dshield.Card("0000:01:00.0") as card, pytest.raises(IntegrityError):
        resealing.finish(card, unattended=True)
    assert opened_by(shared.image, "key").keys.earlier
    assert "2 blocks from block 150" in shared.run("reencrypt CARD").err
    assert not opened_by(shared.image, "key").keys.earlier


@pytest.mark.parametrize("tears", [False, True])
@pytest.mark.parametrize("unlocked", [False, True])
def test_cut_at_any_step_leaves_exactly_one_of_the_two_passphrases(shared, unlocked, tears):
    for steps in range(100):
        shared.put_back()
        shared.move_to(f"host {steps}")
        if unlocked:
            shared.run("unlock CARD -d key")
        was_cut = shared.cut_short(
            "key change CARD -d key2 --new-key-file key3", steps, tears=tears
        )
        codes = [shared.cycle(f"-d {key}", code=None).code for key in ("key2", "key3", "key")]
        assert codes in ([0, 2, 0], [2, 0, 0])
        if not was_cut:
            break
    assert codes[0] == 2 and steps > 6


def test_cut_at_any_step_of_the_unlock_that_hands_the_key_over(shared):
    remove_guest(shared)
    shared.snapshot("pending.img")
    for steps in range(100):
        shared.put_back("pending.img")
        shared.move_to(f"host {steps}")
        was_cut = shared.cut_short("unlock CARD -d key", steps, tears=True)
        shared.run("image verify ssd.img -d key")
        shared.cycle()
        assert opened_by(shared.image, "key").header.key_stage == 2
        if not was_cut:
            break
    assert steps > 9


def test_one_bad_or_stale_copy_of_the_list_does_not_matter(shared):
    remove_guest(shared)
    shared.cycle()
    for area in AREAS:
        for spoiled in (bytes(BLOCK), read_at(shared.root / "old.img", area + 1)):
            write_at(shared.image, area + 1, spoiled)
            shared.cycle("-d key2", code=2)
            shared.cycle()
            assert len({read_at(shared.image, at + 1) for at in AREAS}) == 1


def test_backup_brings_a_lost_list_back_and_undoes_an_erase(shared):
    remove_guest(shared)
    shared.cycle()
    shared.run("header backup CARD new.header")
    shared.run("erase CARD -q")
    shared.cycle(code=4)
    shared.run("header restore CARD old.header -q -d key")
    shared.cycle()
    for area in AREAS:
        write_at(shared.image, area + 1, bytes(BLOCK))
    assert "key list" in shared.cycle(code=6).err
    shared.run("header restore CARD new.header -q")
    shared.cycle()

    shared.put_back()
    assert "has not had" in shared.run("header restore CARD new.header -q", code=1).err


def test_keep_volume_key_revokes_nothing(shared):
    before = opened_by(shared.image, "key").key
    result = shared.run("key remove CARD -d key2 --keep-volume-key")
    assert "still opens" in result.err
    assert opened_by(shared.image, "key").key == before
    assert shared.status()["reencrypt_blocks_left"] == 0


def test_slot_with_no_key_pair_stops_a_removal_until_its_key_is_given(shared):
    shared.run("key add CARD -d key --new-key-file key3")
    for area in AREAS:
        write_at(shared.image, area + 1, bytes(BLOCK))
    shared.snapshot()
    error = shared.run("key remove CARD -d key -S 1", code=1).err
    assert "key slot 2" in error and "--keep-volume-key" in error
    shared.run("key remove CARD -d key -S 1 --kept-key-file key3")
    shared.cycle("-d key3")

    shared.put_back()
    shared.move_to("another")
    shared.run("key remove CARD -d key -S 1", typed=b"the key3\n")
    shared.cycle("-d key3")

    shared.put_back()
    shared.move_to("a third")
    shared.cycle("-d key3")
    remove_guest(shared)
    shared.cycle("-d key3")


def test_reader_opens_a_volume_in_mid_change(tmp_path):
    old, new = os.urandom(32), os.urandom(32)
    writer = VolumeWriter(blank_image(tmp_path / "ssd.img", 32 << 20), old, 8192)
    entries = {1: writer.store(1, pattern(1))}
    writer.cipher, writer.key_flag = AESGCM(new), 16
    writer.build_tree(entries | {2: writer.store(2, pattern(2))})
    writer.superblock(flags=8 | 16)
    writer.log([(3, writer.store(3, pattern(3)))])
    with Drive(writer.path) as drive:
        reader = VolumeReader(drive, new, 8192, earlier_key=old)
        assert [reader.read_block(block) for block in (1, 2, 3)] == [*map(pattern, (1, 2, 3))]
        with pytest.raises(IntegrityError, match="earlier key is missing"):
            VolumeReader(drive, new, 8192)
        writer.sequence = 0
        writer.superblock(flags=8)
        assert VolumeReader(drive, new, 8192, earlier_key=old).verify().bad_blocks == 1
