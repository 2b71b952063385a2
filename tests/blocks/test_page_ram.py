"""Synthesis cuts a page RAM into banks, where simulation keeps one array. Both must act alike."""

from pathlib import Path

import pytest

from rtl_sources import RTL, build_bench, packages, run_bench


@pytest.mark.parametrize("view", ["SIMULATION", "SYNTHESIS"])
def test_it_reads_what_was_written(tmp_path, view):
    rams = [RTL / f"common/ds_{name}.sv" for name in ("ram", "banked_ram", "page_ram")]
    sources = [f"-D{view}", *packages(), *rams, Path(__file__).with_name("page_ram_bench.sv")]
    assert "PASS" in run_bench(build_bench("page_ram_bench", sources, tmp_path), 1)
