"""The card among Linux's own storage tools, all behind a strict IOMMU."""

import json
import random

import pytest

from driver_files import kernel_complaints
from dshield.image import tamper
from machine import Machine
from volumes import BLOCK, Volume

pytestmark = pytest.mark.slow

DATA = random.Random(6).randbytes(16 * BLOCK)
FIO = """fio --name=job --ioengine=libaio --direct=1 --iodepth=16 --rw=randwrite --bsrange=4k-128k \
    --size=32M --io_size=1M --verify=crc32c --verify_state_save=0 --output-format=json"""


@pytest.fixture(scope="module")
def cards(tmp_path_factory, device):
    if device:
        pytest.skip("needs two cards, and the simulator's IOMMU")
    options = ["--ssd", "a.img", "--ssd", "b.img", "--size", "64M", "--control", "control.sock"]
    with Machine(tmp_path_factory.mktemp("iommu"), *options, "--iommu") as machine:
        volumes = [Volume(machine, "/dev/nvme0", "a.img"), Volume(machine, "/dev/nvme1", "b.img")]
        for volume in volumes:
            volume.format()
            volume.unlock()
        yield volumes


@pytest.fixture(autouse=True)
def no_stray_dma(cards):
    yield
    assert [json.loads(card.inject("stats"))["dma_faults"] for card in cards] == [0, 0]
    assert kernel_complaints(cards[0].machine) == ""


def verified_bytes(result):
    job = result.json()["jobs"][0]
    assert job["error"] == 0
    assert job["read"]["io_bytes"] == job["write"]["io_bytes"]
    return job["read"]["io_bytes"]


def test_fio_verifies_in_strict_iommu_mode(cards):
    card = cards[0]
    # "DMA" is strict; lazy unmapping would be "DMA-FQ".
    assert card.run(f"cat {card.sysfs}/device/iommu_group/type").stdout == "DMA\n"
    assert verified_bytes(card.run(f"{FIO} --filename={card.disk}")) >= 1 << 20


def test_nvme_cli_lists_identifies_reads_logs_and_resets(cards):
    card = cards[0]

    def nvme(words):
        return card.run(f"nvme {words} -o json").json()

    listed = nvme("list")["Devices"]
    assert sorted(each["DevicePath"] for each in listed) == [each.disk for each in cards]
    assert {each["SectorSize"] for each in listed} == {BLOCK}
    assert len({each["SerialNumber"] for each in listed}) == 2
    identity = nvme(f"id-ctrl {card.controller}")
    assert identity["mn"].startswith("D-Shield")
    assert (identity["vid"], identity["vwc"] & 1) == (0x1234, 1)

    queue = f"/sys/block/$(basename {card.disk})/queue"
    limits = card.run(f"cd {queue}; cat write_zeroes_max_bytes max_discard_segments").stdout
    assert limits.split() == [str(256 << 20), "252"]

    before = nvme(f"smart-log {card.controller}")
    card.write(0, DATA * 16)
    after = nvme(f"smart-log {card.controller}")
    assert after["critical_warning"] == 0
    assert int(after["data_units_written"]) - int(before["data_units_written"]) in (2, 3)

    card.run(f"nvme read {card.disk} -s {card.blocks()} -c 0 -z {BLOCK} --force", status=1)
    newest = nvme(f"error-log {card.controller}")["errors"][0]
    assert newest["error_count"] > 0
    assert newest["status_field"] & 0x7FF == 0x080

    card.run(f"nvme reset {card.controller}")
    assert card.read(0, 16) == DATA


def test_raid1_repairs_a_tampered_block_from_the_other_card(cards):
    good, bad = cards
    disks = f"{good.disk} {bad.disk}"
    (good.machine.directory / "data").write_bytes(DATA)
    # With its superblock at the end, the array's blocks are the volumes' own. Reading from the
    # good card only as a last resort makes md meet the bad block.
    good.run(f"""
        modprobe raid1
        mdadm --create /dev/md0 --run --level=1 --metadata=1.0 --bitmap=none --assume-clean \\
            --raid-devices=2 {bad.disk} --write-mostly {good.disk}
        dd if=data of=/dev/md0 bs=64K seek=10 oflag=direct conv=fsync
        mdadm --stop /dev/md0
    """)
    bad.lock()
    tamper.flip(bad.image, 165)
    bad.unlock()
    assert bad.read(165) is None
    errors = bad.counters()["integrity_errors"]

    state = good.run(f"""
        mdadm --assemble /dev/md0 {disks} >&2
        mdadm --readwrite /dev/md0  # Debian starts an array read-only, and then md repairs nothing.
        dd if=/dev/md0 bs=64K skip=10 count=1 iflag=direct | cmp - data
        cat /sys/block/md0/md/degraded
        mdadm --stop /dev/md0 >&2
    """)
    assert state.stdout == "0\n"
    assert bad.counters()["integrity_errors"] > errors
    assert bad.read(160, 16) == DATA


def test_linux_exports_a_volume_over_nvme_tcp(cards):
    card = cards[0]
    before = card.counters()
    result = card.run(f"""
        modprobe -a nvmet-tcp nvme-tcp
        cd /sys/kernel/config/nvmet
        name=nqn.2014-08.org.example:dshield
        mkdir subsystems/$name subsystems/$name/namespaces/1 ports/1
        (
            cd subsystems/$name
            echo 1 >attr_allow_any_host
            echo exported >attr_serial
            printf {card.disk} >namespaces/1/device_path
            echo 1 >namespaces/1/enable
        )
        echo tcp >ports/1/addr_trtype
        echo ipv4 >ports/1/addr_adrfam
        echo 127.0.0.1 >ports/1/addr_traddr
        echo 4420 >ports/1/addr_trsvcid
        ln -s $PWD/subsystems/$name ports/1/subsystems/
        cd /tmp
        nvme connect -t tcp -a 127.0.0.1 -s 4420 -n $name -q $name-host -k 120 >&2
        timeout 60 sh -c 'until [ -b /dev/nvme2n1 ]; do sleep 0.1; done'
        grep -q exported /sys/block/nvme2n1/device/serial
        {FIO} --filename=/dev/nvme2n1 --randseed=7
        nvme disconnect -n $name >&2
    """)
    moved = verified_bytes(result)
    assert moved >= 1 << 20
    assert card.counters()["written_blocks"] - before["written_blocks"] == moved // BLOCK
