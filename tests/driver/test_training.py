"""What `doctor` makes of a link's history, and how `selftest` words each outcome."""

import json
import re
import struct
import time
from pathlib import Path

import pytest
from fake_host import GEN3_X4, UP

from dshield.device import diagnostics
from dshield.inspect import patience, selftest

PERST, NO_CLOCK, L0, DETECT = 1 << 8, 1 << 7, 0x10, 0
CONFIGURED = [DETECT, 2, 4, 5, 6, 7, 8, 9, 0xA, L0]
TO_GEN2 = [*CONFIGURED, 0xB, 0xD, 0xC, 0xB]
RECOVERY = [0xB | UP, 0xD | UP, 0xE | UP, L0 | UP]


@pytest.fixture
def checks(dshield):
    def run(command, status):
        report = json.loads(dshield(command, "--json", status=status))
        return {each["check"]: each for each in report.get("findings") or report["checks"]}

    return run


@pytest.mark.parametrize(
    ("states", "words"),
    [
        ([PERST, NO_CLOCK], "has no reference clock"),
        ([PERST, DETECT], "link finds no receiver"),
        ([PERST, DETECT, 2, 3], "hears nothing from it"),
        ([DETECT, 2, 4, 5, DETECT, 2], "do not agree on lanes"),
        ([*TO_GEN2, 0x29, 0xC, DETECT, 2], "fails at 8 GT/s"),
        ([*TO_GEN2, 0x29, 0xC, *TO_GEN2, 0xC, DETECT], "fails above that"),
        ([*TO_GEN2, 0x29, L0 | UP, 0xB, DETECT], "was lost 2.0 s ago, and finds no receiver"),
        ([*TO_GEN2, 0x29, PERST, DETECT], "link finds no receiver"),
    ],
)
def test_doctor_says_where_training_stops(host, checks, dshield, states, words):
    host.status |= {"state": 0, "step": 1}
    host.histories[1] = states
    assert words in checks("doctor", 4)["no-ssd"]["cause"]
    printed = dshield("doctor", status=4)
    assert "states of the SSD link" in printed and "states of the host link" not in printed


@pytest.mark.parametrize(
    ("later", "retrains"),
    [
        (RECOVERY * 2, False),
        (RECOVERY * 4, True),
        ([0xB | UP, 0xC | UP, *RECOVERY] * 5, False),
        ([0x17 | UP, 0x18 | UP, *RECOVERY] * 5, False),
    ],
)
def test_a_link_that_keeps_retraining_gets_a_warning(host, checks, later, retrains):
    host.histories[0] = [*CONFIGURED, L0 | UP, *later]
    assert ("host-link-retrains" in checks("doctor", 0)) == retrains


def test_history_prints_both_links(dshield):
    assert dshield("doctor", "--history").count("1.000000000 s  L0, up\n") == 2


def test_the_tools_and_the_console_name_states_alike():
    source = Path(__file__).parents[2] / "hw/firmware/hal/link_history.c"
    rows = re.findall(r'\[(0x\w+)(?: \.\.\. (0x\w+))?\] = "(.*)"', source.read_text())
    named = {n: name for a, b, name in rows for n in range(int(a, 0), int(b or a, 0) + 1)}
    for code in range(64):
        found = diagnostics.Change.from_row(code << 48).state
        assert found == named.get(code, f"state 0x{code:02x}")


def test_selftest_passes_a_good_card(host, checks):
    found = checks("selftest", 0)
    assert tuple(found) == selftest.CHECKS
    assert {each["result"] for each in found.values()} == {"passed"}


@pytest.mark.parametrize(
    ("part", "report", "check", "words"),
    [
        (0, bytes(4096), "dma", "wrote to host memory is wrong"),
        (2, struct.pack("<2I", 1, 0), "ciphers", "wrong answers"),
        (2, struct.pack("<2I", 1, 1), "ciphers", "does not open"),
        (3, struct.pack("<6IQ", 1, 256, 0, 0, 9, 64, 1 << 40 | 2), "dram", "at DQ1 DQ40"),
        (3, struct.pack("<I", 2), "dram", "does not answer"),
        (4, struct.pack("<4I", 2, 3, GEN3_X4, 0), "ssd-link", "block 2 differs"),
        (4, struct.pack("<4I", 0, 4, GEN3_X4, 4), "ssd-link", "left L0"),
    ],
    ids=range(7),
)
def test_selftest_fails_only_the_faulty_part(host, checks, part, report, check, words):
    host.reports[part] = report
    failed = {
        name: each for name, each in checks("selftest", 4).items() if each["result"] != "passed"
    }
    assert list(failed) == [check]
    assert words in failed[check]["detail"] and failed[check]["next_step"]


def test_a_command_that_linux_had_to_poll_for_is_no_pass(host, checks):
    host.interrupting = False
    assert checks("selftest", 4)["interrupts"]["result"] == "failed"


def test_selftest_does_not_hang_with_the_card(host, checks, monkeypatch):
    monkeypatch.setattr(patience, "PATIENCE_S", 0.05)
    host.command = lambda *_, **__: time.sleep(2)
    assert "did not answer" in checks("selftest", 4)["dma"]["detail"]
