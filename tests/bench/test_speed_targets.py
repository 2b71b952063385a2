"""Holds the card's speed, in simulated cycles, which are exact."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from dshield.bench import named
from dshield.bench.results import added_latency_us
from dshield.bench.simulator import REFERENCE_SIZE, Simulator
from dshield.bench.standard import MIB, TARGETS, WORKLOADS, standard_set

PAGE = (Path(__file__).parents[2] / "docs/performance.md").read_text()
ROW = re.compile(r"(?m)^\| `(\w+)` \| `([\w-]+)` \| [\d,.]+ \| [\d,.]+ \| (\d\.\d{3}) \| [^\d]")
PUBLISHED = {(model, name): float(ratio) for model, name, ratio in ROW.findall(PAGE)}


def run(workload, model="znand", **set_up):
    (job,) = named.run(Simulator(model, **set_up), [workload])
    assert not job["invalid"]
    return job


def test_every_job_with_a_target_is_published():
    assert set(PUBLISHED) >= {(model, job.name) for model in TARGETS for job in standard_set(model)}


@pytest.mark.parametrize(
    ("name", "ios", "allowance"),
    [
        ("seq-read", 64, 0.005),
        ("seq-write", 256, 0.01),
        ("volume-read", 1024, 0.005),
        ("volume-write", 8192, 0.005),
        ("flush-write", 32, 0.01),
    ],
)
def test_a_short_job_gives_the_published_figure(name, ios, allowance):
    ratio = run(replace(WORKLOADS[name], ios=ios))["ratio"]
    assert ratio == pytest.approx(PUBLISHED["znand", name], abs=allowance)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["seq-read", "seq-write"])
def test_deeper_bridges_give_the_same_figure(name):
    ratio = run(replace(WORKLOADS[name], ios=256), bridge_depth=32)["ratio"]
    assert ratio == pytest.approx(PUBLISHED["znand", name], abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("model", "name"), PUBLISHED)
def test_the_full_job_gives_the_published_figure(model, name):
    ratio = run(WORKLOADS[name], model, fast=True)["ratio"]
    assert ratio == pytest.approx(PUBLISHED[model, name], abs=0.005)


def test_a_lone_read_waits_little_longer():
    assert 2.75 < added_latency_us(run(replace(WORKLOADS["latency"], ios=64))) <= 3.7


def test_the_ssd_does_not_wait_for_a_full_log_block_at_the_start_of_a_burst():
    job = run(replace(WORKLOADS["seq-write"], span=MIB, ios=None), start="cold")
    assert job["card"]["cycles"] - job["direct"]["cycles"] < 135 * 250  # 154 us if it does


def test_little_space_is_given_up():
    played = Simulator().run(["--rw", "read", "--ios", "1", "--only", "direct"], "one read")
    assert played["volume_bytes"] == Simulator().capacity()
    assert 0.975 <= played["volume_bytes"] / REFERENCE_SIZE < 1
