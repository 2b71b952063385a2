"""Cards, nvme and dshield.ko come and go in any order, while programs hold on to them."""

import pytest

from driver_files import Driver, kernel_complaints

pytestmark = pytest.mark.slow

TRACING = "/sys/kernel/tracing"
ALIVE = {
    "pread": "ok",
    "pwrite": "ok",
    "mmap": "ok",
    "loads": ["ok"],
    "hung up": False,
    "event": "EAGAIN",
    "perf": "ok",
    "unload": 1,
    "sleeper": -15,
    "busy": "SIGTERM",
}
GONE = {
    "pread": "ENODEV",
    "pwrite": "ENODEV",
    "mmap": "ENODEV",
    "loads": ["SIGBUS"],
    "hung up": True,
    "event": "ENODEV",
    "perf": "ok",
    "unload": 1,
    "sleeper": 1,
    "busy": "SIGBUS",
}


@pytest.fixture(scope="module")
def driver(small):
    return Driver(small)


@pytest.fixture(autouse=True)
def healthy_kernel(driver, machine):
    """After each test: no complaint, both cards served, and nothing else mapped or held."""
    yield
    assert kernel_complaints(machine) == ""
    assert machine.run("""
        ls /sys/class/dshield
        head -qc 4 /dev/dshield?_user; echo
        cat /sys/module/dshield/refcnt
        grep -c ' 135168 .* ioremap' /proc/vmallocinfo
    """).stdout.split() == ["dshield0", "dshield1", "DSHDDSHD", "0", "2"]


def test_each_card_has_its_own_registers(machine):
    assert (
        machine.run("""
        printf left | dd of=/dev/dshield0_user bs=4 seek=2 conv=notrunc
        printf rite | dd of=/dev/dshield1_user bs=4 seek=2 conv=notrunc
        dd if=/dev/dshield1_user bs=4 skip=2 count=1
        dd if=/dev/dshield0_user bs=4 skip=2 count=1
    """).stdout
        == "riteleft"
    )
    assert int(machine.dshield("reg /dev/nvme1 scratch").stdout, 0).to_bytes(4, "little") == b"rite"
    assert "Name one of /dev/nvme0, /dev/nvme1" in machine.dshield("trace", status=1).stderr


def test_resets_leave_files_and_mappings_working(driver, small):
    resets = f"nvme reset {small.controller}; echo flr >{driver.pci}/reset_method"
    assert driver.probe("hold_around", f"{resets}; echo 1 >{driver.pci}/reset") == ALIVE


@pytest.mark.parametrize("how", ["unbind", "remove"])
def test_a_card_that_goes_cuts_off_its_users_and_is_freed(driver, how):
    leave, come_back = {
        "unbind": (driver.unbind, driver.bind),
        "remove": (driver.remove, driver.rescan),
    }[how]
    freed = f"awk '{{print $2}}' {TRACING}/kprobe_profile"
    driver.run(f"""
        echo 'p:freed dshield:ds_card_release' >{TRACING}/kprobe_events
        echo 1 >{TRACING}/events/kprobes/freed/enable
    """)
    # The card is back before the old files are tried: they must not reach it.
    script = f"{leave}; [ ! -e /dev/{driver.name}_user ]; {come_back}\n[ $({freed}) = 0 ]"
    assert driver.probe("hold_around", script) == GONE
    assert driver.run(f"""
        {freed}
        echo 0 >{TRACING}/events/kprobes/freed/enable
        echo >{TRACING}/kprobe_events
    """).stdout.split() == ["1"]


def test_the_port_above_a_card_can_go_too(driver):
    port = driver.run(f"dirname $(realpath {driver.pci})").stdout.strip()
    assert driver.probe("hold_around", f"echo 1 >{port}/remove") == GONE
    driver.run(driver.rescan)


def test_perf_keeps_counting_when_the_cpu_that_it_named_goes(driver, small):
    small.format()
    small.unlock()
    read = f"dd if={small.disk} of=/dev/null bs=4K count=5 iflag=direct"
    online = "/sys/devices/system/cpu/cpu1/online"
    assert driver.probe("perf_around", f"{read}; echo 0 >{online}; {read}; echo 1 >{online}") == 10


def test_the_module_loads_before_or_after_nvme(driver):
    assert driver.run("""
        rmmod dshield
        ! ls /dev/dshield* /sys/bus/event_source/devices/dshield* || exit 1
        ! grep ' 135168 .* ioremap' /proc/vmallocinfo || exit 1
        dshield top /dev/nvme1 --interval 0.01 >&2
        modprobe dshield
        ls /sys/class/dshield
        rmmod nvme
        echo none $(ls /sys/class/dshield)
        rmmod dshield
        modprobe dshield
        modprobe nvme
    """).stdout.split() == ["dshield0", "dshield1", "none"]
