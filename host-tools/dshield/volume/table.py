"""The table in host memory: how much `unlock` lends for it, and how that is told."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from dshield.device import loan, nvme
from dshield.device.connection import Connection
from dshield.device.loan import Loan
from dshield.device.vendor import Status
from dshield.errors import UsageError
from dshield.format.table import default_table_bytes, whole_table_bytes
from dshield.sizes import format_size

MEMINFO = Path("/proc/meminfo")


def check_size(size: int | None, mode: str | None) -> None:
    """A size of 0 is Basic."""
    if size and size < loan.SMALLEST_BYTES:
        raise UsageError(
            f"a table of {size} bytes is too small: the least is 8 KiB",
            "Give a unit, as in --table-size 512M.",
        )
    if size is not None and mode == ("basic" if size else "pro"):
        raise UsageError(
            f"--mode {mode} does not go with --table-size {size}", "Basic has no table; Pro has."
        )


def lend(card: Connection, drive_blocks: int, size: int | None) -> None:
    """Lend at most `size` bytes, or the default. Without a loan the card uses what Linux grants."""
    if not (lender := Loan.of(card.controller)):
        if size:
            card.notify("--table-size needs dshield.ko, which does not serve this card")
        return
    if size is not None:
        lender.lend(min(size, whole_table_bytes(drive_blocks)))
        return
    memory = _host_memory()
    wanted = default_table_bytes(drive_blocks, memory["MemTotal"], max(len(nvme.cards()), 1))
    lent = lender.lend(max(min(wanted, memory["MemAvailable"] // 2), loan.SMALLEST_BYTES))
    if lent < min(whole_table_bytes(drive_blocks), loan.host_memory_buffer_bytes(card.queue)):
        lender.take_back()


def take_back(card: Connection) -> None:
    if lender := Loan.of(card.controller):
        lender.take_back()


def summarize(status: Status) -> dict[str, Any]:
    """The table's fields in `status --json`."""
    source = "dshield.ko" if status.table_is_lent else "host memory buffer"
    return {
        "table_bytes": status.hmb_kib * 1024,
        "table_share": status.table_leaves / status.volume_leaves if status.hmb_kib else 0.0,
        "table_source": source if status.hmb_kib else None,
    }


def describe(summary: dict[str, Any]) -> str:
    """Those fields for people. Only a whole table is said to cover 100%."""
    share = summary["table_share"]
    covers = "the whole" if share == 1 else f"{min(100 * share, 99.9):.3g}% of the"
    source = "lent by dshield.ko" if summary["table_source"] == "dshield.ko" else "Linux's buffer"
    size = format_size(summary["table_bytes"])
    return f"{size} of host memory ({source}), which covers {covers} volume"


def tell(card: Connection, status: Status) -> None:
    """Say what an unlock has taken, and how to get more."""
    if not status.hmb_kib:
        return
    summary = summarize(status)
    more = ""
    if summary["table_share"] < 1:
        whole = format_size(whole_table_bytes(status.ssd.blocks))
        way = "--table-size" if Loan.of(card.controller) else "dshield.ko"
        more = f"; random I/O over all of it is fastest with {whole} (see {way})"
    card.notify(f"the table takes {describe(summary)}{more}")


def _host_memory() -> dict[str, int]:
    lines = (line.split() for line in MEMINFO.read_text().splitlines())
    return {words[0].rstrip(":"): int(words[1]) << 10 for words in lines}
