"""Keeps a process that handles keys out of core dumps and swap."""

import ctypes
import re
import resource
from contextlib import suppress
from pathlib import Path

_PR_SET_DUMPABLE = 4
_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4
_CAP_IPC_LOCK = 14
_PROC = Path("/proc")


def protect_process() -> bool:
    """Call it before a key is read. Returns false if a key could still reach swap."""
    libc = ctypes.CDLL(None)
    # The TPM's programs inherit the filter and the limit, which the next call does not pass on.
    with suppress(OSError):
        (_PROC / "self/coredump_filter").write_text("0")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    libc.prctl(_PR_SET_DUMPABLE, *map(ctypes.c_ulong, (0, 0, 0, 0)))
    if _may_lock_all() and libc.mlockall(_MCL_CURRENT | _MCL_FUTURE | _MCL_ONFAULT) == 0:
        return True
    return len(_read("swaps").splitlines()) <= 1


def _may_lock_all() -> bool:
    """Under a limit, locked memory would make a later allocation fail, such as Argon2's."""
    _, limit = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    if limit == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (limit, limit))
        return True
    capabilities = re.search(r"CapEff:\s*(\w+)", _read("self/status"))
    is_capable = bool(capabilities and int(capabilities[1], 16) >> _CAP_IPC_LOCK & 1)
    # In a user namespace the capability does not lift the limit.
    return is_capable and _read("self/uid_map").split() in ([], ["0", "0", "4294967295"])


def _read(name: str) -> str:
    try:
        return (_PROC / name).read_text(errors="replace")
    except OSError:
        return ""
