"""Each rule of docs/crash-safety.md holds, and a card built without it fails that rule's test."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from removals import FIRMWARE, RTL

from dshield import toolchain
from firmware_copy import FirmwareCopy
from scenarios import program, run_scenario, scenarios_in

ROOT = toolchain.source_root()
SOURCES = sorted(Path(__file__).parent.glob("*rules.cpp"))
SCENARIOS = [scenario for source in SOURCES for scenario in scenarios_in(source)]
CHOICE = """int removal = $c32("std::atoi(std::getenv(\\"DSHIELD_REMOVAL\\"))");"""


def patched(text, removal, replacement):
    words = (removal.after + removal.enforcement).split(" ")
    pattern = r"\s+".join(map(re.escape, words))
    text, count = re.subn(pattern, lambda _: removal.after + replacement, text)
    assert count == 1, f"{removal.source} no longer has this once: {removal.enforcement}"
    return text


def assert_fails(card, removal, *options, env=None):
    command = [card, removal.scenario, *options]
    result = subprocess.run(command, capture_output=True, text=True, env=env)
    assert result.returncode != 0
    assert removal.symptom in result.stdout + result.stderr


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return FirmwareCopy(tmp_path_factory.mktemp("firmware"))


@pytest.fixture(scope="module")
def card_with_removals(tmp_path_factory):
    """A card that lacks the rule whose place in RTL is $DSHIELD_REMOVAL."""
    copy = tmp_path_factory.mktemp("rtl")
    for folder in ("hw", "hls", "tests/rtl", "tests/soak"):
        shutil.copytree(ROOT / folder, copy / folder)
    for number, removal in enumerate(RTL):
        source = copy / "hw/rtl" / removal.source
        chosen = f"ds_common_pkg::removal == {number}"
        either = f"({chosen} ? ({removal.without}) : ({removal.enforcement}))"
        source.write_text(patched(source.read_text(), removal, either))
    package = copy / "hw/rtl/common/ds_common_pkg.sv"
    package.write_text(package.read_text().replace("endpackage", f"{CHOICE}\nendpackage"))
    card = copy / "build/card-tests"
    command = ["make", "-s", "-j2", "-C", copy / "hw", f"BUILD={card.parent}", card]
    subprocess.run(command, check=True)
    return card


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_rule_holds(name):
    run_scenario(name)


@pytest.mark.slow
@pytest.mark.parametrize("removal", FIRMWARE, ids=lambda removal: removal.scenario)
def test_firmware_without_the_rule_fails(removal, firmware):
    image = firmware.build_with(
        removal.source, lambda text: patched(text, removal, removal.without)
    )
    assert_fails(program("card-tests"), removal, "--firmware", image)


@pytest.mark.slow
@pytest.mark.parametrize("removal", RTL, ids=lambda removal: removal.scenario)
def test_rtl_without_the_rule_fails(removal, card_with_removals):
    choice = {"DSHIELD_REMOVAL": str(RTL.index(removal))}
    assert_fails(card_with_removals, removal, env=os.environ | choice)


def test_every_rule_has_a_removal_that_still_applies():
    for folder, removals in (("firmware", FIRMWARE), ("rtl", RTL)):
        for removal in removals:
            patched((ROOT / "hw" / folder / removal.source).read_text(), removal, "")
    rules = re.findall(r"rule_(\d+)_", " ".join(removal.scenario for removal in FIRMWARE + RTL))
    assert set(map(int, rules)) == set(range(1, 17))
