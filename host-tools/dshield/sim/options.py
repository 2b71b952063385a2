"""What to plug into the virtual machine."""

from dataclasses import dataclass, field
from pathlib import Path

MAX_CARDS = 8
DEFAULT_SIZE = 1 << 30
DEFAULT_MEMORY = 2 << 30


@dataclass(frozen=True)
class Options:
    """One field for each flag of `dshield sim`."""

    ssds: list[Path] = field(default_factory=list)
    size: int = DEFAULT_SIZE
    memory: int = DEFAULT_MEMORY
    kernels: str = "rtl"
    ssd_model: str = "znand"
    sector_size: int | None = None
    card: bool = True
    dram: bool = True
    driver: bool = True
    udev: bool = True
    systemd: bool = False
    overlay: Path | None = None
    iommu: bool = False
    tpm: Path | None = None
    tap: Path | None = None
    waves: Path | None = None
    waves_scope: str | None = None
    waves_cycles: str | None = None
    control: Path | None = None
    console: Path | None = None
    card_options: list[str] = field(default_factory=list)
    kernel_options: list[str] = field(default_factory=list)
    qemu_options: list[str] = field(default_factory=list)
    force: bool = False

    @property
    def bare_qemu_ssd(self) -> bool:
        """Whether the guest gets QEMU's own NVMe device, with no simulator process at all."""
        return not self.card and self.ssd_model == "qemu"
