"""Finds a card's NVMe controller in sysfs, and sends it commands through Linux's ioctl."""

from __future__ import annotations

import ctypes
import fcntl
import mmap
import os
import re
import stat
import struct
from dataclasses import dataclass
from pathlib import Path

from dshield.errors import AccessError, BusyError, DeviceError

SYSFS = Path("/sys")
DEV = Path("/dev")
PCI_ID = ("0x1234", "0xd5d1")
MODEL_PREFIX = "D-Shield"

_IOCTL_ADMIN_CMD = 0xC0484E41
_IOCTL_IO_CMD = 0xC0484E43
_IOCTL_RESCAN = 0x4E46
# struct nvme_passthru_cmd of <linux/nvme_ioctl.h>
_PASSTHRU = struct.Struct("=BBHIIIQQII6III")
_STATUS_MASK = 0x7FF
_CONTROLLER = re.compile(r"nvme\d+")
# With native multipath, a controller's entry is the hidden path nvmeXcYnZ of the disk nvmeXnZ.
_NAMESPACE = re.compile(r"(nvme\d+)(?:c\d+)?(n\d+)")
_PCI_ADDRESS = re.compile(r"([0-9a-f]{4,}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")


class CommandError(DeviceError):
    """The controller completed a command with the NVMe status `status` (type and code)."""

    def __init__(self, device: object, opcode: int, status: int) -> None:
        super().__init__(
            f"{device} failed command {opcode:02X}h with status {status:03X}h",
            "Run `dshield doctor`.",
        )
        self.status = status


def printable(raw: bytes) -> str:
    """Text from a drive, with nothing in it that a terminal would act on."""
    return "".join(chr(byte) if 32 <= byte < 127 else "?" for byte in raw.strip(b"\0\n "))


def read_attribute(path: Path) -> str:
    """A sysfs attribute, or an empty string if it is gone."""
    try:
        return printable(path.read_bytes())
    except OSError:
        return ""


@dataclass(frozen=True)
class Controller:
    """An NVMe controller that Linux knows, by its kernel name, such as `nvme0`."""

    name: str

    @property
    def path(self) -> Path:
        return DEV / self.name

    @property
    def sysfs(self) -> Path:
        return SYSFS / "class/nvme" / self.name

    @property
    def model(self) -> str:
        return read_attribute(self.sysfs / "model")

    @property
    def serial(self) -> str:
        return read_attribute(self.sysfs / "serial")

    @property
    def address(self) -> str:
        """The PCI address, such as `0000:01:00.0`."""
        return read_attribute(self.sysfs / "address")

    @property
    def is_card(self) -> bool:
        """Vendor opcodes mean something else to every other drive, so both marks must fit."""
        ids = tuple(read_attribute(self.sysfs / "device" / name) for name in ("vendor", "device"))
        return ids == PCI_ID and self.model.startswith(MODEL_PREFIX)

    @property
    def namespace(self) -> Path | None:
        """The block device, whose number need not be the controller's."""
        for entry in sorted(self.sysfs.glob("nvme*")):
            if match := _NAMESPACE.fullmatch(entry.name):
                return DEV / (match[1] + match[2])
        return None


def controllers() -> list[Controller]:
    names = [entry.name for entry in (SYSFS / "class/nvme").glob("nvme*")]
    return [Controller(name) for name in sorted(names, key=lambda name: (len(name), name))]


def cards() -> list[Controller]:
    return [controller for controller in controllers() if controller.is_card]


def find_card(device: str | os.PathLike[str] | Controller) -> Controller:
    """The card behind a controller, a namespace, a link to either, or a PCI address."""
    if isinstance(device, Controller):
        name, controller = str(device.path), device
    else:
        name = os.fspath(device)
        controller = _by_node(name) if Path(name).exists() else _by_stable_name(name)
    if not controller.is_card:
        model = controller.model or "an NVMe drive"
        raise DeviceError(f"{name} is not a D-Shield card: it is {model}", f"{_known_cards()}")
    return controller


def is_plain_storage(name: str) -> bool:
    """Whether `name` is a file, or a block device that is no card's disk, nor a part of one."""
    path = Path(name)
    if not path.is_block_device():
        return path.is_file()
    number = path.stat().st_rdev
    node = (SYSFS / "dev/block" / f"{os.major(number)}:{os.minor(number)}").resolve()
    controller = controller_of(node.parent if (node / "partition").exists() else node, name)
    return not (controller and controller.is_card)


def _known_cards() -> str:
    if found := cards():
        return "Cards here: " + ", ".join(str(card.path) for card in found) + "."
    return "This host shows no card: run `dshield doctor`, or try one with `dshield sim`."


def _by_stable_name(name: str) -> Controller:
    """Resolves names that say which card they mean, even while it is locked and has no disk."""
    is_address = _PCI_ADDRESS.fullmatch(name.lower())
    for controller in controllers():
        link = "/dev/disk/by-id/nvme-" + re.sub(
            r"[^\w#+.:=@-]", "_", "_".join(f"{controller.model} {controller.serial}".split())
        )
        if name in (link, f"{link}_1"):
            return controller
        if is_address and controller.address in (name.lower(), f"0000:{name.lower()}"):
            return controller
    note = " (a locked card has no namespace)" if _NAMESPACE.search(name) else ""
    raise DeviceError(f"{name} does not exist{note}", f"{_known_cards()}")


def _by_node(name: str) -> Controller:
    info = Path(name).stat()
    if stat.S_ISREG(info.st_mode):
        raise DeviceError(
            f"{name} is a file, not a D-Shield card",
            "Plug an image into a card with `dshield sim --ssd`, or read it with `dshield image`.",
        )
    kind = {stat.S_IFBLK: "block", stat.S_IFCHR: "char"}.get(stat.S_IFMT(info.st_mode))
    if kind:
        number = f"{os.major(info.st_rdev)}:{os.minor(info.st_rdev)}"
        if controller := controller_of((SYSFS / "dev" / kind / number).resolve(), name):
            return controller
    raise DeviceError(f"{name} is not a D-Shield card, nor any NVMe device", f"{_known_cards()}")


def controller_of(node: Path, name: str) -> Controller | None:
    """The controller of a device's sysfs directory, by following its links."""
    if (node / "partition").exists():
        raise DeviceError(f"{name} is a partition", f"Name the whole card. {_known_cards()}")
    owner = (node / "device").resolve()
    # A multipath disk belongs to a subsystem, which lists its controllers.
    for entry in (node, owner, *sorted(owner.glob("nvme*"))):
        if _CONTROLLER.fullmatch(entry.name):
            return Controller(entry.name)
    return None


def io_command(
    disk: int,
    opcode: int,
    dwords: tuple[int, int, int, int, int, int],
    data: memoryview | None = None,
) -> int:
    """Runs a command with dwords 10 to 15 on an open disk. Returns its status."""
    address, length = (
        (ctypes.addressof(ctypes.c_char.from_buffer(data)), len(data)) if data else (0, 0)
    )
    request = _PASSTHRU.pack(*(opcode, 0, 0, 1, 0, 0, 0, address, 0, length), *dwords, 0, 0)
    return int(fcntl.ioctl(disk, _IOCTL_IO_CMD, bytearray(request))) & _STATUS_MASK


class AdminQueue:
    """The admin queue of an open controller."""

    def __init__(self, controller: Controller) -> None:
        self._path = controller.path
        try:
            self._fd = os.open(self._path, os.O_RDONLY | os.O_CLOEXEC)
        except OSError as error:
            raise self._explain(error) from error

    def close(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)
            self._fd = -1

    def command(
        self,
        opcode: int,
        *,
        nsid: int = 0,
        cdw10: int = 0,
        cdw11: int = 0,
        cdw12: int = 0,
        send: bytes = b"",
        receive: int = 0,
        timeout_s: int = 0,
    ) -> bytes:
        """Runs one command. A timeout of 0 is the driver's own."""
        length = len(send) or receive
        # Whole pages go to the card as they are, so the kernel keeps no copy of a key.
        with mmap.mmap(-1, max(length, 1)) as buffer:
            buffer.write(send)
            address = ctypes.addressof(ctypes.c_char.from_buffer(buffer)) if length else 0
            request = _PASSTHRU.pack(
                *(opcode, 0, 0, nsid, 0, 0, 0, address, 0, length),
                *(cdw10, cdw11, cdw12, 0, 0, 0, timeout_s * 1000, 0),
            )
            try:
                status = fcntl.ioctl(self._fd, _IOCTL_ADMIN_CMD, bytearray(request))
                reply = buffer[:receive]
            except OSError as error:
                raise self._explain(error) from error
            finally:
                buffer[:length] = bytes(length)
        if status:
            raise CommandError(self._path, opcode, status & _STATUS_MASK)
        return reply

    def rescan(self) -> None:
        """Asks the driver to look for namespaces again."""
        try:
            fcntl.ioctl(self._fd, _IOCTL_RESCAN)
        except OSError as error:
            raise self._explain(error) from error

    def claim(self) -> None:
        """Keeps other `dshield` commands from changing this card, until `release`."""
        try:
            fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(
                f"another dshield command is working on {self._path}", "Try again when it is done."
            ) from None

    def release(self) -> None:
        fcntl.flock(self._fd, fcntl.LOCK_UN)

    def _explain(self, error: OSError) -> Exception:
        if isinstance(error, PermissionError):
            return AccessError(f"no permission to control {self._path}", "Run as root.")
        if isinstance(error, BlockingIOError):
            return BusyError(f"{self._path} is starting or being reset", "Try again in a moment.")
        # No signal ends a command: EINTR is how Linux's driver says that it cancelled one.
        if isinstance(error, InterruptedError):
            return DeviceError(
                f"{self._path} does not answer in time, so Linux resets it",
                "See `dmesg`, and run `dshield doctor`.",
            )
        return DeviceError(
            f"{self._path} does not answer: {error.strerror}", "Run `dshield doctor`."
        )
