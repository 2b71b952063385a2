"""slang, a stricter front end than Verilator, on the core, the shell and each stage's top level."""

import subprocess
import sys

import pytest
from board_files import BOARDS, DEFINES, HW, broken, shell_sources

from rtl_sources import core_sources

# pyslang has no program of its own, and prints from C++.
SLANG = """
import shlex, sys
from pyslang.driver import Driver
driver = Driver()
driver.addStandardArgs()
ready = driver.parseCommandLine(shlex.join(["slang", *sys.argv[1:]])) and driver.processOptions()
sys.exit(not (ready and driver.parseAllSources() and driver.runFullCompilation(quiet=True)))
"""
STRICT = ["-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
# These change no bit: a `unique case` with a default, a cast that only other parameters need, and
# the same bits in another shape or signedness. A change of width is still an error.
STRICT += ["-Wno-case-redundant-default", "-Wno-useless-cast", "-Wno-packed-array-conv"]
STRICT += ["-Wno-sign-conversion"]


def slang(hw, top, *more):
    """Return all that slang has to say, which is nothing if it takes the design."""
    sources = [*core_sources(hw / "rtl"), *shell_sources(hw)]
    # PicoRV32 and the generated registers are not ours to restyle.
    others = [path for path in sources if not path.is_relative_to(hw)]
    options = ["--top", top, "--timescale", "1ns/1ps", "-j", "1", *STRICT]
    options += [f"--suppress-warnings={path}" for path in others]
    command = [sys.executable, "-c", SLANG, *options, *more, *dict.fromkeys(sources)]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stderr + (f"exit status {done.returncode}" if done.returncode else "")


@pytest.mark.parametrize("view", ["SIMULATION", "SYNTHESIS"])
@pytest.mark.parametrize("top", ["ds_core", "ds_shell"])
def test_the_rtl_passes(top, view):
    assert slang(HW, top, f"-D{view}") == ""


@pytest.mark.parametrize("stage", DEFINES)
@pytest.mark.parametrize("board", BOARDS)
def test_each_stage_passes(board, stage):
    folder = HW / "boards" / board
    options = [f"-D{name}" for name in ("SYNTHESIS", *DEFINES[stage])]
    options += ["-I", folder, "-I", folder / "vendor", f"--suppress-warnings={folder}/vendor/..."]
    sources = [*folder.glob("*.sv"), *folder.glob("vendor/*.sv")]
    assert slang(HW, f"{board}_top", *options, *sources) == ""


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("  localparam int Top", "  assign ready_o = 1'b1;\n  localparam int Top", "multiple"),
        ("  localparam int Top", "  wire early = some_q;\n  localparam int Top", "before its"),
        ("read_q + 1'b1", "stored_q", "truncates"),
    ],
    ids=["two drivers", "use before declaration", "truncation"],
)
def test_a_fault_is_found(tmp_path, old, new, found):
    assert found in slang(broken(tmp_path, "rtl/common/ds_fifo.sv", old, new), "ds_core")
