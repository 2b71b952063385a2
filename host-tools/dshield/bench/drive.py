"""The real drive under test: which it is, what writing to it would destroy, and its set-up."""

import contextlib
import mmap
import os
import platform
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dshield.bench.job import Range
from dshield.bench.plan import BLOCK
from dshield.bench.results import Json
from dshield.card import Card
from dshield.device import nvme, udev
from dshield.device.vendor import Flag
from dshield.errors import AccessError, DeviceError, DShieldError
from dshield.format import signatures
from dshield.inspect.evidence import Link
from dshield.progress import Progress
from dshield.sizes import format_size
from dshield.volume import namespace

_CHUNK = 1 << 20
_KELVIN = 273
_GET_LOG_PAGE, _SMART_LOG = 0x02, 0x02


@dataclass(frozen=True)
class Drive:
    """A block device, or a file that stands for one."""

    path: Path
    capacity: int
    sector: int
    sysfs: Path | None = None
    controller: nvme.Controller | None = None

    @classmethod
    def find(cls, name: str) -> "Drive":
        path = Path(name).resolve()
        if not path.exists():
            hint = "A card has a block device only while it is unlocked: see `dshield status`."
            raise DeviceError(f"{name} does not exist", hint)
        info = path.stat()
        if stat.S_ISREG(info.st_mode):
            return cls(path, info.st_size, 512)
        number = f"{os.major(info.st_rdev)}:{os.minor(info.st_rdev)}"
        if stat.S_ISBLK(info.st_mode):
            node = (nvme.SYSFS / "dev/block" / number).resolve()
            disk = _whole_disk(node)
            capacity = int(nvme.read_attribute(node / "size")) * 512
            sector = int(nvme.read_attribute(disk / "queue/logical_block_size"))
            return cls(path, capacity, sector, node, nvme.controller_of(disk, name))
        controller = None
        if stat.S_ISCHR(info.st_mode):
            controller = nvme.controller_of((nvme.SYSFS / "dev/char" / number).resolve(), name)
        if not controller:
            raise DeviceError(f"{name} is no drive", "Name one such as /dev/nvme0n1.")
        if not controller.namespace:
            raise DeviceError(f"{name} has no namespace", "If it is a card, unlock it first.")
        return cls.find(str(controller.namespace))

    @property
    def is_card(self) -> bool:
        return bool(self.controller and self.controller.is_card)

    def __str__(self) -> str:
        kind = "a block device" if self.sysfs else "a file"
        if self.controller:
            kind = f"{self.controller.model}, serial {self.controller.serial}"
        return f"{self.path} ({kind}, {format_size(self.capacity)})"

    def require_writable(self) -> None:
        if not os.access(self.path, os.R_OK | os.W_OK):
            raise AccessError(f"no permission to write to {self.path}", "Run as root.")
        self.refuse_if_used()

    def refuse_if_used(self) -> None:
        if self.sysfs:
            namespace.refuse_if_used(nvme.DEV / self.sysfs.name)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keep anyone from mounting it meanwhile, and udev from adding reads to the jobs'."""
        with contextlib.ExitStack() as stack:
            if self.sysfs:
                stack.enter_context(udev.kept_off(nvme.DEV / _whole_disk(self.sysfs).name))
                stack.callback(os.close, os.open(self.path, os.O_RDONLY | os.O_EXCL))
            yield

    def contents(self, ranges: Sequence[Range]) -> str | None:
        """Name what it holds. None means that its start and all of `ranges` are zeros."""
        with self.path.open("rb", buffering=0) as file:
            start = file.read(_CHUNK)
        if any(start):
            found = signatures.identify(lambda block: start[block * BLOCK :][:BLOCK])
            return "data" if found.startswith("no ") else found
        zeros, done, total = bytes(_CHUNK), 0, sum(part.length for part in ranges)
        descriptor = os.open(self.path, os.O_RDONLY | (os.O_DIRECT if self.sysfs else 0))
        with (
            os.fdopen(descriptor, "rb", buffering=0),
            mmap.mmap(-1, _CHUNK) as buffer,
            Progress("checking that the range is empty") as progress,
        ):
            for part in ranges:
                for offset in range(part.offset, part.end, _CHUNK):
                    length = min(os.preadv(descriptor, [buffer], offset), part.end - offset)
                    if buffer[:length] != zeros[:length]:
                        return f"data near byte {offset}"
                    done += length
                    progress.update(done / total)
        return None

    def counters(self) -> dict[str, int] | None:
        if not (self.controller and self.is_card):
            return None
        with Card(self.controller) as card:
            return card.counters()

    def setup(self) -> Json:
        cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        host = {"cpu": cpu and cpu[1], "cpus": os.cpu_count(), "kernel": platform.release()}
        ssd: Json = {"model": None if self.sysfs else "a file", "size_bytes": self.capacity}
        found = {"device": str(self.path), "host": host, "ssd": ssd, "card": None}
        if not self.controller:
            return found
        pci = self.controller.sysfs / "device"
        speed, width = (nvme.read_attribute(pci / f"current_link_{n}") for n in ("speed", "width"))
        link = f"{speed.removesuffix(' PCIe')} x{width}" if speed else None
        if not self.is_card:
            firmware = nvme.read_attribute(self.controller.sysfs / "firmware_rev")
            ssd |= {"model": self.controller.model, "serial": self.controller.serial}
            return found | {"ssd": ssd | {"firmware": firmware}, "host_link": link}
        with Card(self.controller) as card:
            status = card.status()
        ssd = {
            "model": status.ssd.model,
            "serial": status.ssd.serial,
            "firmware": status.ssd.firmware,
            "size_bytes": status.ssd.blocks * BLOCK,
        }
        about = {
            "model": self.controller.model,
            "firmware": nvme.read_attribute(self.controller.sysfs / "firmware_rev"),
            "mode": "pro" if Flag.PRO in status.flags else "basic",
            "host_memory_buffer_bytes": status.hmb_kib << 10,
            "table_bytes": status.hmb_kib << 10,
            "lab_rung": status.lab_rung or None,
            "ssd_link": str(Link.from_bridge(status.ssd_link)),
        }
        return found | {"ssd": ssd, "card": about, "host_link": link}

    def temperature(self) -> int | None:
        """The SSD's, in degrees Celsius."""
        if not self.controller:
            return None
        try:
            if self.is_card:
                with Card(self.controller) as card:
                    kelvin = card.status().ssd.temperature_kelvin
            else:
                with contextlib.closing(nvme.AdminQueue(self.controller)) as queue:
                    log = queue.command(
                        _GET_LOG_PAGE, nsid=0xFFFFFFFF, cdw10=127 << 16 | _SMART_LOG, receive=512
                    )
                kelvin = int.from_bytes(log[1:3], "little")
        except DShieldError:
            return None
        return kelvin - _KELVIN if kelvin else None


def _whole_disk(node: Path) -> Path:
    return node.parent if (node / "partition").exists() else node


def covering(ranges: Iterable[Range], drive: Drive) -> list[Range]:
    """The fewest ranges of whole sectors that cover `ranges`."""
    merged: list[Range] = []
    for part in sorted(ranges, key=lambda part: part.offset):
        start, end = part.offset - part.offset % drive.sector, part.end - part.end % drive.sector
        if merged and start <= merged[-1].end:
            last = merged.pop()
            start, end = last.offset, max(last.end, end)
        merged.append(Range(start, end - start))
    return merged
