"""Options and fixtures for every test."""

import os
from pathlib import Path

import pytest

from dshield import toolchain
from dshield.device import nvme
from dshield.errors import DShieldError

# Guests are long and cannot be split, so they start first. The last two use every core.
START_ORDER = {"system": -3, "tools": -2, "administration": -2, "attack": -1, "soak": 1, "rtl": 2}


def pytest_addoption(parser):
    parser.addoption("--device", help="run the system tests on this real card, erasing it")


def pytest_sessionstart(session):
    """Put the simulator's tools on PATH. A host with a real card needs none of them."""
    if not session.config.getoption("--device"):
        environment = toolchain.environment()
        os.environ.clear()
        os.environ.update(environment)


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: START_ORDER.get(item.path.parent.name, 0))
    if config.getoption("--device"):
        for item in items:
            if "device" not in item.fixturenames:
                item.add_marker(pytest.mark.skip(reason="needs no real card"))


@pytest.fixture(scope="session", autouse=True)
def leave_this_machine_alone(tmp_path_factory):
    """No test has an anchor in /var/lib/dshield, or locks pytest's own memory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dshield.secrecy.protect_process", lambda: True)
        patch.setenv("DSHIELD_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def device(request):
    """The controller of the real card that --device names, or None."""
    if not (name := request.config.getoption("--device")):
        return None
    try:
        controller = nvme.find_card(name)
    except DShieldError as error:
        pytest.exit(error.cause)
    # The tests write to this name, which Linux may have given to another drive.
    disk = Path(f"{controller.path}n1")
    if disk.exists() and disk != controller.namespace:
        pytest.exit(f"{disk} is not the volume of {controller.path}. Reboot, and try again.")
    return str(controller.path)
