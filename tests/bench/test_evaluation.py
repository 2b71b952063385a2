"""`make bench`, the lab build's rungs, and the tutorial."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from dshield.bench import recordings
from dshield.bench.evaluation import checks, ladder, peers
from dshield.bench.evaluation.__main__ import PARTS
from dshield.bench.evaluation.runs import Runs
from dshield.bench.evaluation.study import Study
from dshield.bench.record import Io
from dshield.bench.simulator import Simulator
from dshield.bench.standard import GIB, MIB, Workload

ROOT = Path(__file__).parents[2]


def test_each_part_has_its_place_on_the_page(tmp_path):
    page = Path(shutil.copy(ROOT / "docs/performance.md", tmp_path))
    assert sorted(re.findall(r"<!-- make bench: (\S+)", page.read_text())) == sorted(PARTS)
    for name in PARTS:
        Study(page, Runs(tmp_path)).publish(name, rf"\1 {name}")
    assert all(f"\n\\1 {name}\n" in page.read_text() for name in PARTS)
    assert page.read_text().count("\n#") == (ROOT / "docs/performance.md").read_text().count("\n#")


def test_a_run_is_kept_until_the_build_or_the_job_changes(tmp_path, monkeypatch):
    study, job = Study(tmp_path / "page.md", Runs(tmp_path)), Workload("job", "read", span=64 << 10)
    first = study.run(job)

    def refuse(*_):
        raise RuntimeError("simulated again")

    monkeypatch.setattr(Simulator, "run", refuse)
    assert study.run(job) == first
    with pytest.raises(RuntimeError):
        study.run(replace(job, depth=2))
    monkeypatch.setattr(Simulator, "build", "another")
    with pytest.raises(RuntimeError):
        study.run(job)


def test_runs_share_the_cores_and_none_is_made_twice(tmp_path):
    runs, made, pair = Runs(tmp_path, cores=2), [], threading.Barrier(2, timeout=60)

    def make(name):
        made.append(name)
        pair.wait()
        return {"name": name}

    found = runs.each(lambda name: runs.kept(name, lambda: make(name), "build"), "abab")
    assert [run["name"] for run in found] == [*"abab"]
    assert sorted(made) == [*"ab"]


def test_no_run_starts_after_one_has_failed(tmp_path):
    runs = Runs(tmp_path)
    for name in "ab":
        with pytest.raises(ZeroDivisionError):
            runs.each(lambda n: runs.kept(n, lambda: {"n": 1 / (n == "b")}, "build"), name)
    assert not list(tmp_path.rglob("*.json"))


def test_trace_events_become_io():
    events = [
        "sh-9 [000] 1.5: block_rq_issue: 259,0 RA 16384 () 8 + 32 be,0,4 [sh]",
        "jbd2-7 [000] 1.6: block_rq_issue: 259,0 FF 0 () 0 + 0 none,0,0 [jbd2]",
        "jbd2-7 [000] 1.7: block_rq_issue: 259,0 WFSM 4096 () 16 + 8 be,0,3 [jbd2]",
    ]
    expected = [Io("read", 4096, 16384), Io("flush", 0, 0), Io("write", 8192, 4096, fua=True)]
    assert list(recordings.requests(events)) == expected


def test_a_peer_pays_for_copying_its_journal_but_not_for_erasing_it():
    journal, data = Io("write", 20 * MIB, MIB), Io("write", 2 * GIB, 4096)
    assert peers.without_close([journal, data, journal, journal]) == [journal, data]


def test_the_last_lap_is_read_off_the_timeline():
    timeline = {"interval_s": 2, "write_bytes_per_s": [1000, 10, 0, 30, 30, 0, 0]}
    assert checks.speed_of_last(timeline, 70) == pytest.approx(70 / 5)


@pytest.mark.slow
def test_the_prepared_state_agrees_with_a_long_cold_run(tmp_path):
    study = Study(tmp_path / "page.md", Runs(tmp_path), fast=True)
    prepared, cold, slowest_ms = checks.on_small_drive(study)
    assert slowest_ms <= 5
    assert prepared == pytest.approx(cold, abs=checks.MOST_DIFFERENCE)


@pytest.mark.slow
def test_each_rung_adds_its_own_work(tmp_path):
    study = Study(tmp_path / "page.md", Runs(tmp_path))
    lab, job = study.card(lab=True), Workload("job", "randrw", span=MIB, ios=512)
    counts = [
        study.run(job, card=replace(lab, rung=rung, mode=mode, start="cold"))["card"]["counters"]
        for _, rung, mode in ladder.RUNGS
    ]
    # Two leaves cover 1 MiB, and the tree of a 512 GiB drive has three nodes above them.
    # The unlock has read the top one, and in Pro has loaded the rest into the table.
    assert [count["metadata_reads"] for count in counts] == [0, 0, 2, 4, 4, 0]
    assert [count["log_writes"] > 0 for count in counts] == [False] * 4 + [True] * 2


@pytest.mark.slow
def test_the_tutorial_works_as_written(tmp_path):
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text()))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-euc", script], cwd=tmp_path, env=env, check=True)
    usual, large = (json.loads((tmp_path / f"{kib}.json").read_text()) for kib in (256, 1024))
    assert large["setup"]["card"]["parameters"]["cache_kib"] == 1024
    assert large["jobs"][0]["ratio"] > 1.2 * usual["jobs"][0]["ratio"]
    assert "random-read" in (tmp_path / "cache.svg").read_text()
