"""The Debian packages, and a clean Debian to install them in."""

import os
import sys

import pytest
from debian_root import ROOT, DebianRoot, run


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """The folder that `make deb` fills."""
    run("make", "-s", "-C", ROOT, "system-packager")
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, ROOT / "packaging/build_deb.py", folder)
    return folder


@pytest.fixture(scope="session")
def debian(packages, tmp_path_factory):
    """Holds only what apt needs, and the packages' files in /dist."""
    if os.geteuid():
        pytest.skip("needs root, for chroot")
    return DebianRoot(tmp_path_factory.mktemp("debian"), packages)
