import random
from collections import Counter

import pytest
from cache_model import LEAF, CacheModel, Command, Op, Reply, Result, set_of
from kernel_bench import META_CACHE, STANDARD, Bench, Parameters, pack, unpack

RANDOM_POLICY = Parameters(1024, 16, "random")
SMALLEST = Parameters(32, 4, "fifo")
ONE_SET = pytest.param(Parameters(32, 8, "lru"), marks=pytest.mark.slow)


class Cache:
    """The kernel, with every reply checked against the model."""

    def __init__(self, variant, parameters):
        self.bench = Bench(variant, parameters)
        self.model = CacheModel(parameters)
        self.latency = None

    def send(self, *fields, **options):
        word = pack(*zip(Command(*fields), (25, 3, 4, 1, 5), strict=True))
        [sent], [taken] = self.bench.transfer(META_CACHE, [word], 1, **options)
        self.latency = taken.cycle - sent.cycle
        index, level, line, result, dirtied = unpack(taken.word, 25, 3, 16, 3, 1)
        return Reply(index, level, line, Result(result), bool(dirtied))

    def __call__(self, *fields, **options):
        command, reply = Command(*fields), self.send(*fields, **options)
        assert reply == self.model.expect(command, reply.line), command
        return reply

    def fetch(self, index, level, dirty=False):
        reply = self(index, level, Op.ALLOCATE)
        assert reply.result == Result.ALLOCATED
        self(index, level, Op.FILLED, True)
        if dirty:
            self(index, level, Op.LOOKUP, True)
        return reply.line

    def rivals(self, level, count, rng):
        """Indexes that share the last set."""
        sets, found = self.model.sets, set()
        while len(found) < count:
            index = rng.getrandbits(25)
            found.add(index ^ set_of(index, level, sets) ^ (sets - 1))
        return sorted(found)


@pytest.fixture(params=[STANDARD, SMALLEST, RANDOM_POLICY, ONE_SET], ids=str)
def cache(request, variant):
    cache = Cache(variant, request.param)
    yield cache
    cache.bench.close()


def random_command(cache, nodes, rng, write_rate):
    """Mostly what a client would send next, and sometimes anything at all."""
    model = cache.model
    index, level = rng.choice(nodes)
    number = model.line_of.get((index, level))
    if rng.random() < 0.02:
        return rng.choice([0, model.sets - 1, model.sets, rng.getrandbits(25)]), level, Op.SWEEP
    if rng.random() < 0.1:
        return index, level, rng.choice(list(Op)[1:-1]), rng.random() < 0.5, rng.getrandbits(5)
    if number is None:
        return index, level, Op.ALLOCATE, rng.random() < 0.5, rng.choice([31, rng.getrandbits(5)])
    if model.lines[number].state == "filling":
        return index, level, Op.FILLED, rng.random() < 0.9
    if model.lines[number].state == "cleaning" and rng.random() < 0.7:
        return index, level, Op.CLEANED
    return index, level, Op.LOOKUP, rng.random() < write_rate


def test_random_commands_match_the_model(cache):
    rng, results = random.Random(0), Counter()
    for top, write_rate in [(2, 0.1), (4, 0.9), (5, 0.5)]:
        cache(0, top, Op.CONFIGURE)
        levels = range(1, top + 1)
        counts = [2 * cache.model.ways + 2] + [cache.model.ways] * (top - 1)
        nodes = [(i, n) for n in levels for i in cache.rivals(n, counts[n - 1], rng)]
        nodes += [(rng.getrandbits(25), rng.choice(levels)) for _ in range(8)]
        for _ in range(4000):
            results[cache(*random_command(cache, nodes, rng, write_rate), stalls=30).result] += 1
    assert set(results) == set(Result)


def test_consecutive_leaves_fill_every_line(cache):
    lines = [*range(cache.model.cache_lines)]
    assert sorted(cache.fetch(index, LEAF) for index in lines) == lines


@pytest.mark.parametrize("stride", [2**3, 2**8, 2**16])
def test_power_of_two_strides_spread_over_the_sets(cache, stride):
    lines = cache.model.cache_lines
    assert len({cache.fetch(n * stride, LEAF) for n in range(lines)}) == lines


def test_dirty_lower_levels_leave_room_for_their_parents(cache):
    rng, ways = random.Random(1), cache.model.ways
    cache(0, 5, Op.CONFIGURE)
    *residents, outsider = cache.rivals(2, ways - 3 + 1, rng)
    for index in residents:
        cache.fetch(index, 2, dirty=True)
    assert cache(outsider, 2, Op.ALLOCATE, False, 0).result == Result.FULL
    for level in (3, 4, 5):
        cache.fetch(*cache.rivals(level, 1, rng), level, dirty=True)


def test_a_sweep_of_every_set_finds_each_dirty_node_once(cache):
    rng, model = random.Random(2), cache.model
    cache(0, 3, Op.CONFIGURE)
    dirty = set()
    for node in ((rng.getrandbits(25), level) for _ in range(20) for level in (1, 2, 3)):
        if cache(*node, Op.ALLOCATE, False, 0).result == Result.ALLOCATED:
            cache(*node, Op.FILLED, True)
            cache(*node, Op.LOOKUP, True)
            dirty.add(node)
    assert {level for _, level in dirty} == {1, 2, 3}
    found = []
    for level in (1, 2, 3):
        for number in range(model.sets):
            while (reply := cache(number, level, Op.SWEEP)).result == Result.EVICT:
                found.append(reply[:2])
    assert sorted(found) == sorted(dirty)


@pytest.mark.parametrize("how", ["configure", "reset"])
def test_everything_is_forgotten(cache, how):
    cache(0, 4, Op.CONFIGURE)
    nodes = [(i, n) for n in (1, 4) for i in cache.rivals(n, cache.model.ways, random.Random(3))]
    for node in nodes:
        cache.fetch(*node, dirty=True)
    if how == "reset":
        cache.bench.reset()
    else:
        cache.send(0, 4, Op.CONFIGURE)
    assert {cache.send(*node, Op.LOOKUP).result for node in nodes} == {Result.MISS}


def test_lookups_take_at_most_6_cycles(cache):
    cache(0, 4, Op.CONFIGURE)
    *residents, absent = cache.rivals(LEAF, cache.model.ways + 1, random.Random(5))
    for index in residents:
        cache.fetch(index, LEAF)
    for index in [*residents, absent]:
        cache(index, LEAF, Op.LOOKUP, True)
        assert cache.latency <= 6


def test_the_random_policy_takes_every_way(variant):
    cache = Cache(variant, RANDOM_POLICY)
    lines = Counter(cache.fetch(index, LEAF) for index in cache.rivals(LEAF, 800, random.Random(6)))
    cache.bench.close()
    assert len(lines) == 16
    assert min(lines.values()) > 25
