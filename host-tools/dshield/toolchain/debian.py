"""Unpacks Debian packages into a private directory, with no root and no change to the host."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dshield.errors import SimulatorError
from dshield.toolchain.steps import run
from dshield.toolchain.system import DEBIAN_KEYRING

SUITE = "trixie"
_SUITES = (SUITE, f"{SUITE}-backports")
NETWORK_HINT = "Check the network, then run `dshield setup`."
_UNWANTED = tuple(f"./usr/share/{name}" for name in ("doc", "info", "locale", "man"))


class Archive:
    """Debian's archive, seen through an apt whose state is all in `directory`."""

    def __init__(self, directory: Path, log: Path, suites: Sequence[str] = _SUITES) -> None:
        self._directory = directory
        self._log = log
        mirror = os.environ.get("DSHIELD_DEBIAN_MIRROR", "http://deb.debian.org/debian")
        for folder in ("lists/partial", "archives/partial", "empty"):
            (directory / folder).mkdir(parents=True)
        (directory / "status").touch()
        (directory / "sources.list").write_text(
            "".join(f"deb [signed-by={DEBIAN_KEYRING}] {mirror} {suite} main\n" for suite in suites)
        )
        settings = {
            "APT::Architecture": "amd64",
            "APT::Architectures": "amd64",
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
            "Dir::Cache": directory,
            "Dir::Etc::Main": directory / "status",
            "Dir::Etc::Parts": directory / "empty",
            "Dir::Etc::Preferences": directory / "status",
            "Dir::Etc::PreferencesParts": directory / "empty",
            "Dir::Etc::SourceList": directory / "sources.list",
            "Dir::Etc::SourceParts": directory / "empty",
            "Dir::Log": directory,
            "Dir::State": directory,
            "Dir::State::Status": directory / "status",
        }
        config = "".join(f'{name} "{value}";\n' for name, value in settings.items())
        (directory / "apt.conf").write_text(config + _host_proxy_settings())
        self._apt("apt-get", "update", "--error-on=any")

    def dependencies(self, package: str) -> list[str]:
        """Return the names of the packages that `package` depends on."""
        return re.findall(r"Depends: ([^<\s]+)", self._apt("apt-cache", "depends", package))

    def unpack(
        self,
        packages: Sequence[str],
        root: Path,
        *,
        release: str = SUITE,
        with_dependencies: bool = True,
        without: Sequence[str] = (),
    ) -> None:
        """Unpack `packages` under `root`, except files that match a pattern of `without`."""
        if with_dependencies:
            self._apt("apt-get", "install", "--download-only", "--yes", "-t", release, *packages)
        else:
            self._apt("apt-get", "download", *packages)
        for folder in ("bin", "sbin", "lib", "lib64"):
            (root / "usr" / folder).mkdir(parents=True, exist_ok=True)
            if not (root / folder).is_symlink():
                (root / folder).symlink_to(f"usr/{folder}")
        archives = sorted(
            (self._directory / "archives").glob("*.deb"), key=lambda path: -path.stat().st_size
        )
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda path: _extract(path, root, [*_UNWANTED, *without]), archives))

    def close(self) -> None:
        """Delete apt's state."""
        shutil.rmtree(self._directory)

    def _apt(self, *command: str) -> str:
        env = {**os.environ, "APT_CONFIG": str(self._directory / "apt.conf"), "LC_ALL": "C"}
        return run(command, self._log, env=env, cwd=self._directory / "archives", hint=NETWORK_HINT)


def loader_command(root: Path) -> list[str]:
    """Return the words that run a program of `root` with that tree's own libraries."""
    libraries = root / "usr/lib/x86_64-linux-gnu"
    path = ":".join(str(libraries / folder) for folder in ("", "swtpm", "ceph", "systemd"))
    return [str(libraries / "ld-linux-x86-64.so.2"), "--library-path", path]


def bind_to_libraries(programs: Iterable[Path], root: Path) -> None:
    """Replace each program with a script that runs it with the libraries of `root`.

    The script takes the program's place so that programs which start each other, as gcc does
    cc1, work on a host whose own C library is older.
    """
    for path in programs:
        if path.is_symlink() or not path.is_file() or not os.access(path, os.X_OK):
            continue
        with path.open("rb") as file:
            start = file.read(4096)
        if start.startswith(b"\x7fELF") and b"/ld-linux-x86-64.so.2" in start:
            real = path.rename(path.with_name(f".{path.name}.real"))
            loader = shlex.join(loader_command(root))
            path.write_text(f'#!/bin/sh\nexec {loader} --argv0 "$0" {real} "$@"\n')
            path.chmod(0o755)


def _extract(archive: Path, root: Path, without: Sequence[str]) -> None:
    tar = ["tar", "-x", "-C", str(root), "--keep-directory-symlink", "--no-same-owner"]
    tar += ["--no-same-permissions", *(f"--exclude={pattern}" for pattern in without)]
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", archive], stdout=subprocess.PIPE) as deb:
        result = subprocess.run(tar, stdin=deb.stdout, capture_output=True, text=True, check=False)
    if result.returncode or deb.returncode:
        cause = result.stderr.partition("\n")[0]
        raise SimulatorError(f"cannot unpack {archive.name}: {cause}", "Is the disk full?")
    archive.unlink()


def _host_proxy_settings() -> str:
    dump = subprocess.run(["apt-config", "dump"], capture_output=True, text=True, check=False)
    return "".join(re.findall(r"(?im)^Acquire::https?::Proxy.*\n", dump.stdout))
