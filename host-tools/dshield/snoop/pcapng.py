"""Writes pcapng, and reads the packets of a file that may be hostile, or still growing."""

import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from dshield.errors import UsageError

LINK_TYPE = 147  # USER0
LARGEST_BLOCK = 1 << 20
_SECTION = b"\x0a\x0d\x0d\x0a"
_BYTE_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
_INTERFACE, _PACKET = 1, 6
_COMMENT, _FLAGS, _DESCRIPTION, _RESOLUTION = 1, 2, 3, 9
_INBOUND, _OUTBOUND = 1, 2
_POLL_SECONDS = 0.1


class CaptureError(UsageError):
    """The file is not a capture, or is damaged."""

    def __init__(self, cause: str, hint: str | None = None) -> None:
        super().__init__(cause, hint or "Record one with `dshield sim --tap FILE`.")


class Interface(NamedTuple):
    offset: int
    ticks_per_second: int
    comment: bytes


class Record(NamedTuple):
    offset: int  # in the file
    time_ns: int
    from_device: bool
    packet: bytes
    interface: Interface


def section(comment: str) -> bytes:
    """Return the start of a capture, or of its next part. Its times are in nanoseconds."""
    options = _padded_option(_COMMENT, comment.encode()) + _padded_option(_RESOLUTION, b"\x09")
    options += _padded_option(_DESCRIPTION, comment.encode())  # All that a dissector can read.
    header = _block(int.from_bytes(_SECTION), struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
    return header + _block(_INTERFACE, struct.pack("<HHI", LINK_TYPE, 0, 0) + options + bytes(4))


def packet(time_ns: int, from_device: bool, data: bytes) -> bytes:
    """Return the block for one packet of whole dwords."""
    fields = struct.pack("<5I", 0, *divmod(time_ns, 1 << 32), len(data), len(data))
    flags = _padded_option(_FLAGS, struct.pack("<I", _INBOUND if from_device else _OUTBOUND))
    return _block(_PACKET, fields + data + flags + bytes(4))


def _block(kind: int, body: bytes) -> bytes:
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + size + body + size


def _padded_option(code: int, value: bytes) -> bytes:
    return struct.pack("<HH", code, len(value)) + value + bytes(-len(value) % 4)


def damaged(offset: int, what: str) -> CaptureError:
    return CaptureError(f"the capture is damaged at byte {offset}: {what}")


def records(path: Path, *, follow: bool = False) -> Iterator[Record]:
    """Yield every packet. With `follow`, wait for the file to appear and to grow."""
    while follow and not path.exists() and path.parent.is_dir():
        time.sleep(_POLL_SECONDS)
    interfaces: list[Interface] = []
    with path.open("rb") as file:
        for offset, order, kind, body in _blocks(file, follow):
            try:
                if kind == int.from_bytes(_SECTION):
                    interfaces.clear()
                elif kind == _INTERFACE:
                    interfaces.append(_interface(offset, order, body))
                elif kind == _PACKET:
                    yield _packet(offset, order, body, interfaces)
            except struct.error:
                raise damaged(offset, "a block is too short for its fields") from None


def _blocks(file: BinaryIO, follow: bool) -> Iterator[tuple[int, str, int, bytes]]:
    offset, order = 0, ""
    while True:
        head = _read(file, 12, follow)
        if head[:4] == _SECTION and len(head) == 12:
            order = _BYTE_ORDERS.get(head[8:], "")
        if not order:
            if offset:
                raise damaged(offset, "a section has no byte order")
            raise CaptureError("not a pcapng file" if head else "the file is empty")
        if not head:
            return
        if len(head) < 12:
            raise _cut_short(offset)
        kind, size = struct.unpack_from(order + "II", head)
        if size % 4 or not 12 <= size <= LARGEST_BLOCK:
            raise damaged(offset, f"a block claims {size} bytes")
        block = head + _read(file, size - 12, follow)
        if len(block) < size:
            raise _cut_short(offset)
        if block[-4:] != block[4:8]:
            raise damaged(offset, "a block's two lengths differ")
        yield offset, order, kind, block[8:-4]
        offset += size


def _read(file: BinaryIO, size: int, follow: bool) -> bytes:
    data = file.read(size)
    # A pipe that gives less has ended.
    while follow and len(data) < size and file.seekable():
        if os.fstat(file.fileno()).st_size < file.tell():
            raise CaptureError("a new capture has replaced this one", "Run the command again.")
        time.sleep(_POLL_SECONDS)
        data += file.read(size - len(data))
    return data


def _cut_short(offset: int) -> CaptureError:
    return CaptureError(
        f"the capture is cut short in the block at byte {offset}",
        "All before it was decoded. If it is still being written, use --follow.",
    )


def _option(order: str, options: bytes, wanted: int) -> bytes | None:
    at = 0
    while at < len(options):
        code, size = struct.unpack_from(order + "HH", options, at)
        if code == wanted:
            return options[at + 4 : at + 4 + size]
        at += 4 + size + -size % 4
    return None


def _interface(offset: int, order: str, body: bytes) -> Interface:
    (link_type,) = struct.unpack_from(order + "H", body)
    if link_type != LINK_TYPE:
        raise CaptureError(f"not a capture of PCIe: its link type is {link_type}, not {LINK_TYPE}")
    resolution = (_option(order, body[8:], _RESOLUTION) or b"\x06")[0]
    ticks_per_second = (2 if resolution & 0x80 else 10) ** (resolution & 0x7F)
    return Interface(offset, ticks_per_second, _option(order, body[8:], _COMMENT) or b"")


def _packet(offset: int, order: str, body: bytes, interfaces: list[Interface]) -> Record:
    number, high, low, size, _ = struct.unpack_from(order + "5I", body)
    if number >= len(interfaces):
        raise damaged(offset, "a packet names no interface")
    if 20 + size > len(body):
        raise damaged(offset, "a packet is longer than its block")
    flags = _option(order, body[20 + size + -size % 4 :], _FLAGS) or bytes(4)
    direction = struct.unpack(order + "I", flags)[0] & 3
    if direction not in (_INBOUND, _OUTBOUND):
        raise damaged(offset, "a packet has no direction")
    interface = interfaces[number]
    time_ns = (high << 32 | low) * 10**9 // interface.ticks_per_second
    return Record(offset, time_ns, direction == _INBOUND, body[20 : 20 + size], interface)
