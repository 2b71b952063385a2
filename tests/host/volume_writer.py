"""Writes volumes as docs/format.md says, with none of the reader's code, to test the reader."""

import os
import struct

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

BLOCK = 4096
STORED, ZEROS, LOST = 2, 4, 8


def flag_entry(flags):
    return bytes(12) + struct.pack("<I", flags) + bytes(16)


def pattern(block, version=0):
    return struct.pack("<QQ", block, version + 1) * (BLOCK // 16)


def read_at(path, block):
    with path.open("rb") as file:
        file.seek(block * BLOCK)
        return file.read(BLOCK)


def write_at(path, block, data):
    with path.open("r+b") as file:
        file.seek(block * BLOCK)
        file.write(data)


def blank_image(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


class VolumeWriter:
    def __init__(self, path, key, drive_blocks, uuid=bytes(16)):
        self.path, self.drive_blocks, self.uuid = path, drive_blocks, uuid
        self.cipher, self.key_flag = AESGCM(key), 0
        self.root, self.history, self.key_label = flag_entry(ZEROS), [], 0
        self.unlock_id, self.sequence, self.journal = os.urandom(16), 0, 0
        # Close to where its three low bytes carry.
        self.nonce = int.from_bytes(os.urandom(8), "little") << 24 | 0xFFFFF8
        self.lay_out()

    def lay_out(self):
        size, self.interleaved = self.drive_blocks, False
        self.log_blocks = max(size // 400, 256)
        self.journal_blocks = max(
            n for n in (128 << k for k in range(7)) if n <= max(size >> 8, 128)
        )
        self.spare_blocks = sorted((16, size >> 16, 1024))[1]
        self.journal_start = 1280 + self.log_blocks
        self.spare_start = self.journal_start + self.journal_blocks
        room = size - 1280 - 2 * self.log_blocks - self.journal_blocks - self.spare_blocks - 339
        self.data_blocks = room * 8128 // 8257 & ~255
        self.lay_out_tree(self.spare_start + self.spare_blocks)
        end = self.data_start + self.data_blocks
        for level in range(2, self.top + 1):
            self.mirror_start[level], end = end, end + 2 * self.nodes[level]
        self.log_start = (1280, end)

    def lay_out_tree(self, start):
        self.level_start, self.mirror_start, self.nodes, self.top = {}, {}, {0: self.data_blocks}, 0
        while self.nodes[self.top] != 1:
            self.top += 1
            self.nodes[self.top] = (self.nodes[self.top - 1] + 127) // 128
            self.level_start[self.top], start = start, start + 2 * self.nodes[self.top]
        self.data_start = start + 255 & ~255

    def keep_tree_of(self, old):
        """As a migration does, but with no room for mirrors."""
        kept = ("level_start", "mirror_start", "nodes", "top", "data_start", "data_blocks", "root")
        vars(self).update({name: getattr(old, name) for name in kept})
        self.interleaved, self.log_start, self.log_blocks = True, (1280, 2048), 256
        self.journal_start, self.spare_start = 1536, 1088

    def seal(self, plaintext, kind, position, slot=0):
        self.nonce += 1
        nonce = self.nonce.to_bytes(12, "little")
        sealed = self.cipher.encrypt(nonce, plaintext, struct.pack("<QQ", position, kind))
        return sealed[:-16], nonce + struct.pack(
            "<I", STORED | slot | (self.key_flag if kind < 6 else 0)
        ) + sealed[-16:]

    def store(self, block, plaintext, *, lands=True, journal_slot=None):
        """Seals a data block and returns its entry."""
        ciphertext, entry = self.seal(plaintext, 0, block)
        if lands:
            write_at(self.path, self.data_start + block, ciphertext)
        if journal_slot is not None:
            write_at(self.path, self.journal_start + journal_slot % self.journal_blocks, ciphertext)
        return entry

    def node_block(self, level, index, copy=0):
        """Odd nodes use slot 1, so that both slots are tested."""
        start, slot = (self.mirror_start if copy else self.level_start)[level], index % 2
        return start + (2 * index + slot if self.interleaved else index + slot * self.nodes[level])

    def build_tree(self, entries, flags=None):
        """`flags` are set in the entries of leaves, by their index."""
        for level in range(1, self.top + 1):
            parents = {}
            for index in {child // 128 for child in entries}:
                children = range(index * 128, index * 128 + 128)
                node = b"".join(entries.get(child, flag_entry(ZEROS)) for child in children)
                ciphertext, parents[index] = self.seal(node, level, index, slot=index % 2)
                for copy in range(1 + (level in self.mirror_start)):
                    write_at(self.path, self.node_block(level, index, copy), ciphertext)
            for index, extra in (flags or {}).items() if level == 1 else ():
                entry = int.from_bytes(parents[index], "little") | extra << 96
                parents[index] = entry.to_bytes(32, "little")
            entries = parents
        self.root = entries.get(0, flag_entry(ZEROS))

    def fill(self, blocks):
        self.build_tree({block: self.store(block, pattern(block)) for block in blocks})

    def superblock(self, *, flags=1, generation=1, version=2, copies=(0, 1, 2), durable=0):
        head = (b"DSHSUPER", version, flags, self.uuid, self.drive_blocks, generation)
        body = struct.pack("<8sII16sQQ16s32s", *head, self.unlock_id, self.root)
        body += self.superblock_fields(durable)
        for copy in copies:
            sealed = self.seal(body.ljust(4064, b"\0"), 7, copy)
            write_at(self.path, (32, 1056, self.drive_blocks - 32)[copy], b"".join(sealed))

    def superblock_fields(self, durable):
        table = (
            *(self.data_start, self.data_blocks, *self.log_start, self.log_blocks),
            *(self.journal_start, self.journal_blocks, self.spare_start, self.spare_blocks),
            *(self.interleaved, self.top, 0, 0, 0),
            *(self.level_start.get(level, 0) for level in range(1, 6)),
            *(self.mirror_start.get(level, 0) for level in range(1, 6)),
        )
        places = (self.sequence, max(durable, self.sequence), self.sequence)
        history = b"".join(struct.pack("<16sQ", *ended) for ended in self.history)
        return struct.pack("<3Q16xI20x24I", *places, self.key_label, *table) + history

    def log_block(self, number, copy):
        return self.log_start[copy] + number % self.log_blocks

    def log(self, records, horizon=0, durable=0, copies=(0, 1)):
        """Appends a log block of (block, entry) writes and (first, count) trims."""
        entries = [detail for _, detail in records if isinstance(detail, bytes)]
        nonces = [int.from_bytes(entry[:12], "little") for entry in entries]
        body = bytearray(4064)
        struct.pack_into(
            *("<16sQQ12sII", body, 0, self.unlock_id, horizon, max(horizon, durable)),
            *(min(nonces, default=0).to_bytes(12, "little"), len(records), self.journal),
        )
        for number, (first, detail) in enumerate(records):
            is_trim, pair = isinstance(detail, int), 80 + number // 2 * 48
            head = (b"", 2) if is_trim else (detail[:3], 1)
            struct.pack_into("<I3sB", body, pair + number % 2 * 8, first, *head)
            rest = struct.pack("<I", detail) if is_trim else detail[16:]
            struct.pack_into("16s", body, pair + 16 + number % 2 * 16, rest)
        sealed = b"".join(self.seal(bytes(body), 6, self.sequence))
        for copy in copies:
            write_at(self.path, self.log_block(self.sequence, copy), sealed)
        self.sequence, self.journal = self.sequence + 1, self.journal + len(records)


class Format1Writer(VolumeWriter):
    def lay_out(self):
        self.log_blocks = max(1024, min(32768, self.drive_blocks // 4096))
        self.data_blocks = (self.drive_blocks - 1280 - self.log_blocks - 512) // 129 * 127 & ~255
        self.lay_out_tree(1280 + self.log_blocks)
        self.interleaved, self.chain = True, os.urandom(16)

    def superblock(self, *, version=1, copies=(0, 1), **fields):
        super().superblock(version=version, copies=copies, **fields)

    def superblock_fields(self, _durable):
        return struct.pack("<16sQ", self.chain, self.sequence)

    def log(self, records, horizon=0):
        """Appends a log block of (block, entry) writes and (first, count) trims."""
        body = self.chain + struct.pack("<QII", horizon, len(records), 0)
        for first, detail in records:
            fields = (detail, 2, bytes(32)) if isinstance(detail, int) else (1, 1, detail)
            body += struct.pack("<QII32s", first, *fields)
        ciphertext, entry = self.seal(body.ljust(4064, b"\0"), 6, self.sequence)
        write_at(self.path, 1280 + self.sequence % self.log_blocks, ciphertext + entry)
        self.chain, self.sequence = entry[16:], self.sequence + 1
