"""Boots the virtual machine, runs one command in it, and shuts it down."""

import contextlib
import os
import socket
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dshield import toolchain
from dshield.errors import SimulatorError, UsageError
from dshield.signals import unwinding
from dshield.sim import commands, images, initramfs, outputs
from dshield.sim.options import MAX_CARDS, Options
from dshield.sim.processes import Child, last_words, scratch_directory
from dshield.sim.relay import relay, terminal_streams
from dshield.sizes import format_size
from dshield.toolchain import ssd_models

_SHUTDOWN_SECONDS = 300
_MEMORY_SIZES = range(512 << 20, (256 << 30) + 1, 1 << 20)
_GUEST_PATHS = {"/", "/tmp", "/mnt", "/var", "/var/lib", "/var/lib/dshield"}
_GUEST_FOLDERS = {"bin", "dev", "etc", "lib", "lib64", "opt", "proc", "run", "sbin", "sys", "usr"}
_GUEST_ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/sbin:/usr/bin",
    "HOME": "/root",
    "USER": "root",
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
    "TPM2TOOLS_TCTI": "device:/dev/tpmrm0",
    "DSHIELD_SIMULATED": "1",
}
_WITHOUT_UDEV = {"DM_DISABLE_UDEV": "1", "MDADM_NO_UDEV": "1"}


@dataclass(frozen=True)
class Parts:
    """What has to be built before the machine can start."""

    boot_archive: bytes
    server: Path | None
    driver: Path | None


def prepare(options: Options, fast: bool = False) -> Parts:
    """Install and build whatever `options` needs and the cache lacks.

    `fast` spends longer on the build, for a quicker card in every later run.
    """
    boot_archive = initramfs.boot_archive()
    driver = toolchain.build_driver() if options.driver else None
    target = "dshield-card" + ("-waves" if options.waves else "-fast" if fast else "")
    server = None if options.bare_qemu_ssd else toolchain.build(target, options.kernels)
    return Parts(boot_archive, server, driver)


def run(options: Options, command: Sequence[str], share: Path | None = None) -> int:
    """Run `command` in the guest, in `share` or the current directory, and return its status."""
    _check(options)
    share = share or Path.cwd()
    # Leaving this block early kills the cards, and then QEMU: a power cut.
    with unwinding(), contextlib.ExitStack() as stack:
        scratch = stack.enter_context(scratch_directory())
        ssds = options.ssds or [scratch / "ssd.img"]
        for image in ssds:
            stack.enter_context(images.reserved(image, options.size))
        stack.enter_context(images.host_state(ssds[0]))
        parts = prepare(options)
        terminals = terminal_streams()
        env = _GUEST_ENVIRONMENT | {"TERM": os.environ.get("TERM", "dumb")}
        env |= {} if options.udev else _WITHOUT_UDEV
        job = initramfs.job_archive(command, env, _mount_point(share), terminals, parts.driver)
        system = initramfs.system_archive(options)
        (scratch / "initramfs").write_bytes(parts.boot_archive + system + job)

        devices = stack.enter_context(contextlib.ExitStack())
        servers = _start_servers(options, parts, scratch, ssds, devices)
        link, guest_end = (stack.enter_context(end) for end in socket.socketpair())
        words = commands.qemu_command(options, scratch, ssds, share, guest_end.fileno())
        qemu = Child.start("QEMU", words, scratch / "qemu.log", os.environ, [guest_end.fileno()])
        stack.callback(qemu.kill)
        # A card that sees QEMU go takes that for an orderly shutdown, so the cards go first.
        stack.callback(devices.close)
        guest_end.close()

        watched = [os.pidfd_open(child.process.pid) for child in [qemu, *servers]]
        for descriptor in watched:
            stack.callback(os.close, descriptor)
        status = relay(link.fileno(), bool(terminals), watched)
        if status is None:
            raise _diagnose([*servers, qemu], options.console or scratch / "console.log")
        for child in [qemu, *servers]:
            _wait_for_shutdown(child)
        return status


def _check(options: Options) -> None:
    images.check_size(options.size)
    if options.memory not in _MEMORY_SIZES:
        raise UsageError(
            f"the guest cannot have {format_size(options.memory)} of memory",
            "Give --memory a whole number of MiB, from 512M to 256G.",
        )
    if options.systemd and not options.udev:
        raise UsageError("systemd needs udev", "Leave out --no-udev.")
    if options.overlay and not options.overlay.is_dir():
        raise UsageError(
            f"{options.overlay} is not a folder", "Give --overlay one that holds etc/."
        )
    if len(options.ssds) > MAX_CARDS:
        raise UsageError(f"the machine has {MAX_CARDS} slots", "Give fewer --ssd options.")
    if (options.waves_scope or options.waves_cycles) and not options.waves:
        raise UsageError("--waves-scope and --waves-cycles limit a recording", "Add --waves FILE.")
    if options.waves and not options.card:
        raise UsageError("with --no-card there is no RTL to record", "Leave out --waves.")
    if options.bare_qemu_ssd and (options.tap or options.control):
        raise UsageError("QEMU's own SSD has no tap or control", "Choose another --ssd-model.")
    if options.ssd_model != "qemu":
        ssd_models.own_values(options.ssd_model)
    outputs.check(options)


def _mount_point(share: Path) -> str:
    """The same path as on the host, so that absolute paths work, unless the guest needs it."""
    if str(share) in _GUEST_PATHS or share.parts[1] in _GUEST_FOLDERS:
        return "/host"
    return str(share)


def _start_servers(
    options: Options, parts: Parts, scratch: Path, ssds: list[Path], stack: contextlib.ExitStack
) -> list[Child]:
    plans = []
    if parts.server:
        for index, image in enumerate(ssds):
            words = commands.card_command(parts.server, options, scratch, index, image)
            plans.append((f"card {index}", words, commands.card_socket(scratch, index)))
    if options.tpm:
        options.tpm.mkdir(mode=0o700, parents=True, exist_ok=True)
        plans.append(("the TPM", commands.tpm_command(options.tpm, scratch), scratch / "tpm.sock"))
    servers = []
    for name, words, listening in plans:
        server = Child.start(name, words, listening.with_suffix(".log"), toolchain.environment())
        stack.callback(server.kill)
        server.wait_for_socket(listening)
        servers.append(server)
    return servers


def _diagnose(children: list[Child], console: Path) -> SimulatorError:
    with contextlib.suppress(subprocess.TimeoutExpired):
        children[-1].process.wait(1)
    for child in children:
        if child.process.poll():
            return child.failure(f"failed with status {child.process.returncode}")
    return SimulatorError(
        "the guest stopped before the command ended; --console FILE keeps its log",
        last_words(console),
    )


def _wait_for_shutdown(child: Child) -> None:
    try:
        status = child.process.wait(_SHUTDOWN_SECONDS)
    except subprocess.TimeoutExpired:
        raise child.failure("did not shut down") from None
    if status:
        raise child.failure(f"failed with status {status} at shutdown")
