"""smartmontools' view of the card."""

import pytest

pytestmark = pytest.mark.slow

HEALTH_FAILED = 8  # A bit of smartctl's exit status.


def test_a_healthy_card_gives_no_complaint_locked_or_unlocked(volume):
    errors = volume.run("nvme smart-log /dev/nvme0 -o json").json()["num_err_log_entries"]
    volume.write(0, bytes(1 << 20))
    report = volume.run(f"smartctl --xall --json {volume.disk}").json()
    assert report["smartctl"].get("messages", []) == []
    assert (report["model_name"], report["smart_status"]["passed"]) == ("D-Shield", True)
    assert report["user_capacity"]["blocks"] == volume.blocks()
    assert report["nvme_smart_health_information_log"]["data_units_written"] >= 2
    assert 0 < report["temperature"]["current"] < 70
    volume.lock()
    report = volume.run(f"smartctl --xall --json {volume.controller}").json()
    assert report["nvme_smart_health_information_log"]["num_err_log_entries"] == errors


def test_an_unreadable_block_is_in_the_error_log(volume):
    volume.write(77, bytes([1]) * 4096)
    volume.lock()
    volume.unlock()
    volume.inject(f"media-error read {volume.drive_block(77)}")
    read = f"dd if={volume.disk} of=/dev/null bs=4k skip=77 count=1 iflag=direct"
    assert "No data available" in volume.run(read, status=1).stderr
    volume.inject("media-error off")
    log = volume.run(f"smartctl -l error --json {volume.controller}").json()
    newest = log["nvme_error_information_log"]["table"][0]
    assert newest["lba"]["value"] == 77
    assert newest["status_field"]["string"] == "Unrecovered Read Error"


def test_health_fails_without_an_ssd(volume):
    volume.lock()
    volume.inject("remove")
    try:
        assert "FAILED" in volume.run(f"smartctl -H {volume.controller}", HEALTH_FAILED).stdout
    finally:
        volume.inject("insert")
    volume.wait_for_state("locked")
    assert "PASSED" in volume.run(f"smartctl -H {volume.controller}").stdout
