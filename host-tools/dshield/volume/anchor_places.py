"""Reads `--anchor`: a file, `tpm` (an index that follows from the UUID) or `tpm:INDEX`."""

import re
from pathlib import Path
from uuid import UUID

from dshield.errors import UsageError
from dshield.volume.anchor import AnchorPlace, AnchorStore
from dshield.volume.anchor_file import FileAnchor
from dshield.volume.anchor_tpm import NV_INDEXES, TpmAccess, TpmAnchor, index_of


def anchor_store(where: AnchorPlace, uuid: UUID, access: TpmAccess) -> AnchorStore:
    if not isinstance(where, str):
        return FileAnchor(Path(where))
    if where.lower() == "tpm":
        return TpmAnchor(index_of(uuid), uuid, access, chosen_by_drive=True)
    if where.lower().startswith("tpm:"):
        match = re.fullmatch(r"tpm:(?:0x)?([0-9a-f]{1,8})", where.lower())
        if not match or int(match[1], 16) not in NV_INDEXES:
            raise UsageError(
                f"{where!r} names no NV index for an anchor",
                f"Give one from tpm:{NV_INDEXES[0]:#x} to tpm:{NV_INDEXES[-1]:#x}.",
            )
        return TpmAnchor(int(match[1], 16), uuid, access)
    if not where:
        raise UsageError("--anchor is empty", "Give a file, or `tpm`.")
    return FileAnchor(Path(where))
