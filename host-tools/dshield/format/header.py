"""The bytes of a header (docs/format.md)."""

from __future__ import annotations

import hashlib
import hmac
import secrets
import struct
from dataclasses import dataclass, field, replace
from enum import IntEnum
from uuid import UUID

from dshield.errors import DeviceError
from dshield.format.layout import (
    BLOCK_SIZE,
    FORMAT_VERSION,
    MAX_DRIVE_BLOCKS,
    MIN_DRIVE_BLOCKS,
    Format1Layout,
    GrownLayout,
    Layout,
)

MAGIC = b"DSHIELD\0"
ERASED_MAGIC = b"DSERASED"
SLOT_COUNT = 8
MAX_PARAMETERS = 416
MAX_GENERATION = 2**63

_FIELDS = struct.Struct("<8sII16sQQ4I")
_MIGRATED = 1
MARK_COUNT, _MARKS_OFFSET = 8, 88
_MARKS = struct.Struct(f"<{MARK_COUNT}I")
# By version. From version 2 on, the slots go round the MBR.
_SLOTS_OFFSET = {1: 192, 2: 120}
_MBR = struct.Struct("<4s2xB3sB3sII48x2s")
_MBR_OFFSET = 440
_NON_FILE_SYSTEM_DATA = 0xDA
_NO_CYLINDER = b"\xfe\xff\xff"
_SLOT = struct.Struct(f"<HH12s48s{MAX_PARAMETERS}s")
_MAC_OFFSET = BLOCK_SIZE - 64
_CHECKSUM_OFFSET = BLOCK_SIZE - 32


class NewerVersionError(DeviceError):
    def __init__(self, version: int) -> None:
        super().__init__(
            f"the volume has format version {version}, and this dshield reads only up to "
            f"version {FORMAT_VERSION}",
            "Upgrade dshield.",
        )


class SlotKind(IntEnum):
    PASSPHRASE = 1
    RECOVERY = 2
    TPM = 3


@dataclass(frozen=True)
class Slot:
    """The volume key, wrapped. A slot of a kind that we do not know is kept, and never opened."""

    kind: int
    parameters: bytes
    nonce: bytes
    wrapped_key: bytes
    #: The slot key, if this process has made the slot.
    key: bytes = field(default=b"", repr=False, compare=False)

    @property
    def identity(self) -> bytes:
        """Stays the same when the volume key changes."""
        return hashlib.sha256(
            self.kind.to_bytes(2, "little") + self.nonce + self.parameters
        ).digest()

    def emptied(self) -> Slot:
        """With no volume key of its own: the key list has one for it."""
        return replace(self, wrapped_key=bytes(len(self.wrapped_key)))


@dataclass(frozen=True)
class Header:
    uuid: UUID
    generation: int
    drive_blocks: int
    slots: dict[int, Slot]
    version: int = FORMAT_VERSION
    #: The volume began in format 1, and its data and tree lie where that put them.
    migrated: bool = False
    #: The unit of the MBR.
    sector_size: int = 512
    #: Tells the SSD that its owner trusts not to tear, for `status`. The card has its own record.
    trusted_ssd: int = 0
    #: A random number for each of the last changes that took a key away, newest first.
    marks: tuple[int, ...] = ()
    #: Rises when a volume key is drawn, to an odd number, and again when the card has taken it.
    key_stage: int = 0
    #: `drive_blocks` at format, if the volume has grown since.
    first_drive_blocks: int = 0

    @property
    def layout(self) -> Layout:
        """Where the data and the tree lie, for those who cannot open the superblock."""
        is_old = self.migrated or self.version == 1
        first = (Format1Layout if is_old else Layout)(self.first_drive_blocks or self.drive_blocks)
        return GrownLayout(first, self.drive_blocks) if self.first_drive_blocks else first

    def grown(self, drive_blocks: int) -> Header:
        if drive_blocks <= self.drive_blocks:
            return self
        first = self.first_drive_blocks or self.drive_blocks
        return replace(self, drive_blocks=drive_blocks, first_drive_blocks=first)

    def upgraded(self, sector_size: int) -> Header:
        """The generation stays, so that backups and anchors from before still count."""
        return replace(self, version=FORMAT_VERSION, migrated=True, sector_size=sector_size)

    def marked(self) -> Header:
        """No header from before can get this mark, however far its generation is raised."""
        return replace(self, marks=(secrets.randbelow(2**32 - 1) + 1, *self.marks)[:MARK_COUNT])

    def seal(self, header_key: bytes) -> bytes:
        later = (self.sector_size, self.trusted_ssd, self.key_stage, self.first_drive_blocks)
        body = _FIELDS.pack(
            *(MAGIC, self.version, _MIGRATED * self.migrated, self.uuid.bytes),
            *(self.generation, self.drive_blocks, *(later if self.version > 1 else [0] * 4)),
        ).ljust(_MARKS_OFFSET, b"\0")
        body += _MARKS.pack(*(*self.marks, *[0] * MARK_COUNT)[:MARK_COUNT])
        body = body.ljust(_SLOTS_OFFSET[self.version], b"\0")
        for number in range(SLOT_COUNT):
            slot = self.slots.get(number, Slot(0, b"", b"", b""))
            if len(slot.parameters) > MAX_PARAMETERS:
                raise ValueError("the parameters do not fit in a key slot")
            body += _SLOT.pack(
                slot.kind, len(slot.parameters), slot.nonce, slot.wrapped_key, slot.parameters
            )
        if self.version > 1:
            body = body[:_MBR_OFFSET] + self._mbr() + body[_MBR_OFFSET:]
        body += hmac.digest(header_key, body, "sha256")
        return body + hashlib.sha256(body).digest()

    def _mbr(self) -> bytes:
        """One partition over the volume, so that other programs see the bare SSD as in use."""
        sectors = min(self.drive_blocks * BLOCK_SIZE // self.sector_size, 2**32) - 1
        return _MBR.pack(
            *(self.uuid.bytes[3::-1], 0, _NO_CYLINDER, _NON_FILE_SYSTEM_DATA, _NO_CYLINDER),
            *(1, sectors, b"\x55\xaa"),
        )


def claimed_version(block: bytes) -> int:
    """The format version that a block claims, intact or not; 0 if it is no header."""
    return int.from_bytes(block[8:12], "little") if block.startswith(MAGIC) else 0


def parse_header(block: bytes) -> Header | None:
    """Reads an intact header, which anyone may have written: see `is_authentic`."""
    if hashlib.sha256(block[:_CHECKSUM_OFFSET]).digest() != block[_CHECKSUM_OFFSET:]:
        return None
    version = claimed_version(block)
    if version > FORMAT_VERSION:
        raise NewerVersionError(version)
    fields = _FIELDS.unpack_from(block)
    flags, uuid, generation, drive_blocks, sector_size, trusted, stage, first = fields[2:]
    if not version or generation >= MAX_GENERATION:
        return None
    if not MIN_DRIVE_BLOCKS <= drive_blocks <= MAX_DRIVE_BLOCKS:
        return None
    body, slots = block[:_MAC_OFFSET], {}
    if version > 1:
        if not sector_size or (first and not MIN_DRIVE_BLOCKS <= first < drive_blocks):
            return None
        body = body[:_MBR_OFFSET] + body[_MBR_OFFSET + _MBR.size :]
    for number, fields in enumerate(_SLOT.iter_unpack(body[_SLOTS_OFFSET[version] :])):
        kind, length, nonce, wrapped_key, parameters = fields
        if length > MAX_PARAMETERS:
            return None
        if kind:
            slots[number] = Slot(kind, parameters[:length], nonce, wrapped_key)
    later = (bool(flags & _MIGRATED), sector_size, trusted) if version > 1 else ()
    header = Header(UUID(bytes=uuid), generation, drive_blocks, slots, version, *later)
    if version > 1:
        header = replace(header, key_stage=stage, first_drive_blocks=first)
    return replace(header, marks=tuple(filter(None, _MARKS.unpack_from(block, _MARKS_OFFSET))))


def is_authentic(block: bytes, header_key: bytes) -> bool:
    expected = hmac.digest(header_key, block[:_MAC_OFFSET], "sha256")
    return hmac.compare_digest(expected, block[_MAC_OFFSET:_CHECKSUM_OFFSET])


def erased_marker(uuid: UUID | None) -> bytes:
    """What `erase` leaves: no key, but enough to tell this volume's backup from another's."""
    return (ERASED_MAGIC + bytes(8) + (uuid.bytes if uuid else b"")).ljust(BLOCK_SIZE, b"\0")


def erased_uuid(block: bytes) -> UUID | None:
    if block.startswith(ERASED_MAGIC) and any(block[16:32]):
        return UUID(bytes=block[16:32])
    return None
