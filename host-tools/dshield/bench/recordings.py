"""Block traces of real programs. Each is recorded in the guest when first needed, and kept."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from dshield.bench.record import Io
from dshield.bench.results import Json
from dshield.errors import SimulatorError
from dshield.progress import Progress
from dshield.toolchain.cache import entry

_GUEST = Path(__file__).with_name("guest")
_ISSUED = re.compile(r"block_rq_issue: \S+ (\w+) \d+ \(.*?\) (\d+) \+ (\d+)")
_KINDS = {"R": "read", "W": "write", "D": "trim"}
_SECTOR = 512


def recorded(
    program: str, words: Sequence[str], size: int, prepare: Callable[[Path], None] = lambda _: None
) -> Json:
    """Return the JSON that a program of guest/ prints, on a bare SSD of `size` bytes."""

    def fill(path: Path) -> None:
        share = path / "share"
        share.mkdir()
        prepare(share)
        command = [sys.executable, "-m", "dshield", "sim", "--no-driver", "--no-udev", "--no-card"]
        command += ["--ssd-model", "qemu", "--sector-size", "4096", "--size", str(size)]
        command += ["--", "python3", "-m", f"dshield.bench.guest.{program}", *words]
        with (
            Progress(f"recording {program} in the guest, once"),
            (path / "recording.json").open("w") as output,
            (path / "log").open("w") as log,
        ):
            status = subprocess.call(
                command, cwd=share, stdin=subprocess.DEVNULL, stdout=output, stderr=log
            )
        if status:
            raise SimulatorError(f"{program} failed in the guest", f"See {path / 'log'}.")
        shutil.rmtree(share)

    sources = [(_GUEST / f"{name}.py").read_text() for name in (program, "block_trace")]
    kept = entry("recordings", (sources, words, size), fill, keep=4)
    printed: Json = json.loads((kept / "recording.json").read_text())
    return printed


def requests(events: Iterable[str]) -> Iterator[Io]:
    """Turn Linux's trace events into I/O."""
    for match in filter(None, map(_ISSUED.search, events)):
        flags, offset, length = match[1], int(match[2]) * _SECTOR, int(match[3]) * _SECTOR
        if flags.startswith("F"):
            yield Io("flush", 0, 0)
        kind, rest = flags.lstrip("F")[:1], flags.lstrip("F")[1:]
        if length and kind in _KINDS:
            yield Io(_KINDS[kind], offset, length, fua=kind == "W" and "F" in rest)
