"""The C++ scenarios beside this file, on the real core."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from scenarios import program, run_scenario, scenarios_in

SOURCES = [
    "model_bridge",
    "model_ssd",
    "model_ssd_faults",
    "model_ssd_speed",
    "data_path",
    "metadata",
    "long_log",
    "table_loan",
    "write_queue",
    "integrity",
    "bad_blocks",
    "migration",
    "key_change",
    "read_only",
    "growth",
    "host_errors",
    "resets",
    "failing_ssd",
    "slow_ssd",
    "hostile_ssd",
    "secrets",
    "firmware",
    "clearing",
    "sector_size",
    "secure_memory",
    "memory_moves",
    "console",
    "diagnose",
]
# Only the shell can free an access that is on offer as the link falls: see test_own_clock.py.
NEEDS_THE_SHELL = {"hot_reset_under_load"}
SCENARIOS = [
    scenario
    for source in SOURCES
    for scenario in scenarios_in(Path(__file__).with_name(f"{source}.cpp"))
    if scenario.values[0] not in NEEDS_THE_SHELL
]


@pytest.fixture(scope="module")
def runs(request):
    """The selected scenarios, started ahead of their tests so that every core has one."""
    program("card-tests")
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    selected = [item for item in request.session.items if item.function is test_scenario]
    names = [item.callspec.params["name"] for item in selected]
    yield {name: pool.submit(run_scenario, name) for name in names}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, runs):
    runs[name].result()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3, 4])
@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_with_other_seeds(name, seed):
    run_scenario(name, seed=seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5, 105))
def test_random_machine(seed):
    run_scenario("random_io_on_a_random_machine", seed=seed)


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_with_hls_kernels(name):
    run_scenario(name, kernels="hls")
