"""The Wireshark dissector, run by tshark, beside `dshield snoop` and what the host really sent."""

import os
import random
import shutil
import struct
import subprocess
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pytest

from debian_programs import debian_programs
from dshield.attack.protections import PLAIN
from dshield.attack.target import Target
from dshield.device import opcodes
from dshield.snoop import pcapng, tlp, transfers
from dshield.toolchain.debian import loader_command
from machine import DSHIELD

NOBODY = 65534
# One page, two, and three: each way of using PRPs.
WRITES = {7 + 10 * pages: random.Random(pages).randbytes(4096 * pages) for pages in (1, 2, 3)}
QUEUES = "nvme sector=4096 sq0=0x1000+4096 cq0=0x2000+4096 sq1=0x3000+4096 cq1=0x4000+4096"


@pytest.fixture(scope="module")
def tshark():
    """Gives a function that returns the named fields of each packet that a filter lets through."""
    # tshark runs no user's script for root. So it runs as nobody, who may not be able to reach the
    # cache or pytest's folders: it starts within its own tree, and gets copies of its input.
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    place = {"cwd": debian_programs(("tshark",)), **user}
    command = [*loader_command(Path()), "usr/bin/tshark", "-n"]

    def run(capture, display_filter, *fields, options=()):
        words = ["-X", f"lua_script:{home}/dshield.lua", "-r", shutil.copy(capture, home)]
        words += ["-Y", display_filter, "-T", "fields", *options]
        words += [f"-e{name}" for name in ("_ws.lua.error", *fields)]
        result = subprocess.run(
            [*command, *words], env={"HOME": home}, capture_output=True, text=True, **place
        )
        assert result.returncode == 0 and "Lua" not in result.stderr, result.stderr
        rows = [line.split("\t") for line in result.stdout.splitlines()]
        assert not any(row[0] for row in rows)
        return [row[1:] for row in rows]

    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o755)
        shutil.copy(subprocess.check_output([*DSHIELD, "dissector"], text=True).strip(), home)
        yield run


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    with closing(Target(PLAIN, tmp_path_factory.mktemp("dissector") / "plain")) as target:
        for block, data in WRITES.items():
            target.store(block, data)
        target.require("read", 38)
        assert target.ask("read", 1 << 30).status
    return target.capture


def dma(is_write, address, data):
    access = tlp.Access(True, is_write, address, data)
    return b"".join(pcapng.packet(0, *packet) for packet in tlp.packets(access, len(data)))


def command(opcode, identifier, prp1=0, lba=0):
    return struct.pack("<BxH20xQ8xQ16x", opcode, identifier, prp1, lba)


def test_data_is_tied_to_its_command_and_place(tshark, capture):
    fields = ("dshield.name", "dshield.lba", "dshield.offset", "dshield.data")
    pieces = defaultdict(dict)
    for name, lba, offset, data in tshark(capture, "dshield.data && dshield.queue > 0", *fields):
        pieces[name, int(lba)][int(offset)] = bytes.fromhex(data)
    found = {key: b"".join(map(parts.get, sorted(parts))) for key, parts in pieces.items()}
    written = {("write", block): data for block, data in WRITES.items()}
    assert found == written | {("read", 38): WRITES[37][4096:8192]}


def test_a_command_links_to_its_completion_and_reads_as_a_line(tshark, capture):
    fields = ("dshield.kind", "frame.number", "dshield.completion_in", "_ws.col.info")
    sent, done = tshark(capture, "dshield.lba == 0x40000000", *fields, options=["-2"])
    assert (sent[0], sent[2:]) == ("command", [done[1], "command: read lba 1073741824+1"])
    assert done[3] == "completion: read lba 1073741824+1, 080h"


@pytest.mark.parametrize("drive", ["plain", "card"])
def test_it_finds_what_snoop_finds_in_the_demos(tshark, full_run, drive):
    path = full_run.kept / drive / "ssd-link.pcapng"
    fields = ("dshield.kind", "dshield.name", "dshield.lba", "dshield.status")
    rows = tshark(path, 'dshield.kind == "completion" || dshield.stray || _ws.lua.error', *fields)
    assert rows == [
        [each.name, "", "", ""]
        if each.queue is None
        else ["completion", each.name, "" if each.lba is None else str(each.lba), "0x0000"]
        for each in transfers(path)
    ]
    assert sum(row[0] == "stray-read" for row in rows) == 2


def test_a_capture_of_the_cards_tap_names_its_queues_in_each_section(tshark, tmp_path):
    names = [(0x1000, opcodes.ADMIN), (0x3000, opcodes.IO)]
    path = tmp_path / "tap.pcapng"
    path.write_bytes(
        pcapng.section(QUEUES)
        + b"".join(dma(False, at, command(code, code)) for at, known in names for code in known)
        + dma(False, 0x3040, command(1, 99, prp1=0x9000, lba=5))
        + dma(False, 0x9FF0, b"swordfish\x1b[2J\xff..")
        + pcapng.section(f"{QUEUES} after-gap")
        + dma(False, 0x9000, b"late")
    )
    *commands, data, late = tshark(path, "dshield", "dshield.name", "_ws.col.info")
    assert [row[0] for row in commands] == [*opcodes.ADMIN.values(), *opcodes.IO.values(), "write"]
    assert data[1] == "data: write lba 5+1  swordfish.[2J..."
    assert late[1] == "orphan-read  late"


def test_damaged_packets_raise_no_error_in_the_script(tshark, capture, tmp_path):
    rng, parts = random.Random(5), []
    records = list(pcapng.records(capture))
    for _ in range(30):
        parts.append(pcapng.section(""))
        for record in records:
            packet = bytearray(record.packet)
            if len(packet) < 100 and rng.random() < 0.1:
                packet[rng.randrange(len(packet))] = rng.randrange(256)
                del packet[rng.choice([4, 100, 100, 100]) :]
            parts.append(pcapng.packet(0, record.from_device, bytes(packet)))
    (tmp_path / "damaged.pcapng").write_bytes(b"".join(parts))
    assert tshark(tmp_path / "damaged.pcapng", "dshield_pcie.malformed || _ws.lua.error")
