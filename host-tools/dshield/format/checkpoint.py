"""How far a volume's history has come."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Checkpoint:
    """A point in a volume's history: the part of an anchor that the card checks."""

    unlock_id: bytes
    number: int
    clean: bool

    def reaches(self, other: "Checkpoint") -> bool:
        return self.unlock_id == other.unlock_id and self.number >= other.number
