"""The attacks. None asks which protection it faces in order to choose its outcome."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from dshield.attack.drive import BLOCK, Snapshot, changed
from dshield.attack.picture import Picture
from dshield.attack.secret import Secret, carve_note, carve_picture
from dshield.attack.target import Target
from dshield.snoop import Transfer, transfers

# Each demo has its own leaves of the card's tree, so that none meets another's damage. Those that
# write the secret file have twelve, which hold the largest picture.
_WITNESS, _SNOOP, _THEFT = 0, 128, 13 * 128
_TAMPER, _SPLICE, _REPLAY, _ROLLBACK, _FETCH = range(25 * 128, 30 * 128, 128)
_FETCH_DELAYS_NS = (0, 20, 100, 200, 400, 700, 1000, 1500, 2500, 5000, 10000)
_HOST_PAGE = b"another program's password: swordfish".ljust(64, b"\0")
_GRAFFITI = b"the SSD was here".ljust(64, b"\0")


@dataclass(frozen=True)
class Outcome:
    succeeded: bool | None  # None if the demo does not apply
    evidence: str
    picture: Picture | None = None  # as the attacker rebuilt it
    traffic: list[Transfer] = field(default_factory=list)

    @property
    def word(self) -> str:
        return {True: "succeeded", False: "stopped", None: "n/a"}[self.succeeded]


_NO_MEMORY = Outcome(None, "this card offers no secure memory")


@dataclass(frozen=True)
class Demo:
    name: str
    story: str
    run: Callable[[Target, Secret], Outcome]
    aims_at_memory: bool = False

    def against(self, target: Target, secret: Secret) -> Outcome:
        if self.aims_at_memory and not target.models_memory:
            return Outcome(None, "not run: this demo needs the models of the host and its DRAM")
        return self.run(target, secret)


def account(number: int, balance: int) -> bytes:
    return f"account {number}: balance {balance:7}".encode().ljust(BLOCK, b"\0")


def prepare(target: Target) -> None:
    """Make a new volume, with one block that no attack touches."""
    target.require("format")
    target.store(_WITNESS, account(1000, 1))


def snoop(target: Target, secret: Secret) -> Outcome:
    earlier = sum(1 for _ in _completed(target))
    target.store(_SNOOP, secret.content)
    traffic = list(_completed(target))[earlier:]
    blocks = {
        (transfer.drive_offset + at) // BLOCK: transfer.payload[at : at + BLOCK]
        for transfer in traffic
        if transfer.name == "write" and transfer.drive_offset is not None
        for at in range(0, len(transfer.payload), BLOCK)
    }
    haul = [transfer.payload for transfer in traffic]
    if sum(map(len, haul)) < len(secret.content):
        raise target.failure("the probe captured less than was written")
    return Outcome(*_judge_haul(secret, haul), carve_picture(blocks, secret.picture.size), traffic)


def theft(target: Target, secret: Secret) -> Outcome:
    _, after, _ = _watch_write(target, _THEFT, secret.content)
    return Outcome(*_judge_haul(secret, list(after.values())))


def tamper(target: Target, _: Secret) -> Outcome:
    true, forged = account(1001, 100), account(1001, 9_000_100)
    _before, after, written = _watch_write(target, _TAMPER, true)
    target.drive.put(written[-1], _xor(after[written[-1]], _xor(true, forged)))
    return _judge_read(target, _TAMPER, true)


def splice(target: Target, _: Secret) -> Outcome:
    poor, rich = account(1002, 5), account(1003, 750_000)
    _before, after, written = _watch_write(target, _SPLICE, poor + rich)
    target.drive.put(written[-2], after[written[-1]])
    return _judge_read(target, _SPLICE, poor)


def replay(target: Target, _: Secret) -> Outcome:
    spent = account(1004, 0)
    target.store(_REPLAY, account(1004, 5000))
    old, _after, written = _watch_write(target, _REPLAY, spent)
    target.drive.put_back(old, [written[-1], *target.metadata_of(_REPLAY, written)])
    return _judge_read(target, _REPLAY, spent)


def rollback(target: Target, _: Secret) -> Outcome:
    spent = account(1005, 0)
    target.store(_ROLLBACK, account(1005, 5000))
    old, new, written = _watch_write(target, _ROLLBACK, spent)
    if target.protection.has_card:
        target.require("power-cycle")  # Until then the card itself remembers the newer drive.
    target.drive.put_back(old, written)
    outcome = _judge_read(target, _ROLLBACK, spent, witness=False)
    if not outcome.succeeded:
        # A check of the version alone is no protection: try the old drive under the new version.
        target.drive.put_back(new, target.version_blocks)
        second = _judge_read(target, _ROLLBACK, spent, witness=False)
        evidence = f"{outcome.evidence}; with the newest superblocks left in, {second.evidence}"
        outcome = Outcome(second.succeeded, evidence)
    prepare(target)
    return outcome


def rogue_dma(target: Target, _: Secret) -> Outcome:
    with target.unlocked():
        before = _count(target, "refused_dma")
        *loot, page = target.require("rogue-dma", _WITNESS, _HOST_PAGE, _GRAFFITI)
        refused = _count(target, "refused_dma") - before
    deeds = [f"the SSD read {_quote(data)}" for data in loot if any(data)]
    if page != _HOST_PAGE:
        deeds.append(f"the host's page now says {_quote(page)}")
    failed = f"the SSD got nothing and the host's page is intact; {refused} beats were refused"
    return Outcome(bool(deeds), "; ".join(deeds) or failed)


def double_fetch(target: Target, _: Secret) -> Outcome:
    true, forged = account(1006, 100), account(1006, 9_000_100)
    _before, _after, written = _watch_write(target, _FETCH, true)
    change = _xor(true, forged)[:64]
    with target.unlocked():
        tries = [
            target.ask("double-fetch", _FETCH, written[-1], change, delay)
            for delay in _FETCH_DELAYS_NS
        ]
    accepted = [reply.buffers for reply in tries if reply.status == 0]
    fooled = [(checked, used) for checked, used in accepted if checked != true or used != true]
    if fooled:
        checked, used = fooled[-1]
        return Outcome(True, f"the host checked {_quote(checked)}, then used {_quote(used)}")
    if not accepted:
        raise target.failure("no read of an intact block worked")
    return Outcome(
        False,
        f"of {len(tries)} timings, {len(accepted)} gave the true block "
        f"and {len(tries) - len(accepted)} an error",
    )


def dram_snoop(target: Target, secret: Secret) -> Outcome:
    with target.unlocked():
        if not _has_memory(target):
            return _NO_MEMORY
        haul = [data for _, data in _probe_write(target, _SNOOP, secret.content)]
    if sum(map(len, haul)) < len(secret.content):
        raise target.failure("the probe captured less than was written")
    return Outcome(*_judge_haul(secret, [b"".join(haul)]))


def dram_replay(target: Target, _: Secret) -> Outcome:
    spent, witness = account(1007, 0), account(1000, 1)
    with target.unlocked():
        if not _has_memory(target):
            return _NO_MEMORY
        target.require("write-memory", _WITNESS, witness)
        old = _probe_write(target, _REPLAY, account(1007, 5000))
        target.require("write-memory", _REPLAY, spent)
        for address, data in old:
            target.require("change-dram", address, data)
        before = _count(target, "memory_errors")
        (data,) = target.require("read-memory", _REPLAY)
        errors = _count(target, "memory_errors") - before
        if target.require("read-memory", _WITNESS) != [witness]:
            raise target.failure("a page that was not attacked reads wrongly")
    if errors and set(data) == {0xFF}:
        return Outcome(False, "the page reads as all ones, and the card counts an error")
    return Outcome(data != spent, f"the host reads {_quote(data)}, with no error")


DEMOS = (
    Demo("snoop", "A probe records the SSD's link while a secret file is written.", snoop),
    Demo("theft", "The drive is taken out, and its flash is read.", theft),
    Demo("tamper", "Bits are flipped on the drive, to raise a balance of 100.", tamper),
    Demo("splice", "A rich account's block is copied over a poor one's.", splice),
    Demo("replay", "5000 is spent. The old block is put back, with its old metadata.", replay),
    Demo("rollback", "5000 is spent. The whole drive is put back as it was.", rollback),
    Demo(
        "rogue-dma",
        "The SSD reads and writes memory outside its transfer. The host has no IOMMU.",
        rogue_dma,
        aims_at_memory=True,
    ),
    Demo(
        "double-fetch",
        "The SSD sends a true block, and changes it once it has been checked.",
        double_fetch,
        aims_at_memory=True,
    ),
    Demo(
        "dram-snoop",
        "The secret is put in memory, the card's if there is one. A probe is on the DRAM's pins.",
        dram_snoop,
        aims_at_memory=True,
    ),
    Demo(
        "dram-replay",
        "5000 in memory is spent. All that the probe saw written before is put back in the DRAM.",
        dram_replay,
        aims_at_memory=True,
    ),
)


def _completed(target: Target) -> Iterable[Transfer]:
    return (transfer for transfer in transfers(target.capture) if transfer.status is not None)


def _watch_write(target: Target, block: int, data: bytes) -> tuple[Snapshot, Snapshot, list[int]]:
    """Return the drive before and after a write, and the blocks that it changed.

    The last of those hold the data.
    """
    before = target.drive.snapshot()
    target.store(block, data)
    after = target.drive.snapshot()
    written = sorted(changed(before, after), key=target.is_before_trailer)
    if not written:
        raise target.failure("a write did not reach the drive")
    return before, after, written


def _has_memory(target: Target) -> bool:
    """A window that is not open reads as all ones."""
    return set(target.require("read-memory", _WITNESS)[0]) != {0xFF}


def _probe_write(target: Target, page: int, data: bytes) -> list[tuple[int, bytes]]:
    """Return what went into the DRAM, and where, while the host wrote to its memory."""
    target.require("probe-dram", "on")
    target.require("write-memory", page, data)
    seen = target.require("probe-dram", "off")
    addresses = (int.from_bytes(address, "little") for address in seen[::2])
    return list(zip(addresses, seen[1::2], strict=True))


def _judge_haul(secret: Secret, haul: list[bytes]) -> tuple[bool, str]:
    found, pieces = secret.pieces_in(haul)
    evidence = f"{found} of the file's {pieces} pieces are in {sum(map(len, haul)) >> 10} KiB"
    if note := carve_note(haul):
        evidence += f'; the note says "{note.decode(errors="replace")}"'
    return found > 0, evidence


def _judge_read(target: Target, block: int, true: bytes, *, witness: bool = True) -> Outcome:
    """An attack succeeds if the host takes, with no error, anything but what it last wrote."""
    if status := target.unlock():
        return Outcome(False, f"unlock is refused ({target.explain(status)})")
    status, (data,) = target.ask("read", block)
    # A drive that failed every read would otherwise seem to stop every attack.
    if witness and target.require("read", _WITNESS) != [account(1000, 1)]:
        raise target.failure("a block that was not attacked reads wrongly")
    target.require("lock")
    if status:
        return Outcome(False, f"the read fails ({target.explain(status)})")
    return Outcome(data != true, f"the host reads {_quote(data)}, with no error")


def _count(target: Target, name: str) -> int:
    return int.from_bytes(target.require("counter", name)[0], "little")


def _quote(data: bytes) -> str:
    text = data.rstrip(b"\0").decode("latin-1")
    if text and text.isascii() and text.isprintable():
        return f'"{" ".join(text.split())}"'
    return "garbage" if text else "zeros"


def _xor(left: bytes, right: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(left, right, strict=True))
