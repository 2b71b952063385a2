"""How much memory `unlock` has dshield.ko lend. Here its file in sysfs is a plain one."""

import pytest

from dshield.device import loan
from dshield.format.layout import Layout
from dshield.format.table import default_table_bytes, whole_table_bytes
from dshield.volume import table

MIB, GIB = 1 << 20, 1 << 30
WHOLE = whole_table_bytes(64 * MIB // 4096)


@pytest.fixture
def lent(host, monkeypatch):
    """Formats the card, and returns a way to read the size of its loan."""
    path = host.root / "sys/class/nvme/nvme0/device/dshield/dshield0/table_bytes"
    path.parent.mkdir(parents=True)
    path.write_text("0\n")
    monkeypatch.setattr(table, "MEMINFO", host.root / "meminfo")
    monkeypatch.setattr(loan, "host_memory_buffer_bytes", lambda _: 64 << 10)
    set_memory(total=1 << 20, available=1 << 20)
    host.format()
    return lambda: int(path.read_text())


def set_memory(total, available):
    table.MEMINFO.write_text(f"MemTotal: {total} kB\nHugePages: 0\nMemAvailable: {available} kB\n")


@pytest.mark.parametrize("blocks", [8192, 16384, 1 << 18, 123_456_789, 1 << 27, 2**32 - 256])
def test_a_whole_table_has_a_line_for_every_leaf(blocks):
    pages, leaves = whole_table_bytes(blocks) // 4096, -(-Layout(blocks).data_blocks // 128)
    assert leaves <= pages - -(-pages // 1025) <= 1.01 * leaves + 20


def test_cards_share_a_quarter_of_the_host():
    assert default_table_bytes(1 << 27, 32 * GIB) == pytest.approx(3.94 * GIB, rel=0.001)
    assert default_table_bytes(1 << 30, 32 * GIB) == 8 * GIB
    assert default_table_bytes(1 << 30, 32 * GIB, cards=4) == 2 * GIB


@pytest.mark.parametrize(
    ("options", "total", "available", "expected"),
    [
        ("", 1 << 20, 1 << 20, WHOLE),
        ("", 1024, 1024, 256 << 10),
        ("", 1 << 20, 256, 128 << 10),
        ("", 1 << 20, 64, 0),  # Linux's own buffer is larger.
        ("--table-size 16k", 1 << 20, 1 << 20, 16 << 10),
        ("--table-size 1T", 1024, 1024, WHOLE),
        ("--table-size 0", 1 << 20, 1 << 20, 0),
        ("--mode basic", 1 << 20, 1 << 20, 0),
    ],
)
def test_the_loan_lasts_until_the_lock(host, lent, options, total, available, expected):
    set_memory(total, available)
    host.run(f"unlock CARD --key-file key {options}")
    assert lent() == expected
    host.run("lock CARD")
    assert lent() == 0


def test_an_unlock_that_fails_keeps_no_memory(host, lent):
    host.run("unlock CARD --key-file key --anchor anchor")
    host.run("lock CARD")
    assert host.run("unlock CARD --key-file key", code=None).code != 0
    assert lent() == 0


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--table-size 512", "Give a unit"),
        ("--table-size lots", "not a size"),
        ("--table-size 1G --mode basic", "Basic has no table"),
        ("--table-size 0 --mode pro", "Basic has no table"),
    ],
)
def test_a_size_that_makes_no_sense_is_refused(host, lent, options, complaint):
    assert complaint in host.run(f"unlock CARD --key-file key {options}", code=1).err
    assert lent() == 0


def test_without_the_module_a_size_is_said_to_have_no_effect(host):
    host.format()
    assert "needs dshield.ko" in host.cycle("--key-file key --table-size 1G").err


@pytest.mark.parametrize(
    ("share", "words"), [(1, "the whole volume"), (0.99999, "99.9% of"), (0.03125, "3.12% of")]
)
def test_only_a_whole_table_is_said_to_cover_everything(share, words):
    summary = {"table_bytes": GIB, "table_share": share, "table_source": "dshield.ko"}
    assert f"1 GiB of host memory (lent by dshield.ko), which covers {words}" in table.describe(
        summary
    )
