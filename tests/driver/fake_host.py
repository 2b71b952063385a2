"""A sysfs tree and a /dev of plain files, with one healthy card in them."""

import struct
import time

from dshield import registers
from dshield.device import diagnostics, nvme

ADDRESS = "0000:01:00.0"
GEN3_X4 = 1 << 12 | 1 << 11 | 2 << 1
UP = 1 << 6
BAR_STARTS = [0xFE000000, 0, 0xFE020000, 0, 0xFE040000, 0]


class FakeHost:
    def __init__(self, root):
        self.root = root
        self.port = root / "sys/devices/pci0000:00/0000:00:1c.0"
        self.function = self.port / ADDRESS
        self.controller = self.function / "nvme/nvme0"
        self.log = root / "kmsg"
        self.bar = bytearray(registers.BAR_SIZE)
        self.status = {"version": 1, "state": 2, "reason": 0, "flags": 0, "step": 0}
        self.ssd_link = GEN3_X4
        # Each link's states, a second apart, and the answer to each part of Diagnose.
        self.histories = [[0, 0x10 | UP], [0, 0x10 | UP]]
        self.reports = {2: b"", 3: b"", 4: struct.pack("<3I", 0, 4, GEN3_X4)}
        self.interrupts, self.interrupting = root / "interrupts", True
        self.interrupts.write_text("")

        self.put(self.port, max_link_speed="8.0 GT/s PCIe", max_link_width=16)
        self.put(self.function, vendor=nvme.PCI_ID[0], device=nvme.PCI_ID[1])
        self.put(self.function, current_link_speed="8.0 GT/s PCIe", current_link_width=4)
        self.put(self.controller, model="D-Shield", serial="1", address=ADDRESS, state="live")
        self.assign_bars(BAR_STARTS)
        for folder in (self.function / "dshield/dshield0", root / "dev", root / "drivers/nvme"):
            folder.mkdir(parents=True)
        for link, target in {
            root / "sys/bus/pci/devices" / ADDRESS: self.function,
            root / "sys/class/nvme/nvme0": self.controller,
            self.controller / "device": self.function,
            self.function / "driver": root / "drivers/nvme",
        }.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
        self.log.touch()
        self.set(magic=0x44485344, version=1, host_link=GEN3_X4, ssd_link=GEN3_X4)

    @staticmethod
    def put(folder, **attributes):
        folder.mkdir(parents=True, exist_ok=True)
        for name, value in attributes.items():
            (folder / name).write_text(f"{value}\n")

    def assign_bars(self, starts):
        self.put(self.function, resource="\n".join(f"{start:#x} 0x0 0x0" for start in starts))
        header = struct.pack("<HHH10x6I", 0x1234, 0xD5D1, 6, *starts)
        (self.function / "config").write_bytes(header)

    def set(self, **values):
        """Change registers, by name."""
        for name, value in values.items():
            register = registers.by_name()[name]
            struct.pack_into("<Q" if register.size == 8 else "<I", self.bar, register.offset, value)
        (self.root / "dev/dshield0_user").write_bytes(self.bar)
        for block in registers.blocks().values():
            window = self.bar[block.offset : block.offset + block.size]
            (self.root / f"dev/dshield0_{block.name}").write_bytes(window)

    def say(self, line):
        with self.log.open("a") as log:
            log.write(f"3,1,5000000,-;{line}\n")

    def _diagnose(self, part, seed):
        if part != 1:
            return self.reports.get(part, diagnostics.pattern(seed))
        second, lengths = 250_000_000, [len(states) for states in self.histories]
        rows = [
            state << 48 | n * second
            for states in self.histories
            for n, state in enumerate([*states, *[0] * (64 - len(states))])
        ]
        return struct.pack("<Q2I128Q", max(lengths) * second, *lengths, *rows)

    def command(self, opcode, receive=0, cdw10=0, cdw11=0, **_):
        """The admin queue."""
        count = time.monotonic_ns() * self.interrupting
        self.interrupts.write_text(f" 24:  7 {count}  PCI-MSIX-{ADDRESS}  0-edge  nvme0q0\n")
        if opcode in (0xE1, 0xE2):
            return self._diagnose(cdw10, cdw11).ljust(receive, b"\0")[:receive]
        if opcode == 0xC6:
            return bytes(self.bar[0x1000 : 0x1000 + receive])
        reply = bytearray(receive)
        struct.pack_into("<4s5I", reply, 0, b"DSHD", *self.status.values())
        struct.pack_into("<II", reply, 96, GEN3_X4, self.ssd_link)
        struct.pack_into("40s20s", reply, 128, b"SSD \x1b[2J", b"SERIAL-77")
        return bytes(reply)

    def claim(self):
        pass

    def close(self):
        pass
