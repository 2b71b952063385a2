"""The result of checking a volume, be it through the card or from an image."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Cause = Literal["data", "tree"]


@dataclass
class BadRange:
    """Blocks that read as errors: through their own fault (`data`) or a node's (`tree`)."""

    first: int
    count: int
    cause: Cause


@dataclass
class Report:
    volume_blocks: int
    checked_blocks: int = 0
    bad_ranges: list[BadRange] = field(default_factory=list)
    damaged_copies: list[str] = field(default_factory=list)
    #: Copies that a scrub wrote again from a good one.
    mended_blocks: int = 0

    @property
    def bad_blocks(self) -> int:
        return sum(bad.count for bad in self.bad_ranges)

    def add_bad(self, first: int, count: int, cause: Cause) -> None:
        """Ranges must come in order."""
        last = self.bad_ranges[-1] if self.bad_ranges else None
        if last and last.cause == cause and last.first + last.count == first:
            last.count += count
        else:
            self.bad_ranges.append(BadRange(first, count, cause))

    def to_json(self) -> dict[str, object]:
        return {
            "ok": not self.bad_ranges,
            "volume_blocks": self.volume_blocks,
            "checked_blocks": self.checked_blocks,
            "bad_blocks": self.bad_blocks,
            "bad_ranges": [vars(bad) for bad in self.bad_ranges],
            "damaged_copies": self.damaged_copies,
            "mended_blocks": self.mended_blocks,
        }
