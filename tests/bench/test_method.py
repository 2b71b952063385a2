"""The bench's method: the steady state, unpaid work, pacing, and what a result says."""

import json
import math
import random

import pytest

from dshield.bench import named
from dshield.bench.record import Io
from dshield.bench.simulator import Simulator, Span, write_list
from dshield.bench.standard import GIB, MIB, Workload
from dshield.errors import SimulatorError, UsageError

ASYNC = "[global]\nioengine=libaio\niodepth=32\n"
READ_SECONDS, WRITE_SECONDS = 10.5e-6 / 8, 9e-6 / 8  # of a block, on znand's 8 units


def card(workload, **set_up):
    (job,) = named.run(Simulator(**set_up), [workload])
    assert not job["invalid"]
    return job["card"]


@pytest.fixture
def direct(tmp_path):
    """Plays 256 reads, or `ios`, on the bare SSD."""

    def play(*pacing, ios=None, start="steady", model="znand", **settings):
        ios = ios or [Io("read", n * 4096, 4096) for n in range(256)]
        write_list(tmp_path / "job", ios, pacing=pacing, **{"depth": 32} | settings)
        words = [str(tmp_path / "job"), "--only", "direct"]
        return Simulator(model, start=start).run(words, "a list")["direct"]

    return play


def test_a_steady_table_holds_what_fits_and_each_miss_counts_once():
    job = Workload("job", "randread", ios=256)
    whole = card(job)
    assert (whole["counters"]["metadata_reads"], whole["hit_rates"]["hmb"]) == (0, 1)
    assert whole["table_bytes"] == pytest.approx(Simulator().capacity() / 128, rel=0.002)
    cold = card(job, start="cold", table_size=16 * MIB)
    lookups = [cold["counters"][n] for n in ("leaf_cache_hits", "hmb_hits", "leaf_cache_misses")]
    assert sum(lookups) == 256
    assert cold["hit_rates"]["leaf"] + cold["hit_rates"]["hmb"] < 0.03


def test_the_default_table_is_at_most_a_quarter_of_the_host():
    assert Simulator(size=4096 * GIB).table_bytes == 8 * GIB


def test_a_short_list_over_a_large_range_is_not_taken_to_be_cached(bench):
    job = ASYNC + "rw=randread\nsize=8g\nnumber_ios=512\nstonewall\n[even]\n"
    job += "[skewed]\nrandom_distribution=zipf:2\n"
    jobs = bench("--json", "--hmb", "16M", job=job).jobs
    hits = {
        name: sum(j["card"]["hit_rates"][n] for n in ("leaf", "hmb")) for name, j in jobs.items()
    }
    assert hits["even"] == pytest.approx(0.25, abs=0.06)  # 16 MiB of leaves cover 2 GiB
    assert hits["skewed"] > 0.9


def test_a_cold_run_pays_for_the_nodes_that_it_leaves_dirty():
    side = card(Workload("job", "write", 128 << 10, span=2 * MIB), start="cold")
    unpaid = side["unpaid_blocks"]
    assert side["counters"]["metadata_writes"] == 2  # the sweep has begun on the job's 4 leaves
    assert unpaid == 14  # all that the closing checkpoint writes, with both copies of 3 inner nodes
    assert side["unpaid_seconds"] == pytest.approx(unpaid * WRITE_SECONDS, rel=0.05)
    assert side["seconds"] == pytest.approx(side["cycles"] / 250e6 + side["unpaid_seconds"], 1e-3)
    assert side["bytes_per_s"] == pytest.approx(2 * MIB / side["seconds"])


def flushed_writes(**job):
    """Each write has a log block to itself, so the sweep moves fast and no queue fills."""
    return Workload("job", "randwrite", ios=128, depth=1, flush_each=True, **job)


def test_steady_writes_evict_dirty_leaves_from_a_small_table():
    side = card(flushed_writes(), size=GIB, hmb=MIB)
    assert side["counters"]["metadata_writes"] > 0.7 * side["counters"]["written_blocks"]


def test_the_sweep_finds_what_a_lap_of_writes_has_made_dirty():
    side, leaves = card(flushed_writes()), Simulator().capacity() / (512 << 10)
    lap = side["checkpoint"]
    assert lap["period_blocks"] == pytest.approx(leaves / 3, rel=0.1)
    dirty = leaves * (1 - math.exp(-lap["period_blocks"] / leaves))
    assert lap["written_blocks"] == pytest.approx(dirty + 2 * leaves / 128, rel=0.01)
    owed = 128 * lap["written_blocks"] / lap["period_blocks"]
    done = side["counters"]["metadata_writes"]
    assert done == pytest.approx(owed, rel=0.5)
    assert done + side["unpaid_blocks"] >= owed - 1


def test_a_job_that_the_sweep_has_yet_to_reach_owes_its_share_of_a_lap():
    words = [*flushed_writes(span=64 * GIB).arguments(), "--offset", "256G", "--only", "card"]
    side = Simulator().run(words, "writes")["card"]
    lap = side["checkpoint"]
    assert side["counters"]["metadata_writes"] == 0
    owed = 128 * lap["written_blocks"] / lap["period_blocks"]
    assert side["unpaid_blocks"] == pytest.approx(owed, abs=2)
    assert owed > 32


def test_a_short_steady_run_has_no_start_or_end(direct):
    assert direct()["seconds"] == pytest.approx(256 * READ_SECONDS, rel=0.002)
    assert direct(start="cold")["seconds"] > 1.005 * 256 * READ_SECONDS


def test_flash_that_was_overwritten_at_random_collects_garbage(direct):
    size, draw = Simulator().capacity(), random.Random(1)
    ios = [Io("write", draw.randrange(size // 4096) * 4096, 4096) for _ in range(8192)]
    settings = {"ios": ios, "model": "enterprise", "span": Span(0, size, random=True)}
    assert direct(**settings)["iops"] == pytest.approx(50_000, rel=0.25)
    assert direct(**settings, start="cold")["iops"] > 150_000


@pytest.mark.parametrize("start", ["steady", "cold"])
@pytest.mark.parametrize(
    ("pacing", "iops", "allowance"),
    [
        (["iops read 1000"], 1000, 0.005),
        (["iops read 2"], 2, 0.005),
        (["rate read 4096000"], 1000, 0.005),
        (["rate write 4096", "iops read 1000", "delay 5000"], 1000, 0.005),
        (["iops read 1000", "poisson"], 1000, 0.15),
        (["think 1000 1"], 1 / 1013.3e-6, 0.005),  # a lone read takes 13.3 us
        (["think 1000 8"], 8 / 1021e-6, 0.04),
    ],
)
def test_a_job_keeps_its_pace(direct, start, pacing, iops, allowance):
    side = direct(*pacing, start=start)
    assert side["ios"] == 256
    assert side["iops"] == pytest.approx(iops, rel=allowance)


def test_the_ramp_is_not_reported_and_the_runtime_follows_it(direct):
    side = direct("iops read 1000", "ramp 99500", runtime_us=50_000)
    assert (side["ios"], side["ssd"]["reads"], side["seconds"]) == (50, 50, pytest.approx(0.05))
    with pytest.raises(UsageError, match="no I/O after its ramp"):
        direct("ramp 1000000")
    with pytest.raises(UsageError, match="over an hour"):
        direct("rate read 1")


def test_percentiles_and_the_timeline_show_a_slow_stretch(direct):
    ios = [Io("read", 0, 4096)] * 9999 + [Io("read", 0, MIB)] * 2
    side = direct(ios=ios, depth=1, start="cold")
    tail, timeline = side["latency_percentiles_us"], side["timeline"]
    assert tail["1"] == pytest.approx(tail["99.95"], rel=0.01)
    assert 20 * tail["99.95"] < side["p9999_latency_us"] == tail["99.99"] <= side["max_latency_us"]
    speeds = timeline["read_bytes_per_s"]
    assert sum(speeds) * timeline["interval_s"] == pytest.approx(side["bytes"])
    assert speeds[-1] > 3 * speeds[0]
    assert not any(timeline["write_bytes_per_s"])


def test_fio_s_pacing_reaches_the_card(bench):
    job = ASYNC + "[a]\nrw=randrw\nsize=64m\ntime_based\nruntime=4ms\nramp_time=1ms\n"
    entry = bench("--json", job=job + "rate_iops=20000\n").jobs["a"]
    for side in (entry["card"], entry["direct"]):
        assert side["cycles"] == pytest.approx(1e6, rel=0.01)
        assert 40 < side["read"]["ios"] <= 85


def test_a_result_names_the_mode_that_ran(bench):
    assert "no less than 1 MiB" in bench("--hmb", "128", "--job", "latency").stderr
    result = bench("--json", "--hmb", "3M", "--start", "cold", job="[a]\nsize=16k\n").result
    assert result["setup"]["start"] == "cold"
    assert result["setup"]["card"]["table_bytes"] == result["jobs"][0]["card"]["table_bytes"]
    assert result["setup"]["card"]["host_memory_buffer_bytes"] == 3 * MIB
    assert result["jobs"][0]["card"]["mode"] == "pro"
    assert "one memory" in bench("--hmb", "8M", "--table-size", "8M", "--job", "latency").stderr


def test_hyb_is_a_named_job(bench, monkeypatch, tmp_path):
    monkeypatch.setattr(named, "jobs", lambda _: [named.RoundTrip(pages=40)])
    shown = bench("--job", "hyb", "-o", "r.json", "--report", "r.html").stdout
    assert "no-hyb" in shown and "always starts cold" in shown
    hybrid, basic = (job["card"] for job in json.loads((tmp_path / "r.json").read_text())["jobs"])
    assert [side["counters"]["reencrypted_blocks"] for side in (basic, hybrid)] == [2 * 40, 2 * 4]
    assert hybrid["blocks_through_a_cipher"] < basic["blocks_through_a_cipher"]
    assert hybrid["seconds"] < basic["seconds"]


@pytest.mark.slow
def test_a_trace_is_a_named_job(bench):
    entry = bench("--job", "sqlite", "--json").jobs["sqlite"]
    assert entry["direct"]["ssd"]["flushes"] > 0
    assert entry["card"]["read"]["bytes"] > 16 * MIB
    assert entry["ratio"] > 0.92  # each recording differs a little


def test_a_failure_shows_its_whole_message(tmp_path, monkeypatch):
    program = tmp_path / "card-bench"
    said = "its console\\ncard-bench: no command completed\\n  a Write\\n  and 26 more"
    program.write_text(f"#!/bin/sh\nprintf '{said}\\n' >&2\nexit 2\n")
    program.chmod(0o755)
    monkeypatch.setattr(Simulator, "program", program)
    with pytest.raises(SimulatorError, match="no command completed; a Write; and 26 more; its con"):
        Simulator().run([], "a job")
