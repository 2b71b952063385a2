"""Cut the simulated card's power thousands of times: `make soak`, or `soak.py --help`."""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dshield import toolchain
from dshield.errors import DShieldError
from dshield.image import Content, VolumeReader

CUTS_PER_SEED = 10
MOST_BAD_BLOCKS = 128 * CUTS_PER_SEED


class ViolationError(Exception):
    """The card, or the Python reader, broke a promise."""


def read_image(image, key, drive_blocks):
    """What the Python reader finds in each block that is not zeros, named as the soak names it."""
    found = {}
    with VolumeReader.open(image, key, drive_blocks) as volume:
        for extent in volume.extents():
            if extent.kind is Content.ZEROS:
                continue
            if extent.kind is Content.BAD and extent.count > MOST_BAD_BLOCKS:
                raise ViolationError(f"{image.name}: {extent.count} bad blocks from {extent.first}")
            for index in range(extent.count):
                version = int.from_bytes(extent.data[index * 4096 + 8 :][:8], "little")
                found[extent.first + index] = (
                    "error" if extent.kind is Content.BAD else str(version)
                )
    return found


def compare_image(found, card, excused, unread):
    """The blocks on which the reader and the card differ, and what each found there."""
    return {
        block: (found.get(block, "zeros"), card.get(block, "zeros"))
        for block, _ in found.items() ^ card.items()
        if block not in excused and not (block in unread and found.get(block) == "error")
    }


def compare_with_reader(report, directory):
    """Check each image against what the card found in it, and return the report's counts.

    report.h describes the lines.
    """
    counts, images = Counter(), {}
    for kind, *words in map(str.split, report.splitlines()):
        if kind == "volume":
            drive_blocks, key = int(words[0]), bytes.fromhex(words[1])
        elif kind == "image":
            images[words[0]] = set()
        elif kind == "excuse":
            first, count = map(int, words)
            for excused in images.values():
                excused.update(range(first, first + count))
        elif kind == "unread":
            unread = set(map(int, words))
        elif kind == "count":
            counts[words[0]] += int(words[1])
        elif kind == "content":
            card = {int(block): content for block, content in (w.split("=") for w in words)}
            for name, excused in images.items():
                try:
                    found = read_image(directory / name, key, drive_blocks)
                except DShieldError as error:
                    raise ViolationError(f"{name}: the reader refuses it: {error}") from None
                if difference := compare_image(found, card, excused, unread):
                    raise ViolationError(f"{name}: reader and card differ: {difference}")
                counts["images"] += 1
            images.clear()
    return counts


def run_seed(program, seed):
    """Run one volume's history, and return its counts."""
    command = [str(program), "power_cut_history", "--seed", str(seed)]
    command += ["--cuts", str(CUTS_PER_SEED)]
    with tempfile.TemporaryDirectory(prefix="dshield-soak-") as directory:
        result = subprocess.run([*command, "--images", directory], capture_output=True, text=True)
        if result.returncode != 0:
            raise ViolationError(result.stderr.replace(f" --images {directory}", ""))
        try:
            return compare_with_reader(result.stdout, Path(directory))
        except ViolationError as error:
            raise ViolationError(f"{error}\nTo replay: {' '.join(command)} --images DIR") from None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", choices=["rtl", "hls"], default="rtl")
    parser.add_argument("--program", type=Path, help="a card-tests that is already built")
    parser.add_argument("--cuts", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=1, help="to go on where a run stopped")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    if args.cuts < 1 or args.jobs < 1 or args.first_seed < 0:
        parser.error("--cuts and --jobs must be positive, and --first-seed not negative")
    program = args.program or toolchain.build("card-tests-fast", kernels=args.kernels)

    def attempt(seed):
        try:
            return run_seed(program, seed)
        except ViolationError as error:
            print(f"seed {seed}: {error}", file=sys.stderr)
            return Counter(violations=1)

    totals = Counter(violations=0)
    seeds = range(args.first_seed, args.first_seed - (-args.cuts // CUTS_PER_SEED))
    pool = ThreadPoolExecutor(args.jobs)
    try:
        for seed, counts in zip(seeds, pool.map(attempt, seeds), strict=True):
            totals.update(counts)
            print(
                f"seed {seed}: {totals['cuts']} cuts, {totals['violations']} violations", flush=True
            )
    finally:
        pool.shutdown(cancel_futures=True)
        for name, count in sorted(totals.items()):
            print(f"{name:24}{count:>14,}")
    return 1 if totals["violations"] else 0


if __name__ == "__main__":
    sys.exit(main())
