"""Builds the Debian packages: build_deb.py DIRECTORY."""

import email.utils
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import manual

from dshield.toolchain import kernel_module
from dshield.toolchain.sources import Snapshot
from dshield.version import VERSION

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
_COMPLETIONS = {
    "bash": "usr/share/bash-completion/completions/dshield",
    "zsh": "usr/share/zsh/vendor-completions/_dshield",
}


def build(destination: Path) -> None:
    """Leave both packages in `destination`, in place of any older ones."""
    os.umask(0o022)
    now = int(os.environ.get("SOURCE_DATE_EPOCH", time.time()))
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, f"dshield-{VERSION}")
        shutil.copytree(HERE / "debian", source / "debian")
        _write(source / "debian/changelog", _changelog(now))
        _lay_out_python(source / "dshield/usr/lib/python3/dist-packages", Path(scratch))
        _lay_out_system(source / "dshield", now)
        kernel_module.sources().write(source / f"dshield-dkms/usr/src/dshield-{VERSION}")
        # Debian's own Python, not that of a virtual environment.
        env = {**os.environ, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "DH_QUIET": "1"}
        command = ["dpkg-buildpackage", "--build=binary", "--no-sign", "--no-pre-clean"]
        subprocess.run(command, cwd=source, env=env, check=True)
        destination.mkdir(parents=True, exist_ok=True)
        for package in Path(scratch).glob("*.deb"):
            for old in destination.glob(f"{package.name.partition('_')[0]}_*.deb"):
                old.unlink()
            print(shutil.move(package, destination))


def _changelog(now: int) -> str:
    control = email.message_from_string((HERE / "debian/control").read_text())
    return (
        f"dshield ({VERSION}) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n"
        f" -- {control['Maintainer']}  {email.utils.formatdate(now).replace('-0000', '+0000')}\n"
    )


def _lay_out_python(site: Path, scratch: Path) -> None:
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", scratch, ROOT], check=True)
    with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist() if "/licenses/" not in name}
    Snapshot(files).write(site)


def _lay_out_system(root: Path, now: int) -> None:
    shutil.copytree(HERE / "files", root, dirs_exist_ok=True)
    shutil.copytree(ROOT / "host-tools/systemd", root / "usr/lib/systemd/system")
    shutil.copytree(ROOT / "docs", root / "usr/share/doc/dshield")
    _write(root / "usr/share/doc/dshield/CHANGELOG.md", (ROOT / "CHANGELOG.md").read_text())
    rules = "60-dshield.rules"
    _write(root / "usr/lib/udev/rules.d" / rules, (ROOT / "driver" / rules).read_text())
    for name, text in manual.pages(time.strftime("%Y-%m-%d", time.gmtime(now))):
        _write(root / "usr/share/man/man8" / name, text)
    for shell, place in _COMPLETIONS.items():
        command = [sys.executable, "-m", "dshield", "completion", shell]
        _write(root / place, subprocess.check_output(command, text=True))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
