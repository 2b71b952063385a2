"""Counts LUT levels from register to register, across the boundaries of mapped modules."""

from dataclasses import dataclass
from itertools import groupby

from cells import fan_in
from netlist import Bit, Instance, Module, SynthesisError
from wiring import Design, Net


@dataclass(frozen=True)
class Endpoint:
    levels: int
    instance: Instance
    name: str
    bit: int


class Depths(Design):
    def __init__(self, top: Instance, mapped: dict[str, Module]) -> None:
        super().__init__(top, mapped)
        self.arrivals: dict[Net, tuple[int, Net | None] | None] = {}

    def sources(self, net: Net) -> tuple[int, Instance, list[Bit]]:
        """The levels that a net adds, and the nets that it follows."""
        instance, bit = net
        wiring = self.wiring[instance.digest]
        if bit not in wiring.drivers:
            return 0, instance, []
        cell, pin, index = wiring.drivers[bit]
        if cell:
            levels, bits = fan_in(wiring.module["cells"][cell], pin, index)
            return levels, instance, bits
        outer = self.across(instance, pin, index)
        return (0, outer[0], [outer[1]]) if outer else (0, instance, [])

    def arrival(self, net: Net) -> tuple[int, Net | None]:
        """The most levels before a net, and the net before it on that path."""
        if net in self.arrivals:
            if (known := self.arrivals[net]) is None:
                raise SynthesisError(f"a combinational loop runs through {self.name_of(net)}")
            return known
        self.arrivals[net] = None
        levels, instance, bits = self.sources(net)
        earlier = [(instance, bit) for bit in bits if isinstance(bit, int)]
        latest = max(earlier, key=lambda source: self.arrival(source)[0], default=None)
        found = self.arrivals[net] = levels + (self.arrival(latest)[0] if latest else 0), latest
        return found

    def endpoints(self) -> list[Endpoint]:
        """The deepest bit of every register, memory and output, deepest first."""
        worst: dict[tuple[Instance, str], Endpoint] = {}
        ends = {digest: set(wiring.endpoints()) for digest, wiring in self.wiring.items()}
        ends[self.top.digest] |= set(self.outputs())
        for instance in self.top.walk():
            for name, bit in sorted((n, b) for n, b in ends[instance.digest] if isinstance(b, int)):
                levels = self.arrival((instance, bit))[0]
                if (instance, name) not in worst or levels > worst[instance, name].levels:
                    worst[instance, name] = Endpoint(levels, instance, name, bit)
        return sorted(worst.values(), key=lambda end: -end.levels)

    def nets_to(self, end: Endpoint) -> list[Net]:
        nets: list[Net] = [(end.instance, end.bit)]
        while earlier := self.arrival(nets[-1])[1]:
            nets.append(earlier)
        return nets[::-1]

    def modules_deeper_than(self, limit: int) -> set[str]:
        """The digest of each module that adds a level to a path past the limit."""
        ends = (end for end in self.endpoints() if end.levels > limit)
        return {net[0].digest for end in ends for net in self.nets_to(end) if self.sources(net)[0]}

    def route(self, end: Endpoint) -> list[str]:
        """A path's start, each port by which it leaves a module (with levels so far), its end."""
        nets = self.nets_to(end)
        exits = [list(run)[-1] for _, run in groupby(nets, key=lambda net: net[0])][:-1]
        stops = {self.arrival(net)[0]: self.name_of(net) for net in reversed(exits)}
        steps = [f"{name} ({levels})" for levels, name in sorted(stops.items()) if levels]
        return [self.name_of(nets[0]), *steps, end.instance.path + end.name]
