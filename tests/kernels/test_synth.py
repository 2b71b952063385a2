"""hw/synth on designs whose size, depth and delay are known, and on the core."""

import json
import math
import subprocess
import sys

import pytest
from kernel_bench import ROOT, run

# Each link is one LUT, so a chain is as deep as it is long. The memories fill one block each.
DESIGN = """
module link (input logic [5:0] x_i, output logic y_o);
  assign y_o = ^x_i;
endmodule

module memory #(parameter int Bits = 1, parameter Style = "") (
    input logic clk_i, input logic [63:0] x_i, output logic [63:0] y_o
);
  (* ram_style = Style, no_rw_check *) logic [63:0] mem[2**Bits];
  always_ff @(posedge clk_i) begin
    mem[x_i[0+:Bits]] <= x_i;
    y_o <= mem[x_i[16+:Bits]];
  end
endmodule

module chain #(parameter int Links = 1) (
    input logic clk_i, input logic [63:0] x_i, output logic [63:0] a_o, b_o, output logic end_q
);
  logic start_q;
  logic [Links:0] carried;
  assign carried[0] = start_q;
  for (genvar n = 0; n < Links; n++) begin : gen_link
    link u_link (.x_i({x_i[5*n+:5], carried[n]}), .y_o(carried[n+1]));
  end
  always_ff @(posedge clk_i) {start_q, end_q} <= {x_i[63], carried[Links]};
  memory #(9, "block") u_block (clk_i, x_i, a_o);
  memory #(12, "ultra") u_ultra (clk_i, x_i, b_o);
endmodule
"""


def estimate(program, folder, design, *options):
    (folder / "design.sv").write_text(design)
    command = [sys.executable, ROOT / f"hw/synth/{program}.py", *options]
    command += ["--output", ".", "--cache", "cache", "design.sv"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def synthesize(folder, links, design=DESIGN, program="synth"):
    options = ["--inline", "memory", "--top", "chain", "--parameter", f"Links={links}"]
    return estimate(program, folder, design, *options)


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def test_levels_add_up_across_modules_and_only_changes_are_mapped_again(tmp_path):
    done = synthesize(tmp_path, 4)
    assert sorted(done.stderr.splitlines()) == ["mapping chain", "mapping link"]

    # Within the limit of levels, but too slow.
    done = synthesize(tmp_path, 8)
    assert done.returncode == 0, done.stderr
    assert done.stderr.splitlines() == ["mapping chain", "mapping link for depth"]
    report = report_in(tmp_path)
    totals = [report[key] for key in ("luts", "flip_flops", "bram36", "uram", "lut_levels")]
    assert totals == [8, 2, 1, 1, 8]
    route = report["paths"][0]["route"]
    assert route[1:] == [*(f"gen_link[{n}].u_link.y_o ({n + 1})" for n in range(8)), "end_q"]

    done = synthesize(tmp_path, 8, program="timing")
    assert (done.returncode, done.stderr) == (1, "timing: worst_path_ns is 4.69; 1 over 4.0\n")
    paths = {path["route"][-1]: path["ns"] for path in report_in(tmp_path)["paths"]}
    # The clock's allowance and two flip-flops, eight LUTs, and nine wires that cross 16 ports.
    # The first of them has five loads, since it also feeds both memories twice.
    plain = 0.2 + 0.08 + 0.07 + 8 * 0.1 + 9 * 0.2 + 16 * 0.1
    assert paths["end_q"] == round(plain + 0.06 * math.log2(5), 2)
    # A RAM's output, its wire to the fabric, and the setup of the register beyond the port.
    assert paths["a_o"] == pytest.approx(0.2 + 1.00 + 0.2 + 0.2 + 0.07)
    assert paths["b_o"] == pytest.approx(0.2 + 2.06 + 0.2 + 0.2 + 0.07)

    done = synthesize(tmp_path, 9, "// A new first line.\n" + DESIGN)
    assert done.returncode == 1
    assert done.stderr.splitlines() == ["mapping chain", "synth: lut_levels is 9, over 8"]


def test_a_path_that_is_too_deep_is_mapped_again_though_it_is_fast_enough(tmp_path):
    (tmp_path / "design.sv").write_text(DESIGN)
    with_a_slow_clock = "import paths, synth; paths.PERIOD_NS = 100; synth.main()"
    command = [sys.executable, "-c", with_a_slow_clock, "--inline", "memory", "--top", "chain"]
    command += ["--output", tmp_path, "--cache", tmp_path / "cache", tmp_path / "design.sv"]
    for links, again in ((8, False), (9, True)):
        done = subprocess.run(
            [*command, "--parameter", f"Links={links}"],
            cwd=ROOT / "hw/synth",
            capture_output=True,
            text=True,
            check=False,
        )
        assert report_in(tmp_path)["lut_levels"] == links
        assert ("mapping link for depth" in done.stderr) == again


def test_a_design_that_does_not_compile_leaves_no_report(tmp_path):
    (tmp_path / "report.json").write_text("{}")
    done = synthesize(tmp_path, 8, DESIGN.replace("^x_i", "^no_such_net"))
    assert done.returncode == 1
    assert "no_such_net" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "report.json").exists()


def test_a_style_that_vivado_would_not_know_is_refused(tmp_path):
    done = synthesize(tmp_path, 1, DESIGN.replace('"block"', 'Links > 0 ? "block" : "distributed"'))
    assert "pads the shorter of two strings" in done.stderr


CARD = """
module ds_core (input logic clk_i, input logic [63:0] x_i, output logic [63:0] sum_q, word_o);
  memory #(15, "ultra") u_deep (clk_i, x_i, word_o);
  always_ff @(posedge clk_i) sum_q <= sum_q + x_i;
endmodule

module shell (input logic clk_i, input logic [63:0] x_i, output logic [63:0] a_o, b_o, c_o);
  ds_core u_core (clk_i, x_i, a_o, b_o);
  memory #(9, "block") u_block (clk_i, x_i, c_o);
endmodule
"""
BOARD = """
part = {{ luts = 1000, bram36 = 100, uram = 8 }}
blocks.bridge = {{ bram36 = {} }}
"""


def test_the_whole_design_leaves_a_tenth_free_and_pays_for_chains(tmp_path):
    options = ["--inline", "memory", "--top", "shell"]
    (tmp_path / "board.toml").write_text(BOARD.format(89.5))
    done = estimate("synth", tmp_path, DESIGN + CARD, *options, "--board", "board.toml")
    assert done.stderr.endswith("synth: the whole design's bram36 is 90.5, over 90\n")
    report = report_in(tmp_path)
    assert (report["bram36"], report["uram"]) == (0, 8)
    assert report["design"]["parts"]["shell"]["bram36"] == 1

    assert estimate("timing", tmp_path, DESIGN + CARD, *options).returncode == 1
    paths = {path["route"][-1]: path for path in report_in(tmp_path)["paths"]}
    # Eight UltraRAMs in a row: out of the first, through six and the last, and to the fabric.
    assert paths["b_o"]["route"][0].endswith(f"({2.21 + 6 * 0.21 + 0.19 + 0.2:.2f})")
    # A carry passes 14 whole cells between the first and the last, but no general routing.
    assert 14 * 0.06 + 1 < paths["u_core.sum_q"]["ns"] < 14 * 0.06 + 2


def test_an_unknown_block_is_named(tmp_path):
    done = estimate("ecp5", tmp_path, DESIGN, "--top", "chain", "--block", "lnik")
    assert done.stderr == "ecp5: chain has no block named lnik\n"


@pytest.mark.slow
def test_place_and_route_ranks_the_deeper_block_slower(tmp_path):
    design = DESIGN.replace('"ultra"', '"block"')
    options = ["--inline", "memory", "--top", "chain", "--parameter", "Links=12"]
    done = estimate("ecp5", tmp_path, design, *options, "--block", "link", "--block", "chain")
    assert done.returncode == 0, done.stderr
    assert [row["block"] for row in report_in(tmp_path)["blocks"]] == ["chain", "link"]


def estimate_the_card(target):
    run("make", "-C", ROOT / "hw", "KERNELS=rtl", f"BUILD={ROOT}/build/{target}", target)
    return report_in(ROOT / "build" / target)


@pytest.mark.slow
def test_the_card_fits_the_board():
    report = estimate_the_card("synth")
    assert 0 < report["luts"] <= 135_000
    assert 0 < report["lut_levels"] <= 8
    assert report["design"]["total"]["bram36"] <= 0.9 * 312


@pytest.mark.slow
def test_every_path_takes_at_most_4_ns():
    assert 0 < estimate_the_card("timing")["worst_path_ns"] <= 4
