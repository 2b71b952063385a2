#!/bin/sh
# Installs dshield's units as its package does, and the one that runs the user's command.
set -e
units=/usr/lib/systemd/system
here=/opt/dshield/sim/guest/systemd
mkdir -p /etc/dshield /usr/lib/systemd/system.conf.d
cp --no-preserve=mode /opt/job/units/* "$here"/*.service "$units"
cp --no-preserve=mode "$here/slow-machine.conf" /usr/lib/systemd/system.conf.d
SYSTEMD_OFFLINE=1 systemctl --quiet enable sim-command.service dshield-anchor.timer \
    dshield-monitor.service dshield-poweroff.service dshield-scrub.timer dshield-sleep.service
