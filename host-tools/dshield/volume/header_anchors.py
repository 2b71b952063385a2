"""Takes a volume's anchors along through a change of its header."""

from __future__ import annotations

from dataclasses import replace

from dshield.device.vendor import Flag, Status
from dshield.errors import DShieldError, UsageError
from dshield.terminal import Notify
from dshield.volume import session
from dshield.volume.anchor import NOWHERE, AnchorPlace
from dshield.volume.anchor_file import HostAnchor
from dshield.volume.anchor_places import anchor_store
from dshield.volume.anchoring import Anchors, anchor_of, tpm_access
from dshield.volume.opening import Opened


class HeaderAnchors:
    """Made before the change, which it prevents if the anchors object or could not follow."""

    def __init__(self, opened: Opened, status: Status | None, place: AnchorPlace | None) -> None:
        self._status = status
        running = session.recall(status) if status and status.serves_io else None
        # An image may be a backup, whose header must not outdate that of the volume in use.
        own = status is not None and Flag.LAB_BUILD not in status.flags
        if running:
            place, own = running.given or place, running.own is not None
        self._anchors = anchors = Anchors.load(opened, place, own=own)
        anchors.check_header(opened)
        if anchors.given and not anchors.given.anchor:
            raise UsageError(f"{anchors.given.store} holds no anchor", "Name the volume's anchor.")
        for found in anchors:
            if found.anchor:
                found.store.prepare()

    def record(self, changed: Opened, notify: Notify) -> None:
        """The change holds by now, so a failure is only notified."""
        try:
            if self._status is None:
                self._save(changed, notify)
                return
            with session.held(self._status) as running:
                self._save(changed, notify)
                if running:
                    template = anchor_of(changed, NOWHERE, running.template.ssd)
                    running = replace(running, template=template, access=tpm_access(changed))
                    session.remember(self._status, running)
        except OSError as error:
            notify(_unrecorded(error))

    def _save(self, changed: Opened, notify: Notify) -> None:
        for found in self._anchors:
            store = found.store
            if not isinstance(store, HostAnchor):
                store = anchor_store(str(store), changed.header.uuid, tpm_access(changed))
            try:
                # Loaded again, as the keeper has gone on while a passphrase was typed.
                anchor = anchor_of(changed, NOWHERE)
                if old := store.load():
                    anchor = anchor_of(changed, old.checkpoint, old.ssd)
                    anchor = replace(anchor, formatted_over=old.formatted_over)
                store.save(anchor)
            except DShieldError as error:
                notify(_unrecorded(error))


def _unrecorded(error: Exception) -> str:
    return (
        f"the change was made, but its anchor does not know of it yet ({error}): "
        "until the next unlock, the old header could be put back unnoticed"
    )
