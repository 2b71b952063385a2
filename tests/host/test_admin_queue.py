"""What Linux's refusal of a command means to the user."""

import errno
import os

import pytest

from dshield.device import nvme
from dshield.errors import AccessError, BusyError, DeviceError


@pytest.mark.parametrize(
    ("number", "kind", "cause"),
    [
        (errno.EACCES, AccessError, "no permission"),
        (errno.EAGAIN, BusyError, "is starting or being reset"),
        (errno.EINTR, DeviceError, "does not answer in time, so Linux resets it"),
        (errno.ENODEV, DeviceError, "does not answer: No such device"),
    ],
)
def test_an_errno_is_given_its_cause(tmp_path, monkeypatch, number, kind, cause):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    (tmp_path / "nvme0").touch()
    monkeypatch.setattr(nvme, "DEV", tmp_path)
    monkeypatch.setattr("fcntl.ioctl", refuse)
    queue = nvme.AdminQueue(nvme.Controller("nvme0"))
    with pytest.raises(kind, match=cause):
        queue.command(0x06)
    queue.close()
