"""Collects what `dshield doctor` reasons from. It changes nothing, and holds no secret."""

import contextlib
import functools
import mmap
import os
import re
import struct
from dataclasses import dataclass, field
from pathlib import Path

from dshield import registers
from dshield.device import nvme, vendor
from dshield.device.bar import Registers
from dshield.device.diagnostics import Diagnostics, History, parse_histories
from dshield.device.nodes import Nodes, module_name
from dshield.errors import AccessError, DShieldError
from dshield.inspect.patience import patiently
from dshield.version import VERSION

XILINX = "0x10ee"
BARS = (0, 2, registers.BAR)
KERNEL_LOG = Path("/dev/kmsg")
_LOG_LINES = 200
_MEMORY_ENABLE = 1 << 1
_BUS_MASTER = 1 << 2


@dataclass
class Link:
    """A PCIe link's speed in GT/s, and its lanes."""

    speed: float
    width: int

    @classmethod
    def from_bridge(cls, word: int) -> "Link | None":
        """Decode register 144h of a bridge; None if the link is down."""
        speed = 8.0 if word & 1 << 12 else 5.0 if word & 1 else 2.5
        return cls(speed, 1 << (word >> 1 & 3)) if word & 1 << 11 else None

    def __str__(self) -> str:
        return f"{self.speed:g} GT/s x{self.width}"


@dataclass
class Function:
    """One card. What could not be read is None."""

    address: str
    answers_configuration: bool
    memory_enabled: bool
    bus_master: bool
    unassigned_bars: list[int]
    lost_bars: list[int]
    link: Link | None
    slot: Link | None
    link_errors: int
    driver: str | None
    controller: str | None
    controller_state: str | None
    module_name: str | None
    kernel_log: list[str]
    registers: dict[str, int] | None = None
    counters: dict[str, int] | None = None
    status: dict[str, object] | None = None
    links: dict[str, History] | None = None
    # Why there is no status: "permission", "version", "timeout", "unheard" or "error".
    status_failure: str | None = None

    @property
    def decodes(self) -> bool:
        healthy = self.answers_configuration and self.memory_enabled
        return healthy and not self.unassigned_bars and not self.lost_bars


@dataclass
class Evidence:
    """The host and its cards."""

    dshield_version: str
    kernel: str
    module_loaded: bool
    iommu: bool
    kernel_log_readable: bool
    other_fpgas: list[str]
    cards: list[Function] = field(default_factory=list)


def functions() -> list[Path]:
    """Return the sysfs directory of every card, whether or not a driver has it."""
    return [path for path in _pci_devices() if _identity(path) == nvme.PCI_ID]


def collect(paths: list[Path]) -> Evidence:
    """Examine the host, and the cards at `paths`."""
    log = _kernel_log()
    fpgas = [path for path in _pci_devices() if _identity(path)[0] == XILINX]
    return Evidence(
        dshield_version=VERSION,
        kernel=os.uname().release,
        module_loaded=(nvme.SYSFS / "module/dshield").exists(),
        iommu=any((nvme.SYSFS / "class/iommu").glob("*")),
        kernel_log_readable=log is not None,
        other_fpgas=[f"{path.name} ({':'.join(_identity(path))})" for path in fpgas],
        cards=[_examine(path, log or []) for path in paths],
    )


def _pci_devices() -> list[Path]:
    return sorted((nvme.SYSFS / "bus/pci/devices").glob("*"))


def _identity(path: Path) -> tuple[str, str]:
    return nvme.read_attribute(path / "vendor"), nvme.read_attribute(path / "device")


def _examine(path: Path, log: list[str]) -> Function:
    card = _from_sysfs(path, log)
    if not card.decodes:
        return card
    with contextlib.suppress(DShieldError, OSError):
        card.registers = _management(path, card)
    card.counters = _counters(card)
    magic = registers.blocks()["management"].find("magic").constant
    silent = card.registers is not None and card.registers["magic"] != magic
    # A command to a card in any worse state would only hang.
    if card.controller and card.controller_state == "live" and card.bus_master and not silent:
        _ask_status(card, nvme.Controller(card.controller))
    return card


def _from_sysfs(path: Path, log: list[str]) -> Function:
    with (path / "config").open("rb", buffering=0) as file:
        vendor_id, command, *bars = struct.unpack(
            "<H2xH10x6I", file.read(0x28).ljust(0x28, b"\xff")
        )
    starts = [int(line.split()[0], 16) for line in (path / "resource").read_text().splitlines()]
    controller = next((entry.name for entry in (path / "nvme").glob("nvme*")), None)
    state = nvme.read_attribute(path / "nvme" / controller / "state") if controller else None
    # Intel's fault messages leave out the PCI domain.
    names = filter(None, [path.name.partition(":")[2], controller, module_name(path)])
    mentions = re.compile(rf"\b({'|'.join(map(re.escape, names))})(\b|n\d)")
    return Function(
        address=path.name,
        answers_configuration=vendor_id != 0xFFFF,
        memory_enabled=bool(command & _MEMORY_ENABLE),
        bus_master=bool(command & _BUS_MASTER),
        unassigned_bars=[bar for bar in BARS if not starts[bar]],
        lost_bars=[bar for bar in BARS if starts[bar] and not _bar_address(bars, bar)],
        link=_link(path, "current"),
        slot=_link(path.resolve().parent, "max"),
        link_errors=_link_errors(path),
        driver=(path / "driver").resolve().name if (path / "driver").exists() else None,
        controller=controller,
        controller_state=state,
        module_name=module_name(path),
        kernel_log=[line for line in log if mentions.search(line)][-_LOG_LINES:],
    )


def _bar_address(bars: list[int], index: int) -> int:
    is_64_bit = bars[index] & 0b110 == 0b100
    return bars[index] & ~0xF | (bars[index + 1] << 32 if is_64_bit else 0)


def _link(path: Path, kind: str) -> Link | None:
    speed = re.match(r"[0-9.]+", nvme.read_attribute(path / f"{kind}_link_speed"))
    width = nvme.read_attribute(path / f"{kind}_link_width")
    return Link(float(speed[0]), int(width)) if speed and width.isdigit() and int(width) else None


def _link_errors(path: Path) -> int:
    text = "".join(nvme.read_attribute(each) for each in path.glob("aer_dev_*"))
    return sum(map(int, re.findall(r"TOTAL_ERR_[A-Z]+ (\d+)", text)))


def _management(path: Path, card: Function) -> dict[str, int] | None:
    """Read the registers raw, all ones too: through dshield.ko, or sysfs if no driver has them."""
    offsets = {each.name: each.offset for each in registers.blocks()["management"].registers}
    if card.module_name:
        nodes = Nodes(card.module_name)
        return {
            name: struct.unpack("I", nodes.read("user", at, 4))[0] for name, at in offsets.items()
        }
    if card.driver:
        return None
    with (
        (path / f"resource{registers.BAR}").open("rb") as file,
        mmap.mmap(file.fileno(), mmap.PAGESIZE, prot=mmap.PROT_READ) as page,
        memoryview(page).cast("I") as words,
    ):
        return {name: words[at // 4] for name, at in offsets.items()}


def _counters(card: Function) -> dict[str, int] | None:
    with contextlib.suppress(DShieldError):
        if card.module_name:
            return Registers(Nodes(card.module_name)).counters()
    return None


def _ask_status(card: Function, controller: nvme.Controller) -> None:
    try:
        with contextlib.closing(nvme.AdminQueue(controller)) as queue:
            reply = patiently(lambda: _status_and_counters(queue))
            if reply and (histories := patiently(Diagnostics(queue).histories)):
                card.links = parse_histories(histories)
    except DShieldError as error:
        card.status_failure = "permission" if isinstance(error, AccessError) else "error"
        return
    if reply is None:
        before, after = card.counters, _counters(card)
        completed = before and after and after["commands"] > before["commands"]
        card.status_failure = "unheard" if completed else "timeout"
    elif len(reply) < vendor.STATUS_SIZE + vendor.COUNTERS_SIZE:
        card.status_failure = "error"
    else:
        _take_status(card, reply)


def _status_and_counters(queue: nvme.AdminQueue) -> bytes:
    ask = functools.partial(queue.command, timeout_s=vendor.LONG_TIMEOUT_S)
    status = ask(vendor.Opcode.STATUS, receive=vendor.STATUS_SIZE)
    return status + ask(vendor.Opcode.COUNTERS, receive=vendor.COUNTERS_SIZE)


def _take_status(card: Function, reply: bytes) -> None:
    try:
        status = vendor.Status.parse(reply)
    except DShieldError:
        card.status_failure = "version"
        return
    card.counters = registers.parse_counters(reply[vendor.STATUS_SIZE :])
    # Nothing that names the volume or the drive: no UUID, anchor or serial number.
    card.status = {
        "state": status.state.label,
        "reason": status.reason,
        "flags": [str(flag.name).lower() for flag in status.flags if flag.name],
        "failed_step": status.failed_step,
        "host_link": status.host_link,
        "ssd_link": status.ssd_link,
        "ssd_model": status.ssd.model,
        "ssd_firmware": status.ssd.firmware,
        "ssd_blocks": status.ssd.blocks,
        "ssd_sector_size": status.ssd.sector_size,
        "hmb_kib": status.hmb_kib,
        "bad_blocks": status.bad_blocks,
        "mended_blocks": status.mended_blocks,
        "unwritable_blocks": list(status.unwritable_blocks),
    }


def _kernel_log() -> list[str] | None:
    try:
        descriptor = os.open(KERNEL_LOG, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    records = bytearray()
    with contextlib.suppress(OSError):  # The end of the log is EAGAIN.
        while record := os.read(descriptor, 8192):
            records += record
    os.close(descriptor)
    found = re.findall(rb"(?m)^\d+,\d+,(\d+),[^;]*;(.*)$", records)
    return [f"[{int(time) / 1e6:.3f}] {nvme.printable(text)}" for time, text in found]
