"""Turns evidence into findings: each a cause, and the next step."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dshield import registers
from dshield.device import vendor
from dshield.device.bar import ALL_ONES
from dshield.device.diagnostics import History
from dshield.inspect import training
from dshield.inspect.evidence import Evidence, Function, Link
from dshield.inspect.patience import PATIENCE_S
from dshield.volume.summary import AS_ASKED

FULL_LINK = Link(8.0, 4)
_SAME_RELEASE = "Use tools and a bitstream of the same release, then run `dshield driver install`."
_WARM_REBOOT = "Keep the board powered and programmed, and warm-reboot the host."
_IOMMU_FAULT = re.compile(r"DMAR.*fault|IO_PAGE_FAULT|smmu.*(fault|event)", re.IGNORECASE)
_NEVER_READY = re.compile(r"Device not ready|Identify Controller failed|probe.* fail")
_SSD_STEPS = {
    "link": "Check that the FMC is on HPC0 with the SSD in its first slot, that VADJ is on, and "
    "that the SSD is NVMe, not SATA. Prove the parts with the FMC maker's own image.",
    "configuration": "The link is up but the SSD does not answer. Reseat it, and power-cycle.",
    "BAR": "The SSD's BAR could not be placed or read back. See the UART, and try another SSD.",
    "enable": "The SSD never became ready. Power-cycle the board, or try the SSD in a PC.",
    "identify": "The SSD fails Identify. Try it in a PC with `nvme id-ctrl`.",
    "namespace": "In a PC, format the SSD with 512- or 4096-byte sectors and no metadata.",
    "queues": "The SSD would not create an I/O queue. See the UART, and try another SSD.",
}
_ERROR_COUNTERS = {
    "integrity_errors": (
        "reads were refused as not authentic",
        "Run `dshield scrub`, and restore what it lists from a backup.",
    ),
    "media_errors": (
        "reads failed at the SSD",
        "Run `dshield scrub`; replace the SSD.",
    ),
    "refused_dma": (
        "beats of the SSD's DMA lay outside its transfers, and were refused",
        "The SSD is faulty or hostile: replace it.",
    ),
    "false_completions": (
        "of the SSD's completions matched no command",
        "The SSD is faulty or hostile: replace it.",
    ),
}


class Finding(NamedTuple):
    """`check` is a stable name for scripts. An error keeps the card from working now."""

    check: str
    severity: Literal["ok", "warning", "error"]
    cause: str
    next_step: str | None = None


def diagnose_absence(evidence: Evidence) -> Finding:
    """Explain a host that shows no card."""
    if evidence.other_fpgas:
        cause = f"no card, but an FPGA with another image is at {', '.join(evidence.other_fpgas)}"
        return Finding("wrong-bitstream", "error", cause, f"Load D-Shield's image. {_WARM_REBOOT}")
    return Finding(
        "not-enumerated",
        "error",
        "no card is on the PCI bus; an FPGA that is programmed after the host boots is missed",
        f"Try `echo 1 > /sys/bus/pci/rescan`; some hosts must see the card at boot. {_WARM_REBOOT} "
        "If the host link's LED stays dark, `dshield doctor --serial PORT` says why. "
        "With no board, use `dshield sim`.",
    )


def diagnose(evidence: Evidence, card: Function) -> list[Finding]:
    """Go up from the slot to the volume, and stop at the first error: the rest follow from it."""
    findings = [*_kernel_log(card)]
    for stage in (
        _decoding,
        _management,
        _host_link,
        _addresses,
        _driver,
        _firmware,
        _ssd,
        _volume,
    ):
        for finding in stage(card):
            findings.append(finding)
            if finding.severity == "error":
                return findings
    return [*findings, *_module(evidence, card)]


def diagnose_links(links: dict[str, History]) -> list[Finding]:
    """Judge both links by their histories alone, as the console gives them."""
    findings = []
    for link, history in links.items():
        if trouble := training.why_down(link, history):
            findings.append(Finding(f"{link}-link-down", "error", *trouble))
        else:
            findings.append(Finding(f"{link}-link", "ok", f"{training.NAMES[link]} is up"))
            findings += _retraining(link, links)
    return findings


def _retraining(link: str, links: dict[str, History] | None) -> Iterator[Finding]:
    if links and (trouble := training.instability(link, links[link])):
        yield Finding(f"{link}-link-retrains", "warning", *trouble)


def _kernel_log(card: Function) -> Iterator[Finding]:
    if faults := [line for line in card.kernel_log if _IOMMU_FAULT.search(line)]:
        yield Finding(
            "iommu-faults",
            "warning",
            f"the IOMMU has refused the card's DMA: {faults[-1]}",
            "Unless a passthrough command gave too small a buffer, this is the card's fault: "
            "report it with `dshield doctor --json`. Leave the IOMMU on.",
        )
    if polled := [line for line in card.kernel_log if "completion polled" in line]:
        yield lost_interrupts("warning", f"Linux had to poll for a completion: {polled[-1]}")


def lost_interrupts(severity: Literal["warning", "error"], sign: str) -> Finding:
    return Finding(
        "lost-interrupts",
        severity,
        f"interrupts are lost; {sign}",
        "In `lspci -vv`, MSI-X must be Enable+ and Masked-, with its table in BAR 2. "
        "Boot without pci=nomsi, and run `nvme reset`.",
    )


def _decoding(card: Function) -> Iterator[Finding]:
    rescan = (
        "Remove the port above the card and rescan: "
        f"`echo 1 > /sys/bus/pci/devices/{card.address}/../remove; echo 1 > /sys/bus/pci/rescan`."
    )
    if not card.answers_configuration:
        cause = "the card has left the bus: its configuration space reads as all ones"
        yield Finding("link-lost", "error", cause, f"Check the board's power. {_WARM_REBOOT}")
    elif card.unassigned_bars:
        cause = f"BAR {card.unassigned_bars[0]} has no address: the port's window is too small"
        yield Finding("bar-unassigned", "error", cause, f"{rescan} Or boot with pci=realloc.")
    elif card.lost_bars:
        cause = f"the card has forgotten BAR {card.lost_bars[0]}, as when the FPGA is loaded again"
        yield Finding("not-decoding", "error", cause, rescan)
    elif not card.memory_enabled and card.driver == "nvme":
        cause = "memory decoding is off in the command register, so the BARs read as all ones"
        yield Finding("not-decoding", "error", cause, rescan)
    else:
        yield Finding("pci", "ok", "the card is on the bus, and its BARs have addresses")


def _management(card: Function) -> Iterator[Finding]:
    if card.registers is None:
        return
    block = registers.blocks()["management"]
    magic, version = card.registers["magic"], card.registers["version"]
    if magic in (0, ALL_ONES):
        bits = "ones" if magic else "zeros"
        cause = f"the BARs read as all {bits}: the core is in reset, has no clock, or is cut off"
        step = f"Look at the LEDs and the UART, and at the port in `lspci -vv`. {_WARM_REBOOT}"
        yield Finding("not-decoding", "error", cause, step)
    elif magic != block.find("magic").constant:
        cause = f"BAR {registers.BAR} starts with {magic:#010x}, which is not D-Shield's mark"
        yield Finding("wrong-bitstream", "error", cause, f"Load the full image. {_WARM_REBOOT}")
    elif version != (expected := block.find("version").constant):
        cause = f"the card has register map {version}, and these tools {expected}"
        yield Finding("version-mismatch", "error", cause, _SAME_RELEASE)
    else:
        yield Finding("registers", "ok", f"the registers answer, with map version {version}")


def _falls_short(link: Link) -> bool:
    return link.speed < FULL_LINK.speed or link.width < FULL_LINK.width


def _bridge_link(card: Function, name: str) -> Link | None:
    word = (card.status or card.registers or {}).get(name)
    return Link.from_bridge(word) if isinstance(word, int) else None


def _host_link(card: Function) -> Iterator[Finding]:
    seen = [link for link in (card.link, _bridge_link(card, "host_link")) if link]
    if slow := next(filter(_falls_short, seen), None):
        step = "Reseat the card, or try another slot: the link trained below what both ends can do."
        if card.slot and _falls_short(card.slot):
            step = f"The slot can do only {card.slot}: move the card, or raise the BIOS's limit."
        yield Finding("host-link", "warning", f"the host link is {slow}, not {FULL_LINK}", step)
    elif seen:
        yield Finding("host-link", "ok", f"the host link is {seen[0]}")
    yield from _retraining("host", card.links)
    if card.link_errors:
        cause = f"the host link has had {card.link_errors} errors"
        yield Finding("link-errors", "warning", cause, "Reseat the card, and use no riser.")


def _has_flag(card: Function, flag: vendor.Flag) -> bool:
    """The registers have the flags too, and answer when no command does."""
    names = (card.status or {}).get("flags")
    in_registers = card.registers is not None and bool(card.registers["state"] >> 16 & flag)
    return str(flag.name).lower() in names if isinstance(names, list) else in_registers


def _addresses(card: Function) -> Iterator[Finding]:
    if _has_flag(card, vendor.Flag.OUT_OF_REACH):
        yield Finding(
            "high-addresses",
            "warning" if card.status else "error",
            vendor.OUT_OF_REACH,
            vendor.LOWER_ADDRESSES,
        )


def _driver(card: Function) -> Iterator[Finding]:
    device = f"/sys/bus/pci/devices/{card.address}"
    bind = f"`modprobe nvme; echo {card.address} > /sys/bus/pci/drivers/nvme/bind`"
    if card.driver is None and any(map(_NEVER_READY.search, card.kernel_log)):
        cause = "nvme gave the card up: it did not become ready, or did not answer Identify"
        step = f"See on the UART whether the firmware runs; then run {bind}."
        yield Finding("not-ready", "error", cause, step)
    elif card.driver is None:
        yield Finding("no-driver", "error", "no driver is bound to the card", f"Run {bind}.")
    elif card.driver != "nvme":
        step = (
            f"Run `echo > {device}/driver_override; echo {card.address} > {device}/driver/unbind`"
        )
        cause = f"the card is bound to {card.driver}, not to nvme"
        yield Finding("wrong-driver", "error", cause, f"{step}, then {bind}.")
    elif card.controller_state != "live":
        cause = f"nvme's controller is {card.controller_state or 'missing'}, not live"
        step = "Wait a minute. If it stays so, see `dmesg`, and whether the UART shows firmware."
        yield Finding("not-ready", "error", cause, step)
    elif not card.bus_master:
        cause = "bus mastering is off, so the card cannot fetch a command"
        yield Finding("no-dma", "error", cause, f"Run `nvme reset /dev/{card.controller}`.")
    else:
        yield Finding("driver", "ok", f"nvme drives it as /dev/{card.controller}")


def _firmware(card: Function) -> Iterator[Finding]:
    match card.status_failure:
        case "permission":
            cause = "only root can ask the card about its firmware, SSD and volume"
            yield Finding("permission", "error", cause, "Run `sudo dshield doctor`.")
        case "version":
            cause = "the firmware speaks another version of the vendor commands than these tools"
            yield Finding("version-mismatch", "error", cause, _SAME_RELEASE)
        case "unheard":
            yield lost_interrupts("error", "the card completed a command, and Linux did not hear")
        case "timeout":
            cause = f"the card did not answer a command in {PATIENCE_S} s"
            step = "If it is unlocking, wait. Else see the UART, and `dmesg` in a minute."
            yield Finding("no-answer", "error", cause, step)
        case "error":
            cause = "the card failed the Status command"
            yield Finding("no-answer", "error", cause, f"See `dmesg`. {_SAME_RELEASE}")
    if card.status and "self-test" in str(card.status["reason"]):
        cause = "the crypto self-test failed, so the card stays locked"
        step = "Check that the bitstream met timing; build it again with CORE_MHZ=125."
        yield Finding("self-test", "error", cause, step)


def no_ssd(card: Function) -> Finding:
    """Explain a card that has given up on its SSD."""
    step = str((card.status or {}).get("failed_step") or "link")
    cause = f"the card has no SSD: its start-up failed at the step `{step}`"
    advice = _SSD_STEPS.get(step, "See the UART.")
    if card.links and (trouble := training.why_down("ssd", card.links["ssd"])):
        cause = f"{cause}; {trouble.cause}"
        advice = f"{trouble.next_step} Prove the parts with the FMC maker's own image."
    return Finding("no-ssd", "error", cause, advice)


def _ssd(card: Function) -> Iterator[Finding]:
    if card.status is None:
        return
    if _has_flag(card, vendor.Flag.SSD_STARTING):
        step = "Wait: after a power cut a drive can take minutes. The UART shows how far it is."
        yield Finding("ssd-starting", "error", "the SSD is still starting", step)
        return
    if card.status["state"] == "no-ssd":
        yield no_ssd(card)
        return
    link = _bridge_link(card, "ssd_link")
    if link and _falls_short(link):
        step = "Use a Gen3 SSD with four lanes (M key, not B+M), and reseat it and the FMC."
        yield Finding("ssd-link", "warning", f"the SSD link is {link}, not {FULL_LINK}", step)
    else:
        yield Finding("ssd-link", "ok", f"the SSD is {card.status['ssd_model']}, at {link}")
    yield from _retraining("ssd", card.links)
    if _has_flag(card, vendor.Flag.SSD_WANTS_MEMORY):
        cause = (
            "the SSD has no DRAM and the card lends it none, so it reads its map from flash: "
            "random reads are slower"
        )
        yield Finding("ssd-no-dram", "warning", cause, "For full speed, use an SSD with DRAM.")


def _volume(card: Function) -> Iterator[Finding]:
    if card.status is None:
        return
    for name, (what, step) in _ERROR_COUNTERS.items():
        if count := (card.counters or {}).get(name):
            cause = f"{count} {what}"
            # Linux and the card try again, so the count of reads overstates the damage.
            if name in ("integrity_errors", "media_errors") and (bad := card.status["bad_blocks"]):
                cause = f"{bad} bad {'block' if bad == 1 else 'blocks'} since unlock: {what}"
            yield Finding(name.replace("_", "-"), "warning", cause, step)
    if isinstance(blocks := card.status["unwritable_blocks"], list) and blocks:
        cause = f"the SSD cannot write these of its blocks: {', '.join(map(str, blocks))}"
        yield Finding("unwritable-blocks", "warning", cause, "Back up, and replace the SSD.")
    if mended := card.status["mended_blocks"]:
        yield Finding("mended-blocks", "ok", f"damaged copies mended so far: {mended}")
    if _has_flag(card, vendor.Flag.LAB_BUILD):
        cause = "this is a lab build, which can switch protections off"
        yield Finding("lab-build", "warning", cause, "Load a normal image for real data.")
    state, device = card.status["state"], f"/dev/{card.controller}"
    if state == "read-only" and card.status["reason"] != AS_ASKED:
        cause = f"the volume is read-only: {card.status['reason']}"
        yield Finding("read-only", "error", cause, "Copy the data off, and replace the SSD.")
    else:
        verb = {"unformatted": "format", "locked": "unlock"}.get(str(state))
        hint = f"To use it, run `dshield {verb} {device}`." if verb else None
        yield Finding("volume", "ok", f"the volume is {state}", hint)


def _module(evidence: Evidence, card: Function) -> Iterator[Finding]:
    if card.module_name:
        yield Finding("module", "ok", f"dshield.ko serves it as {card.module_name}")
    elif evidence.module_loaded:
        cause = "dshield.ko is loaded, but does not serve this card"
        yield Finding("module", "warning", cause, f"See `dmesg`. {_SAME_RELEASE}")
    else:
        cause = "dshield.ko is not loaded; volumes work, but `reg`, `regions` and `trace` do not"
        yield Finding("module", "warning", cause, "Run `dshield driver install`.")
