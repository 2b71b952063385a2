"""Builds the kernels with bench.cpp, and speaks to their streams."""

import ctypes
import os
import struct
import subprocess
import sys
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dshield.toolchain.cache import locked

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build" / "tests" / "kernels"

META_CACHE, MAC, AES_CTR, SECOND_AES_CTR = range(4)
BEAT = struct.Struct("<32sQ")
# Enough for any kernel to finish what a reset or a key starts.
SETTLE_CYCLES = 4000


@dataclass(frozen=True)
class Parameters:
    cache_kib: int = 256
    cache_ways: int = 8
    cache_policy: str = "lru"

    def __str__(self):
        return "-".join(str(value) for value in asdict(self).values())


STANDARD = Parameters()


class Beat(NamedTuple):
    word: int
    cycle: int


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@cache
def generate(parameters):
    folder = BUILD / str(parameters)
    folder.mkdir(parents=True, exist_ok=True)
    settings = folder / "parameters.toml"
    environment = os.environ | {"DSHIELD_PARAMETERS": str(settings)}
    python = os.environ.get("DS_PYTHON", sys.executable)
    # Each of pytest's workers comes here.
    with locked("kernel-benches"):
        settings.write_text("".join(f"{k} = {v!r}\n" for k, v in asdict(parameters).items()))
        for script in ("regs/generate.py", "format/emit.py"):
            run(python, ROOT / "hw" / script, folder / "gen", env=environment)
    return folder / "gen"


@cache
def build(variant, parameters):
    """Only the cache depends on the parameters, so other builds leave out the crypto."""
    gen = generate(parameters)
    folder = gen.parent / variant
    cache_only = int(parameters != STANDARD)
    settings = [f"KERNELS={variant}", f"GEN={gen}", f"BUILD={folder}", f"CACHE_ONLY={cache_only}"]
    with locked("kernel-benches"):
        run("make", "-j2", "-C", HERE, *settings)
    library = ctypes.CDLL(str(folder / "bench.so"))
    library.bench_create.restype = ctypes.c_void_p
    library.bench_transfer.restype = ctypes.c_char_p
    library.bench_offers_output.restype = ctypes.c_bool
    return library


class Bench:
    """The kernels, powered up from noise and reset. Gaps and stalls are percentages of cycles."""

    def __init__(self, variant, parameters=STANDARD, seed=1):
        self.variant = variant
        self._library = build(variant, parameters)
        self._handle = ctypes.c_void_p(self._library.bench_create(seed))
        self.reset()

    def close(self):
        self._library.bench_destroy(self._handle)

    def reset(self, cycles=1):
        self._library.bench_idle(self._handle, cycles, True)

    def idle(self, cycles=SETTLE_CYCLES):
        self._library.bench_idle(self._handle, cycles, False)

    def offers_output(self, kernel):
        return self._library.bench_offers_output(self._handle, kernel)

    def snapshot(self, path):
        """Every register and memory of the Verilated model."""
        self._library.bench_save(self._handle, bytes(path))
        return path.read_bytes()

    def load_key(self, kernel, key):
        """Returns the cycle in which the key was accepted."""
        return self.transfer(kernel, [int.from_bytes(key, "little")], 0, is_key=True)[0][0].cycle

    def transfer(self, kernel, words, outputs, *, gaps=0, stalls=0, is_key=False):
        """Sends words and takes that many outputs. Returns the beats that went in and came out."""
        job = struct.pack("<6I", kernel, is_key, gaps, stalls, len(words), outputs)
        packed = b"".join(BEAT.pack(word.to_bytes(32, "little"), 0) for word in words)
        sent = ctypes.create_string_buffer(packed, len(packed))
        taken = ctypes.create_string_buffer(BEAT.size * outputs)
        fault = self._library.bench_transfer(self._handle, job, sent, taken)
        assert fault is None, fault.decode()
        return _beats(sent), _beats(taken)


def _beats(buffer):
    return [Beat(int.from_bytes(data, "little"), at) for data, at in BEAT.iter_unpack(buffer.raw)]


def pack(*fields):
    """A word from (value, width) pairs, bit 0 first. Bytes go in with byte 0 lowest."""
    word = 0
    for value, width in reversed(fields):
        word = word << width | (int.from_bytes(value, "little") if type(value) is bytes else value)
    return word


def unpack(word, *widths):
    fields = []
    for width in widths:
        fields.append(word & ((1 << width) - 1))
        word >>= width
    assert word == 0, "padding is not zero"
    return fields
