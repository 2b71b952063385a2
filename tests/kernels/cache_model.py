"""What meta_cache may answer, from docs/kernels.md: a dictionary of nodes, with time stamps."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import count
from typing import NamedTuple

Op = IntEnum("Op", "CONFIGURE LOOKUP ALLOCATE FILLED CLEANED DROP SWEEP", start=0)
Result = IntEnum("Result", "NONE HIT MISS BUSY BAD ALLOCATED EVICT FULL", start=0)
LEAF = 1


class Command(NamedTuple):
    index: int
    level: int
    op: Op
    flag: bool = False
    clean_levels: int = 0b11111


class Reply(NamedTuple):
    index: int
    level: int
    line: int
    result: Result
    dirtied: bool


@dataclass
class Line:
    index: int
    level: int
    state: str
    stamp: int = 0  # The lowest gives way first; a line just cleaned is below zero.


def set_of(index, level, sets):
    name, folded = level << 25 | index, 0
    while name and sets > 1:
        name, piece = divmod(name, sets)
        folded ^= piece
    return folded


class CacheModel:
    """Where several lines would do, it checks the kernel's choice and then follows it."""

    def __init__(self, parameters):
        self.ways = parameters.cache_ways
        self.policy = parameters.cache_policy
        self.cache_lines = parameters.cache_kib // 4
        self.sets = self.cache_lines // self.ways
        self.top = 5
        self.lines = {}
        self.line_of = {}
        self.clock = count(1)

    def chip_set(self, level, number):
        first = number * self.ways + (0 if level == LEAF else self.cache_lines)
        return range(first, first + self.ways)

    def expect(self, command, chosen):
        """The right reply, given the line that the kernel named."""
        index, level, op = command[:3]
        number = self.line_of.get((index, level))
        if op == Op.CONFIGURE:
            self.top, self.lines, self.line_of = level, {}, {}
            return Reply(index, level, 0, Result.NONE, False)
        if op == Op.SWEEP:
            return self.sweep(command, chosen)
        if number is None and op == Op.ALLOCATE:
            return self.allocate(command, chosen)
        if number is None:
            return Reply(index, level, 0, Result.MISS if op == Op.LOOKUP else Result.NONE, False)
        result, dirtied = self.act(command, number)
        return Reply(index, level, 0 if result == Result.NONE else number, result, dirtied)

    def act(self, command, number):
        line = self.lines[number]
        match command.op, line.state, bool(command.flag):
            case Op.LOOKUP, "bad", _:
                self.free(number)
                return Result.BAD, False
            case (Op.LOOKUP, "filling", _) | (Op.LOOKUP, "cleaning", True):
                return Result.BUSY, False
            case Op.LOOKUP, state, writing:
                if writing:
                    line.state = "dirty"
                if self.policy == "lru":
                    line.stamp = next(self.clock)
                return Result.HIT, writing and state == "clean"
            case (Op.ALLOCATE, _, _) | (Op.DROP, "filling" | "cleaning", _):
                return Result.BUSY, False
            case Op.DROP, state, _:
                self.free(number)
                return Result.NONE, state == "dirty"
            case Op.FILLED, "filling", True:
                line.state, line.stamp = "clean", next(self.clock)
            case Op.FILLED, "filling", False:
                line.state = "bad"
            case Op.CLEANED, "cleaning", _:
                line.state, line.stamp = "clean", -next(self.clock)
        return Result.NONE, False

    def free(self, number):
        line = self.lines.pop(number)
        del self.line_of[line.index, line.level]

    def having(self, numbers, *states):
        return [n for n in numbers if n in self.lines and self.lines[n].state in states]

    def by_policy(self, numbers):
        # A bad line was never touched, so its place in the order is left open.
        ranked = [n for n in numbers if self.lines[n].state != "bad"]
        unranked = [n for n in numbers if n not in ranked]
        if self.policy == "random":
            return [n for n in numbers if self.lines[n].stamp < 0] or numbers
        return sorted(ranked, key=lambda n: self.lines[n].stamp)[:1] + unranked

    def allocate(self, command, chosen):
        index, level = command[:2]
        chip = self.chip_set(level, set_of(index, level, self.sets))
        if level != LEAF:
            chip = chip[: max(1, self.ways - (self.top - level))]
        free = [n for n in chip if n not in self.lines]
        room = free or self.by_policy(self.having(chip, "clean", "bad"))
        if room:
            number = chosen if chosen in room else room[0]
            if number in self.lines:
                self.free(number)
            self.lines[number] = Line(index, level, "filling")
            self.line_of[index, level] = number
            return Reply(index, level, number, Result.ALLOCATED, False)

        lines = [n for n in chip if self.lines[n].level >= level]
        dirty = self.having(lines, "dirty")
        dirty = [n for n in dirty if command.clean_levels >> (self.lines[n].level - 1) & 1]
        if not dirty or (command.flag and self.having(lines, "cleaning")):
            return Reply(index, level, 0, Result.FULL, False)
        return self.evict(self.by_policy(dirty), chosen)

    def sweep(self, command, chosen):
        number, level = command[:2]
        lines = self.chip_set(level, number) if number < self.sets else []
        if dirty := [n for n in self.having(lines, "dirty") if self.lines[n].level == level]:
            return self.evict(dirty, chosen)
        return Reply(number, level, 0, Result.NONE, False)

    def evict(self, victims, chosen):
        number = chosen if chosen in victims else victims[0]
        line = self.lines[number]
        line.state = "cleaning"
        return Reply(line.index, line.level, number, Result.EVICT, False)
