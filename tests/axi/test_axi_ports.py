"""The core's AXI ports against cocotbext-axi, so that our bridge model is not the only judge."""

import os
import shutil
from pathlib import Path

import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from find_libpython import find_libpython

from dshield import toolchain
from rtl_sources import core_sources

HERE = Path(__file__).parent
# With every signal public, as cocotb has it, the core would take several times as long to build.
FLAGS = "--no-public-flat-rw --assert --no-assert-case --x-initial 0 --no-timing --quiet -Wno-lint"
FLAGS += " -Wno-style -Wno-MULTIDRIVEN -Wno-SYMRSVDWORD --timescale 1ns/1ps --output-split 0"

pytestmark = pytest.mark.skipif(not find_libpython(), reason="cocotb needs the library libpython")


@pytest.fixture
def play(tmp_path, monkeypatch):
    compiler = os.environ.get("CXX", "g++")
    make = f"CXX={compiler} LINK={compiler} AR=ar OPT_FAST=-O0 OPT_GLOBAL=-O0"
    monkeypatch.setenv("MAKEFLAGS", make)
    monkeypatch.syspath_prepend(HERE)

    def play(cases, with_core):
        """Return how many of the cases that match ran, and how many failed."""
        runner = get_runner("verilator")
        runner.build(
            sources=[*core_sources(), HERE / "axi_bench.sv"],
            hdl_toplevel="axi_bench",
            parameters={"WithCore": int(with_core)},
            build_args=FLAGS.split(),
            build_dir=tmp_path,
        )
        return get_results(runner.test("axi_cases", "axi_bench", test_filter=cases, seed=1))

    return play


def test_the_movers_of_blocks(play):
    assert play("_go_to_and_from_", with_core=False) == (2, 0)


@pytest.mark.slow
def test_the_core_with_firmware(play, tmp_path):
    shutil.copy(toolchain.build("stage1.hex", "rtl"), tmp_path / "firmware.hex")
    assert play("the_core_", with_core=True) == (1, 0)
