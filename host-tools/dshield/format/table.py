"""How much host memory a table of a volume's entries takes."""

from dshield.format.layout import BLOCK_SIZE

# A leaf has 128 blocks of data, and two slots of its own.
_DRIVE_BLOCKS_FOR_LEAF = 130
_STATES_IN_PAGE = 1024


def whole_table_bytes(drive_blocks: int) -> int:
    """Return enough for every leaf of any volume on so many blocks."""
    leaves = drive_blocks // _DRIVE_BLOCKS_FOR_LEAF
    return (leaves - -leaves // _STATES_IN_PAGE) * BLOCK_SIZE


def default_table_bytes(drive_blocks: int, host_bytes: int, cards: int = 1) -> int:
    """Return what the volume needs, up to this card's share of a quarter of the host's memory."""
    share = host_bytes // 4 // cards
    return min(whole_table_bytes(drive_blocks), share - share % BLOCK_SIZE)
