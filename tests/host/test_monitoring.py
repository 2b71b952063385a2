"""`dshield metrics`, the example alerts, and what `dshield monitor` tells the journal."""

import json
import shutil
import subprocess
from pathlib import Path
from syslog import LOG_ERR, LOG_INFO, LOG_WARNING

import pytest
from volume_writer import write_at

from debian_programs import debian_programs
from dshield.errors import DeviceError
from dshield.monitoring.journal import Watcher
from dshield.toolchain.debian import loader_command

ALERTS = Path(__file__).parents[2] / "packaging/files/usr/share/dshield/alerts.yml"


@pytest.fixture(scope="module")
def promtool():
    root = debian_programs(("promtool",))

    def run(*words, text=""):
        command = [*loader_command(root), root / "usr/bin/promtool", *words]
        result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


@pytest.fixture
def unlocked(host):
    host.format("--anchor anchor")
    host.run("unlock CARD -d key --anchor anchor")
    return host


def samples(text):
    lines = (line for line in text.splitlines() if not line.startswith("#"))
    pairs = (line.replace('device="nvme0"', "").rpartition(" ") for line in lines)
    return {name.replace("{}", "").replace("{,", "{"): int(value) for name, _, value in pairs}


def go_silent(host):
    def fail(*_, **__):
        raise DeviceError("it does not answer")

    host.card.command = fail


def test_promtool_accepts_the_metrics_whatever_the_drive_calls_itself(unlocked, promtool):
    unlocked.card.model = b'a"b\\c} 1\nd'
    text = unlocked.run("metrics").out
    promtool("check", "metrics", text=text)
    assert r'ssd_model="a\"b\\c} 1?d"' in text


def test_the_metrics_are_the_cards_state_and_counters(unlocked):
    unlocked.card.counter_value = large = 2**53 + 1
    found = samples(unlocked.run("metrics CARD").out)
    assert found["dshield_read_blocks_total"] == large
    assert found['dshield_read_latency_seconds_bucket{le="2.048e-06"}'] == 2 * large
    assert found['dshield_read_latency_seconds_bucket{le="+Inf"}'] == 16 * large
    assert found["dshield_volume_size_bytes"] == unlocked.status()["size_bytes"]
    assert found['dshield_state{state="unlocked"}'] == found["dshield_anchored"] == 1
    unlocked.run("lock CARD")
    write_at(unlocked.image, 1024, bytes(4096))
    found = samples(unlocked.run("metrics").out)
    assert found['dshield_state{state="locked"}'] == found["dshield_damaged_header_copies"] == 1
    assert "dshield_checkpoint" not in found


def test_the_file_is_replaced_whole_and_never_stays_healthy_for_a_dead_card(host):
    output = host.root / "dshield.prom"
    host.run("metrics --output dshield.prom")
    assert output.stat().st_mode & 0o777 == 0o644
    with output.open() as being_read:
        go_silent(host)
        host.run("metrics --output dshield.prom", code=4)
        assert samples(being_read.read())["dshield_up"] == 1
    assert samples(output.read_text()) == {"dshield_cards": 1, "dshield_up": 0}
    shutil.rmtree(host.root / "sys/class/nvme/nvme0")
    host.run("metrics --output dshield.prom", code=4)
    assert samples(output.read_text()) == {"dshield_cards": 0}


@pytest.mark.parametrize(
    ("output", "message"),
    [("key", "holds no metrics"), ("dev", "not a regular file"), ("no/a.prom", "No such file")],
)
def test_a_wrong_output_is_refused(host, output, message):
    assert message in host.run(f"metrics --output {output}", code=1).err
    assert (host.root / "key").read_text() == "the key"


def test_the_alerts_fire_on_a_sick_card_and_not_on_a_healthy_one(unlocked, promtool):
    def series(before, after):
        values = {name: f"{before.get(name, 0)}x9 {value}x9" for name, value in after.items()}
        return [{"series": name, "values": text} for name, text in values.items()]

    def firing(*alerts):
        expected = [{"labels": f'{{alertname="DShield{name}"}}', "value": 1} for name in alerts]
        query = 'group by (alertname) (ALERTS{alertstate="firing"})'
        return [{"expr": query, "eval_time": "18m", "exp_samples": expected}]

    healthy = samples(unlocked.run("metrics").out)
    unlocked.card.counter_value, unlocked.card.state = 3, 5
    sick = samples(unlocked.run("metrics").out)
    alerts = firing("IntegrityErrors", "NotWritable", "HostileSsd", "SsdFailing")
    tests = [
        {"input_series": series(healthy, healthy), "promql_expr_test": firing()},
        {"input_series": series(healthy, sick), "promql_expr_test": alerts},
    ]
    Path("test.json").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
    promtool("test", "rules", "test.json")


def test_each_fault_is_reported_once_and_at_its_priority(unlocked):
    watcher = Watcher()

    def news():
        return {text.split(": ", 1)[1]: priority for priority, text in watcher.look()}

    assert news() == {"unlocked": LOG_INFO}
    unlocked.card.opcodes.clear()
    assert news() == {}
    assert 0xCA not in unlocked.card.opcodes, "an idle card's SSD is left asleep"

    unlocked.card.counter_value = 2
    refused = "integrity errors: reads were refused as not authentic (2 new, 2 in all)"
    assert news()[refused] == LOG_ERR
    assert news() == {}

    unlocked.card.state, unlocked.card.reason = 5, 3
    unlocked.card.flags |= 4
    assert news() == {
        "read-only (the SSD failed a write)": LOG_ERR,
        "this unlock repaired a damaged or outdated superblock": LOG_WARNING,
    }
    go_silent(unlocked)
    assert (news(), news()) == ({"it does not answer": LOG_ERR}, {})
    shutil.rmtree(unlocked.root / "sys/class/nvme/nvme0")
    assert (news(), news()) == ({"the card is gone": LOG_ERR}, {})


def test_a_locked_card_is_watched_on(unlocked):
    watcher = Watcher()
    unlocked.run("lock CARD")
    [(_, text)] = watcher.look()
    assert text.endswith(": locked (a command asked for it)")
    assert [*watcher.look()] == []


def test_a_change_of_key_is_reported_once_and_a_read_only_unlock_is_no_fault(unlocked):
    watcher = Watcher()
    unlocked.run("key change CARD -d key --new-key-file key")
    assert any("earlier volume key" in text for _, text in watcher.look())
    unlocked.card.resealed += 100
    assert [*watcher.look()] == []
    unlocked.run("lock CARD")
    unlocked.run("unlock CARD -d key --anchor anchor --read-only")
    priority, text = next(watcher.look())
    assert priority == LOG_INFO and text.endswith("read-only (it was unlocked with --read-only)")


def test_priorities_are_marked_only_for_the_journal(host, monkeypatch):
    host.card.has_ssd = False
    monkeypatch.delenv("JOURNAL_STREAM", raising=False)
    assert host.run("monitor --once").out.startswith("/dev/nvme0: no-ssd")
    monkeypatch.setenv("JOURNAL_STREAM", "8:1")
    assert host.run("monitor --once").out.startswith("<3>/dev/nvme0: no-ssd")
