"""An anchor in a file: one that the user names, or the one that the host keeps of every volume."""

from __future__ import annotations

import errno
import json
import os
from pathlib import Path
from uuid import UUID

from dshield.errors import UsageError
from dshield.volume.anchor import Anchor, AnchorStore
from dshield.volume.files import file_error, replacing, try_writing

_MAX_FILE_SIZE = 65536
_ROOM_NEEDED = 4096
_SECTOR_SIZE = 512


class FileAnchor(AnchorStore):
    _if_no_anchor = "Name the volume's anchor, or a new file."

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    def __str__(self) -> str:
        return str(self.path)

    def load(self) -> Anchor | None:
        try:
            if self.path.exists() and not self.path.is_file():
                raise ValueError("it is not a regular file")
            with self.path.open("rb") as file:
                raw = file.read(_MAX_FILE_SIZE)
            return Anchor.from_json(raw) if raw else None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise file_error("read the anchor", self, error) from error
        except ValueError as error:
            raise UsageError(f"{self} is not an anchor: {error}", self._if_no_anchor) from None

    def save(self, anchor: Anchor) -> None:
        content = json.dumps(anchor.to_json(), indent=2).encode() + b"\n"
        try:
            try:
                with replacing(self.path) as file:
                    file.write(content)
            except OSError as error:
                self._overwrite(content.ljust(self._size_in_place(error)))
        except OSError as error:
            raise file_error("save the anchor", self, error) from error

    def prepare(self) -> None:
        directory = Path(os.path.realpath(self.path)).parent
        if not directory.is_dir() or not os.access(directory, os.W_OK):
            raise UsageError(
                f"cannot save the anchor {self}: {directory} is missing or read-only",
                "Create it, or name another place.",
            )
        try:
            try:
                try_writing(directory, _ROOM_NEEDED)
            except OSError as error:
                self._size_in_place(error)
                self._overwrite(self.path.read_bytes()[:1])
        except OSError as error:
            raise file_error("save the anchor", self, error) from error

    def _size_in_place(self, error: OSError) -> int:
        """A full disk has no room for a new file, but can rewrite one sector, and does not tear it.

        Raises `error` if that is no way out.
        """
        if error.errno in (errno.ENOSPC, errno.EDQUOT) and self.path.is_file():
            size = self.path.stat().st_size
            if 0 < size <= _SECTOR_SIZE:
                return size
        raise error

    def _overwrite(self, content: bytes) -> None:
        with self.path.open("r+b") as file:
            file.write(content)
            file.flush()
            os.fsync(file)


class HostAnchor(FileAnchor):
    """The anchor that needs no option."""

    _if_no_anchor = "Put it back from a backup, or remove it to trust the drive as it is."

    @classmethod
    def of(cls, uuid: UUID, directory: Path | None = None) -> HostAnchor:
        usual = Path(os.environ.get("DSHIELD_STATE_DIR") or "/var/lib/dshield")
        return cls((directory or usual) / f"{uuid}.anchor")

    def save(self, anchor: Anchor) -> None:
        self._make_directory()
        super().save(anchor)

    def prepare(self) -> None:
        self._make_directory()
        super().prepare()

    def _make_directory(self) -> None:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise file_error("save the anchor", self, error) from error
