"""The file that the attacker is after: a note in one block, then a picture's raw pixels."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from dshield.attack.drive import BLOCK
from dshield.attack.picture import Picture, Size
from dshield.errors import UsageError

LONGEST_NOTE = 4000
DEFAULT_NOTE = "The vault opens with 31-41-59."
_HEADING = b"SECRET NOTE\n"
_PIECE = 64


@dataclass(frozen=True)
class Secret:
    note: bytes
    picture: Picture

    def __post_init__(self) -> None:
        if not 0 < len(self.note) <= LONGEST_NOTE:
            raise UsageError(
                f"the text has {len(self.note)} bytes", f"Give between 1 and {LONGEST_NOTE}."
            )

    @cached_property
    def content(self) -> bytes:
        pixels = self.picture.pixels
        return (_HEADING + self.note).ljust(BLOCK, b"\0") + pixels + bytes(-len(pixels) % BLOCK)

    @cached_property
    def _telling_pieces(self) -> set[bytes]:
        """Pieces of one or two byte values, such as padding, prove nothing and do not count."""
        return {piece for piece in _pieces(self.content) if len(set(piece)) > 2}

    def pieces_in(self, haul: Iterable[bytes]) -> tuple[int, int]:
        """Return how many of the file's pieces are in `haul`, and how many it has."""
        wanted = self._telling_pieces
        found = {piece for data in haul for piece in _pieces(data) if piece in wanted}
        return len(found), len(wanted)


def carve_note(haul: Iterable[bytes]) -> bytes | None:
    """Find the note by its heading, as someone would who does not know its text."""
    for data in haul:
        if (at := data.find(_HEADING)) >= 0:
            return data[at + len(_HEADING) : at + BLOCK].rstrip(b"\0")
    return None


def carve_picture(blocks: dict[int, bytes], size: Size) -> Picture:
    """Take the pixels from the last blocks of the longest run, whatever it holds."""
    length: dict[int, int] = {}
    for number in sorted(blocks):
        length[number] = length.get(number - 1, 0) + 1
    last = max(length, key=lambda number: (length[number], number))
    run = b"".join(blocks[number] for number in range(last - length[last] + 1, last + 1))
    wanted = 3 * size[0] * size[1]
    return Picture(size, run[-wanted // BLOCK * BLOCK :][:wanted].ljust(wanted, b"\0"))


def _pieces(data: bytes) -> Iterable[bytes]:
    return (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))
