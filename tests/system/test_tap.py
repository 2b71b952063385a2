"""The card's own tap, against the simulator's probe on the same link, and against the drive."""

import contextlib
import random
import time

import pytest

from dshield.snoop import transfers
from dshield.snoop.pcapng import CaptureError
from volumes import BLOCK

pytestmark = pytest.mark.slow

NOTE = b"the password is swordfish".ljust(BLOCK, b".")
# Far ahead of the sweep: a leaf that it stored would push a write out of the tap.
FAR = 1 << 20


@pytest.fixture(scope="module")
def card(large):
    large.format()
    large.unlock()
    large.write(FAR, bytes(BLOCK))
    return large


def tapped(card, name):
    card.dshield("tap", name)
    return list(transfers(card.machine.directory / name))


def test_the_tap_has_a_blocks_ciphertext_in_both_directions(card):
    card.write(FAR + 9, NOTE)
    card.sync()
    assert card.read(FAR + 9) == NOTE
    seen = tapped(card, "both.pcapng")
    read = [each for each in seen if each.name == "read"][-1]
    write = [each for each in seen if each.name == "write" and each.lba == read.lba][-1]
    assert (write.payload, write.status) == (read.payload, 0)
    assert len(write.payload) == BLOCK and len(set(write.payload)) > 200
    assert card.machine.dshield("snoop both.pcapng --search swordfish").stdout == ""
    assert "exists" in card.dshield("tap", "both.pcapng", status=1).stderr
    if not card.machine.real:
        assert write.drive_offset == card.drive_block(FAR + 9) * BLOCK
        assert write.payload == card.ciphertext(FAR + 9)


def data_writes(seen):
    """Return the drive's blocks that were written, among them the log's and the journal's."""
    return [each.drive_offset // BLOCK for each in seen if (each.name, each.status) == ("write", 0)]


def wait_for_write(card, capture, drive_block):
    deadline = time.monotonic() + 120
    while True:
        with contextlib.suppress(CaptureError, FileNotFoundError):  # it is still being written
            if drive_block in (written := data_writes(transfers(capture))):
                return written
        assert time.monotonic() < deadline, card.run("cat tap.log; ps -fp $(<tap.pid)", None)
        time.sleep(0.2)


def test_following_loses_nothing_of_spaced_writes(card):
    card.write(FAR + 100, NOTE)
    card.sync()
    card.read(FAR + 100)
    first = tapped(card, "first.pcapng")[-1].drive_offset // BLOCK
    capture = card.machine.directory / "live.pcapng"
    card.run(f"dshield tap {card.controller} {capture.name} --follow &>tap.log & echo $! >tap.pid")
    try:
        wait_for_write(card, capture, first)
        for step in range(1, 5):
            card.write(FAR + 100 + step, NOTE)
            written = wait_for_write(card, capture, first + step)
    finally:
        card.run("kill $(<tap.pid)")
    blocks = range(first, first + 5)
    assert [block for block in written if block in blocks] == [*blocks]
    writes = [each for each in transfers(capture) if set(data_writes([each])) & set(blocks)]
    assert len({each.payload for each in writes}) == len(blocks)


def test_what_overran_the_tap_is_never_shown_as_a_whole_command(card):
    card.write(FAR + 200, random.Random(1).randbytes(16 * BLOCK))
    seen = tapped(card, "overrun.pcapng")
    assert "orphan-read" in {each.name for each in seen}
    assert not [each for each in seen if each.name.startswith("stray")]
    for each in seen:
        if each.name == "write":
            assert len(each.payload) == each.sectors * each.sector_size
