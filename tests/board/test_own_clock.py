"""Scenarios with the core on a clock of its own, behind the shell's crossings."""

import zlib

import pytest
from board_files import ROOT

from scenarios import run_scenario, scenarios_in

SOURCES = ["data_path", "resets", "failing_ssd", "host_errors", "hostile_ssd", "integrity"]
SOURCES += ["secure_memory", "memory_moves", "console", "diagnose"]
SCENARIOS = [
    scenario
    for source in SOURCES
    for scenario in scenarios_in(ROOT / f"tests/rtl/{source}.cpp")
    if not scenario.marks
]


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_on_its_own_clock(name):
    # The seed picks the core's speed.
    run_scenario(name, seed=zlib.crc32(name.encode()) % 1000, variant="-own-clock")


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_the_shell_carries_the_core_through_a_hot_reset_under_load(seed):
    run_scenario("hot_reset_under_load", seed=seed, variant="-own-clock")
