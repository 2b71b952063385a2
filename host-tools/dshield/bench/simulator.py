"""Drives card-bench, which plays I/O through the card's RTL and on the bare SSD model."""

import hashlib
import json
import os
import subprocess
import tempfile
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dshield import toolchain
from dshield.bench.record import Io
from dshield.bench.results import Json
from dshield.errors import SimulatorError, UsageError
from dshield.format.layout import BLOCK_SIZE, Layout
from dshield.format.table import default_table_bytes, whole_table_bytes
from dshield.progress import Progress
from dshield.sizes import format_size

REFERENCE_SIZE = 512 << 30
DEEPEST_QUEUE = 1023
FULL_RUNG = 5
_SMALLEST_SIZE, _LARGEST_SIZE = 32 << 20, 16383 << 30
HOST_MEMORY = 32 << 30
LINUX_HMB = 128 << 20
_LEAST_TABLE = 1 << 20


class Span(NamedTuple):
    """The bytes that a job would range over if it went on."""

    offset: int
    length: int
    random: bool


@dataclass(frozen=True)
class Simulator:
    ssd_model: str = "znand"
    size: int = REFERENCE_SIZE
    mode: str = "pro"
    table_size: int | None = None  # what dshield.ko lends; the default is as in `unlock`
    hmb: int | None = None  # there is no module, and Linux grants so much
    bridge_depth: int | None = None
    rung: int | None = None
    parameters: Path | None = None  # the default is $DSHIELD_PARAMETERS
    start: str = "steady"
    fast: bool = False  # the same results, from a build that takes longer to make

    @cached_property
    def program(self) -> Path:
        target = "card-bench-fast" if self.fast else "card-bench"
        return toolchain.build(target, parameters=self.parameters)

    @cached_property
    def build(self) -> str:
        """Names everything that decides a result: the RTL, the models and the firmware."""
        firmware = self.program.with_name("firmware.hex")
        return hashlib.sha256(self.program.read_bytes() + firmware.read_bytes()).hexdigest()[:12]

    @cached_property
    def card_parameters(self) -> Json:
        overrides = self.parameters or os.environ.get("DSHIELD_PARAMETERS")
        values: Json = {}
        for path in filter(None, (toolchain.source_root() / "hw/parameters.toml", overrides)):
            try:
                values |= tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
            except ValueError as error:
                raise UsageError(
                    f"{path}: {error}", "Compare it with hw/parameters.toml."
                ) from None
        return values

    @property
    def is_usual(self) -> bool:
        """Whether this is the set-up that the targets are stated for."""
        return self == Simulator(self.ssd_model, parameters=self.parameters, fast=self.fast)

    @property
    def table_bytes(self) -> int:
        """What the host offers for the table. The lower rungs have none."""
        if self.mode == "basic" or (self.rung or FULL_RUNG) != FULL_RUNG:
            return 0
        blocks = self.size // BLOCK_SIZE
        size = self.hmb or self.table_size or default_table_bytes(blocks, HOST_MEMORY)
        return min(size - size % BLOCK_SIZE, whole_table_bytes(blocks))

    def options(self) -> list[str]:
        lab = self.card_parameters["lab"]
        if self.rung and not lab:
            raise UsageError(
                "only a lab build has rungs", "Name a file with `lab = true` in DSHIELD_PARAMETERS."
            )
        words = ["--ssd-model", self.ssd_model, "--size", self.size, "--mode", self.mode]
        if self.hmb:
            words += ["--hmb", max(self.table_bytes, _LEAST_TABLE)]
        else:
            words += ["--hmb", 0, "--table-size", self.table_bytes]
        words += ["--bridge-depth", self.bridge_depth] if self.bridge_depth else []
        words += ["--rung", (self.rung or FULL_RUNG) if lab else 0]
        return [str(word) for word in (*words, "--start", self.start)]

    def capacity(self) -> int:
        """The volume's bytes. It checks the set-up too, and needs no build."""
        self.options()
        if not _SMALLEST_SIZE <= self.size <= _LARGEST_SIZE:
            raise UsageError("--size must be 32M to 16383G", "Leave it out for 512G.")
        sizes = {"--table-size": self.table_size, "--hmb": self.hmb}
        if None not in sizes.values():
            raise UsageError("give --table-size or --hmb", "The card uses one memory at a time.")
        for flag, size in sizes.items():
            if self.mode == "pro" and size is not None and size < _LEAST_TABLE:
                raise UsageError(
                    f"{flag} is {format_size(size)}, and the bench takes no less than 1 MiB",
                    "Write 128M for 128 MiB, or pass --mode basic for none.",
                )
        return Layout(self.size // BLOCK_SIZE).data_blocks * BLOCK_SIZE

    def run(self, words: Sequence[str], activity: str) -> Json:
        with Progress(f"simulating {activity}") as progress:
            played: Json = json.loads(self._call([*words, "--progress"], progress))
        return played

    def replay(
        self,
        ios: Iterable[Io],
        activity: str,
        *,
        depth: int,
        span: Span | None = None,
        only: str = "both",
    ) -> Json:
        with tempfile.TemporaryDirectory(prefix="dshield-bench-") as scratch:
            path = Path(scratch, "job")
            write_list(path, ios, depth=depth, span=span)
            return self.run([str(path), "--only", only], activity)

    def _call(self, words: Sequence[str], progress: Progress) -> str:
        """Return what the program prints."""
        options = self.options()
        lines = []
        with subprocess.Popen(
            [self.program, *options, *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            assert process.stdout
            try:
                for line in process.stdout:
                    if not line.startswith("progress "):
                        lines.append(line)
                    elif line.split()[1] == "card":
                        progress.update(int(line.split()[2]) / int(line.split()[3]))
            except BaseException:
                process.kill()
                raise
        output = "".join(lines)
        if not process.returncode:
            return output
        # What the card's console last said comes first, and then the cause.
        console, _, cause = output.rpartition(f"{self.program.name}: ")
        if process.returncode == 1:
            raise UsageError(cause.strip(), "See `dshield bench --help`.")
        said = f"{cause or f'status {process.returncode}'}\n{console}".splitlines()
        told = "; ".join(filter(None, map(str.strip, said)))
        raise SimulatorError(f"the simulation failed: {told}", "Please report it, with the job.")


def write_list(
    path: Path,
    ios: Iterable[Io],
    *,
    depth: int,
    group: int = 0,
    runtime_us: int = 0,
    pacing: Iterable[str] = (),
    span: Span | None = None,
) -> None:
    """Write one job in card-bench's format. A flush waits for the I/O before it."""
    with path.open("w") as file:
        file.write(f"depth {depth}\ngroup {group}\n")
        if runtime_us:
            file.write(f"runtime {runtime_us}\n")
        file.writelines(f"{line}\n" for line in pacing)
        if span:
            order = "random" if span.random else "sequential"
            file.write(f"span {span.offset} {span.length} {order}\n")
        for io in ios:
            if io.kind == "flush":
                file.write("wait\nflush\nwait\n")
            else:
                file.write(f"{io.kind} {io.offset} {io.length}{' fua' * io.fua}\n")
