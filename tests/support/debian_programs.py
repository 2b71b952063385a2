"""Programs that only tests need, unpacked from Debian into the cache."""

from dshield.toolchain.cache import entry
from dshield.toolchain.debian import SUITE, Archive


def debian_programs(packages):
    """Return a tree that holds `packages` and all that they depend on."""

    def fill(path):
        archive = Archive(path / "apt", path / "log", [SUITE])
        archive.unpack(packages, path / "root")
        archive.close()

    return entry("test-programs", (SUITE, packages), fill, keep=4) / "root"
