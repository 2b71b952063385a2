"""Headers and anchors are as docs/format.md says, and their parsers take any bytes."""

import hashlib
import hmac
import json
import struct
from contextlib import suppress
from dataclasses import replace
from uuid import UUID

import pytest
from argon2.low_level import Type, hash_secret_raw
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from hypothesis import given, settings
from hypothesis import strategies as st

from dshield.errors import DShieldError, IntegrityError
from dshield.format.checkpoint import Checkpoint
from dshield.format.header import Header, Slot, parse_header
from dshield.format.keys import VolumeKey
from dshield.volume import slots
from dshield.volume.anchor import Anchor
from dshield.volume.argon import Cost
from dshield.volume.copies import HeaderCopies
from dshield.volume.opening import open_header

KEY = VolumeKey(bytes(range(32)), UUID(int=7))
HEADER = Header(KEY.uuid, 5, 8192, {2: slots.passphrase_slot(KEY, b"secret", Cost(1, 32, 1))})
BLOCK = HEADER.seal(KEY.header_key)
ANCHOR = Anchor(KEY.uuid, 5, Checkpoint(bytes(range(16)), 9, clean=True), 77)


def with_checksum(block):
    return bytes(block[:4064]) + hashlib.sha256(block[:4064]).digest()


def open_copies(*blocks):
    return open_header(HeaderCopies("drive", list(blocks)), b"secret", print)


def test_the_documented_steps_lead_to_the_card_key():
    def hkdf(secret, info):
        return hmac.digest(hmac.digest(BLOCK[16:32], secret, "sha256"), info + b"\1", "sha256")

    assert struct.unpack_from("<8sI4x16sQQ", BLOCK) == (b"DSHIELD\0", 2, KEY.uuid.bytes, 5, 8192)
    slot = (BLOCK[120:440] + BLOCK[512:4032])[2 * 480 :][:480]
    kind, length, nonce, wrapped = struct.unpack_from("<HH12s48s", slot)
    *cost, salt = struct.unpack_from("<III32s", slot, 64)
    slot_key = hash_secret_raw(b"secret", salt, *cost, 32, Type.ID, 0x13)
    secret = AESGCM(slot_key).decrypt(nonce, wrapped, BLOCK[16:32] + slot[:2] + slot[64:][:length])
    assert kind == 1
    assert hkdf(secret, b"dshield v1 card key") == KEY.card_key
    header_key = hkdf(secret, b"dshield v1 header key")
    assert with_checksum(BLOCK[:4032] + hmac.digest(header_key, BLOCK[:4032], "sha256")) == BLOCK


@pytest.mark.parametrize("version", [1, 2])
def test_eight_full_slots_fit(version):
    full = {n: Slot(3, bytes([n + 1]) * 416, bytes([n]) * 12, bytes([n]) * 48) for n in range(8)}
    header = replace(HEADER, slots=full, version=version)
    assert parse_header(header.seal(KEY.header_key)) == header


def test_a_forged_higher_generation_loses():
    forged = replace(HEADER, generation=6, drive_blocks=9000).seal(bytes(32))
    assert open_copies(forged, BLOCK).header == HEADER
    with pytest.raises(IntegrityError):
        open_copies(forged, forged)


@pytest.mark.parametrize(
    "cost", [(2**32 - 1, 32, 1), (1, 2**32 - 1, 1), (1, 32, 2**24), (0, 32, 1), (9, 4 << 20, 4)]
)
def test_absurd_costs_are_never_run(cost, monkeypatch):
    monkeypatch.setattr(Cost, "derive", lambda *_: pytest.fail("Argon2 ran"))
    slot = replace(HEADER.slots[2], parameters=struct.pack("<III32x", *cost))
    assert slots.key_from_passphrase(slot, KEY.uuid, b"secret") is None
    assert slots.describe(slot) == {"type": "unusable"}


def test_keys_stay_out_of_reprs():
    assert "x01" not in repr(KEY)


# Mostly where the fields are. The cost's own bytes are left to the test above: some are slow.
OFFSETS = st.integers(0, 47) | st.integers(1152, 1215) | st.integers(1228, 4063)


@settings(max_examples=400)
@given(st.dictionaries(OFFSETS, st.integers(1, 255), min_size=1, max_size=4), st.booleans())
def test_no_changed_header_opens(changes, mend_checksum):
    block = bytearray(BLOCK)
    for offset, mask in changes.items():
        block[offset] ^= mask
    changed = with_checksum(block) if mend_checksum else bytes(block)
    with pytest.raises(DShieldError):
        open_copies(changed, changed)
    if not mend_checksum or not changes.keys() & range(8, 12):
        assert open_copies(changed, BLOCK).block == BLOCK


@given(st.integers(1, 4), st.binary(max_size=416) | st.binary(min_size=44, max_size=44))
def test_any_slot_is_kept_and_can_be_listed(kind, parameters):
    slot = Slot(kind, parameters, bytes(12), bytes(48))
    assert parse_header(replace(HEADER, slots={7: slot}).seal(KEY.header_key)).slots == {7: slot}
    assert json.dumps(slots.describe(slot))


@pytest.mark.parametrize("version", [1, 2])
def test_a_header_keeps_its_last_eight_marks_where_the_format_says(version):
    headers = [replace(HEADER, version=version)]
    for _ in range(9):
        headers.append(headers[-1].marked())
    block = headers[-1].seal(KEY.header_key)
    newest_first = tuple(header.marks[0] for header in headers[:1:-1])
    assert struct.unpack_from("<8I", block, 88) == newest_first == parse_header(block).marks


def test_an_anchor_in_a_tpm_has_the_documented_bytes():
    fields = (b"DSANCHOR", 1, 1, KEY.uuid.bytes, 5, bytes(range(16)), 9, 77)
    assert ANCHOR.pack() == struct.pack("<8sII16sQ16sQI", *fields)
    assert Anchor.unpack(ANCHOR.pack()) == ANCHOR


JSON = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.integers())


@settings(max_examples=300)
@given(st.sampled_from([*ANCHOR.to_json(), "fingerprint"]), JSON)
def test_an_anchor_field_is_read_exactly_or_refused(name, value):
    fields = {**ANCHOR.to_json(), name: value}
    with suppress(ValueError):
        anchor = Anchor.from_json(json.dumps(fields).encode())
        assert json.dumps(anchor.to_json()[name]) == json.dumps(value)
        assert Anchor.unpack(anchor.pack()).checkpoint == anchor.checkpoint


@given(st.binary() | st.just(b"[" * 60000))
def test_other_bytes_are_no_anchor(raw):
    for parse in (Anchor.from_json, Anchor.unpack):
        with pytest.raises(ValueError, match="it "):
            parse(raw)
