"""The three copies of the header and of the key list: which count, and updating them safely."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Protocol
from uuid import UUID

from dshield.errors import DeviceError, UsageError
from dshield.format.header import (
    ERASED_MAGIC,
    Header,
    NewerVersionError,
    claimed_version,
    parse_header,
)
from dshield.format.layout import BLOCK_SIZE, COPY_NAMES, FORMAT_VERSION, header_block
from dshield.format.stored_list import LIST_BLOCK, StoredList
from dshield.terminal import Notify
from dshield.volume.files import file_error

_LAST = 2


class HeaderStore(Protocol):
    """The last copy lies at the end of `drive_blocks`; with 0, at the end of the drive."""

    def read_header(self, copy: int, block: int = 0, *, drive_blocks: int = 0) -> bytes: ...

    def write_header(
        self, copy: int, data: bytes, block: int = 0, *, drive_blocks: int = 0
    ) -> None: ...


class HeaderCopies:
    """The header blocks as they were read. A block that the drive cannot read is empty."""

    def __init__(self, name: str, blocks: list[bytes], lists: list[bytes] | None = None) -> None:
        self.name = name
        self.lists = lists or [b""] * len(COPY_NAMES)
        self.blocks = blocks
        self.headers = [parse_header(block) for block in blocks]

    @classmethod
    def read(cls, name: object, drive: HeaderStore, drive_blocks: int = 0) -> HeaderCopies:
        """`drive_blocks` says where to look for the last copy if no other does."""
        return cls(str(name), *_read(drive, drive_blocks))

    @classmethod
    def from_backup(cls, path: Path) -> HeaderCopies:
        try:
            with path.open("rb") as file:
                block, key_list = file.read(BLOCK_SIZE), file.read(BLOCK_SIZE + 1)
        except OSError as error:
            raise file_error("read", path, error) from error
        if not parse_header(block) or (key_list and not StoredList.parse(key_list)):
            raise UsageError(
                f"{path} is not a header backup, or it is damaged",
                "Name a file made by `dshield header backup`.",
            )
        return cls(str(path), [block] * len(COPY_NAMES), [key_list] * len(COPY_NAMES))

    def on(self, drive: HeaderStore) -> HeaderCopies:
        """A backup's header with the drive's key list, which counts if there is one."""
        header, _ = self.newest()
        with suppress(DeviceError):
            _, lists = _read(drive, header.drive_blocks)
            if _lists_of(lists, header.uuid):
                return HeaderCopies(self.name, self.blocks, lists)
        return self

    def key_lists(self, uuid: UUID) -> list[StoredList]:
        """The intact copies of that volume's key list, newest first."""
        return _lists_of(self.lists, uuid)

    def key_stage(self, uuid: UUID) -> int:
        return max((found.stage for found in self.key_lists(uuid)), default=0)

    def newest(self) -> tuple[Header, bytes]:
        """The intact copy of the highest generation. Only a key can tell if it is authentic."""
        return self.intact()[0]

    def health(self, current: bytes | None = None) -> dict[str, str]:
        """Each copy's condition, as far as it shows without a key: ok, outdated or damaged."""
        current = current or self.newest()[1]
        names = COPY_NAMES if claimed_version(current) > 1 else COPY_NAMES[:_LAST]
        return {
            name: "damaged" if not header else "ok" if block == current else "outdated"
            for name, header, block in zip(names, self.headers, self.blocks, strict=False)
        }

    def write(
        self,
        drive: HeaderStore,
        block: bytes,
        notify: Notify,
        *,
        trusted: bytes,
        last: bool = True,
        only_one: bool = False,
    ) -> list[str]:
        """Makes each copy `block`, and returns the names of those that were written.

        A power cut always leaves a good copy: those that hold `trusted` go last, and only while
        another is good. Unwritable copies are notified, or raised if no copy took the block.
        """
        header = parse_header(block)
        assert header
        end = _end_of(header, self.lists)
        wanted = dict.fromkeys(range(_LAST + last), block)
        if last and header.version == 1:
            # Older releases know of two copies, and would leave removed keys in a third.
            wanted[_LAST] = bytes(BLOCK_SIZE) if self.headers[_LAST] else self.blocks[_LAST]
        behind = [copy for copy, data in wanted.items() if self.blocks[copy] != data]
        written: list[str] = []
        failures: dict[int, DeviceError] = {}
        for copy in sorted(behind, key=lambda copy: self.blocks[copy] == trusted):
            if only_one and block in self.blocks:
                break
            good = [at for at, held in enumerate(self.blocks) if held and held in (trusted, block)]
            if failures and [at for at in good if at not in failures] == [copy]:
                break
            try:
                drive.write_header(copy, wanted[copy], drive_blocks=end)
            except DeviceError as error:
                failures[copy] = error
                continue
            self.blocks[copy], self.headers[copy] = wanted[copy], parse_header(wanted[copy])
            written.append(COPY_NAMES[copy])
        for copy, failure in failures.items():
            if block not in self.blocks:
                raise failure
            notify(
                f"header copy {COPY_NAMES[copy]} is not up to date, as SSD block "
                f"{header_block(copy, end)} cannot be written ({failure.cause}): "
                "back the header up, and check the SSD"
            )
        return written

    def write_list(
        self, drive: HeaderStore, block: bytes, notify: Notify, *, last: bool = True
    ) -> None:
        """Makes each copy of the key list `block`. It counts as soon as one copy has it."""
        stored = StoredList.parse(block)
        assert stored
        current = [found.block for found in self.key_lists(stored.uuid)[:1]]
        copies = range(_LAST + last)
        failures: dict[int, DeviceError] = {}
        for copy in sorted(copies, key=lambda copy: self.lists[copy] in current):
            if self.lists[copy] == block:
                continue
            # A power cut must not tear the only good copy.
            if len(failures) == len(copies) - 1 and self.lists[copy] in current:
                break
            try:
                drive.write_header(copy, block, LIST_BLOCK, drive_blocks=stored.drive_blocks)
                self.lists[copy] = block
            except DeviceError as error:
                failures[copy] = error
        for copy, failure in failures.items():
            if block not in self.lists:
                raise failure
            notify(f"copy {COPY_NAMES[copy]} of the key list is not up to date: {failure.cause}")

    def _rank(self, header: Header) -> tuple[int, ...]:
        # A header that is ahead of the key list is from a change that was cut short.
        counts = header.key_stage <= self.key_stage(header.uuid)
        return counts, header.generation, header.version, header.drive_blocks

    def intact(self) -> list[tuple[Header, bytes]]:
        pairs = zip(self.headers, self.blocks, strict=True)
        if intact := [(header, block) for header, block in pairs if header]:
            return sorted(intact, key=lambda pair: self._rank(pair[0]), reverse=True)
        # A later version may keep its checksum elsewhere; two copies that agree are no accident.
        if (version := sorted(map(claimed_version, self.blocks))[-2]) > FORMAT_VERSION:
            raise NewerVersionError(version)
        if any(block.startswith(ERASED_MAGIC) for block in self.blocks):
            cause = f"{self.name} is not formatted: its key slots were erased"
        elif any(map(claimed_version, self.blocks)):
            cause = f"all copies of the header of {self.name} are damaged"
        else:
            cause = f"{self.name} is not formatted, or its header is damaged or missing"
        raise DeviceError(
            cause, "Run `dshield header restore` with a backup, or `dshield format` to start anew."
        )


def read_blocks(drive: HeaderStore, drive_blocks: int = 0) -> list[bytes]:
    """Reads each copy. One that the drive fails is as good as damaged; all are an error."""
    return _read(drive, drive_blocks)[0]


def _read(drive: HeaderStore, drive_blocks: int = 0) -> tuple[list[bytes], list[bytes]]:
    blocks: list[bytes] = []
    lists: list[bytes] = []
    for copy in range(len(COPY_NAMES)):
        end = _volume_end(blocks, lists) or drive_blocks if copy == _LAST else 0
        try:
            blocks.append(drive.read_header(copy, drive_blocks=end))
        except DeviceError:
            if blocks == [b""] * _LAST:
                raise
            blocks.append(b"")
        try:
            lists.append(drive.read_header(copy, LIST_BLOCK, drive_blocks=end))
        except DeviceError:
            lists.append(b"")
    return blocks, lists


def overwrite_headers(drive: HeaderStore, data: bytes) -> dict[int, DeviceError]:
    """Puts `data` over each copy, and returns the failures of those that may still hold keys."""
    try:
        blocks, lists = _read(drive)
    except DeviceError:
        blocks = lists = [b""] * len(COPY_NAMES)
    failures = {}
    # The last goes first, while the others still say where it is.
    for copy in (_LAST, 0, 1):
        is_unused = copy == _LAST and blocks[copy] and not claimed_version(blocks[copy])
        if is_unused and not any(claimed_version(block) > 1 for block in blocks):
            continue
        try:
            drive.write_header(copy, data, drive_blocks=_volume_end(blocks, lists))
        except DeviceError as error:
            failures[copy] = error
    return failures


def _lists_of(lists: list[bytes], uuid: UUID) -> list[StoredList]:
    found = [it for it in map(StoredList.parse, dict.fromkeys(lists)) if it and it.uuid == uuid]
    return sorted(found, key=lambda it: (it.stage, it.serial, it.has_earlier), reverse=True)


def _end_of(header: Header, lists: list[bytes]) -> int:
    """A header from before the volume grew would put its last copy among the data."""
    listed = [it.drive_blocks for it in _lists_of(lists, header.uuid)[:1]]
    return max([header.drive_blocks, *listed])


def _volume_end(blocks: list[bytes], lists: list[bytes]) -> int:
    try:
        headers = [header for block in blocks if (header := parse_header(block))]
    except NewerVersionError:
        return 0
    newest = max(headers, key=lambda it: (it.generation, it.drive_blocks), default=None)
    return _end_of(newest, lists) if newest else 0
