"""How much longer the demos take with a large picture."""

from collections.abc import Sequence

from dshield.attack.demos import Demo
from dshield.attack.picture import Picture
from dshield.attack.protections import Kind, Protection

# Seconds for each MiB of pixels, measured on one core of an AMD EPYC. Other demos leave it alone.
_SECONDS_PER_MIB = {
    "snoop": {Kind.BARE: 0.2, Kind.LINUX: 1.5, Kind.CARD: 0.9, Kind.LAB_CARD: 0.75},
    "theft": {Kind.BARE: 0.1, Kind.LINUX: 1.4, Kind.CARD: 0.7, Kind.LAB_CARD: 0.7},
    "dram-snoop": {Kind.BARE: 0.1, Kind.CARD: 1.7},
}


def added_seconds(
    picture: Picture, demos: Sequence[Demo], protections: Sequence[Protection]
) -> float:
    rate = sum(
        _SECONDS_PER_MIB.get(demo.name, {}).get(protection.kind, 0)
        for demo in demos
        for protection in protections
    )
    return rate * len(picture.pixels) / (1 << 20)
