"""`status`: what the card says of itself, joined with what the headers say."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dshield.device.connection import Connection
from dshield.device.vendor import Flag, State, Status
from dshield.errors import DeviceError
from dshield.format.header import Header
from dshield.format.layout import BLOCK_SIZE, FORMAT_VERSION
from dshield.sizes import format_size
from dshield.volume import keeper, resealing, session, table
from dshield.volume.copies import HeaderCopies
from dshield.volume.holder import CardHolder, Holder

Summary = dict[str, Any]
AS_ASKED = "it was unlocked with --read-only"


def _blank(device: object) -> Summary:
    """The fields of `status --json`. One that does not apply in this state is None."""
    names = (
        *("state", "reason", "device", "namespace", "model", "serial", "kernels", "lab_rung"),
        *("ssd", "uuid", "size_bytes", "format_version", "migrated", "journal", "header", "mode"),
        *("host_memory_buffer_bytes", "dram", "discards", "anchor", "checkpoint", "after_crash"),
        *("anchors", "bad_blocks", "mended_blocks", "unwritable_blocks"),
        *("table_bytes", "table_share", "table_source", "reencrypt_blocks_left"),
    )
    return dict.fromkeys(names) | {"device": str(device), "discards": True, "warnings": []}


def summarize_bare(drive: Holder) -> Summary:
    summary = _blank(drive.path)
    is_formatted = _add_header(drive, summary)
    _warn_of_earlier_key(summary)
    return summary | {"state": "locked" if is_formatted else "unformatted", "reason": "no card"}


def summarize(card: Connection) -> Summary:
    status = card.status()
    flags, serving = status.flags, status.serves_io
    summary: Summary = _blank(card.path) | {
        "state": status.state.label,
        "reason": _reason(status),
        "model": card.controller.model,
        "serial": card.controller.serial,
        "kernels": "hls" if Flag.HLS_KERNELS in flags else "rtl",
        "lab_rung": status.lab_rung if Flag.LAB_BUILD in flags else None,
        "ssd": _ssd(status),
        "host_memory_buffer_bytes": status.hmb_kib * 1024,
        **table.summarize(status),
        "dram": Flag.DRAM in flags,
    }
    has_header = status.state not in (State.NO_SSD, State.UNFORMATTED)
    if has_header and (header := _add_header(CardHolder(card), summary)):
        is_trusted = header.trusted_ssd == status.ssd.fingerprint
        summary["journal"] = not (Flag.ATOMIC_WRITES in flags or is_trusted)
    if serving:
        _add_open_volume(card, status, summary)
    _warn_of_earlier_key(summary)
    if serving and Flag.REPAIRED_SUPERBLOCK in flags:
        summary["warnings"].append("this unlock repaired a damaged or outdated superblock")
    if Flag.LAB_BUILD in flags:
        summary["warnings"].append("this is a lab build: its protections can be switched off")
    return summary


def _add_open_volume(card: Connection, status: Status, summary: Summary) -> None:
    flags, running = status.flags, session.recall(status)
    summary |= {
        "namespace": str(card.namespace) if card.namespace else None,
        "uuid": str(status.uuid),
        "size_bytes": status.volume_blocks * BLOCK_SIZE,
        "format_version": summary["format_version"]
        if Flag.WRITES_NOTHING in flags
        else status.format_version,
        "migrated": Flag.MIGRATED in flags,
        "journal": Flag.JOURNAL in flags,
        "mode": "pro" if Flag.PRO in flags else "basic",
        "anchor": running.given or running.own if running else None,
        "anchors": [str(store) for store in running.stores] if running else [],
        "checkpoint": status.checkpoint.number,
        "after_crash": Flag.AFTER_CRASH in flags,
        "bad_blocks": status.bad_blocks,
        "mended_blocks": status.mended_blocks,
        "unwritable_blocks": list(status.unwritable_blocks),
    }
    # A key that was drawn but has not reached the card leaves all of the volume to do.
    if not (summary["header"] and summary["header"]["key_stage"] % 2):
        summary["reencrypt_blocks_left"] = resealing.blocks_left(status)
    if keeper.is_missing(status):
        summary["warnings"].append(
            "nothing keeps the anchor fresh; `dshield anchor refresh` starts that again"
        )
    if status.bad_blocks:
        summary["warnings"].append(f"{bad_blocks_note(status)}; `dshield scrub` lists all")
    if status.unwritable_count:
        summary["warnings"].append(unwritable_note(status))
    if Flag.MIGRATED in flags:
        summary["warnings"].append(migration_limits(status))


def _warn_of_earlier_key(summary: Summary) -> None:
    if left := summary["reencrypt_blocks_left"]:
        summary["warnings"].append(
            f"up to {left} blocks lie under the earlier volume key, so whoever had a removed key "
            "could read or alter them; they are sealed again while the volume is unlocked, and "
            "`dshield reencrypt` waits for that"
        )


def bad_blocks_note(status: Status) -> str:
    blocks = "block" if status.bad_blocks == 1 else "blocks"
    return f"{status.bad_blocks} bad {blocks} could not be read since unlock"


def unwritable_note(status: Status) -> str:
    named = ", ".join(map(str, status.unwritable_blocks))
    more = status.unwritable_count - len(status.unwritable_blocks)
    blocks = "block" if status.unwritable_count == 1 else "blocks"
    return f"the SSD cannot write its {blocks} {named}" + (f" and {more} more" if more else "")


def migration_limits(status: Status) -> str:
    single = ", and some inner tree nodes have no copy" if Flag.SINGLE_NODES in status.flags else ""
    return (
        f"as the volume began in format 1, its log is short, which slows random writes over all of "
        f"it{single}; `resize` on a larger drive, or `import` into a new volume, lifts that"
    )


def _reason(status: Status) -> str | None:
    if status.state is State.RECOVERED:
        return "an unlock was interrupted, and the card still holds the key"
    if status.state is State.NO_SSD and status.failed_step:
        return f"the SSD's start-up failed at: {status.failed_step}"
    if status.state is State.UNFORMATTED:
        return "no header: never formatted, erased, or all copies are damaged or missing"
    if Flag.WRITES_NOTHING in status.flags:
        return AS_ASKED
    return None if status.state is State.UNLOCKED else status.reason


def _ssd(status: Status) -> Summary | None:
    if status.state is State.NO_SSD:
        return None
    ssd = status.ssd
    return {
        "model": ssd.model,
        "serial": ssd.serial,
        "firmware": ssd.firmware,
        "size_bytes": ssd.blocks * BLOCK_SIZE,
        "sector_size": ssd.sector_size,
        "atomic_writes": Flag.ATOMIC_WRITES in status.flags,
        "discards": Flag.SSD_DISCARDS in status.flags,
        "temperature_celsius": ssd.temperature_kelvin - 273 if ssd.temperature_kelvin else None,
    }


def _add_header(holder: Holder, summary: Summary) -> Header | None:
    try:
        copies = HeaderCopies.read(holder.path, holder.headers)
        header, _ = copies.newest()
    except DeviceError as error:
        summary["warnings"].append(error.cause)
        return None
    health = copies.health()
    summary["uuid"] = str(header.uuid)
    summary["size_bytes"] = header.layout.data_blocks * BLOCK_SIZE
    summary["format_version"] = header.version
    summary["migrated"] = header.migrated and not header.first_drive_blocks
    is_changing = any(found.has_earlier for found in copies.key_lists(header.uuid)[:1])
    summary["reencrypt_blocks_left"] = header.layout.data_blocks if is_changing else 0
    summary["header"] = {
        "generation": header.generation,
        "key_slots": len(header.slots),
        "key_stage": copies.key_stage(header.uuid),
        "copies": health,
    }
    summary["warnings"] += [
        f"header copy {name} is {state}; the next unlock repairs it from another"
        for name, state in health.items()
        if state != "ok"
    ]
    return header


def summary_lines(summary: Summary) -> Iterator[tuple[str, str]]:
    """The same for people, as labels and their text."""
    reason, ssd, header = summary["reason"], summary["ssd"], summary["header"]
    yield "State", summary["state"] + (f" ({reason})" if reason else "")
    if summary["model"] is None:
        yield "Drive", summary["device"]
    else:
        yield "Card", "{device}, {model}, serial {serial}".format_map(summary)
        yield "DRAM", "secure memory and write queue" if summary["dram"] else "none"
    if ssd:
        size = format_size(ssd["size_bytes"])
        yield (
            "SSD",
            f"{ssd['model']}, serial {ssd['serial']}, {size}, {ssd['sector_size']} B sectors",
        )
    if summary["uuid"]:
        yield "Volume", f"{summary['uuid']}, {format_size(summary['size_bytes'])}"
        is_old = summary["format_version"] < FORMAT_VERSION
        upgrade = f" (the next unlock makes it {FORMAT_VERSION})" if is_old else ""
        yield "Format", f"version {summary['format_version']}{upgrade}"
    if summary["uuid"] and ssd:
        passed_on = "passed on to the SSD" if ssd["discards"] else "the SSD takes none"
        yield "Discards", f"on ({passed_on})"
        yield "Journal", "on, as the SSD can tear a block" if summary["journal"] else "off"
    if header:
        yield "Header", f"generation {header['generation']}, {header['key_slots']} of 8 key slots"
    if summary["mode"]:
        yield "Disk", summary["namespace"] or "not attached"
        yield "Mode", summary["mode"]
        if summary["table_bytes"]:
            yield "Table", table.describe(summary)
        yield "Anchor", ", ".join(summary["anchors"]) or "none"
        yield "Blocks", "{bad_blocks} bad since unlock, {mended_blocks} mended".format_map(summary)
    if summary["after_crash"]:
        yield "Recovery", "this unlock followed a crash"
    for warning in summary["warnings"]:
        yield "Warning", warning
