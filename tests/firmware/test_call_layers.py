"""The firmware and the driver are in layers that only call down, with no circle between files.

A file uses another if its object refers to a symbol of the other's, or if it includes the other's
header. Taking a function's address counts, so a callback to a higher layer must come from above.
"""

import graphlib
import re
import shutil
import subprocess

import pytest

from dshield import toolchain
from dshield.cli import main
from dshield.toolchain.driver import kbuild_command

HW = toolchain.source_root() / "hw"
# From the bottom up. The files in no folder are the top.
FIRMWARE_LAYERS = [
    "base",
    "libc",
    "parse",
    "hal",
    "engine",
    "ssd",
    "terminal",
    "metadata",
    "volume",
    "host",
    "",
]


def symbols(path, which):
    command = ["nm", "--extern-only", "--format=just-symbols", which, path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def calls(objects):
    """Return {user: {used: a symbol that shows it}}, from {name: object file}."""
    home = {s: name for name, path in objects.items() for s in symbols(path, "--defined-only")}
    return {
        name: {home[s]: s for s in symbols(path, "--undefined-only") if s in home}
        for name, path in objects.items()
    }


def faults(uses, height):
    found = [
        f"{user} uses {used}, which is above it: {why}"
        for user in sorted(uses)
        for used, why in uses[user].items()
        if height(used) > height(user)
    ]
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        found.append("circle: " + " -> ".join(reversed(error.args[1])))
    return found


class Firmware:
    """A copy of the sources, built with nothing inlined or dropped."""

    def __init__(self, folder):
        self.source, self.build = folder / "source", folder / "build"
        shutil.copytree(HW / "firmware", self.source)

    def name(self, path):
        return str(path.relative_to(self.source).with_suffix(""))

    def faults(self):
        objects = {
            self.name(path): self.build / f"riscv/{self.name(path)}.c.o"
            for path in self.source.rglob("*.c")
        }
        command = ["make", "-s", "-C", HW, f"BUILD={self.build}", f"FIRMWARE={self.source}"]
        subprocess.run([*command, "FIRMWARE_OPTIONS=-O0 -w", *objects.values()], check=True)
        uses = calls(objects)
        for path in self.source.rglob("*.[ch]"):
            used = uses.setdefault(self.name(path), {})
            for header in re.findall(r'#include "(.*)\.h"', path.read_text()):
                if header != self.name(path) and (self.source / f"{header}.h").exists():
                    used.setdefault(header, f"{header}.h")
        return faults(uses, lambda name: FIRMWARE_LAYERS.index(name.rpartition("/")[0]))


def driver_faults(source):
    command = kbuild_command(source)[:-1]
    order = re.search(r"dshield-y := (.*)", (source / "Kbuild").read_text())[1].split()
    subprocess.run([*command, *order], check=True, capture_output=True, env=toolchain.environment())
    return faults(calls({name: source / name for name in order}), order.index)


def faults_with(path, text, find):
    original = path.read_text()
    path.write_text(original + text)
    try:
        return find()
    finally:
        path.write_text(original)


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return Firmware(tmp_path_factory.mktemp("firmware"))


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    source = tmp_path_factory.mktemp("driver") / "module"
    assert main(["driver", "source", str(source)]) == 0
    return source


def test_the_firmware_only_calls_down(firmware):
    assert firmware.faults() == []


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        (
            "hal/bus.c",
            "void volume_power_on(void);\nvoid (*const hook)(void) = volume_power_on;\n",
            "hal/bus uses volume/volume, which is above it: volume_power_on",
        ),
        (
            "ssd/pcie.c",
            '#include "host/request.h"\n',
            "ssd/pcie uses host/request, which is above it: host/request.h",
        ),
        (
            "metadata/tree.c",
            "bool checkpoint(bool);\nvoid up(void) { checkpoint(0); }\n",
            "circle: .*metadata/tree -> metadata/checkpoint",
        ),
    ],
)
def test_the_check_finds_a_firmware_fault(firmware, name, text, fault):
    found = faults_with(firmware.source / name, text, firmware.faults)
    assert any(re.match(fault, line) for line in found), found


def test_the_driver_only_calls_down(driver):
    assert driver_faults(driver) == []


def test_the_check_finds_a_driver_circle(driver):
    text = "void ds_up(void);\nvoid ds_up(void) { ds_card_destroy(NULL); }\n"
    found = faults_with(driver / "node.c", text, lambda: driver_faults(driver))
    assert found[0] == "node.o uses card.o, which is above it: ds_card_destroy"
    assert found[1].startswith("circle: ")
