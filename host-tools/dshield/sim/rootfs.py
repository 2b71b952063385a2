"""The guest's root file system: Debian packages, unpacked and packed into one read-only image."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from dshield.progress import Progress
from dshield.toolchain.cache import entry
from dshield.toolchain.debian import SUITE, Archive, loader_command
from dshield.toolchain.kernel import guest_kernel
from dshield.toolchain.steps import run
from dshield.toolchain.tools import debian_tools

_PACKAGES = """
    base-files base-passwd bash binutils bsdextrautils coreutils dash diffutils fdisk findutils grep
    gzip hostname jq kmod less libc-bin mawk mount ncurses-base ncurses-bin pciutils procps psmisc
    sed strace tar util-linux xxd
    cryptsetup-bin dmsetup e2fsprogs fio linux-perf mdadm nvme-cli sqlite3 tpm2-tools
    libtss2-tcti-device0t64 fuse3 smartmontools
    dbus systemd systemd-sysv udev
    python3 python3-argon2 python3-cryptography python3-fusepy python3-jinja2 python3-rich
    python3-shtab
""".split()  # noqa: SIM905
# What the packages' install scripts, which are not run, would have made.
_LINKS = {
    "usr/bin/awk": "mawk",
    "usr/bin/pager": "less",
    "usr/bin/which": "which.debianutils",
    "etc/mtab": "../proc/self/mounts",
}
_INDEX_LIBRARIES = ("usr/sbin/ldconfig", "-X", "-r")  # Python finds libfuse by that index.
_FILES = {
    "etc/passwd": "root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534::/:/bin/bash\n",
    "etc/group": "root:x:0:\ndisk:x:6:\nnogroup:x:65534:\n",
    "etc/hostname": "dshield\n",
    "etc/machine-id": "",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    "etc/hosts": "127.0.0.1 localhost dshield\n",
    # Going through every device in sysfs takes a third of the boot.
    "usr/lib/systemd/system/systemd-udev-trigger.service.d/storage.conf": (
        "[Service]\nExecStart=\nExecStart=udevadm trigger --action=add "
        "-s block -s nvme -s misc -s dshield -s tpm -s tpmrm\n"
    ),
    "etc/systemd/system/modprobe@.service": "",  # An empty unit is masked.
    "usr/lib/sysusers.d/tss.conf": "u tss -\n",
    "root/.bashrc": "PS1='dshield-sim:\\w# '\n",
    "usr/lib/python3/dist-packages/dshield.pth": "/opt\n",
    "usr/local/bin/dshield": (
        "#!/usr/bin/python3\nimport sys\nfrom dshield.cli import main\nsys.exit(main())\n"
    ),
}

# Slow under emulation, and of no use in a guest that lives for one command.
_REMOVED = {
    "usr/lib/modules/*/kernel/net": "ipv4/netfilter/ip_tables.*",
    "usr/lib/systemd/system": """
        multi-user.target.wants/dbus.* multi-user.target.wants/getty.*
        multi-user.target.wants/systemd-logind.* multi-user.target.wants/systemd-user-sessions.*
        sockets.target.wants/systemd-[chips]* timers.target.wants/* local-fs.target.wants/*
        sysinit.target.wants/[dlp]* sysinit.target.wants/sys-*
        sysinit.target.wants/systemd-[bfhprs]* sysinit.target.wants/systemd-machine-id-*
        sysinit.target.wants/systemd-journal-* sysinit.target.wants/systemd-tmpfiles-setup-dev.*
        sysinit.target.wants/systemd-tpm2-* sysinit.target.wants/systemd-update-*
    """,
    "usr/lib/systemd/system-generators": "*-getty-* *-gpt-* *-hib* *-rc-* *-run-* *-ssh-* *-sys*",
    # The first would also claim the members of an array that the command has just stopped.
    "usr/lib/udev/rules.d": """
        64-md-raid-assembly.* 60-[acdefis]* 60-persistent-[aiv]* *-mtd.* *-tape.* 65-* 7* 8*net*
    """,
}


@dataclass(frozen=True)
class GuestRoot:
    """The packed image, and enough of its tree to run the guest's Python on the host."""

    directory: Path

    @property
    def image(self) -> Path:
        """The EROFS image."""
        return self.directory / "root.erofs"

    def host_command(self, program: str) -> list[str]:
        """Return the words that run one of the guest's programs on the host."""
        tree = self.directory / "root"
        return [*loader_command(tree), str(tree / "usr/bin" / program)]

    def compile_python(self, folder: Path, guest_path: str, log: Path) -> None:
        """Compile the modules in `folder`, which the guest would be slow to do on every boot."""
        tree = self.directory / "root"
        command = [*self.host_command("python3"), "-S", "-m", "compileall"]
        command += ["-q", "-f", "--invalidation-mode=unchecked-hash", "-d", guest_path, str(folder)]
        run(command, log, env={"PYTHONHOME": str(tree / "usr")}, cwd=self.directory)


def guest_root() -> GuestRoot:
    """Install the guest, once."""
    kernel = guest_kernel()

    def fill(path: Path) -> None:
        tree, log = path / "root", path / "log"
        with Progress("installing the guest's programs from Debian"):
            archive = Archive(path / "apt", log)
            archive.unpack(_PACKAGES, tree)
            archive.close()
        with Progress("packing the guest"):
            _configure(tree)
            ldconfig, *options = _INDEX_LIBRARIES
            run([tree / ldconfig, *options, tree], log)
            sysusers = GuestRoot(path).host_command("systemd-sysusers")
            run([*sysusers, f"--root={tree}"], log)
            for shadow in tree.glob("etc/*shadow*"):
                shadow.chmod(0o600)  # Only root could pack them otherwise.
            shutil.copytree(
                kernel.modules, tree / "usr/lib/modules" / kernel.modules.name, symlinks=True
            )
            for place, patterns in _REMOVED.items():
                for pattern in patterns.split():
                    for unwanted in list(tree.glob(f"{place}/{pattern}")):
                        unwanted.unlink()
            for folder in tree.glob("usr/lib/python3*"):
                GuestRoot(path).compile_python(folder, f"/usr/lib/{folder.name}", log)
            mkfs = debian_tools() / "usr/bin/mkfs.erofs"
            run([mkfs, "--quiet", "--all-root", GuestRoot(path).image, tree], log)
            for name in ("usr/lib/modules", "usr/share", "usr/sbin"):
                shutil.rmtree(tree / name)

    recipe = (SUITE, kernel, _PACKAGES, _LINKS, _INDEX_LIBRARIES, _FILES, _REMOVED)
    return GuestRoot(entry("guest", recipe, fill))


def _configure(tree: Path) -> None:
    for name, target in _LINKS.items():
        if not (tree / name).is_symlink():
            (tree / name).symlink_to(target)
    for name, text in _FILES.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
        (tree / name).chmod(0o755 if text.startswith("#!") else 0o644)
    for name in ("mnt", "opt"):
        (tree / name).mkdir(exist_ok=True)
