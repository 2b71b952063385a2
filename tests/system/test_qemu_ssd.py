"""The card in front of a drive that shares no code with it: QEMU's own NVMe device."""

import pytest

from machine import Machine
from volumes import Volume

pytestmark = pytest.mark.slow

FIO = (
    "fio --name=verify --filename=/dev/nvme0n1 --direct=1 --ioengine=libaio --iodepth=16"
    " --rw=randwrite --bsrange=4k-256k --size=3m --verify=crc32c --verify_state_save=0"
)


def test_fio_verifies_through_the_card_on_qemus_ssd(tmp_path, device):
    if device:
        pytest.skip("a real card has a real SSD")
    options = ["--ssd", "ssd.img", "--ssd-model", "qemu", "--sector-size", "512"]
    with Machine(tmp_path, *options) as machine:
        volume = Volume(machine)
        assert "to 4096-byte sectors" in volume.format().stderr
        assert "QEMU" in volume.dshield("status").stdout
        volume.unlock()
        machine.run(f"{FIO} --do_verify=0 && blkdiscard -f -o 8M -l 1M {volume.disk}")
        volume.lock()
        volume.unlock()
        machine.run(f"{FIO} --verify_only")
        counters = volume.counters()
        assert counters["read_blocks"] >= 700
        assert counters["integrity_errors"] == counters["refused_dma"] == 0
