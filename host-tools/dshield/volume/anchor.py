"""Anchors: the record, kept off the SSD, of how far a volume's history has come."""

from __future__ import annotations

import hashlib
import json
import os
import re
import struct
from abc import ABC, abstractmethod
from dataclasses import dataclass
from uuid import UUID

from dshield.format.checkpoint import Checkpoint
from dshield.format.header import MAX_GENERATION

#: A file, or `tpm`.
AnchorPlace = str | os.PathLike[str]

ANCHOR_VERSION = 1
#: Of a volume whose header this host has seen, but which it has never unlocked.
NOWHERE = Checkpoint(bytes(16), 0, clean=False)
_MAGIC = b"DSANCHOR"
_BINARY = struct.Struct("<8sII16sQ16sQI")
BINARY_SIZE = _BINARY.size


@dataclass(frozen=True)
class Anchor:
    uuid: UUID
    header_generation: int
    checkpoint: Checkpoint
    #: The header's newest mark, or 0 if no key was ever taken away.
    header_mark: int = 0
    #: Of the volume key. Empty in an anchor that an earlier release saved.
    fingerprint: bytes = b""
    #: Tells the SSD that the volume was last seen on, and whether this host has formatted it since.
    ssd: int = 0
    formatted_over: bool = False

    @property
    def reached(self) -> Checkpoint | None:
        return self.checkpoint if any(self.checkpoint.unlock_id) else None

    def to_json(self) -> dict[str, object]:
        return {
            "dshield_anchor": ANCHOR_VERSION,
            "uuid": str(self.uuid),
            "header_generation": self.header_generation,
            "unlock_id": self.checkpoint.unlock_id.hex(),
            "checkpoint": self.checkpoint.number,
            "clean": self.checkpoint.clean,
            "header_mark": self.header_mark,
            **({"fingerprint": self.fingerprint.hex()} if self.fingerprint else {}),
            "ssd": self.ssd,
            "formatted_over": self.formatted_over,
        }

    @classmethod
    def from_json(cls, raw: bytes | str) -> Anchor:
        """Raises ValueError, with the reason, for anything but a whole anchor."""
        try:
            fields = json.loads(raw)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"it is not JSON ({error})") from None
        if not isinstance(fields, dict) or "dshield_anchor" not in fields:
            raise ValueError("it has no `dshield_anchor` field")
        _check_version(_number(fields, "dshield_anchor"))
        fields = {"header_mark": 0, "ssd": 0, "formatted_over": False, **fields}
        return cls(
            UUID(bytes=_identifier(fields, "uuid")),
            _number(fields, "header_generation"),
            Checkpoint(
                _identifier(fields, "unlock_id"),
                _number(fields, "checkpoint"),
                _truth(fields, "clean"),
            ),
            _number(fields, "header_mark", 2**32),
            _identifier(fields, "fingerprint") if "fingerprint" in fields else b"",
            _number(fields, "ssd", 2**32),
            _truth(fields, "formatted_over"),
        )

    def pack(self) -> bytes:
        """What a TPM keeps. There the index's password does the fingerprint's job."""
        point = self.checkpoint
        return _BINARY.pack(
            *(_MAGIC, ANCHOR_VERSION, point.clean, self.uuid.bytes, self.header_generation),
            *(point.unlock_id, point.number, self.header_mark),
        )

    @classmethod
    def unpack(cls, raw: bytes) -> Anchor:
        if len(raw) != _BINARY.size or not raw.startswith(_MAGIC):
            raise ValueError("it holds something else")
        _, version, flags, uuid, generation, unlock_id, number, mark = _BINARY.unpack(raw)
        _check_version(version)
        point = Checkpoint(unlock_id, number, bool(flags & 1))
        return cls(UUID(bytes=uuid), generation, point, mark)


def fingerprint_of(witness: bytes) -> bytes:
    return hashlib.sha256(b"dshield fingerprint" + witness).digest()[:16]


def _check_version(version: int) -> None:
    if version != ANCHOR_VERSION:
        raise ValueError(f"it has version {version}, and this dshield reads {ANCHOR_VERSION}")


def _number(fields: dict[str, object], name: str, limit: int = MAX_GENERATION) -> int:
    value = fields.get(name)
    if type(value) is not int or not 0 <= value < limit:
        raise ValueError(f"`{name}` is not a whole number below 2^{limit.bit_length() - 1}")
    return value


def _truth(fields: dict[str, object], name: str) -> bool:
    if not isinstance(value := fields.get(name), bool):
        raise ValueError(f"`{name}` is not true or false")
    return value


def _identifier(fields: dict[str, object], name: str) -> bytes:
    value = fields.get(name)
    digits = value.strip().replace("-", "") if isinstance(value, str) else ""
    if not re.fullmatch(r"[0-9a-fA-F]{32}", digits):
        raise ValueError(f"`{name}` is not 32 hexadecimal digits")
    return bytes.fromhex(digits)


class AnchorStore(ABC):
    """Where an anchor is kept. `str()` of it is what `anchor_store` takes."""

    #: The drive has a say in where we look, so finding nothing does not prove a first use.
    chosen_by_drive = False

    @abstractmethod
    def load(self) -> Anchor | None:
        """The anchor, or None if none was saved. Refuses a place that holds something else."""

    @abstractmethod
    def save(self, anchor: Anchor) -> None:
        """Replaces the anchor, atomically and durably."""

    @abstractmethod
    def prepare(self) -> None:
        """Fails now if `save` is bound to fail later."""
