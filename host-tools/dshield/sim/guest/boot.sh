#!/bin/sh
# The guest's process 1: starts the machine, runs the user's command, and shuts down in order.
# With --systemd, it leaves the last two to systemd.
set -e
export PATH=/usr/local/bin:/usr/sbin:/usr/bin
mkdir -p /dev/pts /dev/shm
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t debugfs debugfs /sys/kernel/debug
mount -t tracefs tracefs /sys/kernel/tracing
mount -t configfs configfs /sys/kernel/config
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs -o size=75% tmpfs /tmp
if [ -d /opt/job/units ]; then
    mount -t tmpfs -o mode=755 tmpfs /run
    /usr/bin/sh /opt/dshield/sim/guest/systemd/install.sh
fi
if [ -e /opt/job/60-dshield.rules ]; then
    cat /opt/job/60-dshield.rules >/usr/lib/udev/rules.d/60-dshield.rules
fi
if [ -e /opt/job/overlay.tar ]; then
    /usr/bin/tar -xf /opt/job/overlay.tar -C / \
        --no-same-owner --no-overwrite-dir --keep-directory-symlink
fi
if [ -e /opt/job/60-dshield.rules ] && [ ! -d /opt/job/units ]; then
    # Early, so that it hears of the cards as they come, and has no need to go through sysfs.
    /usr/lib/systemd/systemd-udevd --daemon &
fi
mkdir -p /run/lock /run/cryptsetup
mknod -m 600 /dev/loop-control c 10 237 # Opening it loads the module.
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
echo dshield >/proc/sys/kernel/hostname
/opt/busybox ip link set lo up

share=$(cat /opt/job/share && echo .)
share=${share%.}
mkdir -p "$share"
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=mmap share "$share"
mkdir -p /var/lib/dshield
mount -t 9p -o trans=virtio,version=9p2000.L state /var/lib/dshield

# Linux probes controllers in parallel. One at a time, the first SSD is always nvme0.
echo 0 >/sys/bus/pci/drivers_autoprobe
/usr/sbin/modprobe nvme
wait
for device in /sys/bus/pci/devices/*; do
    read -r class <"$device/class"
    if [ "$class" = 0x010802 ]; then
        echo "${device##*/}" >/sys/bus/pci/drivers/nvme/bind || true
    fi
done
echo 1 >/sys/bus/pci/drivers_autoprobe
if [ -e /opt/dshield.ko ]; then
    mkdir -p /etc/modprobe.d
    cat >/etc/modprobe.d/dshield.conf <<'END'
install dshield /usr/sbin/insmod /opt/dshield.ko $CMDLINE_OPTS
remove dshield /usr/sbin/rmmod dshield
END
    /usr/sbin/insmod /opt/dshield.ko
fi

if [ -d /opt/job/units ]; then
    exec /usr/lib/systemd/systemd
fi
PYTHONPATH=/opt /usr/bin/python3 -P -S -m dshield.sim.guest.agent

set +e
kill -KILL -1
sync
/opt/busybox umount -a -r -t ext2,ext3,ext4,xfs,btrfs,f2fs,vfat,9p
exec /opt/busybox poweroff -f
