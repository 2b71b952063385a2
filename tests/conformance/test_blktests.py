"""Linux's blktests: each test of its `block` and `nvme` groups that takes a drive."""

import os
import random
import re
import shutil
import subprocess

import pytest

from dshield.toolchain.cache import entry
from dshield.toolchain.kernel import guest_kernel

pytestmark = pytest.mark.slow

REPOSITORY = os.environ.get("BLKTESTS", "https://github.com/linux-blktests/blktests")
COMMIT = "a608cb56341e0f4cacf473f5e0ac6052f1f12de9"
CONFIG = """
TEST_DEVS=(/dev/nvme0n1)
TIMEOUT=20
NORMAL_USER=nobody
NVME_IMG_SIZE=16M
"""
APPLY = [
    *(f"block/{number:03}" for number in (3, 4, 5, 7, 8, 11, 12, 19, 36, 41, 42, 43)),
    *(f"nvme/{number:03}" for number in (32, 33, 34, 35, 36, 37, 39, 46, 49, 50, 53, 59, 64, 66)),
]


@pytest.fixture(scope="module")
def sources():
    def fill(path):
        subprocess.run(["git", "clone", "-q", REPOSITORY, path / "tree"], check=True)
        subprocess.run(["git", "-C", path / "tree", "checkout", "-q", COMMIT], check=True)

    return entry("blktests", COMMIT, fill) / "tree"


@pytest.fixture(scope="module")
def blktests(card, sources):
    """Install it in the guest. Returns a function from a test's name to its verdict and output."""
    directory = card.machine.directory
    shutil.copytree(sources, directory / "blktests", ignore=shutil.ignore_patterns(".git"))
    (directory / "blktests/config").write_text(CONFIG)
    kernel = guest_kernel()
    shutil.copy(kernel.root / f"boot/config-{kernel.modules.name}", directory)
    card.run("cp -r blktests /opt; mkdir -p /boot; cp config-* /boot")

    def check(name):
        output = card.run(f'out=$PWD/results; cd /opt/blktests; ./check -o "$out" {name}', None)
        return output.stdout + output.stderr

    return check


@pytest.mark.parametrize("name", APPLY)
def test_passes(blktests, volume, name):
    volume.write(0, random.Random(name).randbytes(1 << 20))
    # Some tests lose completions, and count on Linux's usual timeouts, which the guest raises.
    volume.run("echo 30000 >/sys/block/nvme0n1/queue/io_timeout")
    volume.run("echo 60 >/sys/module/nvme_core/parameters/admin_timeout")
    output = blktests(name)
    print(output, volume.run("dmesg | tail -n 25").stdout)
    assert re.search(r"\[passed\]", output)
    assert volume.status()["state"] == "unlocked"
    volume.dshield("scrub")
    assert volume.counters()["integrity_errors"] == 0
