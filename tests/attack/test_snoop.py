"""`dshield snoop`, on captures that the simulator's tap wrote."""

import json
import random
import struct
import subprocess
from contextlib import closing, suppress
from itertools import islice

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dshield import toolchain
from dshield.attack.protections import PLAIN
from dshield.attack.target import Target
from dshield.cli import main
from dshield.snoop import CaptureError, describe, pcapng, transfers
from dshield.snoop.decoder import Decoder
from dshield.snoop.transfer import Transfer

HOSTILE = b"\x1b]0;owned\x07\x9b2J"
# One page, two, and three: each way of using PRPs. The needle lies across two pages.
ONE = HOSTILE.ljust(4096, b"\0")
TWO = bytes(4093) + b"needle" + bytes(4093)
THREE = random.Random(1).randbytes(3 * 4096)


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    with closing(Target(PLAIN, tmp_path_factory.mktemp("snoop") / "plain")) as target:
        for block, data in ((7, ONE), (20, TWO), (30, THREE)):
            target.store(block, data)
        target.require("read", 31)
        assert target.ask("read", 1 << 30).status
    return target


@pytest.fixture
def snoop(capsys):
    def run(*words, code=0):
        assert main(["snoop", *map(str, words)]) == code
        return capsys.readouterr()

    return run


def test_commands_and_payloads_are_what_the_host_sent(target):
    io = [(t.name, t.lba, t.payload, t.status) for t in transfers(target.capture) if t.queue]
    flush = ("flush", None, b"", 0)
    assert io == [
        *(("write", 7, ONE, 0), flush, ("write", 20, TWO, 0), flush),
        *(("write", 30, THREE, 0), flush),
        *(("read", 31, THREE[4096:8192], 0), ("read", 1 << 30, b"", 0x80)),
    ]


def test_search_finds_text_across_packets_and_pages(target, snoop):
    (found,) = json.loads(snoop(target.capture, "--search", "needle", "--json").out)["commands"]
    assert (found["lba"], found["matches"]) == (20, [4093])
    assert "at byte 4093" in snoop(target.capture, "--search-hex", b"needle".hex()).out
    assert snoop(target.capture, "--search", "haystack").out == ""


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_the_exit_status_can_tell_whether_a_search_found_anything(target, form):
    search = ["snoop", str(target.capture), "--exit-status", *form, "--search"]
    assert [main([*search, text]) for text in ("needle", "haystack")] == [0, 1]


def test_a_match_is_shown_in_its_own_letters():
    payload = b"\xff\x1b" + "Gr\u00fc\u00dfe\u202e\u009b".encode()
    assert describe.context(Transfer(0, "write", payload), 2, 7) == "..Gr\u00fc\u00dfe.."


def test_captured_bytes_cannot_drive_the_terminal(target, snoop):
    shown = snoop(target.capture, "--payload").out + snoop(target.capture, "--search", "owned").out
    assert ".]0;owned..2J" in shown
    assert shown.isascii() and shown.replace("\n", "").isprintable()


def test_rebuild_gives_the_drive_and_overwrites_nothing(target, snoop, tmp_path):
    image = tmp_path / "rebuilt.img"
    snoop(target.capture, "--rebuild", image)
    assert "exists" in snoop(target.capture, "--rebuild", image, code=1).err
    assert image.read_bytes() == target.drive.path.read_bytes()[: 33 * 4096]


def test_only_the_rogue_ssd_makes_dma_that_fits_no_command(full_run):
    for name in ("plain", "card"):
        seen = list(transfers(full_run.kept / name / "ssd-link.pcapng"))
        assert all(t.status == 0 for t in seen if t.queue is not None)
        reads = [t.payload for t in seen if t.name == "stray-read"]
        assert len(reads) == 2
        assert any(b"swordfish" in payload for payload in reads) == (name == "plain")


@pytest.mark.slow
def test_many_large_commands_in_flight_on_512_byte_sectors(tmp_path):
    capture = tmp_path / "bench.pcapng"
    words = (
        "--only direct --start cold --rw write --bs 64K --span 512K --sector-size 512 --size 32M"
    )
    subprocess.run([toolchain.build("card-bench"), *words.split(), "--tap", capture], check=True)
    seen = list(transfers(capture))
    writes = sorted((t.drive_offset, len(t.payload)) for t in seen if t.name == "write")
    assert writes == [(offset, 64 << 10) for offset in range(0, 512 << 10, 64 << 10)]
    assert not [t for t in seen if t.name.startswith("stray")]


def test_follow_waits_inside_a_block_for_the_rest(target, tmp_path, monkeypatch):
    whole, growing = target.capture.read_bytes(), tmp_path / "growing.pcapng"
    expected = list(transfers(target.capture))
    parts = iter([whole[:5], whole[5:20001], whole[20001:]])

    def grow(_seconds):
        with growing.open("ab") as file:
            file.write(next(parts))

    monkeypatch.setattr(pcapng.time, "sleep", grow)
    assert list(islice(transfers(growing, follow=True), len(expected))) == expected


def test_a_capture_cut_short_gives_what_it_holds_and_an_error(target, snoop, tmp_path):
    cut = tmp_path / "cut.pcapng"
    cut.write_bytes(target.capture.read_bytes()[:-6])
    result = snoop(cut, "--json", code=1)
    assert "cut short" in result.err
    assert [c["lba"] for c in json.loads(result.out)["commands"] if c["name"] == "write"] == [
        7,
        20,
        30,
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: b"", "empty"),
        (lambda good: b"GIF89a" * 9, "not a pcapng"),
        (lambda good: good[:36] + b"\x01" + good[37:], "link type is 1,"),
        (lambda good: good[:32] + struct.pack("<I", 2**32 - 4) + good[36:], "claims"),
        (lambda good: good[:24] + bytes(4) + good[28:], "lengths differ"),
        (lambda good: good[:28] + good[60:], "no interface"),
    ],
)
def test_other_files_are_refused(target, snoop, tmp_path, spoil, message):
    path = tmp_path / "bad"
    path.write_bytes(spoil(target.capture.read_bytes()))
    result = snoop(path, "--json", code=1)
    assert message in result.err
    assert result.out == ""


FUZZ = settings(
    max_examples=100,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
EDITS = st.lists(
    st.tuples(st.integers(0, 1 << 16), st.integers(0, 255), st.binary(min_size=1, max_size=8)),
    min_size=1,
    max_size=20,
)


@FUZZ
@given(edits=EDITS)
def test_a_damaged_file_decodes_or_is_refused(target, tmp_path, edits):
    data = bytearray(target.capture.read_bytes()[:4000])
    for at, _, noise in edits[:3]:
        data[at % len(data) : at % len(data) + len(noise)] = noise
    (tmp_path / "fuzzed").write_bytes(data)
    with suppress(CaptureError):
        for transfer in transfers(tmp_path / "fuzzed"):
            assert describe.line(transfer).isprintable()


@FUZZ
@given(edits=EDITS)
def test_hostile_packets_in_a_sound_file_decode_or_are_refused(target, edits):
    records = list(pcapng.records(target.capture))
    # Commands, completions, PRP lists and register writes are the short ones.
    short = [index for index, record in enumerate(records) if len(record.packet) < 100]
    for which, at, noise in edits:
        index = short[which % len(short)]
        packet = bytearray(records[index].packet)
        at = 4 + at % (len(packet) - 4)
        packet[at : at + len(noise)] = noise[: len(packet) - at]
        records[index] = records[index]._replace(packet=bytes(packet))
    decoder = Decoder()
    with suppress(CaptureError):
        found = [transfer for record in records for transfer in decoder.feed(record)]
        for transfer in (*found, *decoder.abandon()):
            assert describe.line(transfer).isprintable()
            json.dumps(describe.as_json(transfer, with_payload=False))
