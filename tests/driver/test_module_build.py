"""dshield.ko builds without a warning, is in kernel style, and installs as DKMS and udev expect."""

import os
import shlex
import subprocess

import kernel_tools
import pytest

from dshield import toolchain
from dshield.cli import main
from dshield.toolchain.driver import kbuild_command
from dshield.toolchain.kernel import guest_kernel
from dshield.toolchain.tools import debian_tools
from dshield.version import VERSION

HEADERS = {"6.1": kernel_tools.headers_6_1, "6.12": lambda: guest_kernel().headers}


def run(*command, **variables):
    return subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=toolchain.environment() | variables,
        check=False,
    )


def complaints(output):
    """Kbuild remarks that Debian's compiler for 6.1 was another; that is not about our code."""
    lines = [line for line in output.splitlines() if "warning:" in line or "error:" in line.lower()]
    return [line for line in lines if "the compiler differs" not in line]


def checkpatch(*files):
    return run("perl", kernel_tools.checkpatch(), "--no-tree", "--strict", "--terse", "-f", *files)


@pytest.fixture
def source(tmp_path):
    assert main(["driver", "source", str(tmp_path / "module")]) == 0
    return tmp_path / "module"


@pytest.fixture
def staged(tmp_path):
    assert main(["driver", "install", "--root", str(tmp_path)]) == 0
    return tmp_path


@pytest.mark.parametrize("version", HEADERS)
def test_it_compiles_cleanly_under_sparse(source, version):
    headers = HEADERS[version]()
    assert headers.name.startswith(f"linux-headers-{version}.")
    result = run(*kbuild_command(source, headers), "W=1", "C=2")
    assert (result.returncode, complaints(result.stdout)) == (0, []), result.stdout
    assert result.stdout.count("CHECK ") >= len(list(source.glob("*[!d].c")))
    assert b"alias=pci:v00001234d0000D5D1" in (source / "dshield.ko").read_bytes()


def test_sparse_would_notice_a_plain_load_from_the_bar(source):
    access = source / "access.c"
    access.write_text(access.read_text().replace("readq(card->bar + offset)", "*(u64 *)card->bar"))
    result = run(*kbuild_command(source)[:-1], "C=2", "access.o")
    assert any("address space" in line for line in complaints(result.stdout)), result.stdout


def test_it_passes_checkpatch():
    result = checkpatch(*sorted((toolchain.source_root() / "driver").glob("*.[ch]")))
    assert (result.returncode, result.stdout) == (0, "")


def test_checkpatch_would_notice_bad_style(source):
    card = source / "card.c"
    card.write_text(card.read_text().replace("if (err)", "if(err)"))
    assert "space required" in checkpatch(card).stdout


def test_dkms_builds_the_staged_sources(staged):
    tools, kernel = kernel_tools.packaging_tools(), guest_kernel()
    (staged / "dkms").mkdir()
    (staged / "bin").mkdir()
    # An empty configuration keeps DKMS from signing with this host's key, or making one.
    (staged / "config").touch()
    # The host need not have the kernel's compiler.
    settings = [word for word in kbuild_command(staged)[4:] if "=" in word]
    make = staged / "bin/make"
    make.write_text(f'#!/bin/sh\nPATH=${{PATH#*:}}\nexec make "$@" {shlex.join(settings)}\n')
    make.chmod(0o755)
    path = [staged / "bin", toolchain.environment()["PATH"], debian_tools() / "usr/sbin"]
    result = run(
        *(tools / "usr/sbin/dkms", "build", f"dshield/{VERSION}", "-k", kernel.modules.name),
        *("--sourcetree", staged / "usr/src", "--dkmstree", staged / "dkms"),
        *("--installtree", kernel.modules.parent, "--kernelsourcedir", kernel.headers),
        *("--config", staged / "config"),
        PATH=os.pathsep.join(map(str, path)),
    )
    assert result.returncode == 0, result.stdout
    assert list((staged / "dkms/dshield" / VERSION).glob("*/x86_64/module/dshield.ko*"))


def test_udev_accepts_the_rules(staged):
    tools = kernel_tools.packaging_tools()
    result = run(
        *(tools / "usr/bin/udevadm", "verify", "--resolve-names=never"),
        staged / "etc/udev/rules.d/60-dshield.rules",
    )
    assert result.returncode == 0, result.stdout
    assert "Success: 1" in result.stdout


def test_source_leaves_an_occupied_directory_alone(tmp_path, capsys):
    (tmp_path / "Makefile").write_text("mine")
    assert main(["driver", "source", str(tmp_path)]) == 1
    assert "is not empty" in capsys.readouterr().err
    assert (tmp_path / "Makefile").read_text() == "mine"
