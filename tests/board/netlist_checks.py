"""Elaborates a board's top level with Yosys, and follows its signals from clock to clock."""

import json
import subprocess
import tomllib
from fnmatch import fnmatch
from functools import cache

from board_files import DEFINES, core_ports, shell_sources

# The clock of each port, as in a board's vendor/clocks.toml. These are the only ways across.
SYNCHRONIZERS = {
    "ds_sync": {"d_i": "", "*": "clk_i"},
    "ds_reset_sync": {"rst_ni": "", "*": "clk_i"},
    "ds_async_fifo": {"in_*": "in_clk_i", "out_*": "out_clk_i"},
}
CORE = {"ds_core": {"cpu_clk_i": "", "*": "clk_i"}}


def elaborate(hw, board, stage, directory):
    """Return the flattened top level, with the core and the synchronizers as boxes."""
    folder = hw / "boards" / board
    # Yosys takes no real parameter on a box.
    vendor = "".join(path.read_text() for path in folder.glob("vendor/*.sv"))
    (directory / "boxes.sv").write_text(core_ports(hw) + vendor.replace(" real ", " int "))
    sources = [*shell_sources(hw), "boxes.sv", *folder.glob("*.sv")]
    options = [f"-D {name}" for name in DEFINES[stage]]
    options += [f"--blackboxed-module {name}" for name in SYNCHRONIZERS | CORE]
    options += [f'-I "{folder}"', f'-I "{folder}/vendor"', *(f'"{path}"' for path in sources)]
    (directory / "sources.f").write_text("\n".join(options))
    script = f"read_slang -j 1 --ignore-assertions --top {board}_top -f sources.f; "
    script += "proc; flatten; opt_clean; write_json top.json"
    subprocess.run(["yosys", "-q", "-p", script], cwd=directory, check=True)
    return json.loads((directory / "top.json").read_text())["modules"][f"{board}_top"]


def port_bits(top):
    """Return each pin's name as Vivado has it."""
    return [
        f"{name}[{index}]" if len(port["bits"]) > 1 else name
        for name, port in top["ports"].items()
        for index in range(len(port["bits"]))
    ]


class Domains:
    def __init__(self, top, vendor_clocks):
        self.cells = top["cells"]
        self.boxes = SYNCHRONIZERS | CORE | tomllib.loads(vendor_clocks.read_text())
        self.drivers = {
            bit: (name, port)
            for name, cell in self.cells.items()
            for port in self.ports(cell, "output")
            for bit in cell["connections"][port]
        }
        self.behind_logic = cache(self._behind_logic)

    @staticmethod
    def ports(cell, direction):
        return [port for port, way in cell["port_directions"].items() if way == direction]

    def clock(self, name, port):
        """Return the clock's net, "" for no clock, or None for a port of mere logic."""
        cell = self.cells[name]
        if not cell["type"].startswith("$"):
            rules = self.boxes[cell["type"]]
            pin = next(pin for pattern, pin in rules.items() if fnmatch(port, pattern))
            return "" if pin in ("", port) else cell["connections"][pin][0]
        if cell["type"].startswith("$memrd"):
            return None
        if "CLK" in cell["connections"]:
            return "" if port == "CLK" else cell["connections"]["CLK"][0]
        return None

    def sources(self, bit):
        """Return the clocks of all that drives a net."""
        if isinstance(bit, str):
            return set()
        if bit not in self.drivers:
            return {""}
        clock = self.clock(*self.drivers[bit])
        return self.behind_logic(self.drivers[bit][0]) if clock is None else {clock}

    def _behind_logic(self, name):
        cell = self.cells[name]
        bits = [bit for port in self.ports(cell, "input") for bit in cell["connections"][port]]
        found = set().union(*map(self.sources, bits))
        if memory := cell["parameters"].get("MEMID"):
            found |= {
                self.clock(other, "DATA")
                for other, writer in self.cells.items()
                if writer["type"].startswith("$memwr") and writer["parameters"]["MEMID"] == memory
            }
        return found

    def faults(self):
        for name, cell in self.cells.items():
            where = f"{name} ({cell['attributes'].get('src')})"
            nets = cell["connections"]
            if cell["type"] == "ds_core" and nets["cpu_clk_i"] != nets["clk_i"]:
                yield f"the CPU of {where} has a clock of its own"
            for port in self.ports(cell, "input"):
                bits, clock = cell["connections"][port], self.clock(name, port)
                if clock and any(self.sources(bit) - {clock} for bit in bits):
                    yield f"{port} of {where} comes from another clock"
                if (cell["type"], port) == ("ds_sync", "d_i") and any(
                    self.clock(*self.drivers[bit]) is None for bit in bits if bit in self.drivers
                ):
                    yield f"logic, which can glitch, drives {where}"
