"""Runs the user's command in the guest, and relays its streams and status to the host.

It starts on every boot under emulation, so it imports little.
"""

import _thread
import contextlib
import fcntl
import os
import select
import signal
import sys
import termios

from dshield.sim.guest.link import CHUNK, Channel, receive, send, write_all

_PORT = "/dev/vport0p1"
_UNIT_PROCESSES = "/sys/fs/cgroup/system.slice/sim-command.service/cgroup.procs"


def _read(path: str) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        return file.read()


def _words(name: str) -> list[bytes]:
    return _read(f"/opt/job/{name}").split(b"\0")[:-1]


def _execute(streams: list[int], terminal: bool) -> None:
    os.setsid()
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    if terminal:
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    command = _words("command")
    env = {name: value for name, _, value in (word.partition(b"=") for word in _words("env"))}
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        print(f"dshield: {os.fsdecode(command[0])!r}: {error.strerror}", file=sys.stderr)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def _relay_input(port: int, stdin: int) -> None:
    try:
        while True:
            channel, data = receive(port)
            if channel == Channel.WINDOW:
                fcntl.ioctl(stdin, termios.TIOCSWINSZ, data)
            elif data:
                write_all(stdin, data)
            else:
                os.close(stdin)
                return
    except (EOFError, OSError):
        return


def _forward(source: int, port: int, channel: Channel) -> int:
    try:
        data = os.read(source, CHUNK)
    except OSError:  # A terminal whose other side has closed.
        return 0
    if data:
        send(port, channel, data)
    return len(data)


def _end_jobs() -> None:
    if "INVOCATION_ID" not in os.environ:
        os.kill(-1, signal.SIGKILL)
        return
    # Under systemd only this unit's, so that the services are stopped in order.
    for pid in _read(_UNIT_PROCESSES).split():
        if int(pid) != os.getpid():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)


def _relay_output(child: int, outputs: dict[int, Channel], port: int) -> None:
    ended = os.pidfd_open(child)
    while ended not in (ready := select.select([ended, *outputs], [], [])[0]):
        for source in ready:
            if not _forward(source, port, outputs[source]):
                del outputs[source]
    # Jobs left in the background would hold the streams open. End them, then take what is left.
    _end_jobs()
    for source, channel in outputs.items():
        while select.select([source], [], [], 0.1)[0] and _forward(source, port, channel):
            pass


def main() -> None:
    """Run the job that the host put in /opt/job."""
    os.chdir(_read("/opt/job/share"))
    if os.access("/run/udev/queue", os.F_OK):
        os.system("udevadm settle")
    port = os.open(_PORT, os.O_RDWR)
    terminals = _words("terminals")
    if terminals:
        stdin, child_stdin = os.openpty()
        stdout, child_stdout = os.dup(stdin), child_stdin
    else:
        child_stdin, stdin = os.pipe()
        stdout, child_stdout = os.pipe()
    outputs = {stdout: Channel.STDOUT}
    child_stderr = child_stdout
    if b"stderr" not in terminals:
        stderr, child_stderr = os.pipe()
        outputs[stderr] = Channel.STDERR
    send(port, Channel.READY)
    if terminals:
        fcntl.ioctl(stdin, termios.TIOCSWINSZ, receive(port)[1])
    streams = [child_stdin, child_stdout, child_stderr]
    child = os.fork()
    if not child:
        _execute(streams, bool(terminals))
    for descriptor in set(streams):
        os.close(descriptor)
    _thread.start_new_thread(_relay_input, (port, stdin))
    _relay_output(child, outputs, port)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    send(port, Channel.EXIT, bytes([status if status >= 0 else 128 - status]))
    os._exit(0)


if __name__ == "__main__":
    main()
