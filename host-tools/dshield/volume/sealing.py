"""Seals a secret to a TPM and the present values of some of its PCRs."""

from __future__ import annotations

import re
from dataclasses import dataclass

from dshield.errors import UsageError
from dshield.format.header import MAX_PARAMETERS
from dshield.volume.tpm import PARENT, Tpm, TpmError, open_tpm

PCR_COUNT = 24
MAX_PCRS = 8  # What the TPM reads out in one command.
_HINT_SIZE = 2
_RESET_VALUES = (bytes(32), b"\xff" * 32)
# Without `userwithauth`, the PCR policy is the only way in.
_SEALED_ATTRIBUTES = "fixedtpm|fixedparent|noda|adminwithpolicy"


def parse_pcrs(text: str) -> tuple[int, ...]:
    """Reads a list such as `0,7` or `0+7`."""
    words = re.split(r"[,+\s]+", text.strip())
    if not all(re.fullmatch(r"[0-9]{1,2}", word) and int(word) < PCR_COUNT for word in words):
        raise UsageError(f"{text!r} is not a list of PCRs", "Give numbers from 0 to 23, as in 0,7.")
    pcrs = tuple(sorted({int(word) for word in words}))
    if len(pcrs) > MAX_PCRS:
        raise UsageError(f"a key can be sealed to at most {MAX_PCRS} PCRs", "Name fewer.")
    return pcrs


@dataclass(frozen=True)
class SealedSecret:
    pcrs: tuple[int, ...]
    parent_digest: bytes
    hints: bytes  # The first bytes of each PCR, only to say which one changed.
    public: bytes
    private: bytes

    def pack(self) -> bytes:
        mask = sum(1 << pcr for pcr in self.pcrs).to_bytes(4, "little")
        return mask + self.parent_digest + self.hints + self.public + self.private

    @classmethod
    def parse(cls, raw: bytes) -> SealedSecret | None:
        mask = int.from_bytes(raw[:4], "little")
        pcrs = tuple(pcr for pcr in range(PCR_COUNT) if mask >> pcr & 1)
        public = 36 + _HINT_SIZE * len(pcrs)
        private = public + 2 + int.from_bytes(raw[public : public + 2], "big")
        end = private + 2 + int.from_bytes(raw[private : private + 2], "big")
        if not pcrs or mask >> PCR_COUNT or end != len(raw):
            return None
        return cls(pcrs, raw[4:36], raw[36:public], raw[public:private], raw[private:])

    @classmethod
    def seal(cls, secret: bytes, pcrs: tuple[int, ...]) -> SealedSecret:
        with open_tpm() as tpm:
            values = _read_pcrs(tpm, pcrs)
            if unmeasured := [str(pcr) for pcr, value in values.items() if value in _RESET_VALUES]:
                raise UsageError(
                    f"nothing was measured into PCR {', '.join(unmeasured)}, so it is no guard",
                    "Name PCRs that this host's boot extends: `tpm2_pcrread sha256` shows them.",
                )
            hints = b"".join(value[:_HINT_SIZE] for value in values.values())
            parent_digest = tpm.create_parent()
            tpm.run("createpolicy", "--policy-pcr", "-l", _bank(pcrs), "-f", "pcrs", "-L", "policy")
            with tpm.encrypted_session("hmac", PARENT) as session:
                tpm.run(
                    *("create", "-C", PARENT, "-P", f"session:{session}", "-L", "policy"),
                    *("-a", _SEALED_ATTRIBUTES, "-i", "-", "-u", "public", "-r", "private"),
                    stdin=secret,
                )
            public = (tpm.directory / "public").read_bytes()
            private = (tpm.directory / "private").read_bytes()
        sealed = cls(pcrs, parent_digest, hints, public, private)
        if len(sealed.pack()) > MAX_PARAMETERS:
            raise TpmError("this TPM's sealed objects do not fit in a key slot", "Use fewer PCRs.")
        return sealed

    def unseal(self) -> bytes:
        with open_tpm() as tpm:
            # A chip in the middle could offer its own key for the session, so the key is pinned.
            if tpm.create_parent() != self.parent_digest:
                raise TpmError("the key was sealed to another TPM, or this one was cleared")
            (tpm.directory / "public").write_bytes(self.public)
            (tpm.directory / "private").write_bytes(self.private)
            tpm.run("load", "-C", PARENT, "-u", "public", "-r", "private", "-c", "sealed.ctx")
            tpm.drop_objects()
            with tpm.encrypted_session("policy", PARENT) as session:
                tpm.run("policypcr", "-S", session, "-l", _bank(self.pcrs))
                try:
                    return tpm.run("unseal", "-c", "sealed.ctx", "-p", f"session:{session}")
                except TpmError as error:
                    if changed := self._changed_pcrs(tpm):
                        raise TpmError(
                            f"the PCRs changed since the key was sealed (PCR {changed})"
                        ) from error
                    raise

    def _changed_pcrs(self, tpm: Tpm) -> str:
        now = _read_pcrs(tpm, self.pcrs)
        return ", ".join(
            str(pcr)
            for place, (pcr, value) in enumerate(now.items())
            if not self.hints.startswith(value[:_HINT_SIZE], place * _HINT_SIZE)
        )


def _bank(pcrs: tuple[int, ...]) -> str:
    return "sha256:" + ",".join(map(str, pcrs))


def _read_pcrs(tpm: Tpm, pcrs: tuple[int, ...]) -> dict[int, bytes]:
    """Returns the PCRs' values, and saves them as the file `pcrs`."""
    tpm.run("pcrread", _bank(pcrs), "-o", "pcrs")
    values = (tpm.directory / "pcrs").read_bytes()
    # A policy over a bank that is switched off would bind to nothing.
    if len(values) != 32 * len(pcrs):
        raise TpmError("the TPM has no SHA-256 PCRs", "Enable that bank in the host's firmware.")
    return {pcr: values[32 * place : 32 * (place + 1)] for place, pcr in enumerate(pcrs)}
