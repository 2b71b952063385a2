"""A clean Debian in a folder, and scripts that run in it."""

import os
import shutil
import subprocess
from pathlib import Path

from dshield.toolchain.debian import SUITE

ROOT = Path(__file__).parents[2]
APT = "apt-get --yes --quiet --no-install-recommends"


def run(*command, status=0, **options):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    result = subprocess.run(command, stdin=subprocess.DEVNULL, timeout=3600, **output, **options)
    assert result.returncode == status, result.stdout[-5000:]
    return result.stdout


def install_on_host(program):
    run(ROOT / ".ci/system-packages", "python3", program)


class DebianRoot:
    def __init__(self, path, packages):
        self.path = path
        install_on_host("mmdebstrap")
        mirror = os.environ.get("DSHIELD_DEBIAN_MIRROR", "http://deb.debian.org/debian")
        options = ["--variant=apt", "--dpkgopt=force-unsafe-io", "--skip=cleanup/apt/lists"]
        run("mmdebstrap", *options, SUITE, path, mirror)
        shutil.copytree(packages, path / "dist")

    def run(self, script, status=0):
        """Nothing that it mounts or starts outlives it."""
        private = ["unshare", "--pid", "--fork", f"--mount-proc={self.path}/proc"]
        private += ["chroot", self.path]
        env = {"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive", "LANG": "C.UTF-8"}
        return run(*private, "bash", "-euxo", "pipefail", "-c", script, status=status, env=env)
