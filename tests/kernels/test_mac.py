import random

import pytest
from gcm_streams import (
    MAX_EXPONENT,
    ZEROS,
    Term,
    encrypt_block,
    ghash_terms,
    run_mac,
    seal,
    slot_and_sum,
    xor,
)
from kernel_bench import MAC, Bench

ONE = b"\x80" + bytes(15)


def load_random_key(bench, rng):
    key = rng.randbytes(32)
    bench.load_key(MAC, encrypt_block(key, ZEROS))
    return key


@pytest.mark.parametrize(("gaps", "stalls"), [(0, 0), (50, 50)])
def test_interleaved_blocks_out_of_order_match_cryptography(bench, gaps, stalls):
    rng = random.Random(gaps)
    key = load_random_key(bench, rng)
    pending, expected = [], {}
    for slot in range(256):
        size = 4096 if slot % 16 == 0 else rng.randrange(400)
        associated = rng.randbytes(16)
        ciphertext, expected[slot] = seal(key, associated, rng.randbytes(size))
        pending.append(ghash_terms(associated, ciphertext, slot, rng))
    assert max(term.exponent for term in pending[0]) == MAX_EXPONENT

    terms = []
    while pending := [queue for queue in pending if queue]:
        queue, run = rng.choice(pending), rng.randint(1, 4)
        terms += queue[:run]
        del queue[:run]
    sums = run_mac(bench, terms, gaps=gaps, stalls=stalls)
    assert sums == [(term.slot, expected[term.slot]) for term in terms if term.last]


@pytest.mark.parametrize("stalls", [0, 60, 97])
def test_running_sums_in_a_few_busy_slots_survive_stalls(bench, stalls):
    rng = random.Random(stalls)
    load_random_key(bench, rng)
    terms, expected, totals = [], [], [ZEROS] * 3
    for _ in range(600):
        term = Term(rng.randbytes(16), 0, rng.randrange(3), rng.random() < 0.2, rng.random() < 0.9)
        totals[term.slot] = xor(term.data, ZEROS if term.first else totals[term.slot])
        terms.append(term)
        expected += [(term.slot, totals[term.slot])] * term.last
    assert run_mac(bench, terms, stalls=stalls) == expected
    bench.idle(100)
    assert not bench.offers_output(MAC)


def test_terms_in_flight_finish_under_the_old_key(bench):
    rng = random.Random(1)
    old, new = rng.randbytes(16), rng.randbytes(16)
    bench.load_key(MAC, old)
    bench.transfer(MAC, [Term(ONE, 1).word()] * 2, 0)
    bench.load_key(MAC, new)
    _, sums = bench.transfer(MAC, [Term(ONE, 1).word()], 3)
    assert [slot_and_sum(beat.word)[1] for beat in sums] == [old, old, new]


def test_one_term_a_cycle_within_10_cycles(bench):
    rng = random.Random(2)
    words = [Term(rng.randbytes(16), n % 259, n % 2, False).word() for n in range(500)]
    sent, taken = bench.transfer(MAC, words, len(words))
    assert sent[-1].cycle - sent[0].cycle == len(words) - 1
    [latency] = {out.cycle - into.cycle for into, out in zip(sent, taken, strict=True)}
    assert latency <= 10


def test_cycle_counts_do_not_depend_on_key_or_data(variant):
    def timing(block):
        bench = Bench(variant)
        loaded = bench.load_key(MAC, block())
        words = [Term(block(), n, n % 7, n < 7, n % 2 == 0).word() for n in range(200)]
        sent, taken = bench.transfer(MAC, words, 100, gaps=20, stalls=70)
        bench.close()
        return loaded, [beat.cycle for beat in sent + taken]

    rng = random.Random(3)
    assert (
        timing(lambda: ZEROS) == timing(lambda: b"\xff" * 16) == timing(lambda: rng.randbytes(16))
    )


def test_reset_in_mid_transfer_leaves_no_power_or_sum(bench):
    rng = random.Random(4)
    load_random_key(bench, rng)
    bench.transfer(MAC, [Term(rng.randbytes(16), 1, slot).word() for slot in range(256)], 254)
    bench.reset()
    leftovers = [Term(ZEROS, 0, slot, first=False) for slot in range(256)]
    assert run_mac(bench, leftovers) == [(slot, ZEROS) for slot in range(256)]
    powers = [total for _, total in run_mac(bench, [Term(ONE, n) for n in range(512)])]
    assert powers == [ONE] + [ZEROS] * 511
