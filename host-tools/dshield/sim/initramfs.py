"""The initramfs: boot modules, this package, the driver and the job.

Linux unpacks archives that follow one another, so each part is made, and cached, alone.
"""

import io
import lzma
import os
import stat
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from dshield import registers
from dshield.errors import UsageError
from dshield.sim.options import Options
from dshield.sim.rootfs import guest_root
from dshield.toolchain.cache import entry
from dshield.toolchain.kernel import guest_kernel
from dshield.toolchain.sources import PACKAGE, Snapshot, source_root
from dshield.toolchain.tools import debian_tools

_OVERLAY_LIMIT = 64 << 20
_BOOT_MODULES = (
    *("virtio_pci", "virtio_blk", "virtio_console", "9pnet_virtio"),
    *("crc32c_generic", "erofs", "overlay", "9p", "configfs"),
)


def boot_archive() -> bytes:
    """Return the part that is the same on every boot of this version of the package."""
    kernel, root = guest_kernel(), guest_root()
    registers.blocks()  # In a checkout, this writes the register table that the guest needs.
    package = Snapshot.take(PACKAGE, ["."], without=("sources/",))

    def fill(path: Path) -> None:
        package.write(path / "opt/dshield")
        root.compile_python(path / "opt", "/opt", path / "log")
        files = {
            str(file.relative_to(path)): file.read_bytes()
            for file in (path / "opt").rglob("*")
            if file.is_file()
        }
        files["init"] = package.files["sim/guest/init.sh"]
        files["bin/busybox"] = (debian_tools() / "usr/bin/busybox").read_bytes()
        for number, module in enumerate(_load_order(kernel.modules)):
            files[f"modules/{number:02}.ko"] = lzma.decompress(module.read_bytes())
        (path / "boot.cpio").write_bytes(archive(files))

    return (entry("initramfs", (root, package.digest()), fill, keep=3) / "boot.cpio").read_bytes()


def system_archive(options: Options) -> bytes:
    """Return the part that sets the guest up: udev's rules, systemd's units, the user's files."""
    files = {}
    if options.udev:
        files["opt/job/60-dshield.rules"] = (source_root() / "driver/60-dshield.rules").read_bytes()
    if options.systemd:
        units = Snapshot.take(source_root() / "host-tools/systemd", ["."]).files
        files |= {f"opt/job/units/{name}": text for name, text in units.items()}
    if options.overlay:
        files["opt/job/overlay.tar"] = _tar(options.overlay)
    return archive(files)


def job_archive(
    command: Sequence[str],
    env: Mapping[str, str],
    share: str,
    terminals: Sequence[str],
    driver: Path | None,
) -> bytes:
    """Return the part that tells the guest what to run."""
    files = {
        "opt/job/command": _words(command),
        "opt/job/env": _words([f"{name}={value}" for name, value in env.items()]),
        "opt/job/share": os.fsencode(share),
        "opt/job/terminals": _words(terminals),
    }
    if driver:
        files["opt/dshield.ko"] = driver.read_bytes()
    return archive(files)


def archive(files: Mapping[str, bytes]) -> bytes:
    """Return `files`, with their directories, as a cpio archive in the `newc` format."""
    folders = sorted({str(folder) for name in files for folder in PurePosixPath(name).parents[:-1]})
    members = [(folder, stat.S_IFDIR | 0o755, b"") for folder in folders]
    members += [(name, stat.S_IFREG | 0o755, data) for name, data in files.items()]
    packed = bytearray()
    for name, mode, data in [*members, ("TRAILER!!!", 0, b"")]:
        path = name.encode() + b"\0"
        fields = (0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0)
        for piece in (b"070701" + b"%08X" * len(fields) % fields + path, data):
            packed += piece + bytes(-len(piece) % 4)
    return bytes(packed)


def _tar(folder: Path) -> bytes:
    packed = io.BytesIO()

    def within_limit(member: tarfile.TarInfo) -> tarfile.TarInfo:
        if packed.tell() + member.size > _OVERLAY_LIMIT:
            raise UsageError(
                f"{folder} holds more than {_OVERLAY_LIMIT >> 20} MiB, too much for --overlay",
                "Keep large files in the current directory, which the guest shares.",
            )
        return member

    with tarfile.open(fileobj=packed, mode="w") as tar:
        tar.add(folder.resolve(), ".", filter=within_limit)
    return packed.getvalue()


def _words(words: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(word) + b"\0" for word in words)


def _load_order(modules: Path) -> list[Path]:
    """Return the files of the boot modules that are not built in, each after those it needs."""
    needs = {}
    for line in (modules / "modules.dep").read_text().splitlines():
        file, _, dependencies = line.partition(":")
        needs[Path(file).name.partition(".")[0]] = [*reversed(dependencies.split()), file]
    files = (file for name in _BOOT_MODULES for file in needs.get(name, []))
    return [modules / file for file in dict.fromkeys(files)]
