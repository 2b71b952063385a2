"""Generate the register RTL, C headers and register table: `generate.py OUTPUT_DIR`."""

import os
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from peakrdl_cheader.exporter import CHeaderExporter
from peakrdl_regblock import RegblockExporter
from peakrdl_regblock.cpuif.passthrough import PassthroughCpuif
from peakrdl_regblock.udps import ALL_UDPS
from systemrdl.compiler import RDLCompiler
from systemrdl.node import AddrmapNode

HERE = Path(__file__).resolve().parent
POLICIES = ["lru", "fifo", "random"]
ALLOWED: dict[str, Sequence[int | str]] = {
    "cache_kib": [32, 64, 128, 256, 512, 1024],
    "cache_ways": [4, 8, 16],
    "cache_policy": POLICIES,
    "dram_queue_kib": [2048, 4096, 8192, 16384],
    "write_buffer_kib": [512, 1024, 2048, 4096],
    "lab": [False, True],
}


def read_parameters() -> dict[str, int]:
    """Return the defaults, overridden by the file that DSHIELD_PARAMETERS names."""
    paths = [HERE.parent / "parameters.toml"]
    if override := os.environ.get("DSHIELD_PARAMETERS"):
        paths.append(Path(override))
    values: dict[str, int] = {}
    for path in paths:
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            sys.exit(f"{path}: {error}")
        for name, value in settings.items():
            if name not in ALLOWED:
                sys.exit(f"{path}: {name!r} is no parameter; use {', '.join(ALLOWED)}")
            if value not in ALLOWED[name]:
                sys.exit(f"{path}: {name} is {value!r}; use one of {ALLOWED[name]}")
            values[name] = POLICIES.index(value) if name == "cache_policy" else int(value)
    if values["cache_kib"] < 4 * values["cache_ways"]:
        sys.exit(f"{paths[-1]}: cache_kib must give each way at least 4 KiB")
    values["write_buffer_kib"] = min(values["write_buffer_kib"], values["dram_queue_kib"] // 2)
    return values


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def write_constants(path: Path, job: str, values: dict[str, int]) -> None:
    lines = "".join(f"  localparam int {camel_case(k)} = {v};\n" for k, v in values.items())
    path.write_text(f"// Generated: {job}.\npackage {path.stem};\n{lines}endpackage\n")


@cache
def elaborate(name: str) -> AddrmapNode:
    compiler = RDLCompiler()
    for definition in ALL_UDPS:
        compiler.register_udp(definition)
    compiler.compile_file(str(HERE / "dshield.rdl"))
    return compiler.elaborate(name).top


def generate(out: Path) -> None:
    parameters = read_parameters()
    write_constants(out / "ds_params_pkg.sv", "build parameters", parameters)
    defines = "".join(f"#define DS_{k.upper()} {v}\n" for k, v in parameters.items())
    (out / "ds_params.h").write_text(f"#pragma once\n{defines}")

    for name in ("nvme", "management", "loan", "control", "diagnostics"):
        RegblockExporter().export(
            elaborate(name),
            str(out),
            cpuif_cls=PassthroughCpuif,
            module_name=f"ds_{name}_regs",
            package_name=f"ds_{name}_regs_pkg",
            retime_read_response=True,
        )
    counters = {r.inst_name: r.raw_address_offset // 8 for r in elaborate("counters").registers()}
    write_constants(out / "ds_counters_pkg.sv", "the index of each counter", counters)
    for name, block in {"counter": "counters", "management": "management", "nvme": "nvme"}.items():
        rows = "".join(
            f'{{"{r.get_path_segment(array_suffix="_{index}")}", {r.address_offset}}},\n'
            for r in elaborate(block).registers(unroll=True)
        )
        (out / f"ds_{name}_offsets.inc").write_text(rows)

    for name in ("control", "bar4", "diagnostics"):
        CHeaderExporter().export(elaborate(name), str(out / f"ds_{name}.h"))
    (out / "ds_regs.h").write_text('#pragma once\n#include "ds_bar4.h"\n#include "ds_control.h"\n')


def main() -> None:
    """Replace only the files that changed, so that make rebuilds no more than it must."""
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        generate(Path(scratch))
        for new in Path(scratch).iterdir():
            old = out / new.name
            if not old.exists() or old.read_bytes() != new.read_bytes():
                old.write_bytes(new.read_bytes())


if __name__ == "__main__":
    main()
