"""A mock of the vendor commands, for quick tests of the host's side and for cutting it short.

It moves no data. The tests in tests/system run the same host code against the real card.
"""

import os
import struct
import subprocess
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from volume_writer import BLOCK, Format1Writer, VolumeWriter, read_at, write_at

from dshield.device.nvme import CommandError

PARAMETERS = struct.Struct("<32s32s16sQII16sQI")
OWN_ANCHOR = struct.Struct("<224x16sQI")
SUPERBLOCK = struct.Struct("<8sII16sQQ16s32sQQQ")
NO_ANCHOR = (bytes(16), 0, 0)
AFTER_CRASH, NEEDS_ANCHOR, JOURNAL, MIGRATED, OFFERS_LARGE_SECTORS = 2, 8, 1 << 12, 1 << 13, 1 << 15
EARLIER_KEY, WRITES_NOTHING = 1 << 16, 1 << 17


class PowerCut(BaseException):
    """Nothing that the host does after this reaches the card or the disk."""


class MockCard:
    def __init__(self, image, sysfs, disk):
        self.image, self.sysfs, self.disk = image, sysfs, disk
        self.has_ssd, self.atomic, self.model = True, True, b"Mock SSD"
        self.sector_size, self.offers_large_sectors, self.assumes_atomic = 512, False, False
        self.damage, self.replay_progress, self.bad, self.unwritable_blocks = None, (0, 0), 0, []
        self.discards, self.ignores_discards = True, False
        self.opcodes, self.counter_value = [], 0
        self.unwritable, self.fails_after_writing = set(), False  # Of the header's copies.
        self.unwritable_parts = {0, 1}  # Of each such copy: the header, and the key list.
        # Blocks that lie under the earlier key, those that cannot be read, and those rewritten.
        self.earlier_blocks, self.unreadable, self.resealed_blocks = set(), set(), []
        self.power_cycle()

    def power_cycle(self):
        self.writer, self.state, self.flags, self.reason = None, 2, 0, 0
        self.uuid, self.point, self.generation = bytes(16), NO_ANCHOR, 0
        self.steps_left, self.tears = None, False
        self.label = self.resealed = self.drive_blocks = 0
        self._detach()

    def lose_ssd(self):
        """The key goes, and the last flushed place stays."""
        self.writer, self.state, self.reason = None, 2, 2
        self._detach()

    def step(self):
        """Counts one lasting change, and cuts the power when none are left."""
        if self.steps_left is not None:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise PowerCut

    def command(self, opcode, *, cdw10=0, cdw11=0, cdw12=0, send=b"", receive=0, timeout_s=0):
        self.opcodes.append(opcode)
        if opcode == 0xC2:
            return self._status()
        if opcode == 0xC6:
            return self.counter_value.to_bytes(8, "little") * 128
        if opcode == 0xCE:  # Any block may hold data.
            blocks = self.writer.data_blocks
            return struct.pack("<QI4xQII", blocks, 1, 0, blocks, 1).ljust(BLOCK, b"\0")
        header = self._headers(cdw12)[cdw10] + cdw11 if opcode in (0xC9, 0xCA) else None
        if opcode == 0xCA:
            return read_at(self.image, header)
        if opcode == 0xD6:
            return self._earlier_ranges(cdw10, cdw11)
        if opcode == 0xC9 and self.flags & WRITES_NOTHING:
            raise CommandError("mock", opcode, 0x702)
        if opcode == 0xC9 and cdw10 in self.unwritable and cdw11 in self.unwritable_parts:
            if self.fails_after_writing:
                write_at(self.image, header, send)
            raise CommandError("mock", opcode, 0x706)
        if opcode == 0xC9 and self.steps_left == 0 and self.tears:
            write_at(self.image, header, send[:512])
        self.step()
        handlers = {
            0xC9: lambda: write_at(self.image, header, send),
            0xC1: lambda: self._format(*PARAMETERS.unpack_from(send)),
            0xC5: lambda: self._recover(
                OWN_ANCHOR.unpack_from(send), *PARAMETERS.unpack_from(send)
            ),
            0xC0: lambda: self._start(cdw10),
            0xC8: lambda: self._checkpoint(clean=0),
            0xD4: lambda: self._checkpoint(clean=0),
            0xD8: self._use_large_sectors,
            0xC4: self._lock,
            0xD5: lambda: self._change_key(*struct.unpack_from("<32s128xI", send)),
            0xDC: self._drop_key,
            0xE4: self._grow,
            0xCC: lambda: 0 if self.ignores_discards else self._zero(cdw10, cdw11),
            0xD0: lambda: self._zero(cdw10, cdw11),
        }
        if status := handlers[opcode]():
            raise CommandError("mock", opcode, status)
        return b""

    def claim(self): ...
    def release(self): ...
    def rescan(self): ...
    def close(self): ...

    def _headers(self, drive_blocks=0):
        return 0, 1024, (drive_blocks or self.image.stat().st_size // BLOCK) - 64

    def _status(self):
        formatted = any(read_at(self.image, at).startswith(b"DSHIELD\0") for at in self._headers())
        state = 0 if not self.has_ssd else self.state if formatted or self.writer else 1
        flags = self.flags | self.atomic << 5 | self.discards << 6
        flags |= OFFERS_LARGE_SECTORS * self.offers_large_sectors
        flags |= JOURNAL * bool(self.writer and not (self.atomic or self.assumes_atomic))
        status = bytearray(512)
        struct.pack_into(
            *("<4s5IQQ16s16sQII", status, 0),
            *(b"DSHD", 1, state, self.reason, flags, int(not self.has_ssd)),
            *(self.image.stat().st_size // BLOCK, self.writer.data_blocks if self.writer else 0),
            *(self.uuid, *self.point, self.sector_size),
        )
        struct.pack_into("<3I", status, 112, 2, *self.replay_progress)
        struct.pack_into("40s20s", status, 128, self.model.ljust(40), b"SSD-0042")
        struct.pack_into("<3I", status, 200, self.bad, 0, len(self.unwritable_blocks))
        struct.pack_into("<I4xQ", status, 224, *(self.damage or (0, 0)))
        struct.pack_into("<IIQ", status, 240, self.label, self.resealed, self.drive_blocks)
        struct.pack_into("<16I", status, 256, *[*self.unwritable_blocks, *[0] * 16][:16])
        return bytes(status)

    def _use_large_sectors(self):
        self.sector_size, self.offers_large_sectors, self.atomic = 4096, False, True

    def _zero(self, first_mib, mib):
        start = first_mib << 20
        if (size := min(mib << 20, self.image.stat().st_size - start)) > 0:
            subprocess.run(["fallocate", "-p", f"-o{start}", f"-l{size}", self.image], check=True)

    def _checkpoint(self, *, clean):
        """As if something had been written since the last."""
        self.writer.unlock_id, self.writer.sequence = self.point[0], self.point[1] + 1
        self.point, self.generation = (self.point[0], self.point[1] + 1, clean), self.generation + 1
        flags = clean | bool(self.flags & NEEDS_ANCHOR) << 1 | bool(self.flags & MIGRATED) << 2
        flags |= bool(self.flags & EARLIER_KEY) << 4
        self.writer.key_label, self.drive_blocks = self.label, self.writer.drive_blocks
        self.writer.superblock(flags=flags, generation=self.generation)

    def _format(self, key, _random, uuid, blocks, flags, *_):
        if self.writer:
            return 0x702
        self.writer, self.uuid = VolumeWriter(self.image, key, blocks, uuid), uuid
        self.point, self.assumes_atomic = (os.urandom(16), 0, 0), bool(flags & 8)
        self.flags, self.label = NEEDS_ANCHOR * bool(flags & 4), 0
        return self._lock()

    def _open_superblock(self, key, blocks):
        for copy, header in enumerate(self._headers(blocks)):
            raw, associated = read_at(self.image, header + 32), struct.pack("<QQ", copy, 7)
            with suppress(InvalidTag):
                return AESGCM(key).decrypt(raw[4064:4076], raw[:4064] + raw[4080:], associated)
        return None

    def _recover(self, own, key, _random, uuid, blocks, flags, _rung, *anchor):
        if self.writer:
            return 0x702
        if not (body := self._open_superblock(key, blocks)):
            return 0x703
        fields = SUPERBLOCK.unpack_from(body)
        if fields[2] & 16 and not flags & 16:
            return 0x703
        _, version, stored, self.uuid, blocks, self.generation, unlock_id, root, *_, horizon = (
            fields
        )
        self.point = (unlock_id, horizon if version > 1 else self.generation, stored & 1)
        history = [self.point[:2], *struct.iter_unpack("<16sQ", body[256:1768])]
        if not flags & 2:
            for bit, (name, place, _) in ((1, anchor), (128, own)):
                if flags & bit and dict(history).get(name, -1) < place:
                    return 0x704 if self.point[1] < place or name in dict(history) else 0x70A
            if not flags & 1 and stored & 2:
                return 0x705
            if self.damage:
                return 0x70D
        migrated = version == 1 or bool(stored & 4)
        self.writer, self.state = VolumeWriter(self.image, key, blocks, uuid), 3
        if migrated:
            self.writer.keep_tree_of(Format1Writer(self.image, key, blocks))
        self.writer.root, self.writer.history = root, history
        self.flags = AFTER_CRASH * (not stored & 1) | MIGRATED * migrated
        self.flags |= NEEDS_ANCHOR * bool(stored & 2 or flags & 4)
        self.flags |= EARLIER_KEY * bool(stored & 16) | WRITES_NOTHING * bool(flags & 32)
        self.label, self.resealed = int.from_bytes(body[136:140], "little"), 0
        if flags & 32:
            return 0
        self.point = (os.urandom(16), self.point[1], 0)
        return self._checkpoint(clean=0)

    def _change_key(self, key, label):
        if label == self.label:
            return 0
        if not self.writer or self.flags & EARLIER_KEY:
            return 0x702
        self.writer.cipher, self.label, self.resealed = AESGCM(key), label, 0
        self.flags |= EARLIER_KEY
        return self._checkpoint(clean=0)

    def _earlier_ranges(self, first, given_up):
        found = sorted(block for block in self.earlier_blocks if block >= first)[:100]
        following = found[-1] + 1 if len(found) == 100 else self.writer.data_blocks
        if given_up <= self.resealed:
            self.resealed = max(self.resealed, found[0] if found else following)
        rows = b"".join(struct.pack("<QII", block, 1, 1) for block in found)
        return struct.pack("<QI4x", following, len(found)) + rows

    def io_command(self, _disk, opcode, dwords, _data):
        blocks = set(range(dwords[0], dwords[0] + dwords[2] + 1))
        if opcode == 0x02:
            return 0x281 if blocks & self.unreadable else 0
        self.resealed_blocks += sorted(blocks & self.earlier_blocks)
        self.earlier_blocks -= blocks
        return 0

    def _drop_key(self):
        if self.flags & EARLIER_KEY and self.resealed != self.writer.data_blocks:
            return 0x702
        self.flags &= ~EARLIER_KEY
        return self._checkpoint(clean=0)

    def _grow(self):
        """Only its size: the mock keeps no tree."""
        write_at(self.image, self.writer.drive_blocks - 64, bytes(64 * BLOCK))
        self.writer.drive_blocks = self.image.stat().st_size // BLOCK
        return self._lock()

    def _start(self, basic):
        if self.state != 3:
            return 0x702
        self.state, self.flags = 5 if self.flags & WRITES_NOTHING else 4, self.flags | (not basic)
        (self.sysfs / self.disk.name).mkdir()
        self.disk.touch()
        return 0

    def _lock(self):
        if not self.writer:
            return 0x702
        if not self.flags & WRITES_NOTHING:
            self._checkpoint(clean=1)
        self.flags &= ~WRITES_NOTHING
        self.writer, self.state, self.reason = None, 2, 1
        self._detach()
        return 0

    def _detach(self):
        if self.disk.exists():
            (self.sysfs / self.disk.name).rmdir()
            self.disk.unlink()
