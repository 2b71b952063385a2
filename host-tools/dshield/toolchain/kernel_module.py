"""Installs dshield.ko, through DKMS, from the sources that this package carries."""

import os
import shutil
import subprocess
from pathlib import Path

from dshield.errors import AccessError, BusyError, UsageError
from dshield.registers.export import kernel_header
from dshield.toolchain.sources import Snapshot, source_root
from dshield.version import VERSION

_RULES = "60-dshield.rules"
_PACKAGED = Path("/var/lib/dpkg/info/dshield-dkms.md5sums")
_DKMS_NAME = f"dshield/{VERSION}"


def sources() -> Snapshot:
    """Return the files that build the module with nothing but the kernel's headers."""
    files = Snapshot.take(source_root() / "driver", ["."]).files
    files["dshield_regs.h"] = kernel_header().encode()
    files["dkms.conf"] = files["dkms.conf"].replace(b"#MODULE_VERSION#", VERSION.encode())
    return Snapshot(files)


def write_source(directory: Path) -> None:
    """Make `directory`, and put the sources there."""
    if directory.exists() and any(directory.iterdir()):
        raise UsageError(f"{directory} is not empty", "Name a new directory.")
    sources().write(directory)


def stage(root: Path) -> None:
    """Put the sources and the udev rules where DKMS and udev look for them, under `root`."""
    files = sources()
    mask = os.umask(0o022)
    try:
        files.write(root / f"usr/src/dshield-{VERSION}")
        Snapshot({_RULES: files.files[_RULES]}).write(root / "etc/udev/rules.d")
    finally:
        os.umask(mask)


def install() -> None:
    """Build and load the module, replacing any other version. DKMS follows kernel updates."""
    _require_dkms()
    if not Path(f"/lib/modules/{os.uname().release}/build").exists():
        raise UsageError(
            "the running kernel's headers are not installed",
            f"Run: sudo apt-get install linux-headers-{os.uname().release}",
        )
    remove()
    stage(Path("/"))
    _run("dkms", "install", _DKMS_NAME, hint=f"See /var/lib/dkms/{_DKMS_NAME}/build/make.log.")
    if Path("/run/udev/control").exists():
        _run("udevadm", "control", "--reload")
    _run("modprobe", "dshield", hint="Under Secure Boot, enrol DKMS's key: mokutil --import.")


def remove() -> None:
    """Unload the module, and undo `install`."""
    _require_dkms()
    users = Path("/sys/module/dshield/refcnt")
    if users.exists():
        if int(users.read_text()):
            raise BusyError("dshield.ko is in use", "See who has it open: fuser -v /dev/dshield*")
        _run("rmmod", "dshield")
    for configuration in Path("/usr/src").glob("dshield-*/dkms.conf"):
        version = configuration.parent.name.removeprefix("dshield-")
        if Path("/var/lib/dkms/dshield", version).exists():
            _run("dkms", "remove", f"dshield/{version}", "--all")
        shutil.rmtree(configuration.parent)
    Path("/etc/udev/rules.d", _RULES).unlink(missing_ok=True)


def _require_dkms() -> None:
    if os.geteuid():
        raise AccessError("only root can install or remove a kernel module", "Use sudo.")
    if _PACKAGED.exists():
        raise UsageError("the package dshield-dkms looks after dshield.ko here", "Use apt-get.")
    if not shutil.which("dkms"):
        raise UsageError("DKMS is not installed", "Run: sudo apt-get install dkms")


def _run(*command: str, hint: str | None = None) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        lines = (result.stderr or result.stdout).strip().splitlines()
        raise UsageError(f"{command[0]} failed: {lines[0] if lines else result.returncode}", hint)
