"""Each board's top level: its ports against the vendor's, and its clock crossings."""

import re
import subprocess

import pytest
from board_files import BOARDS, DEFINES, HW, broken, core_ports, shell_sources
from netlist_checks import Domains, elaborate


def crossing_faults(top, board):
    return list(Domains(top, HW / "boards" / board / "vendor/clocks.toml").faults())


@pytest.mark.parametrize("stage", DEFINES)
@pytest.mark.parametrize("board", BOARDS)
def test_every_crossing_is_a_named_synchronizer(top_level, board, stage):
    assert crossing_faults(top_level(board, stage), board) == []


def test_the_core_has_one_clock():
    for path in HW.glob("rtl/**/*.sv"):
        if path.parent.name != "shell":
            text = path.read_text()
            clocks = re.findall(r"(?:posedge|negedge) (\w+)|\.(?:\w*clk\w*) *\((\w+)\)", text)
            # The test above holds that this is the same net as clk_i.
            alias = {"cpu_clk_i"} if path.name == "ds_cpu.sv" else set()
            assert {a or b for a, b in clocks} <= {"clk_i", "ap_clk", *alias}, path


@pytest.mark.parametrize(
    ("name", "old", "new", "found"),
    [
        ("rtl/shell/ds_irq_crossing.sv", "(asked ^ served_q)", "(asked_q ^ served_q)", "another"),
        (
            "rtl/shell/ds_shell.sv",
            "ready_i(dram_ready)",
            "ready_i(dram_ready_i)",
            "dram_ready_i of",
        ),
        ("rtl/shell/ds_shell.sv", ".serial_i(serial)", ".serial_i(serial_i)", "serial_i of"),
        ("rtl/shell/ds_shell.sv", ".cpu_clk_i(clk_i)", ".cpu_clk_i(dram_clk_i)", "of its own"),
        ("rtl/shell/ds_irq_crossing.sv", "(asked_q),", "(asked_q ^ start),", "glitch"),
    ],
)
def test_a_bare_crossing_is_found(tmp_path, name, old, new, found):
    top = elaborate(broken(tmp_path, name, old, new), "zcu106", 3, tmp_path)
    assert found in "\n".join(crossing_faults(top, "zcu106"))


def lint(hw, board, stage, mhz, directory):
    """`make lint` does this with the real core, for stage 3 at 250 MHz."""
    folder = hw / "boards" / board
    (directory / "vendor").mkdir()
    core = directory / "vendor/ds_core.sv"
    core.write_text(core_ports(hw))
    command = ["verilator", "--lint-only", "-Wall", "--top-module", f"{board}_top"]
    command += [f"-GCoreMhz={mhz}", f"-I{folder}", f"-I{folder}/vendor"]
    command += [f"-D{name}" for name in DEFINES[stage]]
    command += [hw / "rtl/lint.vlt", hw / "boards/lint.vlt", *shell_sources(hw), core]
    command += [*folder.glob("vendor/*.sv"), *folder.glob("*.sv")]
    return subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("stage", "mhz"), list(zip(DEFINES, [200, 64, 127, 249, 250, 125, 250], strict=True))
)
@pytest.mark.parametrize("board", BOARDS)
def test_each_stage_lints_at_other_speeds(tmp_path, board, stage, mhz):
    assert lint(HW, board, stage, mhz, tmp_path) == ""


@pytest.mark.parametrize(
    ("name", "old", "new", "found"),
    [
        ("xdma_connections.svh", ".s_axib_awregion('0),", "", "PINMISSING"),
        ("xdma_connections.svh", "49'(bus_i.out.ar.addr)", "bus_i.out.ar.addr", "WIDTH"),
        ("zcu106_clocks.sv", "? 6.25 :", "? 12.5 :", "out of range"),
    ],
)
def test_the_lint_finds_a_fault(tmp_path, name, old, new, found):
    hw = broken(tmp_path, f"boards/zcu106/{name}", old, new)
    assert found in lint(hw, "zcu106", 3, 200, tmp_path)
