"""What the card does not stop, shown from the same captures."""

from dataclasses import dataclass

from dshield.attack import demos
from dshield.attack.demos import Outcome
from dshield.attack.drive import BLOCK
from dshield.attack.secret import Secret
from dshield.attack.target import LAYOUT, Target
from dshield.snoop import transfers


@dataclass(frozen=True)
class Leak:
    name: str
    leaked: bool
    evidence: str


def access_pattern(snooped: Outcome) -> Leak:
    writes = [
        (transfer.drive_offset // BLOCK - LAYOUT.data_start, transfer)
        for transfer in snooped.traffic
        if transfer.name == "write" and transfer.drive_offset is not None
        if 0 <= transfer.drive_offset // BLOCK - LAYOUT.data_start < LAYOUT.data_blocks
    ]
    blocks = {first + n for first, write in writes for n in range(len(write.payload) // BLOCK)}
    if not blocks:
        return Leak("access-pattern", False, "the probe saw no write of data")
    return Leak(
        "access-pattern",
        True,
        f"the probe saw {len(blocks)} blocks written, from {min(blocks)} to {max(blocks)} of the "
        f"volume, starting at {writes[0][1].time_ns / 1e6:.3f} ms",
    )


def host_link(card: Target, secret: Secret) -> Leak:
    haul = [transfer.payload for transfer in transfers(card.host_capture)]
    found, pieces = secret.pieces_in(haul)
    (key,) = card.require("key")
    has_key = any(key in data for data in haul)
    return Leak(
        "host-link",
        found > 0 or has_key,
        f"a probe between host and card got {found} of the file's {pieces} pieces, "
        f"{'and' if has_key else 'but not'} the key",
    )


def rollback_without_anchor(card: Target, secret: Secret) -> Leak:
    card.anchored = False
    outcome = demos.rollback(card, secret)
    card.anchored = True
    evidence = f"on a host that has never seen the volume, {outcome.evidence}"
    return Leak("rollback-without-anchor", bool(outcome.succeeded), evidence)
