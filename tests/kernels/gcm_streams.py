"""The words that aes_ctr and mac take and give, and what `cryptography` says that they should."""

from typing import NamedTuple

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from kernel_bench import AES_CTR, MAC, pack, unpack

ZEROS = bytes(16)
MAX_EXPONENT = 258


def xor(a, b):
    return bytes(x ^ y for x, y in zip(a, b, strict=True))


def encrypt_block(key, block):
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(block)


class Request(NamedTuple):
    data: bytes
    nonce: bytes
    counter: int
    user: int = 0
    bypass: bool = False

    @classmethod
    def random(cls, rng, bypass_rate=0.2):
        fields = rng.randbytes(16), rng.randbytes(12), rng.getrandbits(16), rng.getrandbits(15)
        return cls(*fields, rng.random() < bypass_rate)

    def word(self):
        return pack(*zip(self, (128, 96, 16, 15, 1), strict=True))

    def response(self, key):
        keystream = encrypt_block(key, self.nonce + self.counter.to_bytes(4, "big"))
        data = self.data if self.bypass else xor(self.data, keystream)
        return pack((data, 128), (self.user, 15), (self.bypass, 1))


class Term(NamedTuple):
    data: bytes
    exponent: int
    slot: int = 0
    first: bool = True
    last: bool = True

    def word(self):
        return pack(*zip(self, (128, 9, 8, 1, 1), strict=True))


def run_aes(bench, requests, kernel=AES_CTR, **pacing):
    _, responses = bench.transfer(kernel, [r.word() for r in requests], len(requests), **pacing)
    return [beat.word for beat in responses]


def run_mac(bench, terms, **pacing):
    """Returns (slot, sum) for each last term."""
    _, sums = bench.transfer(MAC, [t.word() for t in terms], sum(t.last for t in terms), **pacing)
    return [slot_and_sum(beat.word) for beat in sums]


def slot_and_sum(word):
    total, slot = unpack(word, 128, 8)
    return slot, total.to_bytes(16, "little")


def blocks_of(data):
    return [data[at : at + 16].ljust(16, b"\0") for at in range(0, len(data), 16)]


def ghash_terms(associated, ciphertext, slot=0, rng=None):
    """GHASH as a sum of powers, in random order if there is an `rng`."""
    lengths = (8 * len(associated) << 64 | 8 * len(ciphertext)).to_bytes(16, "big")
    blocks = [*blocks_of(associated), *blocks_of(ciphertext), lengths]
    powers = [(block, len(blocks) - n) for n, block in enumerate(blocks)]
    if rng:
        rng.shuffle(powers)
    return [Term(*pair, slot, n == 0, n == len(powers) - 1) for n, pair in enumerate(powers)]


def seal(key, associated, plaintext):
    """Returns the ciphertext and its GHASH, recovered from the tag that `cryptography` makes."""
    sealed = AESGCM(key).encrypt(bytes(12), plaintext, associated)
    return sealed[:-16], xor(sealed[-16:], encrypt_block(key, (1).to_bytes(16, "big")))
