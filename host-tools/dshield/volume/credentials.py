"""What a user offers to open a key slot."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from dshield.errors import AccessError, UsageError


class WrongKeyError(AccessError):
    """No key slot opens."""


@dataclass(frozen=True)
class Credentials:
    """A TPM, tried first, and a passphrase that is asked for only if it is needed."""

    passphrase: Callable[[], bytes] | None = None
    tpm: bool = False
    attempts: int = 1
    #: Asked only for a TPM slot that has a PIN. An empty answer skips the slot.
    pin: Callable[[], bytes] | None = None


#: Plain bytes are a passphrase, a key file's content or a recovery key. Text is taken as UTF-8.
Key = bytes | str | Credentials
NewPassphrase = bytes | str | Callable[[], bytes]


def composed(typed: bytes) -> bytes:
    """The one form in which a new passphrase is kept, however the keyboard made its accents."""
    return _normalized("NFC", typed)


def spellings(passphrase: bytes) -> list[bytes]:
    """The bytes as they are, then the same text with its accents composed, and decomposed."""
    return [*dict.fromkeys([passphrase, composed(passphrase), _normalized("NFD", passphrase)])]


def _normalized(form: Literal["NFC", "NFD"], passphrase: bytes) -> bytes:
    try:
        return unicodedata.normalize(form, passphrase.decode()).encode()
    except UnicodeDecodeError:  # A key file need not be text.
        return passphrase


def credentials_of(key: Key) -> Credentials:
    if isinstance(key, Credentials):
        return key
    passphrase = key.encode() if isinstance(key, str) else key
    return Credentials(lambda: passphrase)


def new_passphrase(given: NewPassphrase, what: str = "passphrase") -> bytes:
    if isinstance(given, str):
        given = composed(given.encode())
    if not (passphrase := given if isinstance(given, bytes) else given()):
        raise UsageError(f"the new {what} is empty", "Give one that is hard to guess.")
    return passphrase
