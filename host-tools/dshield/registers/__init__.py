"""The names of the management BAR's registers, fields and counters, from hw/regs/dshield.rdl."""

import difflib
import struct
from functools import cache
from typing import Any, NamedTuple

from dshield.errors import UsageError
from dshield.registers import table

BAR = 4
BAR_SIZE = 128 * 1024


class Field(NamedTuple):
    """Some bits of a register."""

    name: str
    low: int
    width: int
    description: str

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1 << self.low

    def extract(self, word: int) -> int:
        """Return this field of the register value `word`."""
        return (word & self.mask) >> self.low


class Register(NamedTuple):
    """A register of `size` bytes, or an array of `length` of them."""

    name: str
    offset: int
    size: int
    length: int = 1
    writable: bool = False
    constant: int | None = None
    description: str = ""
    fields: tuple[Field, ...] = ()

    def decode(self, word: int) -> dict[str, int]:
        """Split a value into its fields. A register with none is its own field."""
        return {field.name: field.extract(word) for field in self.fields} or {self.name: word}

    def elements(self) -> list["Register"]:
        """Return this register, or each of the array: `read_latency_0` and so on."""
        if self.length == 1:
            return [self]
        return [
            self._replace(name=f"{self.name}_{n}", offset=self.offset + n * self.size, length=1)
            for n in range(self.length)
        ]


class Block(NamedTuple):
    """A part of the BAR: `rows` copies of `registers`, whose offsets are from a row's start."""

    name: str
    offset: int
    rows: int
    stride: int
    description: str
    registers: tuple[Register, ...]

    @property
    def size(self) -> int:
        return self.rows * self.stride

    def find(self, name: str) -> Register:
        """Return one of `registers`."""
        return next(register for register in self.registers if register.name == name)

    def decode(self, raw: bytes, row: int = 0) -> dict[str, int]:
        """Return every field of one row of `raw`, which starts at this block's first row."""
        values: dict[str, int] = {}
        for array in self.registers:
            layout = f"<{array.length}{'Q' if array.size == 8 else 'I'}"
            words = struct.unpack_from(layout, raw, row * self.stride + array.offset)
            for register, word in zip(array.elements(), words, strict=True):
                values |= register.decode(word)
        return values


@cache
def blocks() -> dict[str, Block]:
    """Return `management`, `counters`, `regions`, `trace`, the tap's three, and `loan`."""
    return {entry["name"]: _block(entry) for entry in table.load()}


@cache
def by_name() -> dict[str, Register]:
    """Return every register that user space can reach. A row's are like `trace_7_command`."""
    found = {}
    for block in (block for block in blocks().values() if block.offset < BAR_SIZE):
        elements = [element for array in block.registers for element in array.elements()]
        for row in range(block.rows):
            prefix = f"{block.name}_{row}_" if block.rows > 1 else ""
            start = block.offset + row * block.stride
            for element in elements:
                name = prefix + element.name
                found[name] = element._replace(name=name, offset=start + element.offset)
    return found


def find(name: str | int) -> tuple[Register, Field | None]:
    """Resolve `scratch`, `state.reason`, or the offset of any 32-bit word of the BAR."""
    if isinstance(name, int):
        return _at(name), None
    register_name, dot, field_name = name.lower().partition(".")
    register = _lookup(register_name)
    if register is None:
        raise UsageError(f"there is no register {name!r}", _suggestion(register_name))
    fields = {field.name: field for field in register.fields}
    if dot and field_name not in fields:
        choices = f"Its fields are {', '.join(fields)}." if fields else "It has no fields."
        raise UsageError(f"{register.name} has no field {field_name!r}", choices)
    return register, fields.get(field_name)


def counter_names() -> list[str]:
    """Return the counters' names, as sysfs, perf and `dshield counters` give them."""
    return [each.name for array in blocks()["counters"].registers for each in array.elements()]


def parse_counters(page: bytes) -> dict[str, int]:
    """Return the counters in a copy of the counter page, such as the Counters command gives."""
    return blocks()["counters"].decode(page)


def _block(entry: dict[str, Any]) -> Block:
    return Block(**entry)._replace(registers=tuple(map(_register, entry["registers"])))


def _register(entry: dict[str, Any]) -> Register:
    return Register(**entry)._replace(fields=tuple(Field(*field) for field in entry["fields"]))


def _lookup(name: str) -> Register | None:
    # Naming every row of the tables takes a while, and is seldom needed.
    block = blocks()["management"]
    near = (each for each in block.registers if each.name == name)
    found = next(near, None)
    return found._replace(offset=block.offset + found.offset) if found else by_name().get(name)


def _at(offset: int) -> Register:
    if offset % 4 or not 0 <= offset < BAR_SIZE:
        raise UsageError(
            f"{offset:#x} is not the offset of a register",
            f"Give a multiple of 4 below {BAR_SIZE:#x}, or a name from `dshield reg --list`.",
        )
    named = (each for each in by_name().values() if (each.offset, each.size) == (offset, 4))
    return next(named, Register(f"{offset:#06x}", offset, 4))


def _suggestion(name: str) -> str:
    close = difflib.get_close_matches(name[:64], by_name(), n=1)
    return f"Did you mean {close[0]}?" if close else "`dshield reg --list` names them all."
