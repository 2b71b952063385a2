"""`image verify` and `image export`: from a passphrase and an image to a report or plaintext."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from dshield.device.vendor import MissingAnchorError, RollbackError
from dshield.errors import AccessError, UsageError
from dshield.format.layout import BLOCK_SIZE
from dshield.image.drive import Drive
from dshield.image.log import Progress
from dshield.image.reader import Content, Extent, VolumeReader
from dshield.terminal import Notify
from dshield.volume.anchor import AnchorPlace
from dshield.volume.anchor_file import HostAnchor
from dshield.volume.anchor_places import anchor_store
from dshield.volume.anchoring import Found, tpm_access
from dshield.volume.copies import HeaderCopies
from dshield.volume.credentials import Key
from dshield.volume.files import file_error, replacing
from dshield.volume.opening import Opened, open_header
from dshield.volume.report import Report

_ZEROS = bytes(1 << 20)
_READ_IT = "Pass --accept-rollback to read it all the same."


@contextmanager
def open_volume(
    image: str | os.PathLike[str],
    key: Key,
    *,
    header: Path | None = None,
    anchor: str | os.PathLike[str] | None = None,
    accept_rollback: bool = False,
    notify: Notify = lambda _: None,
    progress: Progress | None = None,
) -> Iterator[VolumeReader]:
    """Opens a volume with a key of its header, or of the backup `header`.

    `progress` follows the replay of a long log.
    """
    with Drive(image) as drive:
        if header:
            copies = HeaderCopies.from_backup(header).on(drive)
        else:
            copies = HeaderCopies.read(image, drive)
        opened = open_header(copies, key, notify)
        given = None if anchor is None or accept_rollback else _given_anchor(opened, anchor)
        own = [] if accept_rollback else [*_host_anchors(image, opened, notify)]
        anchors = [given, *own] if given else own
        _check_header(opened, anchors, is_backup=header is not None)

        def read(card_key: bytes, earlier_key: bytes | None) -> VolumeReader:
            return VolumeReader(
                *(drive, card_key, opened.header.drive_blocks),
                earlier_key=earlier_key,
                anchor=given.reached if given else None,
                host_anchors=[found.reached for found in own if found.reached],
                demand_anchor=True,
                accept_rollback=accept_rollback,
                progress=progress,
            )

        try:
            volume = opened.with_card_keys(read)
        except MissingAnchorError as error:
            raise MissingAnchorError(
                f"the volume on {image} is not known to be fresh: {error.cause}",
                "Name it with --anchor, or pass --accept-rollback to read the volume as it is.",
            ) from None
        except RollbackError as error:
            places = " and ".join(str(found.store) for found in anchors)
            raise RollbackError(
                f"rollback: {image} is not as new as the volume in {places}: {error.cause}",
                _READ_IT,
            ) from None
        with closing(volume):
            health = copies.health(None if header else opened.block)
            volume.damaged_copies += [f"header {name}" for name in health if health[name] != "ok"]
            if count := volume.missing_log_blocks:
                notify(f"{count} of the log's blocks are lost: what they wrote may read as it was")
            yield volume


def _given_anchor(opened: Opened, place: AnchorPlace) -> Found:
    found = Found.at(anchor_store(place, opened.header.uuid, tpm_access(opened)))
    if found.anchor:
        return found
    kind = RollbackError if found.store.chosen_by_drive else UsageError
    raise kind(f"{found.store} holds no anchor", "Name the volume's anchor.")


def _host_anchors(image: str | os.PathLike[str], opened: Opened, notify: Notify) -> Iterator[Found]:
    """This host's anchor of the volume, and that of a simulated host with this image."""
    for directory in (None, Path(f"{os.fspath(image)}.host")):
        try:
            if (found := Found.at(HostAnchor.of(opened.header.uuid, directory))).anchor:
                yield found
        except AccessError as error:
            notify(f"{error.cause}; so if there is one, it is not checked")


def _check_header(opened: Opened, anchors: list[Found], *, is_backup: bool) -> None:
    for error, doubts_data in filter(None, (found.objection(opened) for found in anchors)):
        if doubts_data or not is_backup:
            raise RollbackError(error.cause, _READ_IT)


def check_output(image: Path, output: Path, *, force: bool) -> None:
    if not output.exists():
        return
    if output.samefile(image):
        raise UsageError(f"{output} is the image itself", "Name another file.")
    if not output.is_file():
        raise UsageError(f"{output} is not a regular file", "Name a file, or - for stdout.")
    if output.stat().st_size and not force:
        raise UsageError(f"{output} already exists", "Name a new file, or pass --force.")


def verify(volume: VolumeReader, progress: Progress | None = None) -> Report:
    return _visit(volume, lambda _: None, progress)


def export_file(volume: VolumeReader, output: Path, progress: Progress | None = None) -> Report:
    """Writes a sparse file, which appears only once it is complete. Bad blocks become zeros."""
    try:
        with replacing(output) as file:
            file.truncate(volume.layout.data_blocks * BLOCK_SIZE)
            return _visit(volume, lambda extent: _write_sparse(file, extent), progress)
    except OSError as error:
        raise file_error("write", output, error) from error


def export_stream(
    volume: VolumeReader, stream: BinaryIO, progress: Progress | None = None
) -> Report:
    def write(extent: Extent) -> None:
        stream.write(extent.data)
        for left in range(extent.count * BLOCK_SIZE - len(extent.data), 0, -len(_ZEROS)):
            stream.write(_ZEROS[:left])

    return _visit(volume, write, progress)


def _write_sparse(file: BinaryIO, extent: Extent) -> None:
    if extent.kind is not Content.DATA:
        return
    file.seek(extent.first * BLOCK_SIZE)
    for at in range(0, len(extent.data), BLOCK_SIZE):
        block = extent.data[at : at + BLOCK_SIZE]
        if _ZEROS.startswith(block):
            file.seek(BLOCK_SIZE, os.SEEK_CUR)
        else:
            file.write(block)


def _visit(
    volume: VolumeReader, visit: Callable[[Extent], None], progress: Progress | None
) -> Report:
    def step(extent: Extent) -> None:
        visit(extent)
        if progress:
            progress(extent.first + extent.count, volume.layout.data_blocks)

    return volume.verify(step)
