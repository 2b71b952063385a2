"""A host's life under systemd, in order: three volumes, three boots, a sleep and a power cut."""

import json

import pytest

from dshield.image import tamper
from machine import Machine
from volumes import Volume

pytestmark = pytest.mark.slow

NAMES = ("file", "tpm", "prompt")
SSDS = [word for name in NAMES for word in ("--ssd", f"{name}.img")]
HOST = [*SSDS, "--size", "64M", "--tpm", "tpm", "--control", "control.sock"]
# Someone at the console, who knows the passphrase of one card only.
TYPIST = """#!/bin/sh
while sleep 1; do
    for question in $(grep -ls /dev/nvme2 /run/systemd/ask-password/ask.*); do
        socket=$(sed -n s/^Socket=//p "$question")
        /usr/lib/systemd/systemd-reply-password 1 "$socket" </etc/dshield/key && exit
    done
done
"""


class Host:
    """Its /etc lasts in the folder `overlay`."""

    def __init__(self, directory):
        self.directory = directory
        options = [*HOST, "--systemd", "--overlay", "overlay"]
        options += ["--kernel-option=systemd.journald.forward_to_console=1"]
        self.machine = Machine(directory, *options, udev=True)
        self.run = self.machine.run
        self.volumes = volumes_of(self.machine)

    def write(self, name, text):
        path = self.directory / "overlay" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)

    def enable(self, unit, file):
        link = self.directory / "overlay/etc/systemd/system/sysinit.target.wants" / unit
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)

    def add_volume(self, name, settings):
        self.write(f"etc/dshield/{name}.conf", settings)
        self.enable(f"dshield@{name}.service", "/usr/lib/systemd/system/dshield@.service")

    def add_early_service(self, name, service):
        head = "[Unit]\nDefaultDependencies=no\nBefore=cryptsetup-pre.target\n"
        text = f"{head}Wants=cryptsetup-pre.target\n[Service]\n{service}\n"
        self.write(f"etc/systemd/system/{name}.service", text)
        self.enable(f"{name}.service", f"../{name}.service")

    def failed_units(self):
        table = self.run("systemctl list-units --failed --output=json").json()
        return {row["unit"] for row in table}

    def wait_for(self, condition):
        self.run(
            f"for _ in $(seq 150); do {condition} && exit; sleep 2; done; journalctl -n 50; false"
        )

    def anchor(self, name):
        return json.loads((self.directory / f"file.img.host/{name}.anchor").read_text())


def volumes_of(machine):
    return {name: Volume(machine, f"/dev/nvme{n}", f"{name}.img") for n, name in enumerate(NAMES)}


def anchored(name):
    return f"--anchor /var/lib/dshield/{name}.anchor"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("host"))
    with Machine(host.directory, *HOST) as installer:
        volumes = volumes_of(installer)
        for name, volume in volumes.items():
            volume.format(anchored(name))
        volumes["tpm"].dshield("key add", f"--key-file key --tpm --tpm-pcrs 0,7 {anchored('tpm')}")
        volumes["file"].unlock(anchored("file"))
        installer.run("mkfs.ext4 -q -L data -b 4096 /dev/nvme0n1 32M")
        uuid = volumes["file"].status()["uuid"]
        volumes["file"].lock()
    host.write("etc/dshield/key", (host.directory / "key").read_text())
    host.add_volume("file", f"DEVICE=UUID={uuid}\nOPTIONS=-d /etc/dshield/key {anchored('file')}\n")
    host.add_volume("tpm", f"DEVICE=/dev/nvme1\nOPTIONS={anchored('tpm')}\nDSHIELD_ASK_TIMEOUT=1\n")
    host.add_volume("prompt", f"DEVICE=/dev/nvme2\nOPTIONS={anchored('prompt')}\n")
    host.add_volume("missing", "DEVICE=0000:7f:00.0\nOPTIONS=--wait 1\n")
    options = "nofail,x-systemd.requires=dshield@{}.service,x-systemd.device-timeout=10min"
    host.write(
        "etc/fstab",
        f"LABEL=data /srv/my-data ext4 {options.format('file')} 0 2\n"
        f"LABEL=gone /srv/gone ext4 {options.format('missing')} 0 0\n",
    )
    host.write("usr/local/bin/typist", TYPIST)
    host.add_early_service("typist", "ExecStart=typist")
    with host.machine:
        yield host


def test_a_boot_unlocks_by_key_file_tpm_and_prompt_and_goes_on_without_a_card(host):
    assert [volume.status()["state"] for volume in host.volumes.values()] == ["unlocked"] * 3
    assert host.failed_units() == {"dshield@missing.service"}
    host.wait_for("findmnt /srv/my-data")
    host.run("systemctl is-active dshield-anchor.timer dshield-scrub.timer dshield-monitor")


def test_the_anchor_follows_writes(host):
    before = host.anchor("file")
    host.run("echo one >/srv/my-data/one; sync; systemctl start dshield-anchor.service")
    assert host.anchor("file") != before


def test_the_timers_services_scrub_and_write_metrics(host):
    host.run("""
        mkdir -p /var/lib/prometheus/node-exporter
        systemctl start dshield-scrub.service dshield-metrics.service
        grep -x 'dshield_cards 3' /var/lib/prometheus/node-exporter/dshield.prom
    """)
    host.wait_for("test $(journalctl -u dshield-scrub | grep -c ', 0 bad') = 3")


def test_sleep_erases_every_key_and_waking_opens_what_units_had(host):
    host.run("systemctl stop dshield@prompt")
    host.volumes["prompt"].unlock(anchored("prompt"))
    # A rehearsal, in which Linux leaves the cards alone and wakes by itself.
    host.run("""
        mkdir -p /usr/lib/systemd/system-sleep
        install /dev/stdin /usr/lib/systemd/system-sleep/look <<'END'
#!/bin/sh
[ "$1" = post ] || dshield monitor --once >/run/at-sleep
END
        echo freezer >/sys/power/pm_test
        echo two >/srv/my-data/two
        exec 3</dev/nvme2n1
        systemctl start suspend.target
    """)
    assert host.run("grep -c ': locked' /run/at-sleep").stdout == "3\n"
    host.wait_for("grep -s two /srv/my-data/two && systemctl is-active dshield@tpm")
    assert host.volumes["prompt"].status()["state"] == "locked"
    assert host.run("systemctl is-active dshield@prompt", status=3).stdout == "inactive\n"
    assert host.run("systemctl show -P NRestarts dshield-monitor").stdout == "0\n"


def test_a_shutdown_locks_cleanly_even_what_was_unlocked_by_hand(host):
    host.volumes["prompt"].unlock(anchored("prompt"))
    host.run("echo three >/srv/my-data/three")
    host.machine.shutdown()
    console = (host.directory / "console.log").read_text(errors="replace")
    assert [host.anchor(name)["clean"] for name in NAMES] == [True] * 3, console[-8000:]
    assert [volume.status()["after_crash"] for volume in host.volumes.values()] == [False] * 3
    host.wait_for("grep -s three /srv/my-data/three")


def test_the_boot_after_a_power_cut_recovers_and_goes_on_though_the_tpm_refuses(host):
    host.run("echo four >/srv/my-data/four; sync")
    host.machine.power_cut()
    extend = f"tpm2_pcrextend -T device:/dev/tpmrm0 7:sha256={'01' * 32}"
    host.add_early_service("new-firmware", f"Type=oneshot\nExecStart={extend}")
    assert host.volumes["file"].status()["after_crash"] is True
    host.wait_for("grep -s four /srv/my-data/four")
    assert host.failed_units() == {"dshield@missing.service", "dshield@tpm.service"}
    assert "PCRs changed" in host.run("journalctl -u dshield@tpm").stdout


def test_faults_reach_the_journal_and_fail_the_scrub(host):
    volume = host.volumes["prompt"]
    volume.write(2000, b"x" * 4096)
    volume.inject("store-cache")
    tamper.flip(volume.image, 2000)
    host.run("systemctl start dshield-scrub.service", status=1)
    errors = "journalctl -u dshield-monitor -p err | grep"
    host.wait_for(f"{errors} 'nvme2: integrity errors'")
    volume.inject("media-error write")
    host.run(f"dd if=/dev/zero of={volume.disk} bs=4k count=1 oflag=direct conv=fsync", status=1)
    host.wait_for(f"{errors} 'nvme2: read-only'")
    volume.inject("media-error off")
