"""Changes to a volume's header: its key slots, backup and restore, and erasing it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from dshield.device.connection import Connection
from dshield.device.vendor import State, Status
from dshield.errors import BusyError, DeviceError, DShieldError, UsageError
from dshield.format import signatures
from dshield.format.header import (
    SLOT_COUNT,
    Slot,
    SlotKind,
    claimed_version,
    erased_marker,
    erased_uuid,
)
from dshield.format.key_list import SlotPair
from dshield.format.layout import COPY_NAMES, require_drive_size
from dshield.format.recovery import new_recovery_key
from dshield.volume import key_change, resealing, revoking, session, slots
from dshield.volume.anchor import AnchorPlace
from dshield.volume.anchoring import has_freshness
from dshield.volume.argon import Pbkdf
from dshield.volume.copies import HeaderCopies, overwrite_headers, read_blocks
from dshield.volume.credentials import Key, NewPassphrase, new_passphrase
from dshield.volume.files import file_error, replacing
from dshield.volume.formatting import survey
from dshield.volume.header_anchors import HeaderAnchors
from dshield.volume.holder import CardHolder, Holder
from dshield.volume.opening import Opened, open_header
from dshield.volume.revoking import KeptKeys, Revocation
from dshield.volume.sealing import DEFAULT_PCRS

Confirm = Callable[[list[str]], None]
# Changes the slots in place, and returns the number of the one that it changed.
_Edit = Callable[[Opened, dict[int, Slot]], int]


class Keyring:
    """A volume's key slots. They can be changed while the volume is locked or unlocked.

    A change is also written to the volume's anchors; to a locked volume's second one if `anchor`
    names it.
    A call that raises has changed no key. Once a change holds, any later trouble is only notified.
    """

    def __init__(self, holder: Holder, anchor: AnchorPlace | None = None) -> None:
        self._holder = holder
        self._anchor = anchor

    def anchored(self, anchor: AnchorPlace | None) -> Keyring:
        return Keyring(self._holder, anchor)

    def slots(self) -> dict[int, dict[str, object]]:
        """What each slot in use holds, by its number. Needs no key, so it is not authenticated."""
        self._holder.drive_blocks()
        header, _ = self._copies().newest()
        return {number: slots.describe(slot) for number, slot in header.slots.items()}

    def slot_of(self, key: Key) -> int:
        """Tests a key, and changes nothing."""
        return open_header(self._copies(), key, self._holder.notify).slot

    def add(
        self, key: Key, new: NewPassphrase, *, pbkdf: Pbkdf | None = None, slot: int | None = None
    ) -> int:
        def edit(opened: Opened, table: dict[int, Slot]) -> int:
            number = _free_slot(table, slot)
            table[number] = _passphrase_slot(opened, new, pbkdf)
            return number

        return self._update(key, edit)

    def add_recovery(
        self, key: Key, *, slot: int | None = None, show: Callable[[str], None] = lambda _: None
    ) -> tuple[int, str]:
        """Returns the slot and the recovery key, which cannot be shown again.

        `show` gets the key before the slot is stored, and may raise to prevent that.
        """
        recovery_key = new_recovery_key()

        def edit(opened: Opened, table: dict[int, Slot]) -> int:
            number = _free_slot(table, slot)
            table[number] = slots.recovery_slot(opened.key, recovery_key)
            show(recovery_key)
            return number

        return self._update(key, edit), recovery_key

    def add_tpm(
        self,
        key: Key,
        pcrs: tuple[int, ...] | None = None,
        *,
        slot: int | None = None,
        pin: NewPassphrase | None = None,
    ) -> int:
        """Seals a key to this host's TPM, in place of any that was sealed to it before.

        `pcrs` are by default those of that key, or else 7. If that key has a PIN, so must this.
        """

        def edit(opened: Opened, table: dict[int, Slot]) -> int:
            nonlocal pcrs
            for number, old in slots.sealed_to_this_tpm(table).items():
                if old.has_pin and pin is None:
                    raise UsageError(
                        f"key slot {number} has a PIN, and its replacement would have none",
                        "Add --tpm-with-pin, or first remove that slot with `dshield key remove`.",
                    )
                pcrs = old.pcrs if pcrs is None else pcrs
                del table[number]
            pcrs = DEFAULT_PCRS if pcrs is None else tuple(sorted(set(pcrs)))
            number = _free_slot(table, slot)
            chosen = None if pin is None else new_passphrase(pin, "PIN")
            table[number] = slots.tpm_slot(opened.key, pcrs, chosen)
            return number

        number = self._update(key, edit)
        named = ", ".join(map(str, pcrs or ()))
        self._holder.notify(f"key slot {number} is sealed to the TPM and PCR {named}")
        return number

    def change(
        self,
        key: Key,
        new: NewPassphrase,
        *,
        pbkdf: Pbkdf | None = None,
        slot: int | None = None,
        keep_volume_key: bool = False,
        kept_keys: KeptKeys | None = None,
        progress: resealing.Progress | None = None,
    ) -> int:
        """Replaces the passphrase that `key` is, or the one in `slot`. The rest is as `remove`."""

        def edit(opened: Opened, table: dict[int, Slot]) -> int:
            number = _used_slot(table, opened.slot if slot is None else slot)
            if table[number].kind != SlotKind.PASSPHRASE:
                raise UsageError(
                    f"key slot {number} holds no passphrase",
                    "Name one that does with --key-slot, or use `dshield key add`.",
                )
            table[number] = _passphrase_slot(opened, new, pbkdf)
            return number

        return self._update(key, edit, None if keep_volume_key else Revocation(kept_keys, progress))

    def remove(
        self,
        key: Key,
        *,
        slot: int | None = None,
        confirm: Confirm | None = None,
        keep_volume_key: bool = False,
        kept_keys: KeptKeys | None = None,
        progress: resealing.Progress | None = None,
    ) -> int:
        """Removes the slot that `key` opens, or `slot`, and draws a new volume key.

        `kept_keys` is asked for the key of each slot from format 1 that was not used since.
        `progress` follows an earlier change of key, if one must be finished first.
        The last slot that works without a TPM goes only if `confirm` is given and does not raise.
        """

        def edit(opened: Opened, table: dict[int, Slot]) -> int:
            number = _used_slot(table, opened.slot if slot is None else slot)
            removed = table.pop(number)
            by_hand = (SlotKind.PASSPHRASE, SlotKind.RECOVERY)
            if not table:
                risk = f"key slot {number} is the last: without it, the data is lost for good"
            elif removed.kind in by_hand and all(s.kind not in by_hand for s in table.values()):
                risk = (
                    f"key slot {number} is the last that needs no TPM: without it, "
                    "a firmware update or a new board loses the data for good"
                )
            else:
                return number
            if confirm is None:
                raise UsageError(risk, "Add another key first, or pass --force.")
            confirm([risk])
            return number

        return self._update(key, edit, None if keep_volume_key else Revocation(kept_keys, progress))

    def renew(self, key: Key, *, kept_keys: KeptKeys | None = None) -> None:
        """Gives an unlocked volume a new volume key, unless a change of key is under way."""
        with self._holder.exclusive() as status:
            copies = self._copies()
            if not (status and status.state is State.UNLOCKED):
                state = status.state.label if status else "locked"
                raise BusyError(f"{self._holder.path} is {state}", "Unlock it for writing first.")
            if not has_freshness(status.lab_rung):
                raise UsageError("a volume of this lab rung keeps its key", "Use rung 5.")
            if copies.key_stage(copies.newest()[0].uuid) % 2:
                opened = open_header(copies, key, self._holder.notify)
                anchors = HeaderAnchors(opened, status, self._anchor)
                with self._live_card(status) as card:
                    assert card
                    anchors.record(key_change.hand_over(card, copies, opened), card.notify)
            elif not resealing.blocks_left(status):
                self._update_held(status, key, lambda opened, _: opened.slot, Revocation(kept_keys))

    def backup(self, file: str | os.PathLike[str], *, force: bool = False) -> None:
        path = Path(file)
        if path.exists() and self._holder.path.is_file() and path.samefile(self._holder.path):
            raise UsageError(f"{path} is the drive itself", "Name another file.")
        if path.exists() and not (path.is_file() and (force or not path.stat().st_size)):
            raise UsageError(f"{path} already exists", "Name a new file, or pass --force.")
        with self._holder.exclusive():
            copies = self._copies()
        header, block = copies.newest()
        # Once the volume key has changed, the slots open nothing without the key list.
        block += b"".join(found.block for found in copies.key_lists(header.uuid)[:1] if found.stage)
        try:
            with replacing(path) as output:
                output.write(block)
        except OSError as error:
            raise file_error("write", path, error) from error

    def restore(
        self,
        file: str | os.PathLike[str],
        *,
        key: Key | None = None,
        confirm: Confirm | None = None,
    ) -> None:
        """Puts a backup in each copy. With `key`, it is first proved to be this volume's.

        `confirm` is asked only if keys, or what another program put on the drive, would be lost.
        """
        backup = HeaderCopies.from_backup(Path(file))
        header, block = backup.newest()
        holder = self._holder
        with holder.exclusive():
            holder.require_locked()
            require_drive_size(header.drive_blocks, holder.drive_blocks())
            copies = HeaderCopies.read(holder.path, holder.headers, header.drive_blocks)
            backup = backup.on(holder.headers)
            if header.key_stage > backup.key_stage(header.uuid):
                raise UsageError(
                    f"{file} is from after a change of the volume key that the drive has not had",
                    "Use a backup that is no newer than this copy of the drive.",
                )
            intact = [found for found in copies.headers if found]
            owners = [found.uuid for found in intact] or [
                *filter(None, map(erased_uuid, copies.blocks))
            ]
            if key is not None:
                if not holder.has_volume_of(open_header(backup, key, holder.notify)):
                    raise UsageError(
                        f"{file} is a backup of another volume ({header.uuid}) than the drive's",
                        "Use this volume's backup.",
                    )
            elif owners and header.uuid not in owners:
                raise UsageError(
                    f"{file} is a backup of volume {header.uuid}, but the drive holds {owners[0]}",
                    "Use that volume's backup. If the drive's header is wrong, pass --key-file.",
                )
            elif not owners:
                self._holder.notify(
                    "no header is left to compare with: unlock shows if this one fits"
                )
            lost = _identities(slot for found in intact for slot in found.slots.values())
            lost -= _identities(header.slots.values())
            risks = (
                [f"{len(lost)} of the keys of {self._holder.path} are not in the backup"]
                if lost
                else []
            )
            is_known = bool(owners) or key is not None
            if confirm and (risks := risks + self._foreign_content(is_known)):
                confirm(risks)
            # Another volume's backup would put its last copy among this one's data.
            trusted = copies.newest()[1] if intact else b""
            if not copies.key_lists(header.uuid):
                for stored in backup.key_lists(header.uuid)[:1]:
                    copies.write_list(holder.headers, stored.block, holder.notify, last=is_known)
            copies.write(holder.headers, block, holder.notify, trusted=trusted, last=is_known)
            if copies.newest()[0].generation > header.generation:
                raise DeviceError(
                    "a newer copy of the header cannot be overwritten, and still counts",
                    "Copy the volume to another SSD, and restore the header there.",
                )

    def erase(self, *, confirm: Confirm | None = None) -> None:
        """Destroys every key slot, and so the data, unless someone kept a copy of the header."""
        holder = self._holder
        with holder.exclusive():
            holder.require_locked()
            uuid, content = survey(holder)
            if not any(claimed_version(block) for block in read_blocks(holder.headers)):
                self._copies().newest()  # Raises the error that fits.
            if confirm:
                confirm(holder.describe(content))
            for copy, error in overwrite_headers(holder.headers, erased_marker(uuid)).items():
                raise DeviceError(
                    f"header copy {COPY_NAMES[copy]} still holds the keys: {error.cause}",
                    "Try again, or sanitize the SSD in an ordinary slot.",
                )

    def _foreign_content(self, is_known: bool) -> list[str]:
        read = partial(self._holder.headers.read_header, 0)
        with suppress(DeviceError):  # A block that cannot be read is why there is a backup.
            if name := signatures.foreign(read):
                return [f"the SSD now holds {name}, which this destroys"]
            # A card's SSD is surely meant. A file or a disk may have been named by mistake.
            if not (is_known or isinstance(self._holder, CardHolder)):
                return [f"{self._holder.path} shows no volume, and parts of it are overwritten"]
        return []

    def _copies(self) -> HeaderCopies:
        return HeaderCopies.read(self._holder.path, self._holder.headers)

    def _update(self, key: Key, edit: _Edit, revocation: Revocation | None = None) -> int:
        with self._holder.exclusive() as status:
            return self._update_held(status, key, edit, revocation)

    def _update_held(
        self, status: Status | None, key: Key, edit: _Edit, revocation: Revocation | None
    ) -> int:
        holder, copies = self._holder, self._copies()
        opened = open_header(copies, key, holder.notify)
        anchors = HeaderAnchors(opened, status, self._anchor)
        table = dict(opened.header.slots)
        number = edit(opened, table)
        opened = _with_new_slots(opened, table)
        # With no slot left, nobody could be given a new key.
        revocation = revocation if table else None
        if revocation:
            opened = revoking.pair_all(holder, copies, opened, table, revocation.kept_keys)
        if revocation and key_change.is_under_way(opened):
            opened = revoking.finish_earlier_change(
                holder, status, opened, self._anchor, revocation.progress
            )
            copies = self._copies()

        header = replace(opened.header, generation=opened.header.generation + 1, slots=table)
        if _identities(opened.header.slots.values()) - _identities(table.values()):
            header = header.marked()
        if revocation and status and header.version < status.format_version:
            header = header.upgraded(status.ssd.sector_size)
        with self._live_card(status) as card:
            if card and not (opened.is_pending or resealing.blocks_left(card.status())):
                opened = replace(opened, keys=replace(opened.keys, earlier=None))
            if revocation:
                changed = key_change.draw(opened, header, offered=card is not None)
            else:
                changed = opened.with_header(header)
            self._commit(copies, opened, changed)
            anchors.record(changed, holder.notify)
            if card and revocation:
                self._hand_over(card, copies, changed, anchors)
        return number

    @contextmanager
    def _live_card(self, status: Status | None) -> Iterator[Connection | None]:
        """The card, if it could take a new key now."""
        holder = self._holder
        if isinstance(holder, CardHolder) and status and status.state is State.UNLOCKED:
            with session.resealing_turn(holder.card.controller.address):
                yield holder.card if has_freshness(status.lab_rung) else None
        else:
            yield None

    def _hand_over(
        self, card: Connection, copies: HeaderCopies, drawn: Opened, anchors: HeaderAnchors
    ) -> None:
        try:
            anchors.record(key_change.hand_over(card, copies, drawn), card.notify)
        except DShieldError as error:
            card.notify(
                f"the change was made, but the card may not use the new volume key ({error.cause}) "
                "until `dshield reencrypt` or the next unlock"
            )

    def _commit(self, copies: HeaderCopies, opened: Opened, changed: Opened) -> None:
        """The change holds once one header has it; or one key list, if a key was drawn."""
        drive, notify = self._holder.headers, self._holder.notify
        write_header = partial(copies.write, drive, notify=notify, trusted=opened.block)
        is_drawn = changed.key != opened.key
        block = key_change.list_block(copies, changed) if is_drawn else changed.block
        try:
            if is_drawn:
                write_header(opened.block)
                write_header(changed.block, only_one=True)
                copies.write_list(drive, block, notify)
                write_header(changed.block)
            else:
                key_change.save_list(drive, copies, opened, notify)
                write_header(changed.block)
                key_change.save_list(drive, copies, changed, notify)
        except DShieldError as error:
            if block not in (*copies.blocks, *copies.lists) and not self._has_landed(block, error):
                raise type(error)(f"no key was changed: {error.cause}", error.hint) from error
            notify(
                f"the change was made, but the header's copies are not up to date "
                f"({error.cause}): back the header up, and check the SSD"
            )

    def _has_landed(self, block: bytes, failure: DShieldError) -> bool:
        """A drive may fail a write that it has carried out."""
        try:
            copies = self._copies()
        except DShieldError:
            raise DeviceError(
                f"the SSD was lost while the header was being written: {failure.cause}",
                "Keep the old key and the new until `dshield key list -d FILE` tells which holds.",
            ) from failure
        return block in (*copies.blocks, *copies.lists)


def _identities(found: Iterable[Slot]) -> set[bytes]:
    return {slot.identity for slot in found}


def _with_new_slots(opened: Opened, table: dict[int, Slot]) -> Opened:
    made = {
        slot.identity: SlotPair(slot, slot.key, opened.header.uuid).recipient
        for slot in table.values()
        if slot.key
    }
    return replace(opened, keys=replace(opened.keys, recipients=opened.keys.recipients | made))


def _passphrase_slot(opened: Opened, new: NewPassphrase, pbkdf: Pbkdf | None) -> Slot:
    return slots.passphrase_slot(opened.key, new_passphrase(new), (pbkdf or Pbkdf()).cost())


def _free_slot(table: dict[int, Slot], wanted: int | None) -> int:
    free = [number for number in range(SLOT_COUNT) if number not in table]
    if not free:
        raise UsageError("all 8 key slots are in use", "Free one with `dshield key remove`.")
    if wanted is not None and wanted not in free:
        raise UsageError(f"key slot {wanted} is not free", f"Choose from {free}.")
    return free[0] if wanted is None else wanted


def _used_slot(table: dict[int, Slot], number: int) -> int:
    if number not in table:
        raise UsageError(f"key slot {number} is empty", "See `dshield key list`.")
    return number
