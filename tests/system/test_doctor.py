"""`dshield doctor` against failures caused in the simulator. tests/driver has the rest."""

import pytest

from driver_files import Driver
from dshield.image import tamper
from machine import Machine
from volumes import BLOCK, Volume

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def card(tmp_path_factory, device):
    if device:
        pytest.skip("breaks the card in ways that only the simulator undoes")
    options = ["--ssd", "ssd.img", "--size", "64M", "--control", "control.sock"]
    with Machine(tmp_path_factory.mktemp("doctor"), *options) as machine:
        yield Volume(machine)


@pytest.fixture(scope="module")
def driver(card):
    return Driver(card)


def complaints(card, status=4, before="", after=""):
    """The findings that are not ok, by name, while `before` is in force."""
    card.run(before)
    try:
        report = card.machine.dshield("doctor --json", status).json()
    finally:
        card.run(after)
    return {each["check"]: each for each in report["findings"] if each["severity"] != "ok"}


def test_a_healthy_card_gets_no_complaint(card):
    lines = card.dshield("doctor").stdout.splitlines()
    assert [line.split()[0] for line in lines[1:-2]] == ["ok"] * 6
    assert "dshield format /dev/nvme0" in lines[-2]


def test_without_root_it_says_what_it_could_not_check(card):
    result = card.run("cd /; setpriv --reuid=65534 --clear-groups dshield doctor", status=2)
    assert "sudo dshield doctor" in result.stdout


def test_not_enumerated(card, driver):
    found = complaints(card, before=driver.remove)
    card.run(driver.rescan)
    assert "warm-reboot" in found.pop("not-enumerated")["next_step"]
    assert not found


def test_no_driver_and_its_next_step_cures_it(card, driver):
    found = complaints(card, before=driver.unbind)
    card.run(found["no-driver"]["next_step"].split("`")[1])
    assert list(found) == ["no-driver"]
    card.run("grep live /sys/class/nvme/nvme0/state")


def test_the_wrong_driver_and_its_next_step_cures_it(card, driver):
    found = complaints(
        card,
        before=f"""
            modprobe pci-stub
            {driver.unbind}
            echo pci-stub >{driver.pci}/driver_override
            echo {driver.address} >/sys/bus/pci/drivers/pci-stub/bind
            [ ! -e /dev/dshield0_user ]
        """,
    )
    card.run("\n".join(found["wrong-driver"]["next_step"].split("`")[1::2]))
    assert "pci-stub" in found["wrong-driver"]["cause"]
    card.run("grep live /sys/class/nvme/nvme0/state")


@pytest.mark.parametrize(
    ("register", "value", "check", "words"),
    [
        ("COMMAND", "0:2", "not-decoding", "memory decoding is off"),
        ("BASE_ADDRESS_4", "0", "not-decoding", "forgotten BAR 4"),
        ("COMMAND", "0:4", "no-dma", "bus mastering is off"),
    ],
    ids=["memory-off", "bar-lost", "bus-master-off"],
)
def test_lost_configuration(card, driver, register, value, check, words):
    setpci = f"setpci -s {driver.address} {register}"
    old = card.run(setpci).stdout.strip()
    found = complaints(card, before=f"{setpci}={value}", after=f"{setpci}={old}")
    assert words in found[check]["cause"]


@pytest.mark.parametrize(
    ("link", "training", "words"),
    [
        ("host", "gen1 x4", "2.5 GT/s x4"),
        ("host", "gen3 x1", "8 GT/s x1"),
        ("ssd", "gen2 x2", "5 GT/s x2"),
    ],
)
def test_a_slow_or_narrow_link(card, link, training, words):
    card.inject(f"link {link} {training}")
    try:
        found = complaints(card, status=0)
    finally:
        card.inject(f"link {link} gen3 x4")
    assert list(found) == [f"{link}-link"]
    assert f"is {words}, not" in found[f"{link}-link"]["cause"]


def test_the_module_missing_is_only_a_warning(card):
    found = complaints(card, status=0, before="rmmod dshield", after="modprobe dshield")
    assert list(found) == ["module"]


def test_a_tampered_block_is_reported_and_the_bundle_names_no_volume(card):
    card.format()
    card.unlock()
    card.write(3, bytes(BLOCK))
    card.lock()
    tamper.flip(card.image, 3)
    card.unlock()
    assert card.read(3) is None
    bundle = card.dshield("doctor", "--json")
    assert "dshield scrub" in bundle.stdout
    assert "1 bad block since" in bundle.stdout
    assert card.status()["bad_blocks"] == 1
    assert bundle.json()["evidence"]["cards"][0]["counters"]["integrity_errors"] > 0
    uuid = card.status()["uuid"]
    for secret in (uuid, uuid.replace("-", ""), "correct horse"):
        assert secret not in bundle.stdout


def selftest(card, status=0):
    report = card.machine.dshield("selftest --json", status).json()
    return {each["check"]: each for each in report["checks"]}


def test_selftest_passes_a_live_card_and_names_a_stuck_data_line(card):
    if card.status()["state"] == "unformatted":
        card.format()
        card.unlock()
    card.write(5, b"kept" * 1024)
    found = selftest(card)
    assert {each["result"] for each in found.values()} == {"passed"}
    assert "and on 2 I/O queues" in found["interrupts"]["detail"]
    assert card.read(5) == b"kept" * 1024

    card.lock()
    image = card.image.read_bytes()
    card.inject("dram-fault data 9")
    try:
        found = selftest(card, status=4)
    finally:
        card.inject("dram-fault off")
    assert found.pop("dram")["detail"].endswith("at DQ9")
    assert {each["result"] for each in found.values()} == {"passed"}
    assert "known answers" in found["ciphers"]["detail"]
    assert card.image.read_bytes() == image


def test_an_ssd_link_that_does_not_train(card):
    card.inject("link-fault ssd gen3-fails")
    try:
        card.wait_for_state("no-ssd")
        printed = card.machine.dshield("doctor", 4).stdout
    finally:
        card.inject("link-fault ssd off")
    assert "fails at 8 GT/s" in printed and " s  Recovery.Equalization.1\n" in printed
    card.wait_for_state("locked")


def test_no_ssd(card):
    card.run("[ ! -e /dev/nvme0n1 ] || dshield lock /dev/nvme0")
    card.inject("remove")
    try:
        card.wait_for_state("no-ssd")
        assert "HPC0" in complaints(card)["no-ssd"]["next_step"]
        assert card.run("nvme smart-log /dev/nvme0 -o json").json()["critical_warning"] == 4
    finally:
        card.inject("insert")


def test_lost_interrupts(card):
    card.inject("interrupts off")
    try:
        found = complaints(card)
        assert selftest(card, status=4)["interrupts"]["result"] == "failed"
    finally:
        card.inject("interrupts on")
    assert "Linux did not hear" in found["lost-interrupts"]["cause"]
    card.run("nvme id-ctrl /dev/nvme0")  # Its interrupt also delivers the completion that waits.
