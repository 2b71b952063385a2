"""What the board scripts share: running Vivado, and the names of images."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple, Self

from dshield.errors import UsageError

BOARDS = Path(__file__).resolve().parent
SIDES = {0: ["dram"], 1: ["host"], 2: ["ssd"], 3: ["host", "ssd", "dram"]}
CORE_MHZ = range(64, 251)
FULL_LINK = "gen3x4"
# A bridge has the core's 128-bit bus at these alone.
LINKS = [FULL_LINK, "gen2x4", "gen3x2"]


class Image(NamedTuple):
    board: str
    stage: int
    kernels: str
    core_mhz: int
    dram: str
    host_link: str
    ssd_link: str

    @classmethod
    def from_environment(cls) -> Self:
        """Read the variables of the make command."""

        def choice(name: str, default: str, allowed: list[str], wanted: str = "") -> str:
            value = os.environ.get(name) or default
            if value not in allowed:
                raise UsageError(f"{name} is {value!r}", f"Use {wanted or ' or '.join(allowed)}.")
            return value

        boards = sorted(path.parent.name for path in BOARDS.glob("*/board.tcl"))
        speeds = f"a whole number from {CORE_MHZ[0]} to {CORE_MHZ[-1]}"
        image = cls(
            choice("BOARD", "zcu106", boards),
            int(choice("STAGE", "3", [str(stage) for stage in SIDES])),
            choice("KERNELS", "rtl", ["rtl", "hls"]),
            int(choice("CORE_MHZ", "250", [str(mhz) for mhz in CORE_MHZ], speeds)),
            choice("DRAM", "yes", ["yes", "no"]),
            choice("HOST_LINK", FULL_LINK, LINKS),
            choice("SSD_LINK", FULL_LINK, LINKS),
        )
        if not image.sides:
            raise UsageError("stage 0 tests the DRAM", "Leave out DRAM=no.")
        return image

    @property
    def name(self) -> str:
        without = "-no-dram" if self.sides != SIDES[self.stage] else ""
        less = "".join(f"-{side}-{link}" for side, link in self.links.items() if link != FULL_LINK)
        return f"{self.board}-stage{self.stage}-{self.kernels}-{self.core_mhz}mhz{without}{less}"

    @property
    def sides(self) -> list[str]:
        """What the core is joined to, each by a part of the vendor's."""
        return [side for side in SIDES[self.stage] if side != "dram" or self.dram == "yes"]

    @property
    def links(self) -> dict[str, str]:
        """The most that each of this stage's bridges offers."""
        both = {"host": self.host_link, "ssd": self.ssd_link}
        return {side: link for side, link in both.items() if side in self.sides}

    @property
    def variables(self) -> str:
        return " ".join(f"{name.upper()}={value}" for name, value in self._asdict().items())


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tcl_word(text: object) -> str:
    return re.sub(r"[^\w/.+-]", lambda match: f"\\u{ord(match[0]):04x}", str(text), flags=re.ASCII)


def find(*programs: str) -> str:
    """Return the first of these editions of Vivado that is installed."""
    for program in programs:
        if found := shutil.which(program):
            return found
    raise UsageError(
        "Vivado is not on PATH",
        "Install AMD Vivado 2025.2 (the free Standard edition, with Zynq UltraScale+ MPSoC) and"
        " source its settings64.sh.",
    )


def run(program: str, script: Path, directory: Path, *arguments: object) -> None:
    log, failure = directory / f"{script.stem}.log", directory / "failure.txt"
    failure.unlink(missing_ok=True)
    command = [program, "-mode", "batch", "-nojournal", "-log", log.name, "-source", str(script)]
    if arguments:
        command += ["-tclargs", *map(str, arguments)]
    if subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, check=False).returncode:
        cause = failure.read_text().strip() if failure.exists() else f"{script.name} failed"
        raise UsageError(cause, f"Vivado's log is {log}.")
