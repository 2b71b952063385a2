"""`make bitstream`, with a stand-in for Vivado."""

import hashlib
import json
import os
import re
import subprocess
import sys

import pytest
from board_files import BOARDS, HW, ROOT, broken, hls_report, replace_once

IMAGE = "zcu106-stage3-rtl-250mhz"
TRANSCEIVER = re.compile(r".*_(rx|tx|refclk)_[pn]\b.*")


@pytest.fixture
def build(tmp_path):
    """Runs the script behind `make bitstream`, in a folder whose name Tcl must not expand."""
    folder = tmp_path / "a [b] $c"
    (folder / "gen").mkdir(parents=True)
    (folder / "gen/ds_params.h").write_text("#pragma once\n#define DS_CACHE_KIB 64\n")
    for name in ("firmware.hex", "core.sv"):
        (folder / name).touch()

    def run(hw=HW, **variables):
        command = [sys.executable, hw / "boards/bitstream.py", "--build", folder, "--output"]
        command += [tmp_path / "out", "--hls", tmp_path / "hls-out", "--firmware"]
        command += [folder / "firmware.hex", folder / "core.sv"]
        env = os.environ | {name: str(value) for name, value in variables.items()}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    run.folder = folder
    return run


def pin_faults(work):
    rows = [line.split() for line in (work / "pins.txt").read_text().splitlines()]
    assert rows
    pins = [row[1] for row in rows]
    return [
        port
        for port, pin, *standard in rows
        if pins.count(pin) > 1 or bool(standard) == bool(TRANSCEIVER.fullmatch(port))
    ]


@pytest.mark.parametrize("stage", [0, 1, 2, 3])
@pytest.mark.parametrize("board", BOARDS)
def test_every_port_has_its_own_pin_and_a_standard(build, with_ports, board, stage):
    with_ports(board, stage)
    result = build(BOARD=board, STAGE=stage)
    assert result.returncode == 0, result.stderr
    assert pin_faults(build.folder / f"{board}-stage{stage}-rtl-250mhz") == []


def test_a_card_without_dram_has_no_controller_and_a_name_of_its_own(build, with_ports):
    with_ports("zcu106", "3 without DRAM")
    assert "DRAM=no" in build(DRAM="no").stdout
    assert pin_faults(build.folder / f"{IMAGE}-no-dram") == []
    assert "ddr4_controller" not in (build.folder / f"{IMAGE}-no-dram/calls.txt").read_text()


def test_each_link_can_be_built_slower_or_narrower(tmp_path, build, with_ports):
    with_ports("zcu106", "3 with a narrow SSD link")
    assert "HOST_LINK=gen2x4 SSD_LINK=gen3x2" in build(HOST_LINK="gen2x4", SSD_LINK="gen3x2").stdout
    name = f"{IMAGE}-host-gen2x4-ssd-gen3x2"
    assert pin_faults(build.folder / name) == []
    pins = (build.folder / name / "pins.txt").read_text()
    assert "host_rx_p[3]" in pins and "ssd_rx_p[1]" in pins and "ssd_rx_p[2]" not in pins
    kept = json.loads((tmp_path / "out" / name / "manifest.json").read_text())["ip_properties"]
    link = ["pl_link_cap_max_link_speed", "pl_link_cap_max_link_width", "axisten_freq"]
    assert [kept["xdma_endpoint"][each] for each in link] == ["5.0_GT/s", "X4", "125"]
    assert [kept["xdma_root_port"][each] for each in link] == ["8.0_GT/s", "X2", "125"]


def test_a_link_that_a_stage_lacks_is_not_in_its_name(build, with_ports):
    with_ports("zcu106", "1 with a narrow link")
    assert build(STAGE=1, HOST_LINK="gen3x2", SSD_LINK="gen3x2").returncode == 0
    assert pin_faults(build.folder / "zcu106-stage1-rtl-250mhz-host-gen3x2") == []


def test_stage_0_needs_the_dram(build, vivado):
    assert "Leave out DRAM=no" in build(STAGE=0, DRAM="no").stderr


def test_a_shared_pin_and_a_missing_standard_are_found(tmp_path, build, with_ports):
    with_ports("zcu106", 3)
    hw = broken(tmp_path, "boards/zcu106/pins.xdc", "F17 IOSTANDARD LVCMOS18", "F17")
    replace_once(hw / "boards/zcu106/pins.xdc", "AM8", "AM9")
    build(hw)
    assert sorted(pin_faults(build.folder / IMAGE)) == ["led[4]", "led[5]", "ssd_perst"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("pins.xdc", "PACKAGE_PIN AL17 ", "", "port uart_tx has no pin"),
        ("pins.xdc", "[get_ports uart_tx]", "[get_ports uart_txd]", "no port uart_txd"),
        ("dram_pins.tcl", " AN19 AN23", " AN19", "port dram_dq[63] has no pin"),
        ("ssd_pins.xdc", "PIN R2 ", "PIN V4 ", "ssd's lane 0 is at 'GTHE4_CHANNEL_X0Y12'"),
    ],
)
def test_a_wrong_pin_stops_the_build(tmp_path, build, with_ports, name, old, new, message):
    with_ports("zcu106", 3)
    result = build(broken(tmp_path, f"boards/zcu106/{name}", old, new))
    assert result.returncode == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("fate", ["STAND_IN_IGNORES", "STAND_IN_REFUSES"])
def test_a_property_that_the_card_needs_stops_the_build(build, vivado, fate):
    result = build(**{fate: "CONFIG.pf0_msix_cap_table_bir"})
    assert result.returncode == 1
    assert "needs:\n  pf0_msix_cap_table_bir is '', not 'BAR_3:2'\nVivado's log" in result.stderr


@pytest.mark.parametrize("fate", ["STAND_IN_IGNORES", "STAND_IN_REFUSES"])
def test_any_other_property_is_recorded_as_it_was_set(tmp_path, build, with_ports, fate):
    with_ports("zcu106", 1)
    # The second is needed, but is read-only at the right value.
    result = build(STAGE=1, **{fate: "CONFIG.c_s_axi_num_read CONFIG.xdma_axilite_slave"})
    assert result.returncode == 0, result.stderr
    manifest = json.loads((tmp_path / "out/zcu106-stage1-rtl-250mhz/manifest.json").read_text())
    assert manifest["not_as_asked"] == [
        {"ip": "xdma_endpoint", "property": "c_s_axi_num_read", "asked": "32", "kept": "8"}
    ]
    kept = manifest["ip_properties"]["xdma_endpoint"]
    assert (kept["c_s_axi_num_read"], kept["c_m_axi_num_write"]) == ("8", "32")


def test_a_clock_made_after_synthesis_is_found(tmp_path, build, with_ports):
    with_ports("zcu106", 1)
    late = "create_clock -period 10 [get_ports host_refclk_p]\nset_false_path"
    hw = broken(tmp_path, "boards/zcu106/host_pins.xdc", "set_false_path", late)
    assert "found no clock" in build(hw, STAGE=1).stderr


def test_negative_slack_keeps_the_checkpoint_and_names_the_paths(tmp_path, build, with_ports):
    with_ports("zcu106", 3)
    result = build(STAND_IN_SLACK=-0.2)
    assert result.returncode == 1
    assert "setup -0.2 ns: from_reg/C -> to_reg/D" in result.stderr
    assert "CORE_MHZ=125" in result.stderr
    assert (build.folder / IMAGE / "routed.dcp").exists()
    assert not (build.folder / IMAGE / "dshield.bit").exists()
    assert not (tmp_path / "out").exists()


LOADER_TOOLS = {
    "xsct": 'test -f "$1"; mkdir loader; :>loader/executable.elf',
    "vitis": 'python3 -m py_compile "$2"; boot=loader/processor/export/processor/sw/boot;'
    " mkdir -p $boot; :>$boot/fsbl.elf",
}


@pytest.mark.parametrize("tool", LOADER_TOOLS)
def test_the_manifest_covers_the_boot_image(tmp_path, build, with_ports, install, tool):
    with_ports("zcu106", 3)
    assert "no boot image: vitis is not on PATH" in build().stderr
    assert not (tmp_path / "out" / IMAGE / "BOOT.BIN").exists()

    install(tool, "")
    assert "Vitis built no boot loader" in build().stderr
    install(tool, f"test -f processor.xsa; {LOADER_TOOLS[tool]}")
    install("bootgen", "cat $(awk '/]/ {print $NF}' boot.bif) boot.bif >BOOT.BIN")
    assert build().stderr == ""
    folder = tmp_path / "out" / IMAGE
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["sha256"] == {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest()
        for name in ("dshield.bit", "BOOT.BIN")
    }
    assert (manifest["tool"], manifest["setup_slack_ns"]) == ("Vivado 2025.2", 0.125)
    assert (folder / "reports/timing.txt").exists()


def test_hls_kernels_must_be_made_first_and_with_these_parameters(tmp_path, build, with_ports):
    with_ports("zcu106", 3)
    assert "Run `make hls` first" in build(KERNELS="hls").stderr
    made = tmp_path / "hls-out"
    for kernel in ("aes_ctr", "mac", "meta_cache"):
        (made / kernel / "hls/syn/verilog").mkdir(parents=True)
        (made / kernel / f"hls/syn/verilog/{kernel}.v").touch()
        (made / kernel / "hls/syn/report").mkdir()
        (made / kernel / f"hls/syn/report/{kernel}_csynth.xml").write_text(hls_report(1, 3.1))
    (made / "gen").mkdir()
    (made / "gen/ds_params.h").write_text("other")
    assert "other parameters" in build(KERNELS="hls").stderr
    (made / "gen/ds_params.h").write_text((build.folder / "gen/ds_params.h").read_text())
    assert build(KERNELS="hls").returncode == 0
    assert "meta_cache.v" in (build.folder / "zcu106-stage3-hls-250mhz/calls.txt").read_text()
    (made / "mac/hls/syn/report/mac_csynth.xml").write_text(hls_report(2, 3.1))
    assert "mac's interval is 2" in build(KERNELS="hls").stderr


@pytest.mark.parametrize(
    "setting",
    ["BOARD=../x", "STAGE=4", "CORE_MHZ=251", "CORE_MHZ=1e2", "DRAM=0", "SSD_LINK=gen4x4"],
)
def test_a_bad_setting_is_named(build, vivado, setting):
    name, value = setting.split("=")
    result = build(**{name: value})
    assert result.returncode == 1
    assert result.stderr.startswith(f"{name} is '{value}'\nUse ")


def test_without_the_tools_each_target_says_what_to_install(tmp_path, build, no_vendor_tools):
    assert "Install AMD Vivado" in build().stderr
    command = ["make", "-C", HW, f"BUILD={tmp_path}", "KERNELS=hls", "hls"]
    assert "Install AMD Vitis" in subprocess.run(command, capture_output=True, text=True).stderr


def test_make_goes_from_the_sources_to_a_loaded_image(tmp_path, with_ports):
    """The recipes of `make bitstream` and `make program`, with the real firmware and sources."""
    with_ports("zcu106", 1)
    variables = ["STAGE=1", "CORE_MHZ=125", f"BITSTREAMS={tmp_path}/out"]
    variables += [f"BOARD_BUILD={tmp_path}/board"]

    def make(*words):
        command = ["make", "-s", "-C", ROOT, *words, *variables]
        return subprocess.run(command, capture_output=True, text=True)

    assert "make bitstream" in make("program", "STEPS=load").stderr
    result = make("bitstream")
    assert result.returncode == 0, result.stderr
    work = tmp_path / "board/zcu106-stage1-rtl-125mhz"
    assert (work / "firmware.hex").read_text() == (tmp_path / "board/stage1.hex").read_text() != ""
    calls = (work / "calls.txt").read_text()
    assert all(word in calls for word in ("ds_core.sv", "picorv32.v", "aes_ctr.sv", "CoreMhz=125"))
    result = make("program", "STEPS=load")
    assert result.returncode == 0, result.stderr
