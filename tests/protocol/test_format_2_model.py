"""The protocol of format 2 keeps its promises through cuts, bad blocks and rollbacks: a model."""

import contextlib
import re
from itertools import count
from pathlib import Path
from random import Random

import pytest
from model_card import Card, format_drive
from model_drive import DAMAGE, Drive, PowerCutError
from model_format import BLOCKS, COPIES, FANOUT, LOST, SUPERBLOCKS, ZEROS, DamageError, log_address

STEPS = {
    "write": 10,
    "trim": 2,
    "flush": 2,
    "settle": 2,
    "close": 2,
    "commit": 2,
    "issue": 3,
    "deallocate": 1,
    "sweep": 3,
}
SOURCES = "".join(path.read_text() for path in Path(__file__).parent.glob("model_*.py"))
RULES = sorted(set(re.findall(r'keeps\("(\w+)"\)', SOURCES)))


class Life:
    """A volume, and a host that knows only what it sent and saw complete."""

    def __init__(self, seed, without=None):
        self.random, self.without = Random(seed), without
        self.drive = Drive(tears=seed % 2 == 1)
        format_drive(self.drive)
        # Each version is the set of contents that it may have.
        self.versions = [[{ZEROS}] for _ in range(BLOCKS)]
        # For each block, the oldest version that a Flush leaves possible; and a settled Flush.
        self.flushed, self.settled = [0] * BLOCKS, [0] * BLOCKS
        self.contents = count(1)
        self.bad, self.may_fail, self.anchor = None, set(), None

    def unlock(self):
        card = Card(self.drive, self.without, self.anchor)
        self.anchor = self.anchor and card.anchor
        return card

    def work(self, card, count):
        for step in self.random.choices([*STEPS], [*STEPS.values()], k=count):
            self.take(step, card)

    def run_until_cut(self, most_commands=(20, 150)):
        """Unlock and work, until a cut. A few end with a lock, or are cut as they unlock."""
        self.drive.commands_left = self.random.randrange(self.random.choice(most_commands))
        with contextlib.suppress(PowerCutError):
            card = self.unlock()
            self.check(card)
            self.work(card, 60)
            card.checkpoint()
            self.flushed = self.settled = self.newest()
        self.drive.lose_power(self.random)

    def unlock_until_cut(self, commands):
        self.drive.commands_left = commands
        with contextlib.suppress(PowerCutError):
            self.unlock()
        self.drive.lose_power(self.random)

    def newest(self):
        return [len(versions) - 1 for versions in self.versions]

    def take(self, step, card):
        if step in ("write", "trim"):
            block = self.random.randrange(BLOCKS)
            content = next(self.contents) if step == "write" else ZEROS
            self.versions[block].append({content})
            card.write(block, content) if step == "write" else card.trim(block)
            assert card.read(block) == content or block in self.may_fail
        else:
            getattr(card, step)()
        if step == "flush":
            self.flushed = self.newest()
        if step == "settle":
            self.settled = self.flushed
            self.anchor = self.anchor and card.anchor

    def damage(self, address, kind):
        self.drive.damage(address, kind, self.random)
        self.bad = address, kind
        if address[0] == "data":
            self.may_fail = {address[1]}
        elif address[0] == "leaf" and kind != "unwritable":
            self.may_fail = set(range(address[1] * FANOUT, (address[1] + 1) * FANOUT))
        elif address[0] == "journal" and kind == "unwritable":
            # A write that the journal refused is unguarded, and a cut can tear it.
            self.may_fail = set(range(BLOCKS)) if self.drive.tears else set()
        elif address[0] == "journal":
            held = self.drive.history[address]
            self.may_fail = {data.position for data in held if not isinstance(data, str)}
            if kind == "away" and self.drive.tears:
                self.may_fail = set(range(BLOCKS))

    def check(self, card):
        """Judge every block. What an unlock has shown may never be taken back."""
        for block, versions in enumerate(self.versions):
            # The open case: damage to a block that a Flush covered just before the cut.
            oldest = self.settled[block] if block in self.may_fail else self.flushed[block]
            possible, content = set().union(*versions[oldest:]), card.read(block)
            if content == LOST:
                assert block in self.may_fail, f"block {block} fails; bad: {self.bad}"
            else:
                assert content in possible, f"block {block} is old; bad: {self.bad}"
            self.versions[block] = [possible if content == LOST else {content}]
            self.flushed[block] = self.settled[block] = 0

    def check_finally(self):
        """The volume opens, and takes writes, which are there after a lock."""
        card = self.unlock()
        self.check(card)
        for block in range(BLOCKS):
            self.versions[block] = [{content := next(self.contents)}]
            card.write(block, content)
        card.checkpoint()
        self.flushed = self.settled = self.newest()
        stuck = self.bad and self.bad[0][0] == "data" and self.bad[1] in ("unwritable", "away")
        self.may_fail = self.may_fail if stuck else set()
        self.check(self.unlock())

    def fork(self):
        twin = object.__new__(Life)
        twin.__dict__ = self.__dict__ | {
            "drive": self.drive.copy(),
            "versions": [[*versions] for versions in self.versions],
            "flushed": [*self.flushed],
            "settled": [*self.settled],
        }
        return twin


def cuts_alone(seed, without=None):
    """No anchor that the host saved is ever refused."""
    life = Life(seed, without)
    life.anchor = life.unlock().anchor
    for _ in range(6):
        life.run_until_cut()
    life.check_finally()


def cuts_with_one_superblock_left(seed, without=None):
    """One copy was torn, another has gone bad, and the next unlocks are cut short too."""
    life = Life(seed, without)
    life.run_until_cut()
    life.unlock()
    for copy in life.random.sample(SUPERBLOCKS, 2):
        life.damage(("super", copy), "garbled")
    for _ in range(5):
        life.run_until_cut(most_commands=[5])
    life.check_finally()


def cuts_in_recovery_then_damage(seed, without=None):
    """A superblock is unreadable for a while, or goes bad, while unlocks are being cut short."""
    life = Life(seed, without)
    life.run_until_cut(most_commands=[60])
    for copy in SUPERBLOCKS:
        for kind in ("away", "garbled"):
            damaged = life.fork()
            if kind == "away":
                damaged.damage(("super", copy), kind)
            damaged.run_until_cut(most_commands=[20])
            damaged.drive.away.clear()
            if kind == "garbled":
                damaged.damage(("super", copy), kind)
            damaged.check_finally()


def cuts_in_recovery_then_a_lost_superblock_returns(seed, without=None):
    """Unlocks are cut short at every step, and a write that one of them lost comes back."""
    life = Life(seed, without)
    life.work(life.unlock(), 20)
    life.drive.lose_power(life.random)
    for first in range(24):
        cut = life.fork()
        cut.unlock_until_cut(first)
        if not any(address[0] == "super" for address in cut.drive.lost):
            continue
        for second in [*range(24), None]:
            again = cut.fork()
            again.run_until_cut() if second is None else again.unlock_until_cut(second)
            for copy in SUPERBLOCKS:
                stale = again.fork()
                stale.drive.bring_back_lost(("super", copy))
                stale.check(stale.unlock())


def cuts_in_recovery_then_a_bad_log_block(seed, without=None):
    life = Life(seed, without)
    card = life.unlock()
    life.work(card, 20)
    for step in ("flush", "write", "write", "close"):
        life.take(step, card)
    life.drive.lose_power(life.random)
    life.run_until_cut(most_commands=[8])
    for address in [key for key in life.drive.history if key[0] == "log"]:
        damaged = life.fork()
        damaged.damage(address, "garbled")
        damaged.check(damaged.unlock())


def cuts_with_an_unwritable_journal(seed, without=None):
    life = Life(2 * seed, without)  # The drive does not tear.
    life.damage(("journal", 1), "unwritable")
    for _ in range(6):
        life.run_until_cut()
    life.check_finally()


def each_block_damaged(seed, without=None):
    """One block goes bad after a cut, and the volume then lives through more of them."""
    life = Life(seed, without)
    for _ in range(3):
        life.run_until_cut()
    for address in list(life.drive.history):
        for kind in DAMAGE:
            damaged = life.fork()
            damaged.damage(address, kind)
            damaged.run_until_cut()
            damaged.drive.away.clear()
            damaged.run_until_cut()
            damaged.check_finally()


def both_copies_destroyed(seed, without=None):
    """Return how often that was said. Where it was not, no read may be old or wrong."""
    life, said = Life(seed, without), 0
    card = life.unlock()
    life.work(card, 80)
    for step in ("write", "flush", "settle"):
        life.take(step, card)
    life.drive.lose_power(life.random)
    for kind, place in sorted({key[:2] for key in life.drive.history if key[0] in ("log", "top")}):
        damaged = life.fork()
        for copy in COPIES:
            damaged.drive.damage((kind, place, copy), "garbled", life.random)
        try:
            damaged.check(damaged.unlock())
        except DamageError:
            said += 1
    return said


def rolled_back(seed, without=None):
    """Return how many older drives the anchor refused. One that passes must hold all it covers."""
    life, older, refused = Life(seed, without), [], 0
    card = life.unlock()
    for _ in range(8):
        life.work(card, 5)
        older.append(life.drive.copy())
    for step in ("write", "flush", "settle"):
        life.take(step, card)
    for drive in [*older, life.drive]:
        for visits_another_host in (False, True):
            attacked = life.fork()
            attacked.drive, attacked.anchor = drive.copy(), card.anchor
            if visits_another_host:
                Card(attacked.drive, without)
            try:
                attacked.check(attacked.unlock())
            except DamageError:
                assert drive is not life.drive
                refused += 1
    return refused


def ssd_lost_under_a_powered_card(seed, without=None):
    """The drive returns as it was, with older data, or with its log cut short."""
    life = Life(seed, without)
    card = life.unlock()
    life.work(card, 30)
    for step in ("write", "flush"):
        life.take(step, card)
    life.drive.lose_power(life.random)
    life.anchor, life.settled = card.flushed, life.flushed
    honest, stale, short = life.fork(), life.fork(), life.fork()
    honest.check(honest.unlock())
    for address in [key for key in life.drive.history if key[0] in ("data", "journal")]:
        stale.drive.damage(address, "stale", life.random)
    for copy in COPIES:
        short.drive.damage(log_address(card.head - 1, copy), "garbled", life.random)
    for attacked in (stale, short):
        attacked.may_fail = set(range(BLOCKS))
        with contextlib.suppress(DamageError):
            attacked.check(attacked.unlock())


def test_a_power_cut_tears_and_loses_nothing():
    for seed in range(150):
        cuts_alone(seed)
        cuts_with_one_superblock_left(seed)
        cuts_with_an_unwritable_journal(seed)


def test_a_cut_in_recovery_leaves_room_for_one_bad_block():
    for seed in range(150):
        cuts_in_recovery_then_damage(seed)
        cuts_in_recovery_then_a_bad_log_block(seed)


def test_a_superblock_that_a_cut_lost_does_not_count_if_it_comes_back():
    for seed in range(20):
        cuts_in_recovery_then_a_lost_superblock_returns(seed)


def test_no_anchored_or_flushed_write_is_undone():
    for seed in range(60):
        assert rolled_back(seed)
        ssd_lost_under_a_powered_card(seed)


@pytest.mark.parametrize("seed", range(3))
def test_one_bad_block_costs_at_most_a_leaf(seed):
    each_block_damaged(seed)


def test_worse_damage_is_said():
    assert all(both_copies_destroyed(seed) for seed in range(30))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3, 200))
def test_with_many_more_histories(seed):
    each_block_damaged(seed)
    both_copies_destroyed(seed)


@pytest.mark.parametrize("rule", RULES)
def test_the_model_fails_without_the_rule(rule):
    with pytest.raises((AssertionError, DamageError)):
        for trial, seeds in (
            (both_copies_destroyed, 10),
            (rolled_back, 10),
            (ssd_lost_under_a_powered_card, 10),
            (cuts_alone, 60),
            (cuts_with_an_unwritable_journal, 30),
            (cuts_in_recovery_then_damage, 150),
            (cuts_in_recovery_then_a_bad_log_block, 150),
            (cuts_in_recovery_then_a_lost_superblock_returns, 20),
            (cuts_with_one_superblock_left, 150),
            (each_block_damaged, 60),
        ):
            for seed in range(seeds):
                trial(seed, without=rule)
