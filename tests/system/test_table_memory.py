"""The table's memory under Linux: lent by dshield.ko, and taken back whatever happens."""

import pytest

from driver_files import Driver, kernel_complaints
from machine import Machine
from volumes import BLOCK, Volume

pytestmark = pytest.mark.slow

MIB = 1 << 20
# Each write has a leaf of its own, and there are more than the cache on chip holds.
JOB = "--name=t --direct=1 --ioengine=libaio --iodepth=8 --rw=write:508k --size=48m --io_size=384k"


class Card:
    def __init__(self, volume):
        self.volume, self.driver, self.run = volume, Driver(volume), volume.run
        self.file = f"/sys/class/dshield/{self.driver.name}/table_bytes"
        self.pattern = 0
        volume.format()

    def lent(self):
        return int(self.run(f"cat {self.file}").stdout)

    def fio(self, options):
        pattern = f"--verify=pattern --verify_pattern='{self.pattern:#04x}%o' --verify_state_save=0"
        return f"fio {JOB} --filename={self.volume.disk} {pattern} {options} >/dev/null"

    def under_load(self, script):
        """Run `script` amid writes, all of which must succeed and then read back."""
        self.pattern += 1
        written = f"/sys/block/{self.volume.disk.removeprefix('/dev/')}/stat"
        self.run(f"""
            before=$(cat {written})
            {self.fio("--do_verify=0 --rate_iops=30")} &
            while [ "$(cat {written})" = "$before" ]; do sleep 0.05; done
            {script}
            wait $!
        """)
        self.verify()

    def verify(self):
        self.run(self.fio("--verify_only"))

    def table(self):
        status = self.volume.status()
        return status["table_source"], status["table_share"]


@pytest.fixture(scope="module", params=["iommu", "direct"])
def machine(request, tmp_path_factory, device):
    directory = tmp_path_factory.mktemp(request.param)
    with (directory / "small.img").open("wb") as small:
        small.truncate(64 * MIB)
    options = ["--ssd", "ssd.img", "--size", "512G", "--ssd", "small.img", "--memory", "2G"]
    options += ["--iommu"] * (request.param == "iommu")
    with Machine(directory, *options, real=bool(device)) as booted:
        booted.require_simulator()
        yield booted


@pytest.fixture(scope="module")
def cards(machine):
    return Card(Volume(machine)), Card(Volume(machine, "/dev/nvme1", "small.img"))


@pytest.fixture(autouse=True)
def nothing_is_left(machine, cards):
    yield
    for card in cards:
        card.volume.dshield("lock", "--if-unlocked")
        assert card.lent() == 0
    assert kernel_complaints(machine) == ""


def memory(machine, name):
    return int(machine.run(f"awk '/^{name}:/ {{print $2}}' /proc/meminfo").stdout) << 10


def test_each_card_gets_what_it_needs_of_its_share(machine, cards):
    large, small = cards
    assert "covers the whole volume" in small.volume.unlock().stderr
    assert small.lent() == pytest.approx(small.volume.blocks() * 32, rel=0.25)
    assert small.table() == ("dshield.ko", 1)

    before = memory(machine, "MemAvailable")
    said = large.volume.unlock("--table-size 200M").stderr
    assert "200 MiB of host memory (lent by dshield.ko), which covers 4.98% of" in said
    assert large.volume.status()["table_bytes"] == large.lent() == 200 * MIB
    assert memory(machine, "MemAvailable") < before - 150 * MIB
    large.under_load("true")
    assert large.volume.counters()["hmb_hits"] > 0
    large.volume.lock()
    assert memory(machine, "MemAvailable") > before - 50 * MIB

    large.volume.unlock()
    share = memory(machine, "MemTotal") // 8 // BLOCK * BLOCK
    assert large.volume.status()["table_bytes"] == max(share, 128 * MIB)
    large.verify()


def test_the_table_outlives_resets_and_the_module(cards):
    card = cards[1]
    card.volume.unlock()
    card.under_load(f"nvme reset {card.volume.controller}")
    assert card.table() == ("dshield.ko", 1)
    card.under_load("rmmod dshield")
    assert card.table() == ("host memory buffer", 1)
    card.under_load(f"modprobe dshield; echo 65536 >{card.file}")
    assert card.volume.status()["table_bytes"] == 65536
    card.under_load(f"echo 0 >{card.file}")
    assert card.table() == ("host memory buffer", 1)


def test_a_lock_by_any_means_ends_the_loan_and_only_root_makes_one(cards):
    card = cards[1]
    card.volume.unlock()
    card.run(f"""
        nvme admin-passthru {card.volume.controller} --opcode=0xc4
        timeout 60 sh -c 'until [ $(cat {card.file}) = 0 ]; do sleep 0.1; done'
    """)
    card.volume.unlock("--mode basic")
    assert card.lent() == 0
    for script in (
        f"setpriv --reuid=1000 --groups=6 sh -c 'echo 65536 >{card.file}'",
        f"printf 1234 | dd of=/dev/{card.driver.name}_user bs=4 seek={0x20000 // 4} conv=notrunc",
        f"echo 4096 >{card.file}",
    ):
        assert card.run(script, status=None).status != 0


@pytest.mark.parametrize("how", ["unbind", "remove"])
def test_a_card_that_goes_under_load_gives_its_memory_back(machine, cards, how):
    card = cards[0]
    card.volume.unlock("--table-size 200M")
    card.under_load("true")
    before = memory(machine, "MemAvailable")
    back = card.driver.bind if how == "unbind" else card.driver.rescan
    card.run(f"""
        dd if=/dev/zero of={card.volume.disk} bs=4K seek=1M oflag=direct 2>/dev/null &
        sleep 1; {getattr(card.driver, how)}
        ! wait $!
    """)
    assert memory(machine, "MemAvailable") > before + 150 * MIB
    card.run(f"{back}\nuntil nvme id-ctrl {card.volume.controller}; do sleep 0.2; done >&2")
    card.volume.unlock("--if-locked")
    card.verify()


def test_little_and_fragmented_memory_gives_a_smaller_table(machine, cards):
    card = cards[0]
    # A pipe's pages cannot be moved. Every other one is let go again.
    (machine.directory / "fragment.py").write_text("""
import fcntl, os, resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (65536, 65536))
def available():
    return int(next(x for x in open("/proc/meminfo") if "MemAvailable" in x).split()[1])
freed = []
while available() > 60 << 10:
    pair = [os.pipe(), os.pipe()]
    for _, end in pair:
        fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, 4 << 20)
    for _ in range(256):
        for _, end in pair:
            os.write(end, bytes(16384))
    freed += pair[0]
for end in freed:
    os.close(end)
print(available() << 10)
sys.exit(subprocess.call(sys.argv[1:]))
""")
    unlock = f"dshield unlock {card.volume.controller} --key-file key --table-size 1T"
    available = int(card.run(f"python3 -S fragment.py {unlock}").stdout)
    assert MIB < card.lent() == card.volume.status()["table_bytes"] < available
    card.under_load("true")
