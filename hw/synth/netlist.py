"""Runs Yosys: elaborates a design, then maps each module alone, so that results can be cached."""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# A module as Yosys writes it in JSON. A bit is a net's number, or a constant such as "0".
Module = dict[str, Any]
Bit = int | str

MAPPING = "synth_xilinx -family xcup -uram -noiopad -noclkbuf"
# The same steps, less the seconds that it takes to load the libraries of RAMs.
MAPPING_WITHOUT_MEMORIES = (
    "read_verilog -lib -specify +/xilinx/cells_sim.v; hierarchy -top top;"
    f" {MAPPING} -run prepare:map_memory; {MAPPING} -run map_ffram:"
)
# ABC saves LUTs by letting every path in a module grow as deep as its deepest, not knowing that
# some go on through a port. This script gives each output its fewest levels of 6-input LUTs.
SHALLOW_ABC = "&scorr; &sweep; &dc2; &dch -f -r; &if -K 6 -t"
# A child's port becomes a port of its parent, named INSTANCE/PORT.
SEPARATOR = "/"
KEPT_ATTRIBUTES = {"init", "keep", "no_rw_check", "ram_style", "rom_style", "fsm_encoding"}


class SynthesisError(Exception):
    pass


@dataclass(eq=False)
class Instance:
    module_name: str
    path: str
    digest: str
    parent: "Instance | None" = None
    name: str = ""
    children: dict[str, "Instance"] = field(default_factory=dict)
    memory_words: dict[str, int] = field(default_factory=dict)

    def walk(self) -> Iterator["Instance"]:
        yield self
        for child in self.children.values():
            yield from child.walk()


def yosys(script: str, folder: Path) -> str:
    try:
        done = subprocess.run(
            ["yosys", "-Q", "-T", "-p", script], cwd=folder, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise SynthesisError("yosys is not on PATH; `make synth` installs it") from None
    if done.returncode != 0:
        errors = [line for line in done.stdout.splitlines() if "error" in line.lower()]
        raise SynthesisError("\n".join(["Yosys failed:", *errors[:20], done.stderr.strip()]))
    return done.stdout


def elaborate(top: str, sources: list[Path], inlined: list[str], defines: list[str]) -> Module:
    """Returns one word-level module for each instance, except those of the `inlined` modules."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "sources.f").write_text("".join(f'"{path.resolve()}"\n' for path in sources))
        overrides = "".join(f" -G {define}" for define in defines)
        script = [
            "read_slang -j 1 --keep-hierarchy --ignore-assertions --timescale 1ns/1ps"
            f" --unroll-limit 100000 --top {top}{overrides} -f sources.f",
            "proc",
            "setattr -mod -set keep_hierarchy 1",
            *(f"setattr -mod -unset keep_hierarchy {name}$*" for name in inlined),
            "flatten -noscopeinfo",
            "opt_clean",
            "memory_collect",
            "write_json design.json",
        ]
        yosys("; ".join(script), folder)
        modules: Module = json.loads((folder / "design.json").read_text())["modules"]
    return modules


def attributes_of(item: Module) -> dict[str, str]:
    kept = {k: v for k, v in item.get("attributes", {}).items() if k in KEPT_ATTRIBUTES}
    # A style that came from a parameter arrives as bits, which Yosys would take for a number.
    if re.fullmatch("[01]+", style := kept.get("ram_style", "")):
        kept["ram_style"] = int(style, 2).to_bytes(len(style) // 8, "big").decode()
    if "\0" in (style := kept.get("ram_style", "")):
        raise SynthesisError(f"ram_style is {style!r}: `?:` pads the shorter of two strings")
    return kept


def natural_order(name: str) -> list[str]:
    return [part.zfill(12) for part in re.split(r"(\d+)", name)]


def isolate(module: Module, modules: Module) -> Module:
    """The module without its children, and with nothing left of where or when it was made."""
    numbers: dict[int, int] = {}

    def renumber(bits: list[Bit]) -> list[Bit]:
        return [b if isinstance(b, str) else numbers.setdefault(b, len(numbers) + 2) for b in bits]

    ports = {
        name: {"direction": port["direction"], "bits": renumber(port["bits"])}
        for name, port in sorted(module["ports"].items())
    }
    cells: Module = {}
    for name in sorted(module["cells"], key=natural_order):
        cell = module["cells"][name]
        connections = {pin: renumber(bits) for pin, bits in sorted(cell["connections"].items())}
        if cell["type"] in modules:
            for pin, bits in connections.items():
                inward = modules[cell["type"]]["ports"][pin]["direction"] == "input"
                direction = "output" if inward else "input"
                ports[name + SEPARATOR + pin] = {"direction": direction, "bits": bits}
        else:
            cells[name if cell["type"] == "$mem_v2" else f"$cell{len(cells)}"] = {
                "type": cell["type"],
                "parameters": cell["parameters"],
                "attributes": attributes_of(cell),
                "connections": connections,
            }
    nets = {
        name: {"bits": renumber(net["bits"]), "attributes": attributes_of(net)}
        for name, net in sorted(module["netnames"].items())
        if not net["hide_name"] and name not in ports
    }
    return {"ports": ports, "cells": cells, "netnames": nets}


class Mapper:
    """Maps modules to UltraScale+ cells, keeping each result under a digest of its content."""

    def __init__(self, cache: Path, jobs: int) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        self.cache = cache
        self.jobs = jobs
        self.recipe = yosys_version() + MAPPING
        self.sources: dict[str, tuple[str, str]] = {}

    def add(self, modules: Module, name: str, path: str = "") -> Instance:
        """Registers a module and all below it, and returns that tree."""
        text = json.dumps({"modules": {"top": isolate(modules[name], modules)}}, sort_keys=True)
        digest = hashlib.sha256((self.recipe + text).encode()).hexdigest()[:24]
        instance = Instance(name.partition("$")[0], path, digest)
        self.sources.setdefault(digest, (instance.module_name, text))
        for cell_name, cell in modules[name]["cells"].items():
            if cell["type"] in modules:
                child = self.add(modules, cell["type"], f"{path}{cell_name}.")
                child.parent, child.name = instance, cell_name
                instance.children[cell_name] = child
            elif cell["type"] == "$mem_v2":
                instance.memory_words[cell_name] = int(cell["parameters"]["SIZE"], 2)
        return instance

    def map(self, digests: Collection[str], shallow: bool = False) -> dict[str, Module]:
        with ThreadPoolExecutor(self.jobs) as pool:
            modules = pool.map(lambda digest: self.mapped(digest, shallow), digests)
            return dict(zip(digests, modules, strict=True))

    def mapped(self, digest: str, shallow: bool) -> Module:
        name, text = self.sources[digest]
        effort = hashlib.sha256(SHALLOW_ABC.encode()).hexdigest()[:8] if shallow else ""
        path = self.cache / f"{name}-{digest}{effort}.json"
        if not path.exists():
            # One write: print sends its newline apart, so the threads' lines could mix.
            sys.stderr.write(f"mapping {name}{' for depth' if shallow else ''}\n")
            with tempfile.TemporaryDirectory(dir=self.cache) as scratch:
                folder = Path(scratch)
                (folder / "in.json").write_text(text)
                steps = f"{MAPPING} -top top" if '"$mem_v2"' in text else MAPPING_WITHOUT_MEMORIES
                if shallow:
                    (folder / "shallow.abc").write_text(SHALLOW_ABC + "\n")
                    steps = f"scratchpad -set abc9.script {folder.resolve()}/shallow.abc; {steps}"
                yosys(f"read_json in.json; {steps}; json -o out.json top", folder)
                module = json.loads((folder / "out.json").read_text())["modules"]["top"]
                (folder / "out.json").write_text(json.dumps(module))
                (folder / "out.json").replace(path)
        result: Module = json.loads(path.read_text())
        return result


def yosys_version() -> str:
    return subprocess.run(["yosys", "-V"], capture_output=True, text=True, check=True).stdout


def yosys_name() -> str:
    return yosys_version().partition("(")[0].strip()
