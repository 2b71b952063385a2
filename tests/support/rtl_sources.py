"""The RTL's sources, and benches that are built from a part of them."""

import os
import subprocess
from pathlib import Path

from dshield import toolchain

RTL = toolchain.source_root() / "hw/rtl"


def packages(rtl=RTL):
    """Return the core's packages, each after those that it imports."""
    generated = [f"ds_{name}_pkg.sv" for name in ("params", "format", "counters")]
    kernels = [*sorted(rtl.rglob("ds_*_kernel_pkg.sv")), rtl / "common/ds_kernel_variant_pkg.sv"]
    listed = (rtl / "sources.txt").read_text().splitlines()
    return [
        *(toolchain.generated() / name for name in generated),
        *kernels,
        *(rtl / name for name in listed if name.endswith("_pkg.sv")),
    ]


def core_sources(rtl=RTL):
    """Return all that ds_core is made of, with the RTL kernels, packages first."""
    listed = [line.partition("#")[0].strip() for line in (rtl / "sources.txt").open()]
    kernels = [*rtl.glob("crypto/kernels/*.sv"), *rtl.glob("meta/cache/*.sv")]
    parts = sorted([*toolchain.generated().glob("ds_*.sv"), *kernels])
    parts.sort(key=lambda path: not path.stem.endswith("_pkg"))
    parts += [Path(os.environ["DS_PICORV32"]), *(rtl / name for name in listed if name)]
    return list(dict.fromkeys([*packages(rtl), *parts]))


def build_bench(top, sources, directory, optimize="-O0"):
    """Return a program that runs the SystemVerilog bench `top`, with assertions on."""
    flags = "--cc --exe --main --timing --assert --x-initial unique --timescale 1ps/1ps --quiet"
    flags += " -Wno-lint -Wno-style -Wno-ZERODLY -Wno-SYMRSVDWORD -Wno-MULTIDRIVEN"
    flags += f" --top-module {top} --Mdir obj"
    command = ["verilator", *flags.split(), *dict.fromkeys(sources)]
    subprocess.run(command, cwd=directory, check=True)
    compiler = os.environ.get("CXX", "g++")
    make = f"make -s -C obj -f V{top}.mk CXX={compiler} LINK={compiler} AR=ar OPT_FAST={optimize}"
    make += " OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0 CFG_CXXFLAGS_COROUTINES=-fcoroutines"
    subprocess.run(make.split(), cwd=directory, check=True)
    return directory / f"obj/V{top}"


def run_bench(bench, seed, *options):
    """Return what the bench prints, when its registers start out random."""
    command = [bench, f"+verilator+seed+{seed}", "+verilator+rand+reset+2", *options]
    return subprocess.run(command, capture_output=True, text=True).stdout
