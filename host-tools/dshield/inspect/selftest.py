"""`dshield selftest`: exercises each part of a live card, and changes no data."""

import contextlib
import functools
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from dshield.device import nvme, vendor
from dshield.device.diagnostics import PATTERN_SIZE, Diagnostics, pattern
from dshield.errors import DeviceError
from dshield.inspect import diagnosis, evidence, patience, training

INTERRUPTS = Path("/proc/interrupts")
CHECKS = ("interrupts", "dma", "ciphers", "dram", "ssd-link")
_DMA_ROUNDS = 4
_INVALID_OPCODE = 0x001
_TIMING = "Check that the bitstream met timing; build it again with CORE_MHZ=125."
_DRAM_STEP = "Stage 0 tests all of the DRAM. A build with DRAM=no does without it."
_SSD_STEP = "Reseat the SSD and the FMC, or type `speed gen2` on the console; else try another SSD."


class Result(NamedTuple):
    """`check` is one of CHECKS."""

    check: str
    result: Literal["passed", "failed", "skipped"]
    detail: str
    next_step: str | None = None


def run(controller: nvme.Controller) -> Iterator[Result]:
    """Give a result for each of CHECKS, as it comes."""
    with contextlib.closing(nvme.AdminQueue(controller)) as queue:
        found = evidence.collect([(controller.sysfs / "device").resolve()])
        (card,) = found.cards
        if card.status is None:
            yield from _unanswered(diagnosis.diagnose(found, card)[-1])
            return
        if "ssd_starting" in str(card.status["flags"]):
            raise DeviceError(
                "the SSD is still starting", "Try again when `dshield doctor` passes."
            )
        interrupts = _interrupts(controller, queue)
        yield interrupts
        if interrupts.result == "failed":
            yield from _skipped(CHECKS[1:])
            return
        queue.claim()
        commands = Diagnostics(queue)
        try:
            yield _dma(commands)
        except nvme.CommandError as error:
            if error.status != _INVALID_OPCODE:
                raise
            raise DeviceError("the card has no self-test", "Load a newer bitstream.") from None
        yield _ciphers(commands)
        yield _dram(commands)
        yield _ssd_link(commands, card)


def _skipped(checks: tuple[str, ...]) -> Iterator[Result]:
    return (Result(check, "skipped", "it needs commands to complete") for check in checks)


def _unanswered(finding: diagnosis.Finding) -> Iterator[Result]:
    failed = "interrupts" if finding.check == "lost-interrupts" else "dma"
    for check, skipped in zip(CHECKS, _skipped(CHECKS), strict=True):
        failure = Result(check, "failed", finding.cause, finding.next_step)
        yield failure if check == failed else skipped


def _interrupt_counts(controller: nvme.Controller) -> dict[int, int]:
    """For each queue that has a vector, the interrupts that Linux has taken on it."""
    counts = {}
    for line in INTERRUPTS.read_text(errors="replace").splitlines():
        for queue in re.findall(rf"\b{controller.name}q(\d+)\b", line):
            per_cpu = re.match(r"\s*\d+:((?:\s+\d+\b)*)", line)
            counts[int(queue)] = sum(map(int, per_cpu[1].split())) if per_cpu else 0
    return counts


def _io_queues(controller: nvme.Controller) -> dict[int, int]:
    """A CPU for each I/O queue that this process can reach. A locked card's take no command."""
    usable = os.sched_getaffinity(0)
    cpus = {}
    for listing in controller.sysfs.glob("nvme*/mq/*/cpu_list"):
        if own := usable & set(map(int, re.findall(r"\d+", nvme.read_attribute(listing)))):
            cpus[int(listing.parent.name) + 1] = min(own)
    return cpus


def _read_a_block(disk: Path, cpu: int) -> bytes:
    os.sched_setaffinity(0, {cpu})
    descriptor = os.open(disk, os.O_RDONLY | os.O_DIRECT)
    # A read that fails has been completed too.
    with mmap.mmap(-1, PATTERN_SIZE) as page, contextlib.suppress(OSError):
        os.preadv(descriptor, [page], 0)
    return b"done"


def _interrupts(controller: nvme.Controller, queue: nvme.AdminQueue) -> Result:
    before, disk = _interrupt_counts(controller), controller.namespace
    asks = {0: functools.partial(queue.command, vendor.Opcode.STATUS, receive=vendor.STATUS_SIZE)}
    for number, cpu in _io_queues(controller).items():
        if disk and number in before:
            asks[number] = functools.partial(_read_a_block, disk, cpu)
    for number, ask in sorted(asks.items()):
        answered = patience.patiently(ask) is not None
        if not answered or _interrupt_counts(controller).get(number) == before.get(number):
            sign = f"none came for a command on queue {number}"
            lost = diagnosis.lost_interrupts("error", sign)
            return Result("interrupts", "failed", lost.cause, lost.next_step)
    others = (
        f"and on {len(asks) - 1} I/O queues" if disk else "alone, as the volume is not unlocked"
    )
    return Result("interrupts", "passed", f"they arrive on the admin queue {others}")


def _dma(commands: Diagnostics) -> Result:
    step = "Run `dshield doctor`, and look for link errors and IOMMU faults. Try another slot."
    for _ in range(_DMA_ROUNDS):
        seed = int.from_bytes(os.urandom(4))
        page = pattern(seed)
        if commands.fetch_pattern(seed) != page:
            return Result("dma", "failed", "what the card wrote to host memory is wrong", step)
        if not commands.accepts_pattern(seed, page):
            return Result("dma", "failed", "what the card read from host memory is wrong", step)
    return Result("dma", "passed", f"{_DMA_ROUNDS} random pages went each way")


def _ciphers(commands: Diagnostics) -> Result:
    report = commands.test_ciphers()
    match report.outcome, bool(report.with_volume_key):
        case 0, False:
            return Result("ciphers", "passed", "AES-GCM gives the known answers")
        case 0, True:
            detail = "a block is sealed and opened, and refused with a wrong tag"
            return Result("ciphers", "passed", detail, "Lock the volume for the known answers too.")
        case 2, _:
            detail = "the volume is read-only or a lab volume"
            return Result("ciphers", "skipped", detail, "Lock it, and run this again.")
        case _, True:
            return Result("ciphers", "failed", "a sealed block does not open as it must", _TIMING)
    return Result(
        "ciphers", "failed", "AES-GCM gives wrong answers; the card stays locked", _TIMING
    )


def _dram(commands: Diagnostics) -> Result:
    report = commands.test_dram()
    if report.outcome == 0:
        speeds = f"written at {report.write_mb_per_s} MB/s and read at {report.read_mb_per_s} MB/s"
        return Result("dram", "passed", f"{4 * report.pages} KiB that nothing uses, {speeds}")
    if report.outcome == 1:
        lines = " ".join(f"DQ{line}" for line in range(64) if report.wrong_lines >> line & 1)
        where = f"from {report.first_wrong_address:#x} on, at {lines}"
        return Result("dram", "failed", f"{report.wrong_beats} beats are wrong {where}", _DRAM_STEP)
    if report.outcome == 2:
        return Result("dram", "failed", "the controller does not answer", _DRAM_STEP)
    detail = "the image has no DRAM, or the DRAM did not calibrate"
    return Result("dram", "skipped", detail, "Unless it was built with DRAM=no, load stage 0.")


def _ssd_link(commands: Diagnostics, card: evidence.Function) -> Result:
    if card.status and card.status["state"] == "no-ssd":
        missing = diagnosis.no_ssd(card)
        return Result("ssd-link", "failed", missing.cause, missing.next_step)
    report = commands.test_ssd()
    if report.outcome:
        fault = "cannot be read" if report.outcome == 1 else "differs between two reads"
        return Result("ssd-link", "failed", f"block {report.blocks - 1} {fault}", _SSD_STEP)
    if card.links and (trouble := training.instability("ssd", card.links["ssd"])):
        return Result("ssd-link", "failed", *trouble)
    if report.link_changes:
        return Result("ssd-link", "failed", "the link left L0 during the reads", _SSD_STEP)
    link = evidence.Link.from_bridge(report.link)
    return Result("ssd-link", "passed", f"{report.blocks} blocks read the same twice, at {link}")
