"""A short run of the power-cut soak. `make soak` is the long one."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from soak import CUTS_PER_SEED, ViolationError, compare_with_reader, run_seed

from scenarios import program, run_scenario

SEEDS = range(1, 5)


def test_forty_power_cuts_break_no_promise():
    card = program("card-tests")
    with ThreadPoolExecutor(2) as pool:
        totals = sum(pool.map(lambda seed: run_seed(card, seed), SEEDS), Counter())
    assert totals["cuts"] == len(SEEDS) * CUTS_PER_SEED
    # Each history ends with the image of a clean lock.
    assert totals["images"] == totals["cuts"] + len(SEEDS)
    assert sum(name.startswith("cuts_in_") for name in totals) >= 5
    assert totals["cuts_in_recovery"] > 0 and totals["cuts_that_may_tear"] > 0
    assert totals["replayed_records"] > 400
    assert totals["stored_pages"] > 0
    assert totals["lives_with_dram"] > 0
    assert totals["repaired_superblocks"] > 0


def test_an_image_that_differs_from_what_the_card_found_is_noticed(tmp_path):
    report = run_scenario("power_cut_history", "--cuts", 1, "--images", tmp_path)
    assert compare_with_reader(report, tmp_path)["images"] == 2
    with pytest.raises(ViolationError, match="reader and card differ"):
        compare_with_reader(report.replace("content", "content 4294967295=1"), tmp_path)
