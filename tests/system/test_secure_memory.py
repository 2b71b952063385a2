"""Secure memory under Linux: the window, the moves, and a probe on the DRAM."""

import os
import textwrap

import pytest

from driver_files import Driver, kernel_complaints
from dshield.image import tamper
from machine import Machine
from volumes import BLOCK, Volume

pytestmark = pytest.mark.slow

DATA = os.urandom(3 * BLOCK)


@pytest.fixture
def card(large):
    large.format()
    large.unlock()
    large.write(100, DATA)
    (large.machine.directory / "data").write_bytes(DATA)
    return large


def move(card, verb, options, status=0):
    return card.dshield(f"memory {verb}", options, status)


def script(card, body):
    """Run `body` in the guest, with `card` and `data` at hand, and return what it prints."""
    head = "import dshield, json, os\ndata = open('data', 'rb').read()\n"
    head += f"card = dshield.Card('{card.controller}')\n"
    return card.run(f"python3 - <<'END'\n{head}{textwrap.dedent(body)}\nEND")


@pytest.mark.parametrize(
    ("flag", "reencrypted"),
    [("", [0, 1, 2]), ("--no-hyb", [3, 3, 6])],
)
def test_load_map_change_store_and_read_back(card, flag, reencrypted):
    where = f"--block 100 --count 3 --page 65533 {flag}"
    start = card.counters()
    move(card, "load", where)
    counts = script(
        card,
        f"""
        window = card.memory.map(65532)
        assert window[4090:4096] == bytes(6)
        assert window[4096:4200] + window[-300:] == data[:104] + data[-300:]
        counts = [card.counters()["reencrypted_blocks"]]
        window[8195:8200] = b"hello"
        assert window[8190:8203] == data[4094:4099] + b"hello" + data[4104:4107]
        counts.append(card.counters()["reencrypted_blocks"])

        # Linux has the old block in its cache.
        with open("{card.disk}", "rb", buffering=0) as disk:
            assert os.pread(disk.fileno(), 5, 101 * 4096 + 3) == data[4099:4104]
            assert os.system("dshield memory store {card.controller} {where}") == 0
            assert os.pread(disk.fileno(), 5, 101 * 4096 + 3) == b"hello"
        print(json.dumps([*counts, card.counters()["reencrypted_blocks"]]))
        """,
    ).json()
    assert [count - start["reencrypted_blocks"] for count in counts] == reencrypted
    assert card.counters()["unchanged_blocks"] - start["unchanged_blocks"] == (0 if flag else 2)
    assert card.read(100, 3) == DATA[:4099] + b"hello" + DATA[4104:]


def test_the_file_reads_and_writes_bytes_and_lock_forgets_them(card):
    node = f"/dev/{Driver(card).name}_memory"
    peek = f"dd if={node} bs=9 count=1 skip=4093 iflag=skip_bytes status=none | xxd -p"
    card.run(f"printf secrets | dd of={node} seek=4094 oflag=seek_bytes status=none")
    assert card.run(peek).stdout.strip() == b"\0secrets\0".hex()
    assert card.run(f"tail -c 5 {node} | wc -c").json() == 5
    card.lock()
    assert "Input/output error" in card.run(f"head -c 9 {node}", status=1).stderr
    assert "is locked" in move(card, "load", "--block 0 --count 1 --page 0", status=5).stderr
    card.unlock()
    assert card.run(peek).stdout.strip() == "00" * 9

    last = card.blocks() - 1
    for options, complaint in [
        (f"--block {last} --count 2 --page 0", f"blocks 0 to {last}"),
        ("--block 100 --count 2 --page 65535", "pages 0 to 65535"),
        ("--block 100 --count 0 --page 0", "moves nothing"),
        ("--block=-1 --count 1 --page 0", "not a whole number"),
    ]:
        assert complaint in move(card, "store", options, status=1).stderr
    assert card.read(100, 3) == DATA


def test_an_unchanged_page_mends_its_block(card):
    move(card, "load", "--block 100 --count 3 --page 0")
    card.inject("store-cache")
    tamper.flip(card.image, 101)
    move(card, "store", "--block 100 --count 3 --page 0")
    assert card.read(100, 3) == DATA


def test_a_store_into_a_disk_that_is_claimed_must_be_forced(card):
    script(
        card,
        f"""
        claim = os.open("{card.disk}", os.O_RDONLY | os.O_EXCL)  # As a mount does.
        try:
            card.memory.store(100, 1, 0)
        except dshield.errors.BusyError:
            assert os.pread(claim, 4096, 100 * 4096) == data[:4096]
            store = "dshield memory store {card.controller} --block 101 --count 1 --page 0"
            assert os.system(store + " --force") == 0
        """,
    )
    assert card.read(100, 3) == DATA[:BLOCK] + bytes(BLOCK) + DATA[2 * BLOCK :]


def test_a_page_changed_in_dram_reads_as_ones_and_raises_the_event(card):
    card.machine.require_simulator()
    before = card.counters()
    move(card, "load", "--block 100 --count 3 --page 7")
    card.inject(f"dram-flip {8 * BLOCK + 2000}")
    event = script(
        card,
        """
        with card.watch_integrity() as watch:
            window = card.memory.map(7, 3)
            assert window[4092:4100] == data[4092:4096] + b"\\xff" * 4
            print(json.dumps(watch.wait(60)._asdict()))
        """,
    ).json()
    script(
        card,
        f"""
        node = os.open("/dev/{Driver(card).name}_memory", os.O_RDWR)
        assert os.pread(node, 8, 8 * 4096 - 4) == data[4092:4096]
        assert os.system("dd if=/dev/{Driver(card).name}_memory bs=4096 skip=8 count=1") != 0
        os.pwrite(node, b"\\xff" * 600, 20 * 4096)
        assert os.pread(node, 600, 20 * 4096) == b"\\xff" * 600
        """,
    )
    assert event["last_bad_page"] == 8
    assert event["memory_errors"] == before["memory_errors"] + 1
    assert event["integrity_errors"] == before["integrity_errors"] + 1
    assert "DRAM" in move(card, "store", "--block 100 --count 3 --page 7", status=6).stderr
    assert card.read(100, 3) == DATA
    assert kernel_complaints(card.machine) == ""


def test_a_board_with_no_dram_says_so_and_serves_its_volume(tmp_path):
    with Machine(tmp_path, "--ssd", "ssd.img", "--no-dram") as machine:
        card = Volume(machine)
        card.format()
        card.unlock()
        card.write(100, DATA)
        assert card.read(100, 3) == DATA
        assert card.status()["dram"] is False
        assert "no DRAM" in move(card, "load", "--block 0 --count 1 --page 0", status=4).stderr
        assert "No such device" in card.run("head -c1 /dev/dshield0_memory", status=1).stderr
