"""How long each UltraScale+ cell and wire takes, in ns. docs/timing.md names the sources."""

import math
import re
from typing import NamedTuple

from cells import CARRIES, FLIP_FLOPS, LUT_RAMS, LUTS, SLICE_MUXES, read_address_pattern
from netlist import Bit, Module

# Cells, at speed grade -2 and the slow corner.
LUT = 0.10  # Its six pins take 0.035 to 0.15, and the router gives the quick ones to late signals.
SLICE_MUX = 0.10
INTO_CARRY, ALONG_CARRY, OUT_OF_CARRY = 0.24, 0.03, 0.12  # Along: for each four bits.
FLIP_FLOP_OUT, FLIP_FLOP_SETUP = 0.08, 0.07
LUT_RAM_OUT, LUT_RAM_READ, LUT_RAM_SETUP = 0.31, 0.15, 0.18
DSP_THROUGH, DSP_REGISTERED = 2.44, 1.84


class Ram(NamedTuple):
    out: float  # With no output register.
    cascade_out: float
    cascade_through: float
    cascade_in: float
    setup: float


BLOCK_RAM = Ram(1.00, 1.16, 0.21, 0.12, 0.45)
ULTRA_RAM = Ram(2.06, 2.21, 0.21, 0.19, 0.57)
RAMS = {"RAMB18E2": BLOCK_RAM, "RAMB36E2": BLOCK_RAM, "URAM288": ULTRA_RAM}
MAX_CASCADE = 8

# Allowances for what only placement can tell.
CLOCK = 0.20  # Skew and jitter.
WIRE, WIRE_PER_DOUBLING, WIRE_PER_PORT, WIRE_TO_RAM = 0.20, 0.06, 0.10, 0.20
DEDICATED_WIRE = 0.03


class Arc(NamedTuple):
    bit: Bit
    ns: float
    dedicated: bool  # The pin has a wire of its own from the logic before it in its slice.


def wire(loads: int, ports: int) -> float:
    """A net through the general routing. The ports that it crosses stand in for its length."""
    return WIRE + WIRE_PER_DOUBLING * math.log2(max(loads, 1)) + WIRE_PER_PORT * ports


def is_registered_dsp(cell: Module) -> bool:
    return any("1" in cell["parameters"][register] for register in ("MREG", "PREG"))


def block_words(cell: Module) -> int:
    if cell["type"] == "URAM288":
        return 4096
    width = max(int(cell["parameters"].get(f"READ_WIDTH_{port}", "0"), 2) for port in "AB")
    bits = 32768 if cell["type"] == "RAMB36E2" else 16384
    return bits // (width - width // 9)


def clock_to_out(cell: Module, memory_words: int) -> float | None:
    """None for a cell that holds no state. `memory_words` is the depth of a RAM's whole array."""
    kind = cell["type"]
    if ram := RAMS.get(kind):
        # Yosys joins blocks with LUTs, and Vivado chains them. A path is charged for both.
        height = min(math.ceil(memory_words / block_words(cell)), MAX_CASCADE)
        chained = ram.cascade_out + (height - 2) * ram.cascade_through + ram.cascade_in
        return (chained if height > 1 else ram.out) + WIRE_TO_RAM
    if kind == "DSP48E2":
        return DSP_REGISTERED if is_registered_dsp(cell) else None
    return FLIP_FLOP_OUT if kind in FLIP_FLOPS else LUT_RAM_OUT if kind in LUT_RAMS else None


def setup(cell: Module, pin: str) -> float | None:
    """None for a pin at which no path ends."""
    kind = cell["type"]
    if "CLK" in pin or (kind in FLIP_FLOPS and pin in ("C", "CLR", "PRE")):
        return None
    if ram := RAMS.get(kind):
        return ram.setup + WIRE_TO_RAM
    if kind == "DSP48E2":
        return DSP_REGISTERED if is_registered_dsp(cell) else None
    return FLIP_FLOP_SETUP if kind in FLIP_FLOPS else LUT_RAM_SETUP if kind in LUT_RAMS else None


def arcs(cell: Module, output: str, index: int) -> list[Arc]:
    """The inputs that reach one output bit within a cycle."""
    kind, nets = cell["type"], cell["connections"]

    def through(pattern: str, ns: float, dedicated: bool = False) -> list[Arc]:
        found = (bit for pin in nets if re.fullmatch(pattern, pin) for bit in nets[pin])
        return [Arc(bit, ns, dedicated) for bit in found]

    if kind in LUTS:
        return through(r"I\d*", LUT)
    if kind in SLICE_MUXES:
        return through("I0|I1", SLICE_MUX, dedicated=True) + through("S", SLICE_MUX)
    if kind in CARRIES:
        carries = output == "CO"
        return [
            *through("CI", ALONG_CARRY if carries else OUT_OF_CARRY, dedicated=True),
            *through("CYINIT", INTO_CARRY),
            *(Arc(bit, INTO_CARRY, True) for bit in nets["S"][: index + 1]),
            *(Arc(bit, INTO_CARRY, False) for bit in nets["DI"][: index + carries]),
        ]
    if kind in LUT_RAMS and output != "Q31":
        depth = re.match(r"RAM(\d+)", kind)
        muxes = max(int(depth[1]).bit_length() - 7, 0) if depth else 0
        return through(read_address_pattern(kind, output), LUT_RAM_READ + muxes * SLICE_MUX)
    if kind == "DSP48E2" and not is_registered_dsp(cell):
        return through("A|B|C|PCIN", DSP_THROUGH)
    return []
