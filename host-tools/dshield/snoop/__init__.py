"""Decodes a capture of a PCIe link, from `dshield tap` or `sim --tap`, into NVMe commands."""

from collections.abc import Iterator
from pathlib import Path

from dshield.snoop.decoder import Decoder
from dshield.snoop.pcapng import CaptureError, records
from dshield.snoop.transfer import Transfer

__all__ = ["DISSECTOR", "CaptureError", "Transfer", "transfers"]

DISSECTOR = Path(__file__).with_name("dshield.lua")  # for Wireshark


def transfers(path: Path, *, follow: bool = False) -> Iterator[Transfer]:
    """Yield each command as it completes, and at the end those that never did.

    With `follow`, wait for more at the end of the file. A damaged file raises CaptureError, after
    everything that came before the damage.
    """
    decoder = Decoder()
    try:
        for record in records(path, follow=follow):
            yield from decoder.feed(record)
    except CaptureError as error:
        yield from decoder.abandon()
        raise CaptureError(f"{path}: {error.cause}", error.hint) from None
    yield from decoder.abandon()
