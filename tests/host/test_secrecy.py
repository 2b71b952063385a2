"""By the time that a command reads a key, neither a core dump nor swap can get it."""

import json
import resource
import subprocess
import sys

import pytest

from dshield import secrecy
from stored_volumes import PASSPHRASE, unpack

# The command, stopped where it reads its key file.
PROBE = """
import ctypes, json, os, re, resource, subprocess, sys
from dshield import cli
from dshield.cli import prompts

def report(_):
    fresh = bytes(range(256)) * (1 << 16)
    print(json.dumps({
        "dumpable": ctypes.CDLL(None).prctl(3),
        "children": subprocess.getoutput("ulimit -c; cat /proc/self/coredump_filter").split(),
        "locked": int(re.search(r"VmLck:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10,
        "allocated": len(fresh),
    }), flush=True)
    os._exit(0)

resource.setrlimit(resource.RLIMIT_CORE, [resource.getrlimit(resource.RLIMIT_CORE)[1]] * 2)
prompts.read_key_file = report
cli.main(sys.argv[1:])
"""


@pytest.mark.parametrize("command", ["format", "unlock", "key change", "image verify"])
def test_a_command_is_protected_before_it_reads_a_key(tmp_path, command):
    words = [*command.split(), "no-such-drive", "--key-file", "key"]
    found = json.loads(subprocess.check_output([sys.executable, "-c", PROBE, *words], cwd=tmp_path))
    assert (found["dumpable"], [int(value, 16) for value in found["children"]]) == (0, [0, 0])
    assert (found["locked"] > found["allocated"]) == secrecy._may_lock_all()


def test_a_user_who_may_lock_little_memory_can_still_read_a_volume(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (65536, 65536))

    verify = [sys.executable, "-m", "dshield", "image", "verify", unpack("v1-clean", tmp_path)]
    subprocess.run(verify, input=PASSPHRASE, text=True, check=True, preexec_fn=limit)
