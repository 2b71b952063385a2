"""udev in the guest: its names, our rules, and commands that run while it reads the disk."""

from machine import Machine
from volumes import Volume


def test_names_and_permissions_and_no_race_with_udev(tmp_path):
    with Machine(tmp_path, "--ssd", "ssd.img", "--size", "64M", udev=True) as machine:
        volume = Volume(machine)
        counters = "/dev/dshield/*/counters /sys/class/dshield/dshield0/counters/read_blocks"
        assert machine.run(f"stat -Lc '%U %G %a' {counters}").stdout == "root disk 440\n" * 2
        volume.format()
        volume.unlock()
        assert (
            machine.run("realpath /dev/disk/by-id/nvme-D-Shield* | uniq").stdout == "/dev/nvme0n1\n"
        )
        # Each close after a write has udev read the disk again, here for long.
        machine.run("""
            printf '#!/bin/sh\\nsleep 4 </dev/nvme0n1' | install /dev/stdin /usr/bin/hold
            echo 'KERNEL=="nvme0n1", RUN+="/usr/bin/hold"' >/etc/udev/rules.d/99-slow.rules
            udevadm control --reload
            : >>/dev/nvme0n1
        """)
        volume.lock()
