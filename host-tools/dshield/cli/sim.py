"""`dshield sim`, `demo` and `setup`: the virtual card."""

import argparse
import os
import re
import shlex
from pathlib import Path

from dshield.cli.parser import Commands, Parser, size
from dshield.errors import UsageError
from dshield.terminal import note

_SIM_DESCRIPTION = """\
Boot Linux with the card plugged in and locked, as /dev/nvme0, and run COMMAND as root in the
current directory. Exits with COMMAND's status, or 125 if the simulator fails. With no COMMAND,
gives a shell. Killing the process group is a power cut."""


def register(commands: Commands) -> None:
    """Add the commands of this module."""
    sim = commands.add(
        "sim",
        _sim,
        "boot Linux with a simulated card",
        description=_SIM_DESCRIPTION,
        usage="%(prog)s [OPTION]... [-- COMMAND...]",
        example="dshield sim --ssd ssd.img --size 512G -- dshield status /dev/nvme0",
    )
    _add_machine_options(sim)
    _add_probe_options(sim)
    sim.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)

    demo = commands.add(
        "demo",
        _demo,
        "run fio through a simulated card, then read and tamper with its SSD",
        example="dshield demo",
    )
    _add_kernels(demo)

    setup = commands.add(
        "setup",
        _setup,
        "fetch and build the simulator, so that it then runs offline",
        example='dshield setup\neval "$(dshield setup --print-env)"',
    )
    _add_kernels(setup)
    setup.add_argument(
        "--print-env",
        action="store_true",
        help="only install the tools, and print shell commands that put them on PATH",
    )


def _add_kernels(parser: Parser) -> None:
    parser.add_argument(
        "--kernels",
        choices=("rtl", "hls"),
        default="rtl",
        help="the kernels' RTL twins (default), or their HLS C++",
    )


def _add_machine_options(sim: Parser) -> None:
    add = sim.add_argument
    add(
        "--ssd",
        action="append",
        default=[],
        type=_file_name,
        metavar="IMAGE",
        help="the SSD's content, created if missing; each one adds a card (default: a scratch SSD)",
    )
    add("--size", type=size, default="1G", help="size of a new IMAGE (default 1G)")
    add("--memory", type=size, default="2G", metavar="SIZE", help="the guest's (default 2G)")
    _add_kernels(sim)
    add(
        "--ssd-model",
        default="znand",
        metavar="NAME|FILE.toml",
        help="znand (default), optane, tlc, enterprise, or qemu",
    )
    add("--sector-size", type=int, choices=(512, 4096), help="the SSD's sector size")
    add("--no-card", action="store_true", help="plug the SSD straight into the host")
    add("--no-dram", action="store_true", help="a board with no DRAM, and so no secure memory")
    add("--no-driver", action="store_true", help="do not load dshield.ko")
    add("--no-udev", action="store_true", help="so that only COMMAND reads the disks")
    add("--systemd", action="store_true", help="boot systemd, with dshield's units, first")
    add("--overlay", type=_file_name, metavar="DIR", help="copy DIR over the guest's / at boot")
    add("--iommu", action="store_true", help="give the guest an IOMMU, in strict mode")
    add("--tpm", type=_file_name, metavar="DIR", help="add a TPM 2.0 that keeps its state in DIR")


def _add_probe_options(sim: Parser) -> None:
    add = sim.add_argument_group("looking inside").add_argument
    add("--tap", type=_file_name, metavar="FILE", help="record every transfer on the SSD link")
    add("--waves", type=_file_name, metavar="FILE", help="record waveforms, as FST")
    add("--waves-scope", metavar="MODULE", help="record only this part of the design")
    add("--waves-cycles", type=_cycle_range, metavar="A:B", help="record only these cycles")
    add("--console", type=_file_name, metavar="FILE", help="keep the guest kernel's console")
    add("--force", action="store_true", help="let these replace a file of another kind")
    add("--control", type=_file_name, metavar="SOCKET", help="take fault injection commands here")
    for name, taker in (("card", "the card's simulator"), ("kernel", "Linux"), ("qemu", "QEMU")):
        add(
            f"--{name}-option",
            action="append",
            default=[],
            metavar="WORD",
            help=f"pass WORD to {taker}; write it as --{name}-option=WORD",
        )


def _file_name(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def _cycle_range(text: str) -> str:
    match = re.fullmatch(r"([0-9]{1,19}):([0-9]{1,19})", text)
    if not match or int(match[1]) >= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a range such as 1000:5000")
    return text


def _refuse_nesting() -> None:
    if os.environ.get("DSHIELD_SIMULATED"):
        raise UsageError("this is already the simulated machine", "Leave it with `exit` first.")


def _sim(arguments: argparse.Namespace) -> int:

    from dshield.sim import machine
    from dshield.sim.options import Options

    _refuse_nesting()
    files = {
        name: Path(value)
        for name in ("overlay", "tpm", "tap", "waves", "console", "control")
        if (value := getattr(arguments, name))
    }
    options = Options(
        ssds=[Path(name) for name in arguments.ssd],
        size=arguments.size,
        memory=arguments.memory,
        kernels=arguments.kernels,
        ssd_model=arguments.ssd_model,
        sector_size=arguments.sector_size,
        card=not arguments.no_card,
        dram=not arguments.no_dram,
        driver=not arguments.no_driver,
        udev=not arguments.no_udev,
        systemd=arguments.systemd,
        overlay=files.get("overlay"),
        iommu=arguments.iommu,
        tpm=files.get("tpm"),
        tap=files.get("tap"),
        waves=files.get("waves"),
        waves_scope=arguments.waves_scope,
        waves_cycles=arguments.waves_cycles,
        control=files.get("control"),
        console=files.get("console"),
        card_options=arguments.card_option,
        kernel_options=arguments.kernel_option,
        qemu_options=arguments.qemu_option,
        force=arguments.force,
    )
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        note("times measured in the simulator mean nothing; `dshield bench` gives simulated ones")
        note("booting a shell; `exit` shuts the machine down")
    return machine.run(options, command or ["bash"])


def _demo(arguments: argparse.Namespace) -> int:
    from dshield.sim.demo import run_demo

    _refuse_nesting()
    return run_demo(arguments.kernels)


def _setup(arguments: argparse.Namespace) -> None:
    from dshield.sim import machine
    from dshield.sim.options import Options
    from dshield.toolchain import cache_root, tools

    _refuse_nesting()
    if arguments.print_env:
        for name, value in tools.variables().items():
            print(f"export {name}={shlex.quote(value)}")
        return
    machine.prepare(Options(kernels=arguments.kernels), fast=True)
    note(f"the simulator is ready, in {cache_root()}")
