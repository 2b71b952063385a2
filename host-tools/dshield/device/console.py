"""A card's serial console, which answers with no host link."""

import errno
import os
import re
import sys
from typing import Self

import serial

from dshield import registers
from dshield.device.nodes import Nodes
from dshield.errors import AccessError, BusyError, DeviceError, UsageError

BAUD = 115200
PATIENCE_S = 5
_PROMPT = b"\r\ndshield> "
_FORGET_LINE = b"\x15"
_LONGEST_ANSWER = 16384
_WHICH_PORT = "The console is channel 2 of the board's CP2108, usually /dev/ttyUSB2."


class Console:
    """Types commands, and returns their answers."""

    def __init__(self, port: str) -> None:
        self.port = port
        try:
            self._line = serial.Serial(
                port, BAUD, timeout=PATIENCE_S, write_timeout=PATIENCE_S, exclusive=True
            )
        except serial.SerialException as error:
            raise self._explain(error) from None

    def __enter__(self) -> Self:
        # Half a line or the rest of an answer may be left over. All before this echo is theirs.
        mark = os.urandom(4).hex().encode()
        try:
            self._exchange(_FORGET_LINE + mark + _FORGET_LINE, mark + _PROMPT)
        except BaseException:
            self._line.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._line.close()

    def ask(self, command: str) -> list[str]:
        """Return the lines of the answer, among which the card's own messages may be."""
        answer = self._exchange(f"{command}\r".encode(), _PROMPT).removesuffix(_PROMPT)
        lines = answer.decode("ascii", "replace").split("\r\n")[1:]
        if refusal := next((line for line in lines if line.startswith("error: ")), None):
            raise DeviceError(f"the card refused `{command}`: {refusal.removeprefix('error: ')}")
        return lines

    def _exchange(self, typed: bytes, ending: bytes) -> bytes:
        received = bytearray()
        try:
            self._line.write(typed)
            while not received.endswith(ending):
                if not (byte := self._line.read()) or len(received) > _LONGEST_ANSWER:
                    raise DeviceError(
                        f"no D-Shield console answers on {self.port}",
                        f"{_WHICH_PORT} It is silent while the host holds PERST, with LED 0 dark.",
                    )
                received += byte
        except serial.SerialException as error:
            raise DeviceError(f"{self.port} failed: {error}", "Check the cable.") from None
        return bytes(received)

    def _explain(self, error: serial.SerialException) -> Exception:
        if error.errno == errno.EACCES:
            return AccessError(f"no permission to open {self.port}", "Join the group dialout.")
        if error.errno in (errno.EAGAIN, errno.EBUSY):
            return BusyError(f"{self.port} is in use", "Close the terminal that has it open.")
        problem = "does not exist" if error.errno == errno.ENOENT else "is not a serial port"
        return DeviceError(f"{self.port} {problem}", _WHICH_PORT)


class ConsoleNodes(Nodes):
    """The management BAR through the console, for `Registers`."""

    def __init__(self, console: Console) -> None:
        super().__init__(console.port)
        self._console = console

    def read(self, role: str, offset: int, size: int) -> bytes:
        if role == "user":
            words = [self._word(at) for at in range(offset, offset + size, 4)]
            return b"".join(word.to_bytes(4, sys.byteorder) for word in words)
        start = registers.blocks()[role].offset + offset
        counts = [self._counter(at) for at in range(start, start + size, 8)]
        return b"".join(count.to_bytes(8, sys.byteorder) for count in counts)

    def write(self, offset: int, data: bytes) -> None:
        raise UsageError("the console only reads registers", "Write it through the host.")

    def _counter(self, offset: int) -> int:
        high, low, high_after = (self._word(offset + at) for at in (4, 0, 4))
        return high << 32 | low if high == high_after else high_after << 32

    def _word(self, offset: int) -> int:
        if offset >= registers.blocks()["tap_beats"].offset:
            raise UsageError("the console does not show the SSD's data", "Use `dshield tap`.")
        for line in self._console.ask(f"reg {offset:#x}"):
            if re.fullmatch(r"0x[0-9a-f]{8}", line):
                return int(line, 16)
        raise DeviceError(f"the answer on {self.name} was garbled", "Check the cable.")
