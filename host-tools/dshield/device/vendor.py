"""The card's vendor commands, one for one as docs/vendor-commands.md gives them."""

from __future__ import annotations

import os
import struct
import zlib
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag
from uuid import UUID

from dshield.device.nvme import AdminQueue, CommandError, printable
from dshield.errors import BusyError, DeviceError, DShieldError, IntegrityError, UsageError
from dshield.format.checkpoint import Checkpoint
from dshield.format.layout import BLOCK_SIZE, FANOUT

INTERFACE_VERSION = 1
STATUS_SIZE = 512
COUNTERS_SIZE = 1024
# Replaying a full log on a slow SSD outlasts the driver's 60 s, which would end in a reset.
LONG_TIMEOUT_S = 3600

_RANGES_HEAD = struct.Struct("<QI4x")
_RANGE = struct.Struct("<QII")
_RANGE_LOST = 2
_PARAMETERS = struct.Struct("<32s32s16sQII16sQI4x32s64x16sQI4x")
_NEW_KEY = struct.Struct("<32s128xI92x")
_STATUS = struct.Struct("<4s5IQQ16s16sQ8I3I4x40s20s8s4x7I4xQIIQ16I")
_DAMAGED_LOG = 6


class Opcode(IntEnum):
    START = 0xC0
    FORMAT = 0xC1
    STATUS = 0xC2
    LOCK = 0xC4
    RECOVER = 0xC5
    COUNTERS = 0xC6
    CHECKPOINT = 0xC8
    WRITE_HEADER = 0xC9
    READ_HEADER = 0xCA
    DEALLOCATE = 0xCC
    STORED_RANGES = 0xCE
    OVERWRITE = 0xD0
    SYNC = 0xD4
    CHANGE_KEY = 0xD5
    EARLIER_RANGES = 0xD6
    USE_LARGE_SECTORS = 0xD8
    DROP_KEY = 0xDC
    CHECK_PATTERN = 0xE1
    DIAGNOSE = 0xE2
    GROW = 0xE4


class IoOpcode(IntEnum):
    READ = 0x02
    LOAD = 0x80
    RESEAL = 0x81
    STORE = 0x84


class Refusal(IntEnum):
    NO_SSD = 0x701
    WRONG_STATE = 0x702
    NOT_AUTHENTIC = 0x703
    ROLLBACK = 0x704
    NEEDS_ANCHOR = 0x705
    SSD_FAILED = 0x706
    TOO_SMALL = 0x707
    NEWER_VERSION = 0x708
    SELF_TEST = 0x709
    FORK = 0x70A
    LAB_MISMATCH = 0x70B
    OUT_OF_REACH = 0x70C
    DAMAGE = 0x70D
    TABLE_TOO_SMALL = 0x70E


class State(IntEnum):
    NO_SSD = 0
    UNFORMATTED = 1
    LOCKED = 2
    RECOVERED = 3
    UNLOCKED = 4
    READ_ONLY = 5

    @property
    def label(self) -> str:
        """The name that `status` prints. A recovered volume serves no I/O, so it is locked."""
        return "locked" if self is State.RECOVERED else self.name.lower().replace("_", "-")


class Flag(IntFlag):
    PRO = 1 << 0
    AFTER_CRASH = 1 << 1
    REPAIRED_SUPERBLOCK = 1 << 2
    NEEDS_ANCHOR = 1 << 3
    LAB_BUILD = 1 << 4
    ATOMIC_WRITES = 1 << 5
    SSD_DISCARDS = 1 << 6
    HLS_KERNELS = 1 << 7
    DRAM = 1 << 8
    SSD_STARTING = 1 << 9
    SSD_WANTS_MEMORY = 1 << 10
    OUT_OF_REACH = 1 << 11
    JOURNAL = 1 << 12
    MIGRATED = 1 << 13
    SINGLE_NODES = 1 << 14
    OFFERS_LARGE_SECTORS = 1 << 15
    EARLIER_KEY = 1 << 16
    WRITES_NOTHING = 1 << 17


class OtherKeyError(IntegrityError):
    """No superblock is authentic under the key that was tried."""


class RollbackError(IntegrityError):
    """The drive is not known to be as new as its anchor."""


class MissingAnchorError(RollbackError):
    """The volume was once given an anchor, and does not open without it."""


class ForkError(RollbackError):
    """The drive is from another history than its anchor."""


class DamageError(IntegrityError):
    """Every copy of something that was durable is gone, so some of the volume cannot be known."""

    @classmethod
    def of_log_block(cls, number: int) -> DamageError:
        return cls(
            f"both copies of log block {number} are damaged: which blocks it wrote or trimmed "
            "cannot be known, and they may read as errors, zeros or older data",
            _ACCEPT_DAMAGE,
        )

    @classmethod
    def of_node(cls, level: int, index: int) -> DamageError:
        span = FANOUT**level
        return cls(
            f"tree node {index} of level {level} has no good copy: what up to "
            f"{span} blocks from block {index * span} on held cannot be known",
            _ACCEPT_DAMAGE,
        )


_ACCEPT_DAMAGE = (
    "Check the SSD and try again, or restore a backup; --accept-rollback opens what is left."
)
OUT_OF_REACH = "Linux gave the card a DMA address of 2^48 or more, which it cannot reach"
LOWER_ADDRESSES = "Boot with iommu.passthrough=1, so that the card is given physical addresses."
_ACCEPT = "If you restored a backup on purpose, pass --accept-rollback; else distrust this drive."
_REFUSALS: dict[int, tuple[type[DShieldError], str, str]] = {
    0x701: (DeviceError, "the card has no SSD", "Check the SSD, then run `dshield doctor`."),
    0x702: (BusyError, "the card's state does not allow that", "See `dshield status`."),
    0x703: (
        OtherKeyError,
        "no superblock is authentic: all are damaged, or the header is another volume's",
        "Restore the drive from a backup, or the right header with `dshield header restore`.",
    ),
    0x704: (RollbackError, "rollback: the drive is older than its anchor", _ACCEPT),
    0x705: (
        MissingAnchorError,
        "the volume needs its anchor, without which a rollback would go unnoticed",
        "Pass --anchor FILE or --anchor tpm, or --accept-rollback if the anchor is lost.",
    ),
    0x706: (DeviceError, "the SSD failed a command", "See `nvme smart-log` and `dshield doctor`."),
    0x707: (DeviceError, "the SSD is too small for the volume", "Use a larger SSD."),
    0x708: (
        DeviceError,
        "the volume has a newer format version than the card knows",
        "Load a newer bitstream.",
    ),
    0x709: (DeviceError, "the card failed its crypto self-test", "Run `dshield doctor`."),
    0x70A: (ForkError, "rollback: the drive is an older copy or a fork of its anchor's", _ACCEPT),
    0x70B: (
        UsageError,
        "a lab build takes only lab volumes, and a real card only real ones",
        "Pass --lab-rung on a lab build, and only there.",
    ),
    0x70C: (DeviceError, OUT_OF_REACH, LOWER_ADDRESSES),
    0x70D: (DamageError, "every copy of a part of the log or the tree is damaged", _ACCEPT_DAMAGE),
    0x70E: (
        DeviceError,
        "the volume crashed, and the table is too small to hold its replay without a write",
        "Load dshield.ko and give a larger --table-size, or read the SSD with `dshield image`.",
    ),
}


def refusal(status: int) -> DShieldError:
    """The error for one of the card's own status codes."""
    kind, cause, hint = _REFUSALS[status]
    return kind(cause, hint)


_REASONS = (
    "the card has held no key since it was last powered on",
    "a command asked for it",
    "the SSD was lost",
    "the SSD failed a write",
    "the log on the SSD did not reach the head that the card holds",
    "the crypto self-test failed",
)
_STEPS = (None, "link", "configuration", "BAR", "enable", "identify", "namespace", "queues")


@dataclass(frozen=True)
class Parameters:
    """What Format and Recover take."""

    card_key: bytes = field(repr=False)
    uuid: UUID
    drive_blocks: int
    anchor: Checkpoint | None = None
    accept_rollback: bool = False
    needs_anchor: bool = False
    lab_rung: int = 0
    assume_atomic_writes: bool = False
    #: Checked as well, but it does not open a volume that needs an anchor.
    own_anchor: Checkpoint | None = None
    earlier_key: bytes | None = field(default=None, repr=False)
    read_only: bool = False

    def pack(self) -> bytes:
        """The command's data, with fresh randomness each time."""
        none = Checkpoint(bytes(16), 0, clean=False)
        anchor, own = self.anchor or none, self.own_anchor or none
        flags = (self.anchor is not None) | self.accept_rollback << 1 | self.needs_anchor << 2
        flags |= self.assume_atomic_writes << 3 | (self.own_anchor is not None) << 7
        flags |= (self.earlier_key is not None) << 4 | self.read_only << 5
        return _PARAMETERS.pack(
            *(self.card_key, os.urandom(32), self.uuid.bytes, self.drive_blocks, flags),
            *(self.lab_rung, anchor.unlock_id, anchor.number, anchor.clean),
            *(self.earlier_key or b"", own.unlock_id, own.number, own.clean),
        )


@dataclass(frozen=True)
class Ssd:
    model: str
    serial: str
    firmware: str
    blocks: int
    sector_size: int
    temperature_kelvin: int

    @property
    def fingerprint(self) -> int:
        """Tells this SSD from others by accident, not from a forger's. Never 0."""
        return zlib.crc32(f"{self.model}/{self.serial}".encode()) or 1


@dataclass(frozen=True)
class Status:
    state: State
    reason: str
    flags: Flag
    failed_step: str | None
    ssd: Ssd
    volume_blocks: int
    uuid: UUID | None
    checkpoint: Checkpoint
    hmb_kib: int
    lab_rung: int
    host_link: int
    ssd_link: int
    replayed_records: int
    #: The format that the card writes.
    format_version: int = 0
    #: Log blocks that a running recovery has replayed, and has in all.
    replay_progress: tuple[int, int] = (0, 0)
    #: Distinct blocks of the volume that failed a read since unlock.
    bad_blocks: int = 0
    #: Copies written again from a good one, in the volume's life.
    mended_blocks: int = 0
    #: SSD blocks that could not be written since unlock, and the first 16 of them.
    unwritable_count: int = 0
    unwritable_blocks: tuple[int, ...] = ()
    table_leaves: int = 0
    volume_leaves: int = 0
    table_is_lent: bool = False
    #: What a Recover that was refused for damage found: its kind, and its number or index.
    damage: tuple[int, int] = (0, 0)
    #: Of the last change of key: the new key's label, and the block below which all lies under it.
    key_label: int = 0
    resealed: int = 0
    #: As the superblock has it.
    drive_blocks: int = 0

    def damage_error(self) -> DamageError:
        kind, number = self.damage
        if kind == _DAMAGED_LOG:
            return DamageError.of_log_block(number)
        return DamageError.of_node(kind, number)

    @property
    def serves_io(self) -> bool:
        return self.state in (State.UNLOCKED, State.READ_ONLY)

    @property
    def holds_key(self) -> bool:
        return self.state >= State.RECOVERED or self.volume_blocks > 0

    @classmethod
    def parse(cls, raw: bytes) -> Status:
        fields = _STATUS.unpack_from(raw)
        magic, version, state, reason, flags, step, ssd_blocks, volume_blocks, uuid = fields[:9]
        unlock_id, number, anchor_flags, sector_size, hmb_kib, rung = fields[9:15]
        host_link, ssd_link, replayed, temperature = fields[15:19]
        model, serial, firmware = map(printable, fields[22:25])
        bad, mended, unwritable, table_leaves, volume_leaves, is_lent = fields[25:31]
        if magic != b"DSHD" or (version == INTERFACE_VERSION and state > max(State)):
            raise DeviceError("the card's status makes no sense", "Run `dshield doctor`.")
        if version != INTERFACE_VERSION:
            raise DeviceError(
                f"the card speaks interface version {version}, and this dshield version "
                f"{INTERFACE_VERSION}",
                "Use tools and a bitstream of the same release.",
            )
        return cls(
            state=State(state),
            reason=_REASONS[reason] if reason < len(_REASONS) else f"reason {reason}",
            flags=Flag(flags),
            failed_step=_STEPS[step] if step < len(_STEPS) else f"step {step}",
            ssd=Ssd(model, serial, firmware, ssd_blocks, sector_size, temperature),
            volume_blocks=volume_blocks,
            uuid=UUID(bytes=uuid) if any(uuid) else None,
            checkpoint=Checkpoint(unlock_id, number, bool(anchor_flags & 1)),
            hmb_kib=hmb_kib,
            lab_rung=rung,
            host_link=host_link,
            ssd_link=ssd_link,
            replayed_records=replayed,
            format_version=fields[19],
            replay_progress=fields[20:22],
            bad_blocks=bad,
            mended_blocks=mended,
            unwritable_count=unwritable,
            unwritable_blocks=fields[36:][:unwritable],
            table_leaves=table_leaves,
            volume_leaves=volume_leaves,
            table_is_lent=bool(is_lent),
            damage=fields[31:33],
            key_label=fields[33],
            resealed=fields[34],
            drive_blocks=fields[35],
        )


@dataclass(frozen=True)
class StoredRange:
    first: int
    count: int
    lost: bool


def _parse_ranges(raw: bytes, first: int) -> tuple[list[StoredRange], int]:
    following, count = _RANGES_HEAD.unpack_from(raw)
    if following <= first:
        raise DeviceError("the card's list of ranges does not advance", "Run `dshield doctor`.")
    rows = _RANGE.iter_unpack(raw[_RANGES_HEAD.size :][: count * _RANGE.size])
    return [StoredRange(at, blocks, kind == _RANGE_LOST) for at, blocks, kind in rows], following


class VendorCommands:
    """Sends single commands. `dshield.volume` has the operations that they add up to."""

    def __init__(self, queue: AdminQueue) -> None:
        self._queue = queue

    def status(self) -> Status:
        """Waits for an SSD that is starting. The card holds each such answer for seconds."""
        while True:
            status = Status.parse(self._run(Opcode.STATUS, receive=STATUS_SIZE))
            if Flag.SSD_STARTING not in status.flags:
                return status

    def counter_page(self) -> bytes:
        return self._run(Opcode.COUNTERS, receive=COUNTERS_SIZE)

    def read_header(self, copy: int, block: int = 0, *, drive_blocks: int = 0) -> bytes:
        return self._run(Opcode.READ_HEADER, copy, block, drive_blocks, receive=BLOCK_SIZE)

    def write_header(
        self, copy: int, data: bytes, block: int = 0, *, drive_blocks: int = 0
    ) -> None:
        self._run(Opcode.WRITE_HEADER, copy, block, drive_blocks, send=data)

    def use_large_sectors(self) -> None:
        self._run(Opcode.USE_LARGE_SECTORS)

    def deallocate(self, first_mib: int, mib: int) -> None:
        self._run(Opcode.DEALLOCATE, first_mib, mib)

    def overwrite(self, first_mib: int, mib: int) -> None:
        self._run(Opcode.OVERWRITE, first_mib, mib)

    def format(self, parameters: Parameters) -> None:
        self._run(Opcode.FORMAT, send=parameters.pack())

    def recover(self, parameters: Parameters) -> None:
        self._run(Opcode.RECOVER, send=parameters.pack())

    def start(self, *, basic: bool) -> None:
        self._run(Opcode.START, int(basic))

    def checkpoint(self) -> None:
        self._run(Opcode.CHECKPOINT)

    def sync(self) -> None:
        self._run(Opcode.SYNC)

    def change_key(self, card_key: bytes, label: int) -> None:
        self._run(Opcode.CHANGE_KEY, send=_NEW_KEY.pack(card_key, label))

    def drop_key(self) -> None:
        self._run(Opcode.DROP_KEY)

    def grow(self) -> None:
        self._run(Opcode.GROW)

    def lock(self) -> None:
        self._run(Opcode.LOCK)

    def stored_ranges(self, first: int) -> tuple[list[StoredRange], int]:
        """Some ranges from block `first` on that are not all zeros, and where to go on."""
        raw = self._run(Opcode.STORED_RANGES, first & 0xFFFFFFFF, first >> 32, receive=BLOCK_SIZE)
        return _parse_ranges(raw, first)

    def earlier_ranges(self, first: int) -> tuple[list[StoredRange], int]:
        """The same for blocks under the earlier key. It seals the nodes on its way again."""
        raw = self._run(Opcode.EARLIER_RANGES, first, first, receive=BLOCK_SIZE)
        return _parse_ranges(raw, first)

    def give_up(self, blocks: range) -> None:
        """Lets the earlier key be dropped though these lie under it."""
        self._run(Opcode.EARLIER_RANGES, blocks.stop, blocks.start, receive=BLOCK_SIZE)

    def _run(
        self,
        opcode: Opcode,
        cdw10: int = 0,
        cdw11: int = 0,
        cdw12: int = 0,
        send: bytes = b"",
        receive: int = 0,
    ) -> bytes:
        try:
            return self._queue.command(
                opcode,
                cdw10=cdw10,
                cdw11=cdw11,
                cdw12=cdw12,
                send=send,
                receive=receive,
                timeout_s=LONG_TIMEOUT_S,
            )
        except CommandError as error:
            if error.status in _REFUSALS:
                raise refusal(error.status) from error
            raise
