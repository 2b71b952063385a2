"""udev in the guest: its names, our rules, and commands that run while it reads the disk."""

import pytest

from dshield.snoop import transfers
from machine import Machine
from volumes import BLOCK, Volume


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    directory = tmp_path_factory.mktemp("udev")
    with Machine(directory, "--ssd", "ssd.img", "--size", "64M", udev=True) as machine:
        volume = Volume(machine)
        volume.format()
        volume.unlock()
        yield volume


def test_names_and_permissions(volume):
    counters = "/dev/dshield/*/counters /sys/class/dshield/dshield0/counters/read_blocks"
    assert volume.run(f"stat -Lc '%U %G %a' {counters}").stdout == "root disk 440\n" * 2
    assert volume.run("realpath /dev/disk/by-id/nvme-D-Shield* | uniq").stdout == "/dev/nvme0n1\n"


def test_the_tap_shows_a_write_made_as_the_docs_say(volume):
    volume.run(f"""
        flock {volume.disk} sh -ec '
            printf swordfish | dd of={volume.disk} bs=4k seek=9 conv=sync,fsync oflag=direct
            dshield tap {volume.controller} link.pcapng'
    """)
    seen = transfers(volume.machine.directory / "link.pcapng")
    written = {each.drive_offset: len(each.payload) for each in seen if each.name == "write"}
    assert written.get(volume.drive_block(9) * BLOCK) == BLOCK


def test_a_bench_counts_no_reads_but_its_own(volume):
    # The first job's end is a change of the disk, in the middle of the second.
    jobs = "[writes]\nrw=write\nsize=4k\n[reads]\nrw=randread\nsize=64k\nstartdelay=4\n"
    (volume.machine.directory / "job.fio").write_text(jobs)
    result = volume.machine.dshield(f"bench job.fio --device {volume.disk} --batch-mode --json")
    reads = result.json()["jobs"][1]
    assert (reads["invalid"], reads["card"]["counters"]["read_blocks"]) == (None, 16)


def test_lock_waits_for_udev(volume):
    # Each close after a write has udev read the disk again, here for long.
    volume.run("""
        printf '#!/bin/sh\\nsleep 4 </dev/nvme0n1' | install /dev/stdin /usr/bin/hold
        echo 'KERNEL=="nvme0n1", RUN+="/usr/bin/hold"' >/etc/udev/rules.d/99-slow.rules
        udevadm control --reload
        : >>/dev/nvme0n1
    """)
    volume.lock()
    assert volume.status()["state"] == "locked"
