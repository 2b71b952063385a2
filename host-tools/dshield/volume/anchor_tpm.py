"""An anchor in an NV index of a TPM, under a password that only the volume's key gives."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from uuid import UUID

from dshield.errors import UsageError
from dshield.volume.anchor import BINARY_SIZE, NOWHERE, Anchor, AnchorStore
from dshield.volume.tpm import PARENT, Tpm, WrongPasswordError, open_tpm

#: The range that the TCG leaves to a TPM's owner.
NV_INDEXES = range(0x01800000, 0x01C00000)
# Of an index that an earlier release defined, with an empty password.
_OPEN_SIZE = 64
# With the UUID, this stands as the index's policy, which anyone can read and no one can satisfy.
_LABEL = b"DSANCHOR" + bytes(8)
_NO_KEY_FITS = bytes(16)


def index_of(uuid: UUID, *, spare: bool = False) -> int:
    offset = int.from_bytes(uuid.bytes[:4], "big") + spare * len(NV_INDEXES) // 2
    return NV_INDEXES[offset % len(NV_INDEXES)]


def password_of(witness: bytes) -> str:
    return hashlib.sha256(b"dshield tpm anchor" + witness).hexdigest()[:32]


@dataclass(frozen=True)
class TpmAccess:
    #: One for each key that the volume has had, newest first.
    passwords: Sequence[str] = ()
    #: Anyone could have written an index with no password, so only an old volume may have one.
    takes_open_index: bool = False


@dataclass(frozen=True)
class _Index:
    #: None if it has no password.
    owner: UUID | None
    is_written: bool


class TpmAnchor(AnchorStore):
    def __init__(
        self, index: int, uuid: UUID, access: TpmAccess, *, chosen_by_drive: bool = False
    ) -> None:
        self._index, self._spare = f"{index:#010x}", f"{index_of(uuid, spare=True):#010x}"
        self._uuid, self._access = uuid, access
        self.chosen_by_drive = chosen_by_drive

    def __str__(self) -> str:
        return f"tpm:{self._index}"

    def load(self) -> Anchor | None:
        """What this volume's keys do not open comes back with a fingerprint that fits no key."""
        with open_tpm() as tpm:
            defined = _defined(tpm)
            try:
                if self._index in defined and (found := _inspect(tpm, self._index)).is_written:
                    return self._read(tpm, self._index, found)
            except ValueError as error:
                raise self._no_anchor(error) from None
            if (spare := self._own_spare(tpm, defined)) and spare.is_written:
                return self._read(tpm, self._spare, spare)
            return None

    def save(self, anchor: Anchor) -> None:
        with open_tpm() as tpm:
            (tpm.directory / "anchor").write_bytes(anchor.pack())
            defined = _defined(tpm)
            has_spare = self._own_spare(tpm, defined) is not None
            try:
                found = _inspect(tpm, self._index) if self._index in defined else None
            except ValueError as error:
                raise self._no_anchor(error) from None
            if not (found and found.owner == self._uuid and self._writes(tpm, self._index)):
                # A password is changed by defining the index anew. The spare bridges a power cut.
                if found and found.is_written:
                    self._write_anew(tpm, self._spare, exists=has_spare)
                    has_spare = True
                self._write_anew(tpm, self._index, exists=found is not None)
            if has_spare:
                tpm.run("nvundefine", self._spare, "-C", "o")

    def prepare(self) -> None:
        with open_tpm() as tpm:
            if self._index not in _defined(tpm):
                self._define(tpm, self._index)

    def delete(self) -> None:
        """Gives the index back: a TPM has room for few."""
        with open_tpm() as tpm:
            tpm.run("nvundefine", self._index, "-C", "o")

    def _no_anchor(self, error: ValueError) -> UsageError:
        return UsageError(
            f"{self} is not an anchor: {error}", "Name another index with --anchor tpm:INDEX."
        )

    def _own_spare(self, tpm: Tpm, defined: set[str]) -> _Index | None:
        if self._spare in defined and self._spare != self._index:
            with suppress(ValueError):
                if (spare := _inspect(tpm, self._spare)).owner == self._uuid:
                    return spare
        return None

    def _read(self, tpm: Tpm, index: str, found: _Index) -> Anchor:
        if found.owner is None:
            raw = tpm.run("nvread", index, "-s", str(_OPEN_SIZE))
            anchor = Anchor.unpack(raw.ljust(BINARY_SIZE, b"\0"))
            is_trusted = self._access.takes_open_index
            return anchor if is_trusted else replace(anchor, fingerprint=_NO_KEY_FITS)
        for password in self._access.passwords if found.owner == self._uuid else ():
            with suppress(WrongPasswordError):
                read = ("nvread", index, "-s", str(BINARY_SIZE), "-P", "file:-")
                return Anchor.unpack(tpm.run(*read, stdin=password.encode()))
        return Anchor(found.owner, 0, NOWHERE, fingerprint=_NO_KEY_FITS)

    def _writes(self, tpm: Tpm, index: str) -> bool:
        with suppress(WrongPasswordError):
            self._write(tpm, index)
            return True
        return False

    def _write(self, tpm: Tpm, index: str) -> None:
        password = self._access.passwords[0].encode()
        tpm.run("nvwrite", index, "-i", "anchor", "-P", "file:-", stdin=password)

    def _write_anew(self, tpm: Tpm, index: str, *, exists: bool) -> None:
        if exists:
            tpm.run("nvundefine", index, "-C", "o")
        self._define(tpm, index)
        self._write(tpm, index)

    def _define(self, tpm: Tpm, index: str) -> None:
        (tpm.directory / "label").write_bytes(_LABEL + self._uuid.bytes)
        tpm.create_parent()
        with tpm.encrypted_session("hmac", PARENT) as session:
            tpm.run(
                *("nvdefine", index, "-C", "o", "-P", f"session:{session}", "-p", "file:-"),
                *("-s", str(BINARY_SIZE), "-a", "authread|authwrite|no_da", "-L", "label"),
                stdin=self._access.passwords[0].encode(),
            )


def _defined(tpm: Tpm) -> set[str]:
    handles = re.findall(rb"0x[0-9A-Fa-f]+", tpm.run("getcap", "handles-nv-index"))
    return {f"{int(handle, 16):#010x}" for handle in handles}


def _inspect(tpm: Tpm, index: str) -> _Index:
    """Raises ValueError if the index is not an anchor's."""
    public = tpm.run("nvreadpublic", index).decode(errors="replace").lower()
    if label := re.search(rf"policy: {_LABEL.hex()}([0-9a-f]{{32}})$", public, re.MULTILINE):
        return _Index(UUID(label[1]), "written" in public)
    if re.search(rf"^\s*size: {_OPEN_SIZE}$", public, re.MULTILINE):
        return _Index(None, "written" in public)
    raise ValueError("it holds something else")
