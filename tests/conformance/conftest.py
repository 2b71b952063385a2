"""One guest with an unlocked card, and the programs that others' tests need."""

import shutil

import pytest

from debian_programs import debian_programs
from machine import Machine
from volumes import Volume

PACKAGES = ("gawk", "xfsprogs")


@pytest.fixture(scope="session")
def card(tmp_path_factory):
    directory = tmp_path_factory.mktemp("conformance")
    shutil.make_archive(directory / "programs", "tar", debian_programs(PACKAGES))
    # Several tests reach over 1 GiB of the volume.
    options = ["--ssd", "ssd.img", "--size", "2G", "--control", "control.sock"]
    with Machine(directory, *options, udev=True) as machine:
        machine.run("tar -xf programs.tar -C / --skip-old-files --keep-directory-symlink; ldconfig")
        yield Volume(machine)


@pytest.fixture
def volume(card):
    """An empty, unlocked volume."""
    card.format()
    card.unlock()
    return card
