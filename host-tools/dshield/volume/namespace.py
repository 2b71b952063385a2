"""The volume's block device: waiting for it to come or go, and finding out who uses it."""

from __future__ import annotations

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from dshield.device import nvme, udev
from dshield.device.connection import Connection
from dshield.errors import BusyError, DeviceError

PROC = Path("/proc")
_SCAN_DEADLINE_S = 60
# udev opens a disk for a moment after each change to it.
_SETTLE_S = 1
_MOST_NAMED = 5


def wait_until_attached(card: Connection) -> Path:
    def can_open() -> bool:
        path = card.namespace
        with suppress(OSError):
            if path:
                os.close(os.open(path, os.O_RDONLY))
                return True
        return False

    if not (_rescan_until(card, can_open) and (path := card.namespace)):
        raise DeviceError(
            f"{card.path} is unlocked, but Linux did not attach its namespace",
            "See `dmesg`, and run `dshield doctor`.",
        )
    udev.settle()
    return path


def wait_until_detached(card: Connection) -> None:
    if not _rescan_until(card, lambda: card.namespace is None):
        card.notify(f"Linux still lists {card.namespace}, though the card has let go of it")


def _rescan_until(card: Connection, done: Callable[[], bool]) -> bool:
    if done():
        return True
    card.queue.rescan()
    return _wait(done, _SCAN_DEADLINE_S)


def _wait(done: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def refuse_if_used(disk: Path | None) -> None:
    udev.settle()
    if disk and not _wait(lambda: not holders(disk), _SETTLE_S) and (found := holders(disk)):
        more = f", and {len(found) - _MOST_NAMED} more" if len(found) > _MOST_NAMED else ""
        raise BusyError(
            f"{disk} is in use: {', '.join(found[:_MOST_NAMED])}{more}",
            "Unmount it, or stop what holds it, and try again.",
        )


@contextmanager
def flushed_and_held(card: Connection, *, force: bool) -> Iterator[None]:
    """Writes back the page cache, and keeps anyone from mounting the disk meanwhile."""
    disk, descriptor = card.namespace, None
    if not force:
        refuse_if_used(disk)
    try:
        if disk:
            descriptor = os.open(disk, os.O_RDONLY | (0 if force else os.O_EXCL))
            os.fsync(descriptor)
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise BusyError(
                f"{disk} is in use: the kernel holds it",
                "Look for a lazy unmount; in a container, run this on the host to see who it is.",
            ) from None
        # A volume that cannot be flushed must still be lockable.
        card.notify(f"could not flush {disk}: {error.strerror}; recent writes may be lost")
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)


def lies_on(disk: Path | None, file: Path) -> bool:
    """Whether a file is on the disk: directly, in a partition, or through LVM, RAID or the like."""
    if not disk:
        return False
    names = {node.name for node in _stacked_on(nvme.SYSFS / "class/block" / disk.name)}
    numbers = {nvme.read_attribute(nvme.SYSFS / "class/block" / name / "dev") for name in names}
    target, source = Path(os.path.realpath(file)), ""
    with suppress(OSError):
        device = next(path for path in target.parents if path.exists()).stat().st_dev
        if f"{os.major(device)}:{os.minor(device)}" in numbers:
            return True
    # Btrfs gives a made-up device number.
    mounts = [mount for mount in _mounts(PROC / "self") if target.is_relative_to(mount.point)]
    if mounts:
        source = max(reversed(mounts), key=lambda mount: len(mount.point)).source
    return source.startswith("/dev/") and Path(os.path.realpath(source)).name in names


def _stacked_on(node: Path) -> Iterator[Path]:
    yield node
    partitions = [marker.parent for marker in node.glob("*/partition")]
    for above in (*partitions, *node.glob("holders/*")):
        yield from _stacked_on(above)


class _Mount(NamedTuple):
    number: str
    point: str
    source: str


def _mounts(process: Path) -> Iterator[_Mount]:
    for line in _lines(process / "mountinfo"):
        fields, source = line.split(" "), line.partition(" - ")[2].split(" ")[1]
        yield _Mount(fields[2], fields[4].replace("\\040", " "), source)


def holders(disk: Path) -> list[str]:
    """Who uses a disk or its partitions, in words."""
    top = nvme.SYSFS / "class/block" / disk.name
    nodes = [top, *(marker.parent for marker in top.glob("*/partition"))]
    numbers = {nvme.read_attribute(node / "dev") for node in nodes} - {""}

    def is_ours(path: str | Path) -> bool:
        try:
            info = Path(path).stat()
        except OSError:
            return False
        number = f"{os.major(info.st_rdev)}:{os.minor(info.st_rdev)}"
        return stat.S_ISBLK(info.st_mode) and number in numbers

    found = [f"held by {entry.name}" for node in nodes for entry in node.glob("holders/*")]
    # Btrfs gives a made-up device number, so the source is checked as well.
    mounted = [
        f"mounted on {mount.point}{where}"
        for process, where in _mount_namespaces()
        for mount in _mounts(process)
        if mount.number in numbers or (mount.source.startswith("/dev/") and is_ours(mount.source))
    ]
    found += mounted or _unseen_file_systems(nodes)
    found += ["used as swap" for line in _lines(PROC / "swaps")[1:] if is_ours(line.split()[0])]
    for entry in nvme.SYSFS.glob("block/loop*/loop/backing_file"):
        if is_ours(nvme.read_attribute(entry)):
            found.append(f"held by {entry.parts[-3]}")
    for entry in nvme.SYSFS.glob("kernel/config/nvmet/subsystems/*/namespaces/*/enable"):
        path = nvme.read_attribute(entry.with_name("device_path"))
        if nvme.read_attribute(entry) == "1" and is_ours(path):
            found.append(f"exported over NVMe-oF as {entry.parts[-4]}")
    for process in PROC.glob("[0-9]*"):
        if any(map(is_ours, _open_devices(process))):
            found.append(f"open in {_describe(process)}")
    return found


def _describe(process: Path) -> str:
    return f"{nvme.read_attribute(process / 'comm')} (pid {process.name})"


def _mount_namespaces() -> Iterator[tuple[Path, str]]:
    """A process of each, this one first, and the words for where that is."""
    others = sorted(PROC.glob("[0-9]*"), key=lambda process: int(process.name))
    seen = set()
    for process in (PROC / "self", *others):
        with suppress(OSError):
            if (name := (process / "ns/mnt").readlink()) not in seen:
                seen.add(name)
                is_own = process.name == "self"
                yield process, "" if is_own else f" in the mount namespace of {_describe(process)}"


def _unseen_file_systems(nodes: list[Path]) -> list[str]:
    """Sysfs lists most file systems, whoever has them mounted."""
    return [
        f"{entry.relative_to(nvme.SYSFS).parts[1]} on {node.name} is mounted out of sight "
        "(outside this container, or unmounted lazily)"
        for node in nodes
        for pattern in (f"fs/*/{node.name}", f"fs/btrfs/*/devices/{node.name}")
        for entry in nvme.SYSFS.glob(pattern)
    ]


def _open_devices(process: Path) -> Iterator[Path]:
    """Only links into /dev: a stat of some other file might hang on a dead server."""
    with suppress(OSError):
        for link in (process / "fd").iterdir():
            with suppress(OSError):
                if str(link.readlink()).startswith("/dev/"):
                    yield link


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="replace").split("\n")[:-1]
    except OSError:
        return []
