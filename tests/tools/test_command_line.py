"""What every command shares: errors, help and completion."""

import errno
import shlex
import subprocess
import sys

import pytest

from dshield import errors
from dshield.cli import build_parser, main, sim
from machine import DSHIELD


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (errors.UsageError("cause", "hint"), 1),
        (errors.AccessError("cause"), 2),
        (PermissionError(errno.EACCES, "Permission denied", "/dev/nvme0"), 2),
        (MemoryError(), 3),
        (errors.DeviceError("a model\nname with \x1b[2J"), 4),
        (OSError(errno.EBUSY, "Device or resource busy"), 5),
        (errors.IntegrityError("cause"), 6),
        (errors.SimulatorError("cause"), 125),
    ],
)
def test_an_error_is_its_exit_code_and_two_plain_lines_at_most(error, code, monkeypatch, capsys):
    def fail(_):
        raise error

    monkeypatch.setattr(sim, "_demo", fail)
    assert main(["demo"]) == code
    stdout, stderr = capsys.readouterr()
    assert stdout == ""
    assert len(stderr.splitlines()) in (1, 2)
    assert "\x1b" not in stderr


@pytest.mark.parametrize("words", ["", "nonsense", "lock", "key", "sim --kernels vhdl"])
def test_bad_usage_exits_1_because_2_means_a_wrong_passphrase(words, capsys):
    assert main(words.split()) == 1
    assert "--help" in capsys.readouterr().err


def walk(name, parser):
    yield name, parser
    for word, child in parser.commands.parsers.items() if parser.commands else ():
        yield from walk(f"{name} {word}", child)


def test_every_help_has_an_example_that_parses():
    root = build_parser()
    for name, parser in walk("dshield", root):
        example = parser.format_help().partition("example:\n")[2]
        assert name in example
        for line in example.splitlines():
            words = shlex.split(line, comments=True)
            if words[:1] == ["dshield"] and not {"|", ">", "<", "&&"} & set(words):
                root.parse_args(words[1:])


@pytest.mark.parametrize(
    "words",
    [
        *(f"{verb} /dev/null" for verb in ("status", "counters", "lock", "scrub", "trace", "top")),
        "anchor refresh /dev/null",
        "memory load /dev/null --block 0 --count 1 --page 0",
        "unlock /dev/null",
    ],
)
def test_a_command_loads_no_library_that_it_does_not_use(words):
    script = "import sys, dshield.cli; print(dshield.cli.main(sys.argv[1:]), *sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, *words.split()], text=True)
    code, *modules = output.split()
    assert code == "4"
    loaded = {"cryptography", "argon2", "rich", "jinja2", "shtab", "matplotlib"} & set(modules)
    assert loaded == ({"cryptography", "argon2"} if words.startswith("unlock") else set())


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("dshield unl", ["unlock"]),
        ("dshield header ", ["backup", "restore"]),
        ("dshield key add /dev/nvme0 --new-k", ["--new-key-file"]),
        ("dshield sim --kernels ", ["rtl", "hls"]),
        ("dshield sim --ssd s", ["ssd.img"]),
        ("dshield status /dev/nul", ["/dev/null"]),
        ("dshield sim -- ls --s", []),
    ],
)
def test_bash_completes(line, offers, tmp_path):
    (tmp_path / "ssd.img").touch()
    script = f"""
        eval "$({shlex.join(DSHIELD)} completion bash)"
        COMP_WORDS=({shlex.join(line.split(" "))}) COMP_CWORD={line.count(" ")}
        $(complete -p dshield | grep -o '_[a-z_]*dshield')
        echo "${{COMPREPLY[@]}}"
    """
    assert (
        subprocess.check_output(["bash", "-c", script], text=True, cwd=tmp_path).split() == offers
    )


@pytest.mark.parametrize("redirect", [">/dev/full", ">&-"])
@pytest.mark.parametrize("words", [["completion", "bash"], ["--help"]])
def test_a_stdout_that_takes_nothing_is_a_plain_error(redirect, words):
    command = ["sh", "-c", f'PYTHONUNBUFFERED=1 "$@" {redirect}', "sh", *DSHIELD, *words]
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("dshield: ") and len(result.stderr.splitlines()) <= 2
