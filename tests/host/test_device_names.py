"""Names lead to the right controller, and vendor commands to no drive but a card."""

import pytest

from dshield.device import nvme
from dshield.errors import DeviceError


@pytest.fixture
def crossed(host):
    """The card nvme0 owns the disk nvme1n1, and the plain drive nvme1 owns nvme0n1."""
    plain = host.add_controller("nvme1", "Plain SSD", "P1", "0000:02:00.0", ("0x144d", "0xa808"))
    disks = {}
    for controller, number in ((host.card.sysfs, 1), (plain, 0)):
        (controller / f"nvme{number}c{controller.name[4:]}n1").mkdir()
        subsystem = host.root / f"sys/devices/virtual/nvme-subsystem/nvme-subsys{number}"
        disks[number] = subsystem / f"nvme{number}n1"
        disks[number].mkdir(parents=True)
        (disks[number] / "device").symlink_to(subsystem)
        (subsystem / controller.name).symlink_to(controller)
    return disks


def test_crossed_numbers_are_followed_through_sysfs(crossed):
    assert nvme.controller_of(crossed[1], "disk").name == "nvme0"
    assert nvme.controller_of(crossed[0], "disk").name == "nvme1"
    assert nvme.Controller("nvme0").namespace.name == "nvme1n1"
    assert [card.name for card in nvme.cards()] == ["nvme0"]


def test_a_partition_does_not_stand_for_its_card(crossed):
    (crossed[1] / "partition").touch()
    with pytest.raises(DeviceError, match="partition"):
        nvme.controller_of(crossed[1], "disk")


@pytest.mark.parametrize(
    "name", ["01:00.0", "/dev/disk/by-id/nvme-D-Shield_card_CARD-1", "0000:01:00.0"]
)
def test_stable_names_work_while_the_card_is_locked(host, name):
    assert nvme.find_card(name).name == "nvme0"


@pytest.mark.parametrize(
    ("model", "ids"), [("D-Shield lookalike", ("0x144d", "0xa808")), ("Other", nvme.PCI_ID)]
)
def test_no_command_reaches_a_drive_that_is_not_a_card(host, model, ids):
    host.add_controller("nvme1", model, "P1", "0000:02:00.0", ids)
    result = host.run("format 02:00.0 --batch-mode --key-file key", code=4)
    assert "not a D-Shield card" in result.err
    assert host.card.opcodes == []


@pytest.mark.parametrize(
    ("name", "message"),
    [("ssd.img", "holds no volume"), ("dev", "nor any NVMe"), ("dev/nvme0n1", "has no namespace")],
)
def test_other_things_are_named_for_what_they_are(host, name, message):
    assert message in host.run(f"status {name}", code=4).err


def test_a_volume_is_found_by_its_uuid_unless_two_cards_hold_it(host):
    host.format()
    name = "UUID=" + host.status()["uuid"]
    host.run(f"status {name}")
    host.run(f"status UUID={'0' * 32}", code=4)
    host.run("status UUID=1", code=1)
    host.add_controller("nvme1", "D-Shield card", "CARD-2", "0000:02:00.0", nvme.PCI_ID)
    assert "copies" in host.run(f"status {name}", code=4).err


@pytest.mark.parametrize("command", ["status", "counters"])
def test_the_only_card_needs_no_name(host, command):
    assert host.run(f"{command} --json").json == host.run(f"{command} CARD --json").json
    host.add_controller("nvme1", "D-Shield card", "CARD-2", "0000:02:00.0", nvme.PCI_ID)
    assert "2 cards" in host.run(command, code=1).err
