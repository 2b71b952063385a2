"""The command lines of the programs that make up the virtual machine."""

from collections.abc import Sequence
from pathlib import Path

from dshield.sim.images import host_folder
from dshield.sim.options import Options
from dshield.sim.rootfs import guest_root
from dshield.toolchain import program
from dshield.toolchain.kernel import guest_kernel

_CPU = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq,+rdrand"
_KERNEL_ARGUMENTS = (
    "console=ttyS0 loglevel=4 panic=-1 "
    # On a busy host, the simulated card can take longer over a full queue than Linux's 30 s.
    "nvme_core.io_timeout=600 nvme_core.admin_timeout=600 nvme_core.shutdown_timeout=240 "
    # Checks and defences that are slow under emulation, and guard nothing here.
    "mitigations=off nokaslr cryptomgr.notests no_timer_check tsc=reliable init_on_alloc=0 "
    "nowatchdog rcupdate.rcu_expedited=1 rodata=off norandmaps randomize_kstack_offset=off "
    "lsm=capability audit=0"
)
# A busy simulator can take far longer than QEMU's default, 5 s, to answer.
_REPLY_TIMEOUT_MS = 60000


def card_socket(run: Path, index: int) -> Path:
    """Return where card `index` listens for QEMU."""
    return run / f"card{index}.sock"


def card_command(server: Path, options: Options, run: Path, index: int, image: Path) -> list[str]:
    """Return the command that serves one card, or one bare SSD."""
    values = {
        "--socket": card_socket(run, index),
        "--ssd": image,
        "--ssd-model": options.ssd_model,
        "--serial": index,
        "--sector-size": options.sector_size,
        "--tap": for_card(options.tap, index),
        "--control": for_card(options.control, index),
        "--waves": for_card(options.waves, index),
        "--waves-scope": options.waves_scope,
        "--waves-cycles": options.waves_cycles,
    }
    words = [str(word) for pair in values.items() if pair[1] is not None for word in pair]
    words += [] if options.dram else ["--no-dram"]
    return [str(server), *words, *([] if options.card else ["--no-card"]), *options.card_options]


def tpm_command(state: Path, run: Path) -> list[str]:
    """Return the command that serves a TPM 2.0. A link in `run` hides any comma in `state`."""
    (run / "tpm").symlink_to(state.resolve())
    return [
        *(str(program("swtpm")), "socket", "--tpm2", "--terminate"),
        *("--tpmstate", f"dir={run}/tpm", "--ctrl", f"type=unixio,path={run}/tpm.sock"),
    ]


def qemu_command(
    options: Options, run: Path, images: Sequence[Path], share: Path, agent_descriptor: int
) -> list[str]:
    """Return the command that boots the guest."""
    iommu = ["intel_iommu=on", "iommu.strict=1"] if options.iommu else []
    arguments = " ".join([_KERNEL_ARGUMENTS, *iommu, *options.kernel_options])
    memory = f"{options.memory >> 20}M"
    pairs = [
        ("-machine", "q35,memory-backend=memory,sata=off,smbus=off,i8042=off,vmport=off"),
        ("-accel", "tcg,thread=multi"),
        # With 40 bits, BAR 4 lands in a range that AMD reserves, and a rescan cannot put it back.
        ("-cpu", f"{_CPU},phys-bits=39"),
        ("-smp", "2"),
        ("-m", memory),
        ("-object", f"memory-backend-memfd,id=memory,size={memory},share=on"),
        ("-display", "none"),
        ("-nic", "none"),
        ("-kernel", str(guest_kernel().image)),
        ("-initrd", str(run / "initramfs")),
        ("-append", arguments),
        ("-chardev", f"file,id=console,path={_escaped(options.console or run / 'console.log')}"),
        ("-serial", "chardev:console"),
        *([("-device", "intel-iommu,intremap=on,caching-mode=on")] if options.iommu else []),
        ("-device", "virtio-serial-pci,max_ports=2"),
        ("-chardev", f"socket,id=agent,fd={agent_descriptor}"),
        ("-device", "virtserialport,chardev=agent,nr=1,name=dshield.agent"),
        ("-drive", f"if=none,id=root,format=raw,readonly=on,file={guest_root().image}"),
        ("-device", "virtio-blk-pci,drive=root"),
        *_folder("share", share, ""),
        # At the bus's end, so that the cards' addresses do not depend on it.
        *_folder("state", host_folder(images[0]), ",addr=0x1e"),
    ]
    for index, image in enumerate(images):
        pairs += _slot(options, run, index, image)
    if options.tpm:
        pairs += [
            ("-chardev", f"socket,id=tpm,path={run}/tpm.sock"),
            ("-tpmdev", "emulator,id=tpm,chardev=tpm"),
            ("-device", "tpm-crb,tpmdev=tpm"),
        ]
    flags = ["-nodefaults", "-no-user-config", "-no-reboot"]
    words = [word for pair in pairs for word in pair]
    return [str(program("qemu-system-x86_64")), *flags, *words, *options.qemu_options]


def _folder(tag: str, path: Path, place: str) -> list[tuple[str, str]]:
    return [
        ("-fsdev", f"local,id={tag},security_model=none,multidevs=remap,path={_escaped(path)}"),
        ("-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}{place}"),
    ]


def _slot(options: Options, run: Path, index: int, image: Path) -> list[tuple[str, str]]:
    port = ("-device", f"pcie-root-port,id=slot{index},chassis={index + 1}")
    if options.bare_qemu_ssd:
        sector = options.sector_size or 4096
        file = f"file.driver=file,file.filename={_escaped(image)}"
        blocks = f"logical_block_size={sector},physical_block_size={sector}"
        return [
            port,
            ("-drive", f"if=none,id=ssd{index},format=raw,discard=unmap,{file}"),
            ("-device", f"nvme,bus=slot{index},serial=QEMU{index},drive=ssd{index},{blocks}"),
        ]
    device = (
        f'{{"driver": "vfio-user-pci", "bus": "slot{index}", "x-msg-timeout": {_REPLY_TIMEOUT_MS}, '
        f'"socket": {{"type": "unix", "path": "{card_socket(run, index)}"}}}}'
    )
    return [port, ("-device", device)]


def for_card(path: Path | None, index: int) -> Path | None:
    """The first card gets `path` itself; the next gets tap.1.bin for tap.bin, and so on."""
    return path.with_suffix(f".{index}{path.suffix}") if path and index else path


def _escaped(path: Path) -> str:
    return str(path.absolute()).replace(",", ",,")
