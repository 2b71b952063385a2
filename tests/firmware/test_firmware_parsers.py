"""The firmware's parsers on the host, under the address and undefined-behaviour sanitizers."""

import random
import subprocess
from pathlib import Path

import pytest

from dshield import toolchain
from dshield.format.layout import Format1Layout, Layout

FIRMWARE = toolchain.source_root() / "hw/firmware"
ROUNDS = 300_000


@pytest.fixture(scope="module")
def parsers(tmp_path_factory):
    program = tmp_path_factory.mktemp("parsers") / "parsers"
    sources = [Path(__file__).with_name("parsers.c"), FIRMWARE / "base/words.c"]
    sources += (FIRMWARE / "parse").glob("*.c")
    flags = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags += [f"-I{FIRMWARE}", f"-I{toolchain.generated()}"]
    subprocess.run(["gcc", *flags, *sources, "-o", program], check=True)

    def run(*words):
        result = subprocess.run([program, *map(str, words)], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return [line.split() for line in result.stdout.splitlines()]

    return run


@pytest.mark.parametrize("seed", [1, 2])
def test_what_a_parser_accepts_is_safe_to_use(parsers, seed):
    accepted = dict(parsers("fuzz", seed, ROUNDS))
    assert set(accepted) == {"layout", "superblock", "log", "old_log", "drive"}
    for count in accepted.values():
        assert 0.02 * ROUNDS < int(count) < 0.9 * ROUNDS


def test_the_layout_is_the_python_readers(parsers):
    draw = random.Random(1)
    sizes = [8192, 2**32 - 256, *(int(2 ** draw.uniform(13, 31.99)) for _ in range(2000))]
    layouts = [kind(size) for size in sizes for kind in (Layout, Format1Layout)]
    for layout, printed in zip(layouts, parsers("layout", *sizes), strict=True):
        expected = [layout.log_blocks, layout.data_start, layout.data_blocks]
        expected += [layout.journal_blocks, layout.spare_blocks]
        for level, mirror in enumerate(layout.mirror_starts, 1):
            expected += [layout.node_block(level, 0, 1), mirror]
        assert list(map(int, printed)) == expected
