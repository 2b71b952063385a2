"""The packages' life in a clean Debian, in order, and a boot from the initramfs that they make."""

import shutil

import pytest
from debian_root import APT, install_on_host, run

from dshield.version import VERSION
from machine import Machine
from volumes import Volume

pytestmark = pytest.mark.slow

ANCHOR = "/var/lib/dshield/data.anchor"
# The card has no room for a whole Debian, so /usr comes from the simulator's guest.
START = """#!/opt/busybox sh
set -e
mkdir /run/guest /run/upper /run/work
mount -t erofs -o ro /dev/vda /run/guest
mount -t overlay -o lowerdir=/added:/run/guest/usr,upperdir=/run/upper,workdir=/run/work usr /usr
mount -t tmpfs tmp /tmp
mkdir -p "$(cat /opt/job/share)"
mount -t 9p -o trans=virtio,version=9p2000.L share "$(cat /opt/job/share)"
/usr/bin/sh /opt/dshield/sim/guest/systemd/install.sh
exec /usr/lib/systemd/systemd
"""
MODULES = "ext4 crc32c erofs overlay 9p 9pnet_virtio virtio_pci virtio_blk virtio_console autofs4"


def test_lintian_finds_no_error(packages):
    install_on_host("lintian")
    files = sorted(packages.glob("dshield*.deb"))
    assert len(files) == 2
    print(run("lintian", "--allow-root", "--fail-on=error", *files))


def test_the_tools_install_without_the_simulator_and_upgrade(debian):
    debian.run(f"""
        dpkg-deb --raw-extract /dist/dshield_*.deb /tmp/old
        sed -i 's/^Version: .*/&~old/' /tmp/old/DEBIAN/control
        touch /tmp/old/usr/lib/python3/dist-packages/dshield/since_removed.py
        dpkg-deb -Znone --build /tmp/old /tmp/old.deb
        {APT} install /tmp/old.deb
        echo kept >{ANCHOR}
        rm /etc/systemd/system/timers.target.wants/dshield-scrub.timer
        {APT} install /dist/dshield_*.deb

        test "$(dshield --version)" = 'dshield {VERSION}'
        test -z "$(find /usr/lib/python3 -name 'since_removed*' -o -name matplotlib -o -name pip)"
        test -z "$(type -p g++ make)"
        test "$(stat -c %a /var/lib/dshield)" = 700
        test -e /etc/systemd/system/multi-user.target.wants/dshield-monitor.service
        test ! -e /etc/systemd/system/timers.target.wants/dshield-scrub.timer
        test -e /usr/lib/systemd/system/sleep.target.requires/dshield-sleep.service
        test -e /usr/lib/udev/rules.d/60-dshield.rules
        zgrep -F 'key\\-file' /usr/share/man/man8/dshield-key-add.8.gz
        bash -n /usr/share/bash-completion/completions/dshield
        dshield reg --list | grep scratch
    """)
    assert "not a D-Shield card" in debian.run("dshield status /dev/null", status=4)
    assert "apt-get install python3-shtab" in debian.run("dshield completion zsh", status=1)


def test_a_new_kernel_gets_the_module_and_an_initramfs_that_unlocks(debian):
    debian.run(f"""
        mkdir -p /etc/initramfs-tools/conf.d
        printf '%s\\n' MODULES=list COMPRESSLEVEL=1 RESUME=none >/etc/initramfs-tools/conf.d/quick
        printf '%s\\n' {MODULES} >/etc/initramfs-tools/modules
        echo DEVICE=/dev/nvme0 >/etc/dshield/root.conf
        {APT} install tpm2-tools busybox zstd linux-headers-amd64 /dist/dshield-dkms_*.deb
        modinfo -k "$(ls /usr/lib/modules)" dshield | grep -i 'pci:v00001234d0000D5D1'
        lsinitramfs /boot/initrd.img-* | grep scripts/local-top/dshield
    """)
    assert "dshield-dkms looks after" in debian.run("dshield driver remove", status=1)


def test_the_root_file_system_boots_from_the_card_and_is_locked_last(debian, tmp_path):
    (tmp_path / "start").write_text(START)
    shutil.copytree(debian.path / "usr/lib/systemd/system-shutdown", tmp_path / "hooks")
    shutil.copy(debian.path / "usr/bin/dshield", tmp_path)
    (tmp_path / "units").mkdir()
    for unit in debian.path.glob("usr/lib/systemd/system/dshield*"):
        shutil.copy(unit, tmp_path / "units")
    host = ["--ssd", "ssd.img", "--size", "128M", "--tpm", "tpm"]
    with Machine(tmp_path, *host) as installer:
        volume = Volume(installer)
        volume.format("--anchor tpm")
        volume.dshield("key add", "--key-file key --tpm --tpm-pcrs 0,7 --anchor tpm")
        volume.unlock("--anchor tpm")
        installer.run("""
            mkdir -p /tmp/root/{added/lib/systemd,dev,proc,run,sys,tmp,usr,var/lib/dshield}
            cp -a /bin /etc /lib /lib64 /opt /sbin /tmp/root
            cp -r hooks /tmp/root/added/lib/systemd/system-shutdown
            cp -r units /tmp/root/opt/job
            install start /tmp/root
            install -D dshield /tmp/root/added/bin/dshield
            mkfs.ext4 -q -L root -b 4096 -d /tmp/root /dev/nvme0n1 64M
        """)
        volume.lock()

    boot = debian.path / "boot"
    files = ["-kernel", *boot.glob("vmlinuz-*"), "-initrd", *boot.glob("initrd.img-*")]
    options = [f"--qemu-option={word}" for word in files]
    options += [f"--kernel-option={word}" for word in ("root=LABEL=root", "rw", "init=/start")]
    with Machine(tmp_path, *host, *options, udev=True) as machine:
        assert machine.run("findmnt -no SOURCE /").stdout == "/dev/nvme0n1\n"
        assert Volume(machine).status()["anchor"].startswith("tpm:")
        assert "root file system" in machine.dshield("system sleep", status=5).stderr
        machine.dshield("system lock-root", status=5)
        machine.run("systemctl start dshield-anchor.service; echo last words >/note")

    with Machine(tmp_path, *host) as rescue:
        volume = Volume(rescue)
        volume.unlock("--anchor tpm")
        assert volume.status()["after_crash"] is False
        assert rescue.run("debugfs -R 'cat /note' /dev/nvme0n1").stdout == "last words\n"


def test_removal_leaves_the_anchors_and_nothing_else(debian):
    debian.run("""
        echo update_initramfs=no >/etc/initramfs-tools/update-initramfs.conf
        mkdir -p /run/dshield && touch /run/dshield/root
    """)
    assert "would not boot" in debian.run("dpkg --remove dshield", status=1)
    left = debian.run(f"""
        set +x
        rm -r /run/dshield
        {APT} purge dshield dshield-dkms >/tmp/log 2>&1
        find /etc /usr /var/lib -name '*dshield*' -o -path '*/dshield/*' | sort
        cat {ANCHOR}
    """).splitlines()[1:]
    assert left == ["/etc/dshield", "/etc/dshield/root.conf", "/var/lib/dshield", ANCHOR, "kept"]
