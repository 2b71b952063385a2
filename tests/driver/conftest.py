"""Runs `dshield` in this process, on a fake host."""

import pytest
from fake_host import FakeHost

from dshield import cli
from dshield.device import nvme
from dshield.inspect import evidence, selftest


@pytest.fixture
def host(tmp_path, monkeypatch):
    fake = FakeHost(tmp_path)
    monkeypatch.setattr(nvme, "SYSFS", tmp_path / "sys")
    monkeypatch.setattr(nvme, "DEV", tmp_path / "dev")
    monkeypatch.setattr(nvme, "AdminQueue", lambda _: fake)
    monkeypatch.setattr(evidence, "KERNEL_LOG", fake.log)
    monkeypatch.setattr(selftest, "INTERRUPTS", fake.interrupts)
    return fake


@pytest.fixture
def dshield(host, capsys):
    """Run a command, check its exit code, and return all that it printed."""

    def run(*words, status=0):
        code = cli.main(words)
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return run
