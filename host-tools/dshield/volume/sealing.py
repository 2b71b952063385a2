"""Seals a secret to a TPM and the present values of some of its PCRs."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from dshield.errors import UsageError
from dshield.format.header import MAX_PARAMETERS
from dshield.volume.credentials import composed
from dshield.volume.tpm import PARENT, Tpm, TpmError, open_tpm

PCR_COUNT = 24
DEFAULT_PCRS = (7,)
MAX_PCRS = 8  # What the TPM reads out in one command.
_HINT_SIZE = 2
_RESET_VALUES = (bytes(32), b"\xff" * 32)
# Without `userwithauth`, the policy is the only way in. Without `noda`, wrong PINs are counted.
_SEALED_ATTRIBUTES = "fixedtpm|fixedparent|adminwithpolicy"
_HAS_PIN = 1 << 31
# Each of these commands extends a policy's digest by its code, and then its arguments.
_POLICY_PCR, _POLICY_AUTH_VALUE = bytes.fromhex("0000017f"), bytes.fromhex("0000016b")
_ONE_SHA256_BANK = bytes.fromhex("00000001 000b 03")  # A TPML_PCR_SELECTION, up to its mask.
_SECURE_BOOT = Path("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")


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
    has_pin: bool = False

    def pack(self) -> bytes:
        mask = _mask(self.pcrs) | _HAS_PIN * self.has_pin
        head = mask.to_bytes(4, "little") + self.parent_digest + self.hints
        return head + self.public + self.private

    @classmethod
    def parse(cls, raw: bytes) -> SealedSecret | None:
        mask = int.from_bytes(raw[:4], "little")
        pcrs = tuple(pcr for pcr in range(PCR_COUNT) if mask >> pcr & 1)
        public = 36 + _HINT_SIZE * len(pcrs)
        private = public + 2 + int.from_bytes(raw[public : public + 2], "big")
        end = private + 2 + int.from_bytes(raw[private : private + 2], "big")
        if not pcrs or (mask & ~_HAS_PIN) >> PCR_COUNT or end != len(raw):
            return None
        parts = raw[4:36], raw[36:public], raw[public:private], raw[private:]
        return cls(pcrs, *parts, bool(mask & _HAS_PIN))

    @classmethod
    def seal(cls, secret: bytes, pcrs: tuple[int, ...], pin: bytes | None = None) -> SealedSecret:
        with open_tpm() as tpm:
            values = _read_pcrs(tpm, pcrs)
            if unmeasured := [str(pcr) for pcr, value in values.items() if value in _RESET_VALUES]:
                raise UsageError(
                    f"nothing was measured into PCR {', '.join(unmeasured)}, so it is no guard",
                    "Name PCRs that this host's boot extends: `tpm2_pcrread sha256` shows them.",
                )
            if pcrs == (7,) and pin is None and not _has_secure_boot():
                raise UsageError(
                    "Secure Boot is off, so PCR 7 is the same whatever system boots",
                    "Turn it on, add --tpm-with-pin, or name more PCRs, as in --tpm-pcrs 4,7.",
                )
            hints = b"".join(value[:_HINT_SIZE] for value in values.values())
            parent_digest = tpm.create_parent()
            (tpm.directory / "policy").write_bytes(_policy(values, has_pin=pin is not None))
            attributes = _SEALED_ATTRIBUTES + "|noda" * (pin is None)
            with (
                tpm.encrypted_session("hmac", PARENT) as session,
                tpm.secret_file(b"" if pin is None else _password(pin)) as password,
            ):
                tpm.run(
                    *("create", "-C", PARENT, "-P", f"session:{session}", "-L", "policy"),
                    *("-a", attributes, "-i", "-", "-u", "public", "-r", "private"),
                    *(() if pin is None else ("-p", f"file:{password}")),
                    stdin=secret,
                )
            public = (tpm.directory / "public").read_bytes()
            private = (tpm.directory / "private").read_bytes()
        sealed = cls(pcrs, parent_digest, hints, public, private, pin is not None)
        if len(sealed.pack()) > MAX_PARAMETERS:
            raise TpmError("this TPM's sealed objects do not fit in a key slot", "Use fewer PCRs.")
        return sealed

    def unseal(self, ask_pin: Callable[[], bytes] | None = None) -> bytes:
        """Asks for the PIN only if nothing else is known to stand in the way."""
        with open_tpm() as tpm:
            # A chip in the middle could offer its own key for the session, so the key is pinned.
            if tpm.create_parent() != self.parent_digest:
                raise TpmError("the key was sealed to another TPM, or this one was cleared")
            self._require_pcrs(tpm)
            pin = ask_pin() if self.has_pin and ask_pin else b""
            if self.has_pin and not pin:
                raise TpmError("no PIN was given")
            (tpm.directory / "public").write_bytes(self.public)
            (tpm.directory / "private").write_bytes(self.private)
            tpm.run("load", "-C", PARENT, "-u", "public", "-r", "private", "-c", "sealed.ctx")
            tpm.drop_objects()
            with tpm.encrypted_session("policy", PARENT) as session:
                tpm.run("policypcr", "-S", session, "-l", _bank(self.pcrs))
                unseal = ("unseal", "-c", "sealed.ctx", "-p")
                if not self.has_pin:
                    return tpm.run(*unseal, f"session:{session}")
                tpm.run("policyauthvalue", "-S", session)
                return tpm.run(*unseal, f"session:{session}+file:-", stdin=_password(pin))

    def _require_pcrs(self, tpm: Tpm) -> None:
        now = _read_pcrs(tpm, self.pcrs)
        changed = ", ".join(
            str(pcr)
            for place, (pcr, value) in enumerate(now.items())
            if not self.hints.startswith(value[:_HINT_SIZE], place * _HINT_SIZE)
        )
        if changed:
            raise TpmError(f"the PCRs changed since the key was sealed (PCR {changed})")


def _has_secure_boot() -> bool:
    try:
        return _SECURE_BOOT.read_bytes()[4:] == b"\1"  # The variable's attributes come first.
    except OSError:
        return False


def _password(pin: bytes) -> bytes:
    """A PIN of any length and content, as 32 characters that the programs take as they are."""
    return hashlib.sha256(b"dshield tpm pin" + composed(pin)).hexdigest()[:32].encode()


def _policy(values: dict[int, bytes], *, has_pin: bool) -> bytes:
    """Not by `tpm2_createpolicy`, which leaves a session in a TPM with no resource manager."""
    selection = _ONE_SHA256_BANK + _mask(values).to_bytes(PCR_COUNT // 8, "little")
    state = hashlib.sha256(b"".join(values.values())).digest()
    policy = hashlib.sha256(bytes(32) + _POLICY_PCR + selection + state).digest()
    return hashlib.sha256(policy + _POLICY_AUTH_VALUE).digest() if has_pin else policy


def _mask(pcrs: Iterable[int]) -> int:
    return sum(1 << pcr for pcr in pcrs)


def _bank(pcrs: tuple[int, ...]) -> str:
    return "sha256:" + ",".join(map(str, pcrs))


def _read_pcrs(tpm: Tpm, pcrs: tuple[int, ...]) -> dict[int, bytes]:
    tpm.run("pcrread", _bank(pcrs), "-o", "pcrs")
    values = (tpm.directory / "pcrs").read_bytes()
    # A policy over a bank that is switched off would bind to nothing.
    if len(values) != 32 * len(pcrs):
        raise TpmError("the TPM has no SHA-256 PCRs", "Enable that bank in the host's firmware.")
    return {pcr: values[32 * place : 32 * (place + 1)] for place, pcr in enumerate(pcrs)}
