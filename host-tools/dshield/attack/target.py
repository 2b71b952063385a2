"""A simulated computer under attack, worked through the line protocol of card-attack."""

import json
import subprocess
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from dshield import toolchain
from dshield.attack.drive import BLOCK, DRIVE_SIZE, Drive
from dshield.attack.protections import Kind, Protection
from dshield.errors import SimulatorError
from dshield.format.layout import FANOUT, Layout, superblock_blocks

LAYOUT = Layout(DRIVE_SIZE // BLOCK)
_LARGEST_WRITE = 32 * BLOCK


class Reply(NamedTuple):
    status: int  # NVMe's
    buffers: list[bytes]


class Target:
    """Holds a locked volume between steps. Its drive and its captures lie in `directory`."""

    models_memory = True  # so that DMA can be aimed at it, and a probe put on its pins

    def __init__(self, protection: Protection, directory: Path) -> None:
        directory.mkdir()
        self.protection = protection
        self.drive = Drive(directory / "ssd.img")
        self.capture = directory / "ssd-link.pcapng"
        self.host_capture = directory / "host-link.pcapng"
        self.anchored = True
        self._log = directory / "log"
        command = self._command(directory)
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                command,
                cwd=directory,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def _command(self, directory: Path) -> list[str | Path]:
        protection = self.protection
        files = ["--ssd", self.drive.path.name, "--tap", self.capture.name]
        lab = _lab_parameters(directory) if protection.kind is Kind.LAB_CARD else None
        if protection.kind is Kind.CARD:
            files += ["--host-tap", self.host_capture.name]
        return [toolchain.build("card-attack", parameters=lab), *files, *protection.options]

    def close(self) -> None:
        """Let the simulation end, which it does when its input does."""
        with suppress(BrokenPipeError):
            self._process.communicate()

    def ask(self, *words: str | int | bytes) -> Reply:
        assert self._process.stdin and self._process.stdout
        line = " ".join(word.hex() if isinstance(word, bytes) else str(word) for word in words)
        with suppress(BrokenPipeError):
            print(line, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        # Verilator prints a failed assertion where the answer belongs.
        if not answer[:1].isdigit():
            self.close()
            last_words = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise self.failure(answer.strip() or last_words or f"status {self._process.returncode}")
        status, *buffers = answer.strip().split(",")
        return Reply(int(status), [bytes.fromhex(buffer) for buffer in buffers])

    def require(self, *words: str | int | bytes) -> list[bytes]:
        """Do what must work, since no attack stands in its way."""
        reply = self.ask(*words)
        if reply.status:
            raise self.failure(f"{words[0]!s} gave {self.explain(reply.status)}")
        return reply.buffers

    def explain(self, status: int) -> str:
        return f"status {status:03X}h"

    def failure(self, cause: str) -> SimulatorError:
        return SimulatorError(
            f"the simulation of {self.protection.title} failed: {cause}",
            "Run it again with --keep DIRECTORY, and report what is there.",
        )

    def unlock(self) -> int:
        return self.ask("unlock" if self.anchored else "unlock-unanchored").status

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        if status := self.unlock():
            raise self.failure(f"unlock gave {self.explain(status)}")
        yield
        self.require("lock")

    def store(self, block: int, data: bytes) -> None:
        with self.unlocked():
            for at in range(0, len(data), _LARGEST_WRITE):
                self.require("write", block + at // BLOCK, data[at : at + _LARGEST_WRITE])

    # What follows is public: an attacker has it from the description of each format.

    def is_before_trailer(self, block: int) -> bool:
        """Every format here has its data behind its metadata, but the card has copies after it."""
        return not self.protection.has_card or block < LAYOUT.data_start + LAYOUT.data_blocks

    def metadata_of(self, block: int, written: list[int]) -> list[int]:
        """Return where the nonce and tag of `block` lie. A write of it changed `written`."""
        slots = (0, 1) if self.protection.has_card else ()
        return [LAYOUT.node_block(1, block // FANOUT, slot) for slot in slots]

    @property
    def version_blocks(self) -> tuple[int, ...]:
        """The drive blocks that tell how new the volume is."""
        return superblock_blocks(LAYOUT.drive_blocks) if self.protection.has_card else ()


def _lab_parameters(directory: Path) -> Path:
    usual = tomllib.loads((toolchain.source_root() / "hw/parameters.toml").read_text())
    values = (usual | {"lab": True}).items()
    path = directory / "lab.toml"
    path.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in values))
    return path
