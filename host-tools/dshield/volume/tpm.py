"""Talks to a TPM 2.0 through the programs of tpm2-tools."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dshield.device.nvme import printable
from dshield.errors import DeviceError

_DEVICE = Path("/dev/tpmrm0")
_TIMEOUT_S = 120
PARENT = "parent.ctx"
_PARENT_ATTRIBUTES = "fixedtpm|fixedparent|sensitivedataorigin|userwithauth|noda|restricted|decrypt"
_WRONG_PASSWORD = r"\(0x0*9(A2|8E)\)"
# By what the programs say: the TPM's response code, or words of their own.
_CAUSES = {
    _WRONG_PASSWORD: (
        "the TPM's owner hierarchy has a password",
        "Remove it with `tpm2_changeauth -c o -p PASSWORD`, or do without the TPM.",
    ),
    r"\(0x0*921\)": (
        "the TPM is locked out after too many wrong passwords",
        "Wait, or run `tpm2_dictionarylockout --clear-lockout`.",
    ),
    r"\(0x0*14B\)": (
        "the TPM has no room for another index",
        "Free one with `tpm2_nvundefine`, or keep the anchor in a file.",
    ),
    r"\(0x0*(185|120|100)\)": (
        "the TPM, or its owner hierarchy, is switched off",
        "Enable it in the host's firmware.",
    ),
    r"Could not load tcti": (
        "the TPM cannot be reached",
        "Run as root or in the group tss, and check TPM2TOOLS_TCTI if it is set.",
    ),
}


class TpmError(DeviceError):
    """The TPM is missing, or refused."""


class WrongPasswordError(TpmError):
    """The TPM refused the password of an index or of a sealed object."""


class Tpm:
    """Runs the programs in a private directory, where they pass contexts to each other."""

    def __init__(self, directory: Path, tcti: str) -> None:
        self.directory = directory
        self._tcti = tcti
        self._passed: list[int] = []

    def run(self, program: str, *arguments: str, stdin: bytes = b"") -> bytes:
        """Runs `tpm2_PROGRAM`. Secrets travel only through its stdin, stdout and `secret_file`."""
        try:
            result = subprocess.run(
                [f"tpm2_{program}", *arguments],
                input=stdin,
                capture_output=True,
                cwd=self.directory,
                pass_fds=self._passed,
                env={**os.environ, "TPM2TOOLS_TCTI": self._tcti, "TSS2_LOG": "all+none"},
                timeout=_TIMEOUT_S,
                check=False,
            )
        except FileNotFoundError:
            raise TpmError(
                "the TPM's programs are missing", "Install them: apt install tpm2-tools"
            ) from None
        except subprocess.TimeoutExpired:
            raise TpmError(f"the TPM did not answer {program} in {_TIMEOUT_S} s") from None
        if result.returncode:
            raise _refusal(program, result.stderr)
        return result.stdout

    @contextmanager
    def secret_file(self, secret: bytes) -> Iterator[str]:
        """Names a file in memory with a second secret, for a program whose stdin is taken."""
        self._passed.append(descriptor := os.memfd_create("secret"))
        try:
            os.write(descriptor, secret)
            yield f"/proc/self/fd/{descriptor}"
        finally:
            os.close(self._passed.pop())

    def create_parent(self) -> bytes:
        """Derives the TPM's storage key as PARENT, and returns a digest of its public part."""
        self.run(
            *("createprimary", "-C", "o", "-g", "sha256", "-G", "ecc256:aes128cfb"),
            *("-a", _PARENT_ATTRIBUTES, "-c", PARENT, "-f", "tss", "-o", "parent.pub"),
        )
        self.drop_objects()
        return hashlib.sha256((self.directory / "parent.pub").read_bytes()).digest()

    def drop_objects(self) -> None:
        """Frees the TPM's few object slots, where no resource manager does it for us."""
        if "tpmrm" not in self._tcti and "tabrmd" not in self._tcti:
            self.run("flushcontext", "--transient-object")

    @contextmanager
    def encrypted_session(self, kind: str, key_context: str) -> Iterator[str]:
        """A session salted to a key of the TPM, which encrypts parameters on the bus."""
        self.run("startauthsession", f"--{kind}-session", "-c", key_context, "-S", "session.ctx")
        try:
            self.drop_objects()
            yield "session.ctx"
        finally:
            with suppress(TpmError):
                self.run("flushcontext", "session.ctx")
                self.drop_objects()


def _refusal(program: str, said: bytes) -> TpmError:
    if program in ("nvread", "nvwrite", "unseal") and re.search(_WRONG_PASSWORD.encode(), said):
        return WrongPasswordError("the TPM refused a password")
    for pattern, (cause, hint) in _CAUSES.items():
        if re.search(pattern.encode(), said):
            return TpmError(cause, hint)
    detail = printable(said.split(b"\n")[0].removeprefix(b"ERROR: "))
    return TpmError(f"the TPM refused {program}: {detail}", "`tpm2_rc_decode` explains its code.")


@contextmanager
def open_tpm() -> Iterator[Tpm]:
    """The TPM that TPM2TOOLS_TCTI names, or else the host's own."""
    tcti = os.environ.get("TPM2TOOLS_TCTI")
    if not tcti and not _DEVICE.exists():
        raise TpmError(
            f"this host has no TPM 2.0 ({_DEVICE} is missing)",
            "Enable it, or give the simulator one with `dshield sim --tpm DIR`.",
        )
    # A session's context holds its key, so it stays off the disk.
    in_memory = next((path for path in ("/run", "/dev/shm") if os.access(path, os.W_OK)), None)
    with tempfile.TemporaryDirectory(prefix="dshield-tpm-", dir=in_memory) as directory:
        yield Tpm(Path(directory), tcti or f"device:{_DEVICE}")
