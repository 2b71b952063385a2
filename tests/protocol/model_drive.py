"""A drive at block level: a write cache, power cuts that reorder and tear, and bad blocks."""

import copy
from collections import defaultdict

GARBAGE = "garbage"
# A block that is `away` can be neither read nor written, until it returns as it was.
DAMAGE = ("garbled", "stale", "unreadable", "unwritable", "away")


class PowerCutError(Exception):
    pass


class Drive:
    def __init__(self, tears):
        self.tears = tears
        self.history = defaultdict(list)  # Of each address: all that was ever durable there.
        self.cached = defaultdict(list)
        self.lost = {}  # Of each address: the last write that a cut undid.
        self.unreadable, self.unwritable, self.away = set(), set(), set()
        self.commands_left = None

    def copy(self):
        twin = copy.copy(self)
        twin.history = defaultdict(list, {key: [*past] for key, past in self.history.items()})
        twin.cached, twin.lost = defaultdict(list), {**self.lost}
        twin.unreadable, twin.unwritable, twin.away = set(), set(), set()
        return twin

    def read(self, address):
        """Return None for a block that was never written, or cannot be read."""
        if address in self.unreadable | self.away:
            return None
        versions = self.cached.get(address) or self.history.get(address) or [None]
        return versions[-1]

    def write(self, address, content):
        self._count_command()
        if address in self.unwritable | self.away:
            return False
        self.unreadable.discard(address)
        self.cached[address].append(content)
        return True

    def flush(self):
        self._count_command()
        for address, versions in self.cached.items():
            self.history[address].append(versions[-1])
        self.cached.clear()

    def lose_power(self, random):
        """Each cached block keeps any one of its versions, or none, or is torn between two."""
        for address, versions in self.cached.items():
            outcome = random.choice([None, *versions, *([GARBAGE] if self.tears else [])])
            if outcome:
                self.history[address].append(outcome)
            else:
                self.lost[address] = versions[-1], len(self.history[address])
        self.cached.clear()
        self.commands_left = None

    def damage(self, address, kind, random):
        past = self.history[address]
        if kind == "garbled":  # A flipped bit and zeros are alike to a tag.
            past.append(GARBAGE)
        elif kind == "stale":
            past.append(random.choice(past[-3:-1] or [GARBAGE]))
        else:
            getattr(self, kind).add(address)

    def bring_back_lost(self, address):
        """Make a block stale with a write that a cut undid, if it has been written since."""
        content, versions_then = self.lost.get(address, (None, 0))
        if content and len(self.history[address]) > versions_then:
            self.history[address].append(content)

    def _count_command(self):
        if self.commands_left == 0:
            raise PowerCutError
        if self.commands_left:
            self.commands_left -= 1
