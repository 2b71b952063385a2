"""The cards' state and counters, in Prometheus's text format."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, cast

from dshield import registers
from dshield.device.activity import TICK_US
from dshield.device.vendor import State
from dshield.errors import UsageError
from dshield.volume.files import file_error, replacing
from dshield.volume.summary import Summary


class Reading(NamedTuple):
    """One card. The fields of `status --json` and the counters are missing if it did not answer."""

    device: str
    summary: Summary | None = None
    counters: dict[str, int] | None = None


# A gauge's name, its field of `status --json`, and its help. A field that is null has no sample.
GAUGES = (
    ("volume_size_bytes", "size_bytes", "Size of the volume"),
    ("format_version", "format_version", "Version of the volume's format"),
    ("table_bytes", "table_bytes", "Host memory that the table takes"),
    ("journal", "journal", "Whether overwrites go through the journal"),
    ("reencrypt_blocks_left", "reencrypt_blocks_left", "Blocks still under an old volume key"),
    ("bad_blocks", "bad_blocks", "Blocks known to be bad"),
    ("mended_blocks", "mended_blocks", "Damaged copies that were written again from a good one"),
    ("after_crash", "after_crash", "Whether this unlock followed a crash"),
    ("checkpoint", "checkpoint", "Number of the last checkpoint"),
    ("header_generation", "header.generation", "Changes made to the header"),
    ("key_slots", "header.key_slots", "Key slots in use"),
    ("host_memory_buffer_bytes", "host_memory_buffer_bytes", "Host memory lent to the card"),
    ("ssd_size_bytes", "ssd.size_bytes", "Size of the SSD"),
    ("ssd_temperature_celsius", "ssd.temperature_celsius", "Temperature of the SSD"),
)
# The labels of dshield_info, and their fields.
_INFO = {
    "model": "model",
    "serial": "serial",
    "uuid": "uuid",
    "mode": "mode",
    "ssd_model": "ssd.model",
    "ssd_serial": "ssd.serial",
    "ssd_firmware": "ssd.firmware",
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


class _Sample(NamedTuple):
    value: int
    labels: tuple[tuple[str, str], ...] = ()
    suffix: str = ""


_Sampler = Callable[[Summary, dict[str, int]], list[_Sample]]


def exposition(readings: Sequence[Reading]) -> str:
    """Return the text that Prometheus scrapes."""
    lines = [
        *_heading("cards", "gauge", "Cards that Linux lists"),
        f"dshield_cards {len(readings)}",
    ]
    lines += _heading("up", "gauge", "Whether the card answers")
    lines += [_line("up", card.device, _Sample(card.summary is not None)) for card in readings]
    for name, kind, text, sampler in _families():
        samples = [
            _line(name, device, sample)
            for device, summary, counters in readings
            if summary and counters
            for sample in sampler(summary, counters)
        ]
        lines += [*_heading(name, kind, text), *samples] if samples else []
    return "".join(f"{line}\n" for line in lines)


def check_output(path: Path) -> None:
    """Refuse to replace a file of another kind."""
    if not path.exists():
        return
    if not path.is_file():
        raise UsageError(f"{path} is not a regular file", "Leave out --output to use stdout.")
    with path.open("rb") as file:
        if path.suffix != ".prom" and file.read(7) not in (b"", b"# HELP "):
            raise UsageError(f"{path} exists, and holds no metrics", "Name a file ending in .prom.")


def write(path: Path, text: str) -> None:
    """Replace `path` in one step. node_exporter runs as a user of its own, and must read it."""
    try:
        with replacing(path) as file:
            os.fchmod(file.fileno(), 0o644)
            file.write(text.encode())
    except OSError as error:
        raise file_error("write", path, error) from error


def _families() -> Iterator[tuple[str, str, str, _Sampler]]:
    yield "info", "gauge", "The card, its volume and its SSD", _info
    yield "state", "gauge", "1 for the state that the card is in", _states
    yield "anchored", "gauge", "Whether the unlocked volume has an anchor", _anchored
    yield "damaged_header_copies", "gauge", "Copies that are damaged or outdated", _damaged_headers
    for name, field, text in GAUGES:
        yield name, "gauge", text, partial(_gauge, field)
    for register in registers.blocks()["counters"].registers:
        if register.name.endswith("_latency"):
            text = f"Time that each {register.name.removesuffix('_latency')} took in the card"
            yield f"{register.name}_seconds", "histogram", text, partial(_histogram, register)
        else:
            for counter in register.elements():
                sampler = partial(_counter, counter.name)
                yield f"{counter.name}_total", "counter", counter.description, sampler


def _field(summary: Summary, path: str) -> Any:
    return reduce(lambda value, key: (value or {}).get(key), path.split("."), cast(Any, summary))


def _gauge(field: str, summary: Summary, _: dict[str, int]) -> list[_Sample]:
    value = _field(summary, field)
    return [] if value is None else [_Sample(value)]


def _info(summary: Summary, _: dict[str, int]) -> list[_Sample]:
    return [_Sample(1, tuple((label, _field(summary, at) or "") for label, at in _INFO.items()))]


def _states(summary: Summary, _: dict[str, int]) -> list[_Sample]:
    names = dict.fromkeys(state.label for state in State)
    return [_Sample(name == summary["state"], (("state", name),)) for name in names]


def _anchored(summary: Summary, _: dict[str, int]) -> list[_Sample]:
    return [_Sample(summary["anchor"] is not None)] if summary["mode"] else []


def _damaged_headers(summary: Summary, _: dict[str, int]) -> list[_Sample]:
    copies = _field(summary, "header.copies")
    return [_Sample(sum(health != "ok" for health in copies.values()))] if copies else []


def _counter(name: str, _: Summary, counters: dict[str, int]) -> list[_Sample]:
    return [_Sample(counters[name])]


def _histogram(register: registers.Register, _: Summary, counters: dict[str, int]) -> list[_Sample]:
    """The card counts by powers of two, and keeps no sum."""
    totals = list(accumulate(counters[bucket.name] for bucket in register.elements()))
    bounds = [*(f"{2**n * TICK_US / 1e6:.9g}" for n in range(len(totals) - 1)), "+Inf"]
    buckets = zip(totals, bounds, strict=True)
    return [
        *(_Sample(total, (("le", bound),), "_bucket") for total, bound in buckets),
        _Sample(totals[-1], suffix="_count"),
    ]


def _heading(name: str, kind: str, text: str) -> list[str]:
    return [f"# HELP dshield_{name} {' '.join(text.split())}", f"# TYPE dshield_{name} {kind}"]


def _line(name: str, device: str, sample: _Sample) -> str:
    labels = (("device", device), *sample.labels)
    text = ",".join(f'{label}="{value.translate(_ESCAPES)}"' for label, value in labels)
    return f"dshield_{name}{sample.suffix}{{{text}}} {sample.value:d}"
