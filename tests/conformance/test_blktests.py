"""Linux's blktests: each test of its `block` and `nvme` groups that takes a drive."""

import os
import re
import shutil
import subprocess

import pytest

from debian_programs import debian_programs
from dshield.toolchain.cache import entry
from dshield.toolchain.kernel import guest_kernel
from volumes import wait_until

pytestmark = pytest.mark.slow

REPOSITORY = os.environ.get("BLKTESTS", "https://github.com/linux-blktests/blktests")
COMMIT = "a608cb56341e0f4cacf473f5e0ac6052f1f12de9"
CONFIG = """
TEST_DEVS=(/dev/nvme0n1)
TIMEOUT=10
NORMAL_USER=nobody
NVME_IMG_SIZE=16M
sudo() { "$@"; }
su() { setpriv --reuid "$1" --regid nogroup --clear-groups bash "${@:2}"; }
"""
APPLY = [
    *(f"block/{number:03}" for number in (3, 4, 5, 7, 8, 11, 12, 19, 42)),
    *(f"nvme/{number:03}" for number in (32, 33, 34, 35, 36, 37, 46, 49, 53, 59, 67)),
]
# docs/simulator.md says why.
SKIP_THEMSELVES = [
    *(f"block/{number:03}" for number in (36, 41, 43)),
    *(f"nvme/{number:03}" for number in (39, 50, 64, 66)),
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
    # It cannot read a release such as 6.12.1+deb13.
    common = directory / "blktests/common/rc"
    common.write_text(common.read_text().replace("sed 's/-.*//;", "sed 's/[-+].*//;"))
    uring = debian_programs(("liburing-dev",)) / "usr"
    for helper in ("dio-offsets", "nvme-passthru-admin-uring"):
        command = ["gcc", "-static", "-D_GNU_SOURCE", f"-idirafter{uring}/include", f"{helper}.c"]
        command += ["-o", helper, f"{uring}/lib/x86_64-linux-gnu/liburing.a"]
        subprocess.run(command, cwd=directory / "blktests/src", check=True)
    kernel = guest_kernel()
    shutil.copy(kernel.root / f"boot/config-{kernel.modules.name}", directory)
    card.run("cp -r blktests /opt; mkdir -p /boot; cp config-* /boot")

    card.format()

    def check(name):
        if card.status()["state"] == "locked":
            card.unlock()
        # Some tests lose completions, and count on Linux's usual timeouts, which the guest raises.
        card.run("echo 30000 >/sys/block/nvme0n1/queue/io_timeout")
        card.run("echo 60 >/sys/module/nvme_core/parameters/admin_timeout")
        output = card.run(f'out=$PWD/results; cd /opt/blktests; ./check -o "$out" {name}', None)
        return output.stdout + output.stderr

    return check


def test_none_that_takes_a_drive_is_left_out(sources):
    tests = [*sources.glob("tests/block/???"), *sources.glob("tests/nvme/???")]
    found = {f"{it.parent.name}/{it.name}" for it in tests if "\ntest_device" in it.read_text()}
    assert found == {*APPLY, *SKIP_THEMSELVES}


@pytest.mark.parametrize("name", APPLY)
def test_passes(blktests, card, name):
    output = blktests(name)
    print(output, card.run("dmesg | tail -n 25").stdout)
    assert re.search(r"\[passed\]", output)
    if name == "block/011":
        # Its last toggle of bus mastering can lose a command, which costs Linux one more reset.
        wait_until(lambda: card.run(f"nvme id-ctrl {card.controller}", None).status == 0)
    assert card.status()["state"] == "unlocked"
    assert card.counters()["integrity_errors"] == 0


def test_the_others_find_that_they_do_not_apply(blktests):
    output = blktests(" ".join(SKIP_THEMSELVES))
    print(output)
    assert output.count("[not run]") == len(SKIP_THEMSELVES)


def test_all_that_they_wrote_is_authentic(blktests, card):
    assert card.dshield("scrub", "--json").json()["checked_blocks"] > 0
