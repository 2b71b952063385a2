"""One card of a Machine, driven through the `dshield` command as a user would."""

import hashlib
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from dshield.image import Layout

BLOCK = 4096
CHEAP_KEY = "--pbkdf-memory 32 --pbkdf-force-iterations 1"


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


class Volume:
    """`image` is the file in the machine's directory that the card's SSD holds."""

    def __init__(self, machine, controller="/dev/nvme0", image="ssd.img"):
        self.machine = machine
        self.run = machine.run
        self.controller = controller
        self.disk = f"{controller}n1"
        self.sysfs = f"/sys/class/nvme/{Path(controller).name}"
        self._image = machine.directory / image
        (machine.directory / "key").write_text("correct horse battery staple")

    def format(self, options=""):
        """Make an empty, locked volume, whatever an earlier test left."""
        self.run(f"! findmnt -S {self.disk} || umount {self.disk}")
        if self.status()["state"] in ("unlocked", "read-only"):
            self.dshield("lock", "--force")
        return self.dshield("format", f"--key-file key --batch-mode {CHEAP_KEY} {options}")

    def dshield(self, command, options="", status=0):
        return self.machine.dshield(f"{command} {self.controller} {options}", status)

    def unlock(self, options="", status=0):
        return self.dshield("unlock", f"--key-file key {options}", status)

    def lock(self):
        self.dshield("lock")

    def sync(self):
        """After a Flush alone, a block may be durable only in the journal."""
        self.run(f"nvme admin-passthru {self.controller} --opcode=0xD4")

    def checkpoint(self):
        self.run(f"nvme admin-passthru {self.controller} --opcode=0xC8")

    def status(self):
        return self.dshield("status", "--json").json()

    def counters(self):
        return self.dshield("counters", "--json").json()

    def keepers(self):
        """The ids of the processes that keep this card's anchor fresh."""
        lock = f"/run/dshield/{self.status()['uuid']}-*.keeper*"
        held = self.run(f"find /proc/[0-9]*/fd -lname '{lock}'", status=None)
        return [Path(line).parts[2] for line in held.stdout.split()]

    @contextmanager
    def keeper_paused(self):
        """Its commands show in the counters, the trace and the tap."""
        wait_until(self.keepers)
        (keeper,) = self.keepers()
        try:
            self.run(f"kill -STOP {keeper}")
            # It stops only when the card has answered its last command.
            wait_until(lambda: "(stopped)" in self.run(f"cat /proc/{keeper}/status").stdout)
            yield
        finally:
            self.run(f"kill -CONT {keeper}")

    def inject(self, fault):
        return self.machine.inject(fault, card=int(self.controller.removeprefix("/dev/nvme")))

    def wait_for_state(self, state):
        deadline = time.monotonic() + 300
        while (now := self.status()["state"]) != state:
            assert time.monotonic() < deadline, f"still {now}, not {state}"
            time.sleep(0.2)

    def drive_block(self, block):
        """Where the volume's `block` lies on the SSD."""
        return self.layout.data_start + block

    @property
    def layout(self):
        """Of a volume that was formatted on this SSD."""
        return Layout(self.image.stat().st_size // BLOCK)

    def overwrite(self, block, data):
        """Change the SSD's own `block`, behind the card's back."""
        with self.image.open("r+b") as file:
            os.pwrite(file.fileno(), data, block * BLOCK)

    def blocks(self):
        return int(self.run(f"blockdev --getsize64 {self.disk}").stdout) // BLOCK

    def write(self, block, data):
        (self.machine.directory / "block.in").write_bytes(data)
        self.run(
            f"dd if=block.in of={self.disk} bs=1M seek={block * BLOCK} "
            "oflag=direct,seek_bytes iflag=fullblock conv=fsync"
        )

    def read(self, block, count=1):
        """Return the blocks, or None if they give an I/O error."""
        result = self.run(
            f"dd if={self.disk} of=block.out bs=1M skip={block * BLOCK} count={count * BLOCK} "
            "iflag=direct,skip_bytes,count_bytes",
            status=None,
        )
        if result.status:
            assert "Input/output error" in result.stderr
            return None
        return (self.machine.directory / "block.out").read_bytes()

    @property
    def image(self):
        self.machine.require_simulator()
        return self._image

    def ciphertext(self, block):
        with self.image.open("rb") as file:
            return os.pread(file.fileno(), BLOCK, self.drive_block(block) * BLOCK)

    def save_image(self, name):
        """Return a copy of the SSD's content."""
        copy = self.image.with_name(name)
        subprocess.run(["cp", "--sparse=always", self.image, copy], check=True)
        return copy

    def restore_image(self, copy):
        """Put an older content back, in place, under the locked card. For small SSDs."""
        with copy.open("rb") as source, self.image.open("r+b") as target:
            shutil.copyfileobj(source, target)


def stored_extents(image):
    """Yield the offset and content of each part of a sparse file that is not a hole."""
    with image.open("rb") as file:
        end = 0
        while True:
            try:
                start = os.lseek(file.fileno(), end, os.SEEK_DATA)
            except OSError:
                return
            end = os.lseek(file.fileno(), start, os.SEEK_HOLE)
            yield start, os.pread(file.fileno(), end - start, start)


def stored_blocks(image):
    """Return a hash of each block of `image` that is not all zeros, by its offset."""
    return {
        start + at: hashlib.sha256(data[at : at + BLOCK]).digest()
        for start, data in stored_extents(image)
        for at in range(0, len(data), BLOCK)
        if data[at : at + BLOCK].strip(b"\0")
    }
