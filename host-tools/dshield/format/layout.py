"""Where everything lies on a drive (docs/format.md, "Layout")."""

from __future__ import annotations

import struct
from itertools import accumulate

from dshield.errors import DeviceError
from dshield.sizes import format_size

BLOCK_SIZE = 4096
FANOUT = 128
FORMAT_VERSION = 2
MIN_DRIVE_BLOCKS = 8192
MAX_DRIVE_BLOCKS = 2**32 - 256
COPY_NAMES = "ABC"

_HEADER_AREA, _FIRST_REGION = 32, 1280
_TABLE = struct.Struct("<11I12x5I5I")


def header_block(copy: int, drive_blocks: int) -> int:
    return (0, 1024, drive_blocks - 2 * _HEADER_AREA)[copy]


def superblock_blocks(drive_blocks: int) -> tuple[int, ...]:
    return tuple(header_block(copy, drive_blocks) + _HEADER_AREA for copy in range(len(COPY_NAMES)))


def node_counts(data_blocks: int) -> tuple[int, ...]:
    """The nodes of each level, from the leaves to the top."""
    nodes = -(-data_blocks // FANOUT)
    return (nodes,) if nodes <= 1 else (nodes, *node_counts(nodes))


class Layout:
    """The regions of a volume. Made from a drive's size, those that `format` gives it."""

    data_start: int
    data_blocks: int
    log_starts: tuple[int, ...]
    log_blocks: int
    journal_start = journal_blocks = spare_start = spare_blocks = 0
    #: Whether a node's two slots lie side by side, and not in two planes.
    interleaved = False
    #: From the leaves up. A level with no mirror has 0.
    level_starts: tuple[int, ...]
    mirror_starts: tuple[int, ...]

    def __init__(self, drive_blocks: int) -> None:
        if not MIN_DRIVE_BLOCKS <= drive_blocks <= MAX_DRIVE_BLOCKS:
            raise ValueError(f"no volume has {drive_blocks} drive blocks")
        self.drive_blocks = drive_blocks
        self._place_regions()

    @property
    def levels(self) -> int:
        return len(self.level_starts)

    def node_block(self, level: int, index: int, slot: int, copy: int = 0) -> int:
        """The drive block of one slot of a node. Leaves are level 1."""
        start = (self.mirror_starts if copy else self.level_starts)[level - 1]
        if self.interleaved:
            return start + 2 * index + slot
        return start + index + slot * node_counts(self.data_blocks)[level - 1]

    def log_block(self, number: int, copy: int = 0) -> int:
        return self.log_starts[copy] + number % self.log_blocks

    def _place_regions(self) -> None:
        size = self.drive_blocks
        self.log_blocks = max(size // 400, 256)
        self.journal_blocks = min(max(1 << (size // 256).bit_length() - 1, 128), 8192)
        self.spare_blocks = min(max(size // 65536, 16), 1024)
        self.journal_start = _FIRST_REGION + self.log_blocks
        self.spare_start = self.journal_start + self.journal_blocks
        tree_start = self.spare_start + self.spare_blocks
        room = size - tree_start - self.log_blocks - 339
        self.data_blocks = room * 8128 // 8257 // 256 * 256
        sizes = self._place_tree(tree_start)
        *mirrors, end = accumulate(sizes[1:], initial=self.data_start + self.data_blocks)
        self.mirror_starts, self.log_starts = (0, *mirrors), (_FIRST_REGION, end)

    def _place_tree(self, start: int) -> list[int]:
        """Places the levels and then the data, and returns the blocks that each level takes."""
        sizes = [2 * nodes for nodes in node_counts(self.data_blocks)]
        *starts, end = accumulate(sizes, initial=start)
        self.level_starts, self.data_start = tuple(starts), -(-end // 256) * 256
        return sizes


class Format1Layout(Layout):
    """The regions of format 1. Its data and tree stay where they are when it is migrated."""

    interleaved = True

    def _place_regions(self) -> None:
        self.log_starts = (_FIRST_REGION,)
        self.log_blocks = min(max(self.drive_blocks // 4096, 1024), 32768)
        tree_start = _FIRST_REGION + self.log_blocks
        self.data_blocks = (self.drive_blocks - tree_start - 512) // 129 * 127 // 256 * 256
        self.mirror_starts = (0,) * len(self._place_tree(tree_start))


class GrownLayout(Layout):
    """The regions after `resize`: data and spares stay, and all else follows the data."""

    def __init__(self, before: Layout, drive_blocks: int) -> None:
        self._before = before
        super().__init__(drive_blocks)

    @property
    def is_possible(self) -> bool:
        """The new tree must be whole before anything of the old one is overwritten."""
        before = self._before
        return self.data_blocks > before.data_blocks and self.level_starts[0] >= before.drive_blocks

    def _place_regions(self) -> None:
        super()._place_regions()
        before, logs = self._before, 2 * self.log_blocks + self.journal_blocks
        self.data_start = before.data_start
        self.spare_start, self.spare_blocks = before.spare_start, before.spare_blocks
        room = self.drive_blocks - self.data_start - logs - 83
        self.data_blocks = room * 8128 // 8257 // 256 * 256
        first_log = self.data_start + self.data_blocks
        self.journal_start = first_log + self.log_blocks
        sizes = [2 * nodes for nodes in node_counts(self.data_blocks)]
        *starts, end = accumulate(sizes, initial=self.journal_start + self.journal_blocks)
        *mirrors, end = accumulate(sizes[1:], initial=end)
        self.level_starts, self.mirror_starts = tuple(starts), (0, *mirrors)
        self.log_starts = (first_log, end)


class StoredLayout(Layout):
    """The regions that a superblock lists. Raises ValueError if they make no volume."""

    def __init__(self, drive_blocks: int, table: bytes) -> None:
        self._fields = _TABLE.unpack_from(table)
        super().__init__(drive_blocks)

    def _place_regions(self) -> None:
        fields = self._fields
        self.data_start, self.data_blocks = fields[:2]
        self.log_starts, self.log_blocks = fields[2:4], fields[4]
        self.journal_start, self.journal_blocks, self.spare_start, self.spare_blocks = fields[5:9]
        self.interleaved, levels = bool(fields[9] & 1), fields[10]
        self.level_starts, self.mirror_starts = fields[11:16][:levels], fields[16:][:levels]
        for start, size in (
            (self.data_start, self.data_blocks),
            (max(self.log_starts), self.log_blocks),
            (self.journal_start, self.journal_blocks),
        ):
            if not size or start + size > self.drive_blocks:
                raise ValueError("a region is empty, or lies outside the drive")
        if levels != len(node_counts(self.data_blocks)):
            raise ValueError("the tree does not fit the data")


def require_drive_size(needed_blocks: int, actual_blocks: int) -> None:
    if actual_blocks < needed_blocks:
        needed, actual = needed_blocks * BLOCK_SIZE, actual_blocks * BLOCK_SIZE
        raise DeviceError(
            f"the drive is too small: the volume needs {needed} bytes ({format_size(needed)}), "
            f"and the drive has {actual} ({format_size(actual)})",
            "The copy was cut short. Copy the volume again, to a drive that is large enough.",
        )
