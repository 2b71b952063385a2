"""Runs on the machine under test: takes a request on each line of stdin, and reports its result.

A string is a bash script. A list is the arguments of `dshield`, which runs in a fork of this
process, because loading Python takes an emulated CPU seconds. So does the keeper that it starts.
"""

import functools
import gc
import importlib
import json
import os
import pkgutil
import signal
import sys
import tempfile
import traceback
import uuid


@functools.cache
def load_dshield():
    """Do once what every command would repeat, down to what the library imports lazily."""
    from dshield import card, cli, registers, volume  # noqa: F401, PLC0415
    from dshield.format.keys import derive_key  # noqa: PLC0415

    derive_key(b"start OpenSSL", uuid.uuid4(), b"")
    registers.counter_names()
    parser = cli.build_parser()
    cli.build_parser = lambda: parser
    for module in pkgutil.iter_modules(volume.__path__, "dshield.volume."):
        importlib.import_module(module.name)
    volume.keeper.launch = fork_keeper
    gc.freeze()
    return cli.main


def fork_keeper(command, _environment):
    sys.stdout.flush()
    if not os.fork():
        os.setsid()
        os.chdir("/")
        os.closerange(3, 256)
        null = os.open(os.devnull, os.O_WRONLY)
        execute(command[command.index("dshield") + 1 :], null, null)


def execute(request, stdout, stderr):
    status = 1
    try:
        for number, file in enumerate([os.open(os.devnull, os.O_RDONLY), stdout, stderr]):
            os.dup2(file, number)
        if isinstance(request, str):
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.execvp("bash", ["bash", "-euo", "pipefail", "-c", request])
        status = load_dshield()(request)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def serve(request):
    if isinstance(request, list):
        load_dshield()
    # Files, not pipes, so that a script can leave jobs running.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        child = os.fork()
        if not child:
            execute(request, stdout.fileno(), stderr.fileno())
        result = [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])]
        for file in (stdout, stderr):
            file.seek(0)
            result.append(file.read().decode(errors="replace"))
    return result


for line in sys.stdin:
    print(json.dumps(serve(json.loads(line))), flush=True)
