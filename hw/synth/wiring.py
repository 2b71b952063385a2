"""Follows nets through a design whose modules were mapped one by one."""

from collections.abc import Iterator

from cells import FLIP_FLOPS, is_combinational, pins
from netlist import SEPARATOR, Bit, Instance, Module

Net = tuple[Instance, int]


class Wiring:
    """One mapped module, indexed by net."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.drivers: dict[Bit, tuple[str, str, int]] = {}  # Cell ("" for a port), pin and index.
        for name, port in module["ports"].items():
            if port["direction"] == "input":
                self.drivers |= {bit: ("", name, n) for n, bit in enumerate(port["bits"])}
        for name, cell in module["cells"].items():
            for pin in pins(cell, "output"):
                for n, bit in enumerate(cell["connections"][pin]):
                    self.drivers[bit] = name, pin, n
        # The best name for a net comes last: a register's, then the shortest.
        names = [name for name, net in module["netnames"].items() if not net["hide_name"]]
        names.sort(key=lambda name: (name.endswith("_q"), SEPARATOR not in name, -len(name)))
        self.names: dict[Bit, str] = {
            bit: name for name in names for bit in module["netnames"][name]["bits"]
        }

    def name_of_cell(self, name: str) -> str:
        cell = self.module["cells"][name]
        if cell["type"] in FLIP_FLOPS:
            return self.names.get(cell["connections"]["Q"][0], "(register)")
        return f"({cell['type']})" if name.startswith("$") else name.rstrip(".0123456789")

    def endpoints(self) -> Iterator[tuple[str, Bit]]:
        for name, cell in self.module["cells"].items():
            if not is_combinational(cell):
                label = self.name_of_cell(name)
                for pin in pins(cell, "input"):
                    yield from ((label, bit) for bit in cell["connections"][pin])


class Design:
    def __init__(self, top: Instance, mapped: dict[str, Module]) -> None:
        self.top = top
        self.wiring = {digest: Wiring(module) for digest, module in mapped.items()}

    def across(self, instance: Instance, port: str, index: int) -> Net | None:
        """The net on the other side of a port; None for a constant, or outside the design."""
        if SEPARATOR in port:
            child, _, port = port.rpartition(SEPARATOR)
            other = instance.children[child]
        elif instance.parent:
            other, port = instance.parent, instance.name + SEPARATOR + port
        else:
            return None
        bits = self.wiring[other.digest].module["ports"].get(port, {"bits": []})["bits"]
        return (other, bits[index]) if bits[index:] and isinstance(bits[index], int) else None

    def outputs(self) -> Iterator[tuple[str, Bit]]:
        for name, port in self.wiring[self.top.digest].module["ports"].items():
            if port["direction"] == "output" and SEPARATOR not in name:
                yield from ((name, bit) for bit in port["bits"])

    def name_of(self, net: Net) -> str:
        instance, bit = net
        wiring = self.wiring[instance.digest]
        cell = wiring.drivers.get(bit, ("",))[0]
        return instance.path + wiring.names.get(bit, wiring.name_of_cell(cell) if cell else "?")
