"""Adds up the delays along each path of a mapped design."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import delays
from cells import CARRIES, FLIP_FLOPS, is_combinational, pins
from delays import Arc
from netlist import Bit, Instance, Module
from wiring import Design, Net, Wiring

PERIOD_NS = 4.0


class Arrival(NamedTuple):
    ns: float  # At the cell that drives the net.
    before: Net | None


class Path(NamedTuple):
    ns: float
    instance: Instance
    end: str
    last: Net


@cache
def local_loads(wiring: Wiring) -> tuple[Counter[Bit], dict[Bit, list[tuple[str, int]]]]:
    """For each net of a module, how many pins it drives there, and the ports that it leaves by."""
    cells, ports = wiring.module["cells"].values(), wiring.module["ports"]
    loads = Counter(bit for c in cells for pin in pins(c, "input") for bit in c["connections"][pin])
    exits = defaultdict(list)
    for name, port in ports.items():
        if port["direction"] == "output":
            for index, bit in enumerate(port["bits"]):
                exits[bit].append((name, index))
    return loads, exits


@cache
def local_arcs(wiring: Wiring, bit: int) -> list[Arc]:
    cell, pin, index = wiring.drivers[bit]
    return delays.arcs(wiring.module["cells"][cell], pin, index)


@cache
def local_ends(wiring: Wiring) -> list[tuple[str, Arc]]:
    return [
        (wiring.name_of_cell(name), Arc(bit, ns, cell["type"] in FLIP_FLOPS and pin == "D"))
        for name, cell in wiring.module["cells"].items()
        for pin in pins(cell, "input")
        if (ns := delays.setup(cell, pin)) is not None
        for bit in cell["connections"][pin]
    ]


class Timing:
    """The design has no combinational loop, since its levels have been counted."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.arrivals: dict[Net, Arrival] = {}
        self.fan_outs: dict[Net, int] = {}

    def driver(self, net: Net) -> tuple[str, Module | None]:
        wiring = self.design.wiring[net[0].digest]
        name = wiring.drivers[net[1]][0]
        return name, wiring.module["cells"].get(name)

    def origin(self, net: Net) -> tuple[Net, int] | None:
        """A net where it is driven, and the ports on the way there. None for a constant."""
        instance, bit = net
        if not (driver := self.design.wiring[instance.digest].drivers.get(bit)):
            return None
        cell, port, index = driver
        if cell or (instance is self.design.top and "/" not in port):
            return net, 0
        outer = self.design.across(instance, port, index)
        found = self.origin(outer) if outer else None
        return (found[0], found[1] + 1) if found else None

    def loads(self, net: Net) -> int:
        if net not in self.fan_outs:
            instance, bit = net
            here, exits = local_loads(self.design.wiring[instance.digest])
            beyond = (self.design.across(instance, *port) for port in exits.get(bit, ()))
            self.fan_outs[net] = here[bit] + sum(self.loads(net) for net in beyond if net)
        return self.fan_outs[net]

    def through(self, instance: Instance, arc: Arc) -> Arrival | None:
        """When a signal has come down its wire, and through the pin at the end."""
        if not isinstance(arc.bit, int) or not (found := self.origin((instance, arc.bit))):
            return None
        source, ports = found
        loads, cell = self.loads(source), self.driver(source)[1]
        beside = arc.dedicated and not ports and cell is not None and is_combinational(cell)
        if cell and beside and (loads == 1 or cell["type"] in CARRIES):
            wire = delays.DEDICATED_WIRE
        else:
            wire = delays.wire(loads, ports)
        return Arrival(self.arrival(source).ns + wire + arc.ns, source)

    def arrival(self, net: Net) -> Arrival:
        if net not in self.arrivals:
            instance, bit = net
            name, cell = self.driver(net)
            # The design's inputs count as registers.
            found = [Arrival(delays.FLIP_FLOP_OUT, None)]
            if cell:
                words = instance.memory_words.get(re.sub(r"\.\d+\.\d+$", "", name), 1)
                found = [Arrival(delays.clock_to_out(cell, words) or 0.0, None)]
                arcs = local_arcs(self.design.wiring[instance.digest], bit)
                found += filter(None, (self.through(instance, arc) for arc in arcs))
            self.arrivals[net] = max(found, key=lambda arrival: arrival.ns)
        return self.arrivals[net]

    def ends(self) -> Iterator[tuple[Instance, str, Arc]]:
        for name, bit in self.design.outputs():
            yield self.design.top, name, Arc(bit, delays.FLIP_FLOP_SETUP, False)
        for instance in self.design.top.walk():
            for name, arc in local_ends(self.design.wiring[instance.digest]):
                yield instance, name, arc

    def paths(self) -> list[Path]:
        """The longest path into every register, memory and output, longest first."""
        worst: dict[tuple[Instance, str], Path] = {}
        for instance, name, arc in self.ends():
            if (arrival := self.through(instance, arc)) and arrival.before:
                path = Path(round(arrival.ns + delays.CLOCK, 2), instance, name, arrival.before)
                if path.ns > worst.setdefault((instance, name), path).ns:
                    worst[instance, name] = path
        return sorted(worst.values(), key=lambda path: (-path.ns, path.instance.path, path.end))

    def nets_along(self, path: Path) -> list[Net]:
        nets = [path.last]
        while before := self.arrival(nets[0]).before:
            nets.insert(0, before)
        return nets

    def slow_modules(self) -> set[str]:
        """The digest of each module that has logic on a path longer than a cycle."""
        late = (path for path in self.paths() if path.ns > PERIOD_NS)
        return {net[0].digest for path in late for net in self.nets_along(path)[1:]}

    def route(self, path: Path) -> list[str]:
        """A path's start, the last cell in each module that it leaves, and its end."""
        nets = self.nets_along(path)
        following = [*(net[0] for net in nets[1:]), path.instance]
        stops = [
            net
            for net, then in zip(nets, following, strict=True)
            if net is nets[0] or net[0] is not then
        ]
        steps = [f"{self.design.name_of(net)} ({self.arrival(net).ns:.2f})" for net in stops]
        return [*steps, path.instance.path + path.end]
