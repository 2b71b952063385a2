"""The write ring, the write stage and the metadata block, each alone in a bench of its own."""

import shutil
from pathlib import Path

import pytest

from rtl_sources import RTL, build_bench, packages, run_bench

HERE = Path(__file__).parent
FOLDERS = {
    "write_ring": ["common", "write"],
    "write_stage": ["common", "write"],
    "metadata": ["common", "meta"],
}


def build(name, rtl, directory):
    sources = [path for folder in FOLDERS[name] for path in (rtl / folder).rglob("*.sv")]
    sources.sort(key=lambda path: (not path.stem.endswith("_pkg"), path.name))
    sources = [*packages(rtl), *sources, *HERE.glob(f"{name}_*.sv")]
    return build_bench(f"{name}_bench", sources, directory, optimize="-O1")


@pytest.fixture(scope="module")
def write_ring(tmp_path_factory):
    return build("write_ring", RTL, tmp_path_factory.mktemp("write_ring"))


@pytest.fixture(scope="module")
def write_stage(tmp_path_factory):
    return build("write_stage", RTL, tmp_path_factory.mktemp("write_stage"))


@pytest.fixture(scope="module")
def metadata(tmp_path_factory):
    return build("metadata", RTL, tmp_path_factory.mktemp("metadata"))


@pytest.mark.parametrize("ssd", ["+atomic", "+tear"])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_write_ring_keeps_its_rules(write_ring, seed, ssd):
    assert "PASS" in run_bench(write_ring, seed, ssd)


@pytest.mark.parametrize("board", ["+dram", "+ends", "+chip"])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_write_stage_passes_on_only_what_was_sealed(write_stage, seed, board):
    assert "PASS" in run_bench(write_stage, seed, board)


@pytest.mark.parametrize(("seed", "lines"), [(1, 0), (2, 100), (3, 2560)])
def test_the_metadata_block_serves_its_five_requests(metadata, seed, lines):
    assert "PASS" in run_bench(metadata, seed, f"+lines={lines}")


FAULTS = {
    "write_ring": [
        ("ds_write_issue", "!= committed_i;", "!= sealed_i;", "overwrites_only_once_committed"),
        ("ds_write_issue", "!interlocked_q && ", "", "one_write_of_a_block_at_a_time"),
        ("ds_write_issue", "!reads_i[!epoch_o]", "1'b1", "waits_for_older_reads"),
        ("ds_write_issue", "wrote_for(done_i, ForHost)", "done_i.valid", "returned_only_if_lent"),
        ("ds_write_index", "live && !same ?", "1'b0 ?", "finds_all_that_is_there"),
        ("ds_write_issue", "if (request_ready_i) begin", "begin", "holds_while_stalled"),
        ("ds_overwrites", "purpose.follows || ", "", "overwrites_only_what_has_a_copy"),
        ("ds_write_journal", "if (failed) {", "if (1'b0) {", "says_what_has_no_copy"),
    ],
    "write_stage": [
        ("ds_write_stage", "intact && !stopped_q", "1'b1", "writes_what_was_sealed"),
        ("ds_write_stage", " && runs_q != '0", "", "neighbours_come_together"),
    ],
    "metadata": [
        ("ds_log", "appended_q : durable.slots", "'0 : written.slots", "committed_only_once"),
        ("ds_log", "16'(open_slots)", "'1", "absorbs_only_what_is_not_yet_closed"),
        ("ds_log_tracker", "journaled_q >= span_q && ", "", "committed_only_once_journaled"),
        ("ds_flusher", "!ring_i.exposed && ", "", "flush_covers_every_append"),
        ("ds_tree_updates", " || appended_i.voided", "", "the_newest_entry"),
        ("ds_node_cleaner", "step_i.new_epoch || ", "", "spares_the_last_checkpoint"),
        ("ds_table_states", "age < unseen", "1'b0", "Assertion failed"),
    ],
}


def test_each_fault_still_applies():
    for module, old, _, _ in (fault for faults in FAULTS.values() for fault in faults):
        (source,) = RTL.rglob(f"{module}.sv")
        assert source.read_text().count(old) == 1, old


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "module", "old", "new", "rule"),
    [(name, *fault) for name, faults in FAULTS.items() for fault in faults],
)
def test_the_bench_finds_a_fault(tmp_path, name, module, old, new, rule):
    rtl = shutil.copytree(RTL, tmp_path / "rtl")
    (source,) = rtl.rglob(f"{module}.sv")
    source.write_text(source.read_text().replace(old, new))
    bench, options = build(name, rtl, tmp_path), ("+tear", "+ends", "+lines=100")
    printed = run_bench(bench, 1, *options)
    assert "PASS" not in printed
    # A fault may break two rules, and a run stops at the first.
    assert rule in printed or rule in run_bench(bench, 2, *options)
