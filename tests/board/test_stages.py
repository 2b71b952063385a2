"""Bring-up stages 0 to 2 in the simulator, and what the runbook says that they print."""

import re

import pytest
from board_files import ROOT

from dshield import toolchain
from machine import Machine
from scenarios import KERNELS, run_scenario


def run_stage(stage, scenario):
    return run_scenario(scenario, "--firmware", toolchain.build(f"stage{stage}.hex", KERNELS))


@pytest.mark.parametrize(
    ("stage", "scenario"), [(1, "stage_1_is_a_ram_disk"), (2, "stage_2_passes_a_good_ssd")]
)
def test_stage_prints_what_the_runbook_says(stage, scenario):
    printed = run_stage(stage, scenario).strip()
    assert f"```\n{printed}\n```" in (ROOT / "docs/bring-up.md").read_text()


def test_stage_2_names_each_fault():
    run_stage(2, "stage_2_names_each_fault")


@pytest.mark.parametrize(
    ("stage", "size"), [("0-short", "1 MiB"), pytest.param(0, "512 MiB", marks=pytest.mark.slow)]
)
def test_stage_0_prints_what_the_runbook_says(stage, size):
    printed = run_stage(stage, "stage_0_passes_good_dram").strip()
    runbook = (ROOT / "docs/bring-up.md").read_text().replace("512 MiB: ok", f"{size}: ok")
    # The last digits of a speed depend on the size.
    assert re.sub(r"\d\d MB/s", "", f"```\n{printed}\n```") in re.sub(r"\d\d MB/s", "", runbook)


@pytest.mark.parametrize("scenario", ["stage_0_names_each_fault", "stage_0_finds_one_bad_cell"])
def test_stage_0_finds_faults(scenario):
    run_stage("0-short", scenario)


@pytest.mark.slow
def test_stage_1_works_under_linux_as_the_runbook_says(tmp_path):
    firmware = toolchain.build("stage1.hex", KERNELS)
    options = [f"--card-option={word}" for word in ("--firmware", firmware, "--no-ssd")]
    with Machine(tmp_path, "--kernels", KERNELS, *options) as machine:
        listed = machine.run("lspci -vv -d 1234:d5d1").stdout
        assert "Speed 8GT/s, Width x4" in listed and "MSI-X: Enable+ Count=32" in listed
        # Linux scans in the background.
        machine.run("timeout 120 sh -c 'until [ -e /dev/nvme0n1 ]; do sleep 0.5; done'")
        assert "RAM disk (D-Shield stage 1)" in machine.run("nvme list").stdout
        fio = "fio --name=ram --filename=/dev/nvme0n1 --direct=1 --rw=randwrite --bs=4k"
        assert "io=32.0KiB" in machine.run(f"{fio} --verify=crc32c").stdout
        assert "completion polled" not in machine.run("dmesg").stdout
