"""Writes the register map in other languages: C for the driver, Markdown for people."""

from collections.abc import Iterator

from dshield import registers
from dshield.registers import Block, Field, Register


def kernel_header() -> str:
    """Return dshield_regs.h, which unlike the firmware's header needs no C library."""
    lines = [
        "/* SPDX-License-Identifier: GPL-2.0-only */",
        "/* Generated from dshield.rdl. */",
        "#ifndef DSHIELD_REGS_H",
        "#define DSHIELD_REGS_H",
        "",
        f"#define DS_BAR {registers.BAR}",
    ]
    for block in registers.blocks().values():
        lines.append(f"#define DS_{block.name.upper()}_OFFSET {block.offset:#x}")
        lines.append(f"#define DS_{block.name.upper()}_SIZE {block.size:#x}")
        for register in block.registers if block.rows == 1 else ():
            name = register.name.upper()
            lines.append(f"#define DS_REG_{name} {block.offset + register.offset:#x}")
            if register.constant is not None:
                lines.append(f"#define DS_{name}_VALUE {register.constant:#x}")
            for field in register.fields:
                lines.append(f"#define DS_{name}_{field.name.upper()}_MASK {field.mask:#x}U")
    counters = (registers.by_name()[name] for name in registers.counter_names())
    entries = ",".join(f" \\\n\tX({each.name}, {each.offset:#x})" for each in counters)
    return "\n".join([*lines, f"#define DS_COUNTER_LIST(X){entries}", "", "#endif", ""])


def markdown() -> str:
    """Return a section with a table for each block."""
    return "\n".join(line for block in registers.blocks().values() for line in _section(block))


def _section(block: Block) -> Iterator[str]:
    yield f"## {block.name}\n"
    yield f"{block.description.rstrip('.')}."
    if block.rows > 1:
        yield f"Row N, from 0 to {block.rows - 1}, is {block.stride} N bytes further on."
    if not block.registers:
        yield f"It has {block.size} bytes, from {block.offset:#06x}.\n"
        return
    yield "\n| Offset | Name | Bits | Meaning |\n| --- | --- | --- | --- |"
    for register in block.registers:
        name = f"{block.name}_N_{register.name}" if block.rows > 1 else register.name
        if register.length > 1:
            name += f"_0` to `{name}_{register.length - 1}"
        offset = block.offset + register.offset
        yield f"| {offset:#06x} | `{name}` | {8 * register.size - 1}:0 | {_meaning(register)} |"
        for field in register.fields:
            yield f"| | `.{field.name}` | {_bits(field)} | {field.description} |"
    yield ""


def _meaning(register: Register) -> str:
    constant = "" if register.constant is None else f": {register.constant:#x}"
    return register.description + constant


def _bits(field: Field) -> str:
    return f"{field.low + field.width - 1}:{field.low}" if field.width > 1 else str(field.low)
