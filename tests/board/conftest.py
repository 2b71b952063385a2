"""A stand-in for Vivado, and each board's elaborated top level."""

import os
import shutil
from functools import cache

import pytest
from board_files import DEFINES, HERE, HW
from netlist_checks import elaborate, port_bits


@pytest.fixture(scope="session")
def top_level(tmp_path_factory):
    @cache
    def elaborated(board, stage):
        return elaborate(HW, board, stage, tmp_path_factory.mktemp("top"))

    return elaborated


@pytest.fixture
def no_vendor_tools(monkeypatch):
    """No test may reach a real Vivado, or through it a real board."""
    tools = ("vivado", "vivado_lab", "xsct", "vitis", "bootgen", "v++", "vitis-run")
    folders = os.environ["PATH"].split(":")
    kept = [f for f in folders if not any(shutil.which(tool, path=f) for tool in tools)]
    monkeypatch.setenv("PATH", ":".join(kept))
    for name in ("BOARD", "STAGE", "KERNELS", "CORE_MHZ", "DRAM", "STEPS", "DEVICE", "HW_SERVER"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOST_LINK", "SSD_LINK"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def install(tmp_path, monkeypatch, no_vendor_tools):
    """Puts a shell script on PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def script(name, body):
        (folder / name).write_text(f"#!/bin/sh -e\n{body}\n")
        (folder / name).chmod(0o755)

    return script


@pytest.fixture
def vivado(monkeypatch, install):
    install("vivado", f'exec tclsh "{HERE}/vivado_stand_in.tcl" "$@"')
    monkeypatch.setenv("STAND_IN_SLACK", "0.125")
    monkeypatch.setenv("STAND_IN_IGNORES", "")
    monkeypatch.setenv("STAND_IN_REFUSES", "")


@pytest.fixture
def with_ports(tmp_path, monkeypatch, vivado, top_level):
    """Tells the stand-in the ports of a board's stage."""

    def tell(board, stage):
        names = " ".join(port_bits(top_level(board, stage)))
        (tmp_path / "ports").write_text(f"{'+'.join(DEFINES[stage])} {{{names}}}")
        monkeypatch.setenv("STAND_IN_VENDOR", str(HW / "boards" / board / "vendor"))
        monkeypatch.setenv("STAND_IN_PORTS", str(tmp_path / "ports"))

    return tell
