"""`dshield doctor` on failures that the simulator cannot cause."""

import json
import shutil
import time

import pytest
from fake_host import ADDRESS, BAR_STARTS

from dshield.inspect import patience


@pytest.fixture
def complaint(dshield):
    """The one finding that is not ok, as a line of text."""

    def run(status):
        findings = json.loads(dshield("doctor", "--json", status=status))["findings"]
        (found,) = [each for each in findings if each["severity"] != "ok"]
        return "{check}: {cause}. {next_step}".format(**found)

    return run


def test_a_healthy_card(dshield):
    text = dshield("doctor", ADDRESS)
    assert "warning" not in text
    assert "dshield unlock /dev/nvme0" in text
    assert "\x1b" not in text


def test_the_bundle_holds_no_serial_number_and_only_this_cards_log(host, dshield):
    host.say("nvme nvme0: 2/0/0 default/read/poll queues")
    host.say("nvme nvme01: I/O tag 1 QID 1 timeout, completion polled")
    host.say("DMAR: [DMA Read NO_PASID] Request device [02:00.0] fault addr 0x1000")
    bundle = dshield("doctor", "--json")
    assert json.loads(bundle)["evidence"]["cards"][0]["kernel_log"] == [
        "[5.000] nvme nvme0: 2/0/0 default/read/poll queues"
    ]
    assert "SERIAL-77" not in bundle


def test_another_image_in_the_fpga(host, complaint):
    host.put(host.function, vendor="0x10ee", device="0x9034")
    assert "wrong-bitstream: no card, but an FPGA" in complaint(4)


def test_a_card_that_left_the_bus(host, complaint):
    (host.function / "config").write_bytes(b"\xff" * 64)
    assert complaint(4).startswith("link-lost")


def test_an_unassigned_bar(host, complaint):
    host.assign_bars([*BAR_STARTS[:4], 0, 0])
    assert complaint(4).startswith("bar-unassigned: BAR 4")


@pytest.mark.parametrize(("speed", "width"), [(2.5, 4), (8.0, 1)])
def test_a_host_link_that_trained_badly(host, complaint, speed, width):
    host.put(host.function, current_link_speed=f"{speed} GT/s PCIe", current_link_width=width)
    assert f"host link is {speed:g} GT/s x{width}, not 8 GT/s x4. Reseat" in complaint(0)


def test_a_slot_that_can_do_no_better(host, complaint):
    host.put(host.function, current_link_speed="5.0 GT/s PCIe")
    host.put(host.port, max_link_speed="5.0 GT/s PCIe")
    assert "The slot can do only 5 GT/s x16" in complaint(0)


def test_a_noisy_link(host, complaint):
    host.put(host.function, aer_dev_correctable="RxErr 7\nBadTLP 2\nTOTAL_ERR_COR 9")
    assert "has had 9 errors" in complaint(0)


def test_a_narrow_ssd_link(host, complaint):
    host.ssd_link = 1 << 11 | 1 << 1 | 1
    assert complaint(0).startswith("ssd-link: the SSD link is 5 GT/s x2")


@pytest.mark.parametrize(
    ("line", "check"),
    [
        ("DMAR: [DMA Read NO_PASID] Request device [01:00.0] fault addr 0xff000", "iommu-faults"),
        (f"nvme {ADDRESS}: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x000e]", "iommu-faults"),
        ("nvme nvme0: I/O tag 9 (1009) QID 1 timeout, completion polled", "lost-interrupts"),
    ],
)
def test_signs_in_the_kernel_log(host, complaint, line, check):
    host.say(line)
    assert complaint(0).startswith(check)


def test_firmware_that_never_became_ready(host, dshield):
    (host.function / "driver").unlink()
    for gone in ("nvme", "dshield"):
        shutil.rmtree(host.function / gone)
    (host.function / "resource4").write_bytes(host.bar)
    host.say(f"nvme {ADDRESS}: probe with driver nvme failed with error -4")
    text = dshield("doctor", str(host.root / "dev/nvme0"), status=4)
    assert "the registers answer" in text
    assert "UART" in text


def test_a_dead_controller(host, complaint):
    host.put(host.controller, state="dead")
    assert complaint(4).startswith("not-ready: nvme's controller is dead")


def test_firmware_that_does_not_answer(host, complaint, monkeypatch):
    monkeypatch.setattr(patience, "PATIENCE_S", 0.05)
    host.command = lambda *_, **__: time.sleep(2)
    assert complaint(4).startswith("no-answer: the card did not answer")


def test_a_newer_register_map(host, complaint):
    host.set(version=2)
    assert complaint(4).startswith("version-mismatch: the card has register map 2")


@pytest.mark.parametrize(("word", "bits"), [(0xFFFFFFFF, "ones"), (0, "zeros")])
def test_registers_that_do_not_answer(host, complaint, word, bits):
    host.set(magic=word, version=word)
    assert complaint(4).startswith(f"not-decoding: the BARs read as all {bits}")


def test_another_design_behind_the_bar(host, complaint):
    host.set(magic=0x1FC00006)
    assert complaint(4).startswith("wrong-bitstream")


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ({"version": 2}, "version-mismatch: the firmware"),
        ({"reason": 5}, "self-test"),
        ({"state": 5, "reason": 3}, "read-only: the volume is read-only: the SSD failed a write"),
        ({"state": 0, "flags": 1 << 9}, "ssd-starting: the SSD is still starting. Wait"),
        ({"state": 0, "step": 6}, "512- or 4096-byte sectors"),
    ],
)
def test_what_the_firmware_reports(host, complaint, status, words):
    host.status |= status
    assert words in complaint(4)


@pytest.mark.parametrize(
    ("bit", "check"), [(4, "lab-build"), (10, "ssd-no-dram"), (11, "high-addresses")]
)
def test_flags_that_deserve_a_warning(host, complaint, bit, check):
    host.status["flags"] = 1 << bit
    assert complaint(0).startswith(check)


def test_a_controller_that_died_of_a_high_address(host, complaint):
    host.put(host.controller, state="dead")
    host.set(state=1 << 16 + 11)
    assert complaint(4).startswith("high-addresses: Linux gave the card a DMA address of 2^48")


@pytest.mark.parametrize("counter", ["media_errors", "refused_dma", "false_completions"])
def test_a_misbehaving_ssd(host, complaint, counter):
    host.set(**{counter: 3})
    assert complaint(0).startswith(f"{counter.replace('_', '-')}: 3 ")
