"""dshield.ko and the commands on top of it, against the running card."""

import json
import random
from pathlib import Path

import pytest

from driver_files import Driver, kernel_complaints
from dshield import registers
from dshield.image import tamper
from volumes import BLOCK

DATA = random.Random(5).randbytes(4 * BLOCK)
FIO = "fio --name=job --ioengine=libaio --direct=1 --iodepth=16"


@pytest.fixture(scope="module")
def driver(large):
    large.format()
    large.unlock()
    yield Driver(large)
    assert kernel_complaints(large.machine) == ""


def test_an_xdma_script_works(driver):
    assert driver.probe("xdma_script") == {
        "long read": "DSHD",
        "long write": 4,
        "pwrite, then load": 0x12345678,
        "store, then reads": [1, 0xCAFEF00D],
        "last word agrees": True,
    }


def test_bad_accesses_are_refused(driver):
    assert driver.probe("refusals") == {
        "misaligned read": "EPROTO",
        "misaligned write": "EPROTO",
        "short read": "EINVAL",
        "short write": "EINVAL",
        "read past the end": 0,
        "write past the end": "ENXIO",
        "map past the end": "EINVAL",
        "private map": "EINVAL",
        "half a counter": "EPROTO",
        "open counters to write": "EACCES",
        "map counters to write": "EACCES",
        "map past the counters": "EINVAL",
        "make counters writable": -1,
        "no event yet": "EAGAIN",
        "unknown perf event": "EINVAL",
        "sampling perf event": "EINVAL",
        "perf event of one task": "EINVAL",
    }


def test_an_ordinary_user_sees_nothing_of_the_card(driver, large):
    nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    large.run(f"cd / && {nobody} dshield top --interval 0.01", status=2)
    large.run(f"{nobody} cat /sys/class/dshield/{driver.name}/counters/read_blocks", status=1)
    refused = large.run(f"cd / && {nobody} dshield reg {large.controller} magic", status=2)
    assert "root" in refused.stderr
    for role in ("counters", "regions", "trace", "tap", "events"):
        large.run(f"{nobody} head -c 16 /dev/{driver.name}_{role}", status=1)


def test_no_write_changes_anything_but_scratch(driver, large):
    large.write(7, DATA)
    with large.keeper_paused():
        large.checkpoint()  # An idle card with a long log would make one by itself.
        changed = set(driver.probe("write_everywhere"))
    assert changed == {registers.find(name)[0].offset for name in ("scratch", "uptime")}
    assert large.read(7, 4) == DATA


def test_counters_match_fio_exactly_in_sysfs_the_page_perf_and_the_command(driver, large):
    events = ",".join(f"{driver.name}/{name}/" for name in ("read_blocks", "written_blocks"))
    job = f"--filename={large.disk} --rw=randrw --bsrange=4k-64k --size=16M --io_size=1M"
    command = [large.counters()]
    before, after = driver.probe(
        "counters_around",
        f"""
        perf stat -j -o perf.json -e {events} {FIO} {job} --output-format=json --output=fio.json
        """,
    )
    files = {path.stem: path.read_text() for path in large.machine.directory.glob("*.json")}
    fio = json.loads(files["fio"])["jobs"][0]
    command.append(large.counters())
    perf = [json.loads(line) for line in files["perf"].splitlines() if line.startswith("{")]
    assert set(after["sysfs"]) == set(command[1]) == set(registers.counter_names())

    for index, (name, direction) in enumerate(
        [("read_blocks", "read"), ("written_blocks", "write")]
    ):
        blocks = fio[direction]["io_bytes"] // BLOCK
        assert blocks > 0
        assert after["sysfs"][name] - before["sysfs"][name] == blocks
        assert after["page"][index] - before["page"][index] == blocks
        assert float(perf[index]["counter-value"]) == blocks
        assert command[1][name] - command[0][name] == blocks
        buckets = [f"{direction}_latency_{n}" for n in range(16)]
        timed = sum(after["sysfs"][bucket] - before["sysfs"][bucket] for bucket in buckets)
        assert timed == fio[direction]["total_ios"]


def test_reg_reads_and_writes_by_name_and_by_offset(driver, large):
    large.dshield("reg", "scratch 0xc0ffee")
    assert large.machine.dshield(f"reg /dev/{driver.name}_user 0x8").stdout == "0x00c0ffee\n"
    assert large.machine.dshield(f"reg {large.disk} state.state").stdout == "0x4\n"


def test_the_trace_shows_what_was_done(driver, large):
    large.write(1000, DATA)
    large.read(1001, 2)
    events = large.dshield("trace", "--json").json()["trace"]
    done = [
        (e["operation"], e["first_block"], e["blocks"], e["result"]) for e in events if e["queue"]
    ]
    assert done[-3:] == [
        ("write", 1000, 4, "ok"),
        ("flush", None, None, "ok"),
        ("read", 1001, 2, "ok"),
    ]
    numbers = [event["number"] for event in events]
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def test_the_region_table_shows_a_read_that_waits_for_the_ssd(driver, large):
    large.write(2000, DATA)
    large.inject("silence on")
    try:
        rows = large.run(f"""
            python3 - <<'END'
import dshield, json, subprocess
card = dshield.Card("{large.controller}")
card.regions()
reader = subprocess.Popen("dd if={large.disk} bs=16K skip=500 count=1 iflag=direct".split(),
                          stdout=subprocess.DEVNULL)
while not (rows := [row for row in card.regions() if row.queue]) and reader.poll() is None:
    pass
print(json.dumps([row._asdict() for row in rows]))
END
        """).json()
    finally:
        large.inject("silence off")
        large.inject("ssd-fatal")  # Else the card waits 60 s to send the lost read again.
    assert [(r["operation"], r["first_block"], r["blocks"], r["blocks_left"]) for r in rows] == [
        ("read", 2000, 4, 4)
    ]
    assert rows[0]["host_address"] > 0
    assert large.read(2000, 4) == DATA
    assert "read" not in large.dshield("regions").stdout


@pytest.mark.slow
def test_top_and_a_followed_trace_see_a_running_job(driver, large):
    job = "--rw=randread --size=1M --bs=12k --rate_iops=50 --loops=9999"
    its_reads = "grep -cE -m 30 ' read +[0-9]+ +3 '"
    result = large.run(f"""
        {FIO} --filename={large.disk} {job} >&2 &
        trap "kill $!; wait" EXIT
        {{ dshield trace {large.controller} --follow || true; }} | {its_reads} >&2
        dshield top {large.controller} --json
    """)
    sample = result.json()["samples"][0]
    assert sample["read"]["bytes_per_s"] > 0 == sample["write"]["bytes_per_s"]
    assert sample["read"]["median_latency_us"] <= sample["read"]["p99_latency_us"]


def test_an_integrity_error_wakes_every_listener_of_that_card(driver, small):
    small.format()
    small.unlock()
    small.write(20, DATA)
    small.lock()
    tamper.flip(small.image, 22)
    small.unlock()
    other = Driver(small)
    read = f"dd if={small.disk} of=/dev/null bs=4K skip=22 count=1 iflag=direct"
    seen = other.probe("listen_around", read)
    uevent = seen.pop("uevent")
    assert seen == {
        "awake before": 0,
        "status": 1,
        "woken": True,
        "awake": 3,
        "events": [[1, 22, 0, 0], [1, 22, 0, 0]],
        "counter": 1,
        "awake after": 0,
    }
    assert uevent["DEVPATH"].endswith(f"{other.address}/dshield/{other.name}")
    assert (uevent["ACTION"], uevent["DSHIELD_EVENT"]) == ("change", "integrity_error")
    assert (uevent["DSHIELD_INTEGRITY_ERRORS"], uevent["DSHIELD_LAST_BAD_BLOCK"]) == ("1", "22")
    assert small.run(f"cat /sys/class/dshield/{driver.name}/counters/integrity_errors").json() == 0

    event = small.run(f"""
        python3 - <<'END'
import dshield, json, os
with dshield.Card("{small.controller}") as card, card.watch_integrity() as watch:
    quiet = watch.wait(0)
    os.system("{read}")
    results = [event.result for event in card.trace() if event.queue]
    print(json.dumps([quiet, watch.wait(30), results[-1]]))
END
    """).json()
    assert event == [None, [2, 22, 0, 0], "not-authentic"]


@pytest.mark.slow
def test_the_manuals_python_example_runs(small):
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    example = manual.split("```python\n")[1].split("```")[0].replace("/dev/nvme0", small.controller)
    # Only the cost of the key differs: the default takes long under emulation.
    example = example.replace('format(b"passphrase"', 'format(b"passphrase", pbkdf=Pbkdf(32, 4)')
    script = small.machine.directory / "example.py"
    script.write_text(f"from dshield.volume.argon import Pbkdf\n{example}")
    small.format()
    assert small.run("python3 example.py").stdout.splitlines() == ["2", "0xc0ffee 256", "2"]
