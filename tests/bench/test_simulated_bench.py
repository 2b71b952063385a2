"""`dshield bench` with no device: what it prints, and that the figures are the models' own."""

from pathlib import Path

import pytest

from dshield.bench.simulator import Simulator
from dshield.bench.standard import MIB, Workload

ASYNC = "[global]\nioengine=libaio\niodepth=32\n"


def test_direct_meets_the_closed_form_and_the_outputs_agree(bench):
    job = ASYNC + "[<b>reads</b>]\nrw=randread\nsize=8m\n"
    run = bench("--json", "-o", "r.json", "--report", "r.html", "--plot", "r.svg", job=job)
    (entry,) = run.result["jobs"]
    card, direct = entry["card"], entry["direct"]
    assert direct["iops"] == pytest.approx(8 / 10.5e-6, rel=0.01)  # 8 units, 10.5 us a read
    assert entry["ratio"] == pytest.approx(card["bytes_per_s"] / direct["bytes_per_s"])
    for side in (card, direct):
        assert side["iops"] * side["mean_latency_us"] / 1e6 == pytest.approx(32, rel=0.02)  # Little
    assert card["ssd"]["bytes_read"] == pytest.approx((8 << 20) * (1 + card["extra_ssd_traffic"]))
    assert run.result["source"] == "simulated"
    assert "long time" in run.result["setup"]["preconditioning"]
    assert Path("r.json").read_text() == run.stdout
    for page in ("r.html", "r.svg"):
        assert "&lt;b&gt;reads" in Path(page).read_text()
        assert "<b>" not in Path(page).read_text()


@pytest.mark.slow
def test_a_card_slowed_on_purpose_shows_it(bench, monkeypatch):
    job = ASYNC + "[a]\nbs=128k\nsize=2m\n"
    bench("-o", "usual.json", job=job)
    usual = Simulator.options
    monkeypatch.setattr(Simulator, "options", lambda self: [*usual(self), "--back-pressure", "40"])
    assert "Where the cycles went" in bench("-o", "slowed.json", job=job).stdout
    compared = bench("compare", "usual.json", "slowed.json", "--json").jobs["a"]
    assert compared["verdict"] == "slower"
    assert compared["ratio"] < 0.8


def test_jobs_run_together_up_to_a_stonewall_and_stop_at_their_runtime(bench):
    job = ASYNC + (
        "[short]\nsize=128k\n[copies]\nrw=write\nsize=256k\nnumjobs=2\noffset_increment=1m\n"
        "[timed]\nstonewall\nsize=64k\ntime_based\nruntime=300us\n"
    )
    jobs = bench("--json", job=job).jobs
    assert [jobs[name]["ran_with"] for name in jobs] == [["copies"], ["short"], []]
    assert [jobs[name]["card"]["bytes"] for name in ("short", "copies")] == [128 << 10, 512 << 10]
    for side in ("card", "direct"):
        assert 300e-6 < jobs["timed"][side]["seconds"] < 360e-6
        assert jobs["timed"][side]["bytes"] > 64 << 10


def test_reads_that_the_ssd_did_not_serve_are_marked_invalid(bench, monkeypatch):
    honest = Simulator.run

    def lose_a_block(self, *words):
        played = honest(self, *words)
        played["card"]["counters_in_all"]["ssd_read_blocks"] -= 1
        return played

    monkeypatch.setattr(Simulator, "run", lose_a_block)
    run = bench("--start", "cold", job="[a]\nbs=64k\nsize=64k\n")
    assert "a (INVALID)" in run.stdout
    assert "a is invalid: the SSD served only 61440 of 65536 bytes" in run.stdout


def test_size_0_is_the_whole_device_and_that_is_said_first(bench):
    run = bench(job="[global]\nsize=0G\n[wipe]\nrw=trim\n")
    device, job, refusal, _ = run.stderr.splitlines()
    assert "simulated znand SSD of 512 GiB" in device
    assert job.endswith(
        f"wipe: trim, 4 KiB, depth 1; bytes 0 to {Simulator().capacity()} (the whole device)"
    )
    assert "job.fio:2: job wipe is too long to simulate" in refusal
    assert (run.status, run.stdout) == (1, "")


def test_a_dry_run_builds_nothing(bench, monkeypatch):
    monkeypatch.delattr(Simulator, "program")
    assert "seq-read" in bench("--dry-run", "--json").jobs


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["missing.fio"], "missing.fio: No such file"),
        (["--job", "fastest"], "Choose from: seq-read"),
        (["--size", "1M"], "--size"),
        (["--size", "64M", "--job", "rand-read"], "needs 512 MiB"),
        (["--repeat", "2"], "needs --device"),
        (["--device", "x", "--mode", "pro"], "is for simulation"),
        (["--lab-rung", "1"], "only a lab build"),
        (["--output", "nowhere/r.json"], "cannot write"),
        (["a.fio", "--output", "a.fio"], "would be overwritten"),
        (["--plot", "r.txt"], ".svg"),
    ],
)
def test_wrong_arguments_are_refused_before_any_run(bench, words, complaint):
    run = bench(*words)
    assert (run.status, run.stdout) == (1, "")
    assert complaint in run.stderr
    assert "simulating" not in run.stderr


def test_basic_mode_uses_no_host_memory(bench):
    job = ASYNC + "[a]\nrw=randread\nsize=64m\nnumber_ios=512\n"
    pro, basic = (bench("--json", "--mode", mode, job=job).jobs["a"] for mode in ("pro", "basic"))
    assert basic["card"]["hit_rates"]["hmb"] == 0 < pro["card"]["hit_rates"]["hmb"]
    assert basic["direct"] == pro["direct"]


@pytest.mark.parametrize("size", [8 * MIB, pytest.param(1024 * MIB, marks=pytest.mark.slow)])
def test_data_is_not_written_twice(size):
    job = Workload("fill", "write", 128 << 10, size)
    card = Simulator(start="cold").run([*job.arguments(), "--only", "card"], job.name)["card"]
    assert size < card["ssd"]["bytes_written"] <= 1.1 * size


@pytest.mark.parametrize(
    ("lines", "words", "complaint"),
    [
        ("iodepth=1000000", "", "iodepth must be at most"),
        ("bsrange=4k-1m number_ios=4000000 size=0", "", "too long"),
        ("bssplit=4k/50:1m/50 time_based runtime=3", "", "too long"),
        ("bs=512", "", "whole blocks"),
        ("zonemode=strided", "", "fio cannot run"),
        ("", "--ssd-model floppy", "floppy"),
        ("", "--ssd-model missing.toml", "missing.toml"),
    ],
)
def test_a_dry_run_refuses_what_a_real_run_does(bench, lines, words, complaint):
    job = ASYNC + "\n".join(["[a]", "size=64k", *lines.split()])
    real, dry = (bench(*words.split(), *more, job=job) for more in ([], ["--dry-run"]))
    assert real == dry
    assert real.status == 1 and complaint in real.stderr


def test_a_dry_run_checks_the_parameters(bench, monkeypatch):
    Path("card.toml").write_text("cache_kib = 5\n")
    monkeypatch.setenv("DSHIELD_PARAMETERS", "card.toml")
    real, dry = bench("--job", "latency"), bench("--job", "latency", "--dry-run")
    assert real == dry
    assert real.status == 1 and "card.toml: cache_kib is 5" in real.stderr
