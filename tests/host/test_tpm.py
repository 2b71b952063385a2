"""Sealed keys and NV anchors, against swtpm."""

import hashlib
import itertools
import json
import os
import shutil
import struct
import subprocess
from dataclasses import replace

import pytest
from mock_card import PowerCut

from dshield.volume.sealing import SealedSecret
from dshield.volume.tpm import Tpm, TpmError
from stored_volumes import DIRECTORY, PASSPHRASE, unpack


def tpm2(*arguments):
    return subprocess.run(arguments, check=True, capture_output=True, text=True).stdout


def test_changed_pcrs_are_explained_and_the_passphrase_is_asked_for(host, swtpm):
    host.format()
    host.run("key add CARD -d key --tpm --tpm-pcrs 0+7")
    assert "Passphrase" not in host.cycle("", typed=b"").err
    tpm2("tpm2_pcrextend", "7:sha256=" + "ab" * 32)
    said = host.cycle("", typed=b"the key\n").err
    assert said.index("PCRs changed since the key was sealed (PCR 7)") < said.index(
        "Passphrase for"
    )
    host.run("key add CARD -d key --tpm")
    host.cycle("")
    assert [slot["type"] for slot in host.run("key list CARD --json").json["slots"]] == [
        "passphrase",
        "tpm",
    ]
    assert "needs no TPM" in host.run("key remove CARD -d key", code=1).err
    host.run("key remove CARD -d key --force")
    host.cycle("")


def test_sealing_again_is_never_weaker_unasked(host, swtpm):
    def sealed():
        (slot,) = host.run("key list CARD --json").json["slots"][1:]
        return slot["pcrs"], slot["pin"]

    host.format()
    host.run("key add CARD -d key --tpm --tpm-pcrs 0,4,7")
    assert "PCR 0, 4, 7" in host.run("key add CARD -d key --tpm").err
    assert sealed() == ([0, 4, 7], False)
    host.run("key add CARD -d key --tpm --tpm-pcrs 0,7 --tpm-with-pin", stdin=b"1234\n")
    for options in ("", "--tpm-pcrs 0,4,7"):
        assert "has a PIN" in host.run(f"key add CARD -d key --tpm {options}", code=1).err
    host.run("key add CARD -d key --tpm --tpm-with-pin", stdin=b"1234\n")
    assert sealed() == ([0, 7], True)
    host.run("key remove CARD -d key --key-slot 1 --keep-volume-key")
    host.run("key add CARD -d key --tpm")
    assert sealed() == ([7], False)


@pytest.mark.parametrize("pcrs", [(7,), (0, 8, 23)])
def test_sealing_and_unsealing_leave_nothing_in_the_tpm(swtpm, pcrs):
    tpm2("tpm2_pcrextend", *(f"{pcr}:sha256={'ab' * 32}" for pcr in pcrs))
    assert SealedSecret.seal(b"secret", pcrs).unseal() == b"secret"
    for kind in ("loaded-session", "saved-session", "transient"):
        assert tpm2("tpm2_getcap", f"handles-{kind}") == ""


def test_a_cleared_or_missing_tpm_falls_back_with_the_reason(host, swtpm, monkeypatch):
    host.format()
    host.run("key add CARD -d key --tpm")
    tpm2("tpm2_clear")
    assert "another TPM" in host.cycle("", stdin=b"the key\n").err
    monkeypatch.delenv("TPM2TOOLS_TCTI")
    assert "no TPM" in host.run("unlock CARD", code=2).err
    host.run("format CARD -q -d key --anchor tpm", code=4)
    host.cycle()


def test_a_pin_is_asked_for_and_the_tpm_counts_wrong_ones(host, swtpm):
    host.format()
    host.run("key add CARD --tpm --tpm-with-pin", stdin="the key\ncafe\u0301 hex:\n".encode())
    assert host.run("key list CARD --json").json["slots"][1]["pin"]
    pin = "caf\u00e9 hex:\n".encode()
    said = host.cycle("", typed=b"1234\n" + pin).err
    assert "TPM PIN for" in said and "wrong PIN" in said and "Passphrase" not in said
    host.cycle("", typed=b"\nthe key\n")
    host.cycle("", stdin=b"the key\n")
    assert "PIN is wrong" in host.run("unlock CARD", stdin=b"0000\n", code=2).err
    assert "locked out" in host.run("unlock CARD", stdin=pin, code=2).err
    tpm2("tpm2_dictionarylockout", "--clear-lockout")
    host.cycle("", stdin=pin)
    tpm2("tpm2_pcrextend", "7:sha256=" + "ab" * 32)
    assert "PIN" not in host.cycle("", typed=b"the key\n").err


def test_the_tpm_itself_demands_the_pin_which_never_crosses_the_bus(swtpm):
    secret = os.urandom(32)
    sealed = SealedSecret.seal(secret, tuple(range(8)), b"a PIN")
    assert SealedSecret.parse(sealed.pack()).unseal(lambda: b"a PIN") == secret
    with pytest.raises(TpmError, match="refused unseal"):
        replace(sealed, has_pin=False).unseal()
    password = hashlib.sha256(b"dshield tpm pina PIN").hexdigest()[:32].encode()
    assert password not in swtpm() and secret[:8] not in swtpm()


@pytest.mark.parametrize("variable", [b"\6\0\0\0\0", None])
def test_pcr_7_alone_is_refused_while_secure_boot_is_off(host, swtpm, variable):
    host.format()
    path = host.root / "SecureBoot"
    path.write_bytes(variable) if variable else path.unlink()
    assert "Secure Boot is off" in host.run("key add CARD -d key --tpm", code=1).err
    host.run("key add CARD -d key --tpm --tpm-with-pin", stdin=b"\n", code=1)
    assert len(host.run("key list CARD --json").json["slots"]) == 1
    other = "--tpm-with-pin" if variable else "--tpm-pcrs 4,7"
    host.run(f"key add CARD -d key --tpm {other}", stdin=b"1234\n")


def test_the_secret_is_encrypted_on_the_bus(swtpm):
    secret = os.urandom(32)
    sealed = SealedSecret.seal(secret, tuple(range(8)))
    assert SealedSecret.parse(sealed.pack()).unseal() == secret
    assert sealed.private in swtpm()
    assert secret[:8] not in swtpm()


@pytest.mark.parametrize("place", ["tpm", "tpm:0x1800042"])
def test_an_anchor_in_the_tpm_stops_a_rollback(host, swtpm, place):
    anchored = f"-d key --anchor {place}"
    host.format(f"--anchor {place}")
    host.snapshot()
    host.cycle(anchored)
    host.put_back()
    host.move_to("a-host-with-only-its-tpm")
    host.run(f"unlock CARD {anchored}", code=6)
    host.cycle(f"{anchored} --accept-rollback")
    host.format(f"--anchor {place}")
    assert len(tpm2("tpm2_getcap", "handles-nv-index").splitlines()) == 1
    host.put_back()
    host.move_to("that-host-once-more")
    host.run(f"unlock CARD {anchored}", code=6)


def test_a_volume_that_the_tpm_does_not_know_is_not_adopted_silently(host, swtpm):
    host.format()
    assert "no anchor" in host.run("unlock CARD -d key --anchor tpm", code=6).err
    host.cycle("-d key --anchor tpm --accept-rollback")
    host.run("unlock CARD -d key", code=6)
    host.cycle("-d key --anchor tpm")


INDEX = "0x1800042"


def define_open_index(content, *options):
    tpm2(
        "tpm2_nvdefine", INDEX, "-s", str(len(content)), "-a", "authread|authwrite|no_da", *options
    )
    subprocess.run(["tpm2_nvwrite", INDEX, "-i", "-"], input=content, check=True)


def open_anchor(fields):
    """As the last release kept it."""
    uuid, unlock_id = (bytes.fromhex(fields[n].replace("-", "")) for n in ("uuid", "unlock_id"))
    return struct.pack(
        *("<8sII16sQ16sQ", b"DSANCHOR", 1, fields["clean"], uuid, fields["header_generation"]),
        *(unlock_id, fields["checkpoint"]),
    )


def is_open():
    return subprocess.run(["tpm2_nvread", INDEX], capture_output=True).returncode == 0


def test_another_user_of_the_tpm_cannot_read_rewrite_or_replace_the_anchor(host, swtpm):
    anchored = f"-d key --anchor tpm:{INDEX}"
    host.format(f"--anchor tpm:{INDEX}")
    host.snapshot()
    (own,) = (host.root / "state").iterdir()
    first = open_anchor(json.loads(own.read_text()))
    host.run(f"unlock CARD {anchored}")
    (record,) = (host.root / "run").glob("*.session")
    (password,) = json.loads(record.read_text())["access"]["passwords"]
    host.run("lock CARD")
    assert password.encode() not in swtpm()
    assert not is_open()
    for authority in ([], ["-C", "o"]):
        write = ["tpm2_nvwrite", INDEX, "-i", "-", *authority]
        assert subprocess.run(write, input=first, capture_output=True).returncode

    host.put_back()
    host.move_to("a-host-with-only-its-tpm")
    (host.root / "label").write_bytes(b"DSANCHOR" + bytes(8) + first[16:32])
    for content, options in ((first, []), (first + bytes(4), ["-L", "label"])):
        tpm2("tpm2_nvundefine", INDEX, "-C", "o")
        define_open_index(content, *options)
        assert "not made with this volume's key" in host.run(f"unlock CARD {anchored}", code=6).err


@pytest.mark.parametrize("cuts", [(3,), pytest.param(range(6), marks=pytest.mark.slow)])
def test_an_index_of_the_last_release_gets_a_password_whenever_the_power_fails(
    host, swtpm, monkeypatch, cuts
):
    anchored, run = f"-d key --anchor tpm:{INDEX}", Tpm.run
    (host.root / "key").write_text(PASSPHRASE)
    old = open_anchor(json.loads((DIRECTORY / "v1-clean.anchor").read_text()))

    def run_until_cut(tpm, program, *arguments, **options):
        if program in ("nvdefine", "nvwrite", "nvundefine") and next(changes) == cut:
            raise PowerCut
        return run(tpm, program, *arguments, **options)

    for cut in cuts:
        tpm2("tpm2_clear")
        define_open_index(old)
        shutil.move(unpack("v1-clean", host.root), host.image)
        host.move_to(f"before-{cut}")
        changes = itertools.count()
        with monkeypatch.context() as patch:
            patch.setattr(Tpm, "run", run_until_cut)
            assert host.cut_short(f"unlock CARD {anchored}", None)
        host.move_to(f"after-{cut}")
        assert "first use" not in host.cycle(anchored).err
        assert not is_open()
        assert len(tpm2("tpm2_getcap", "handles-nv-index").splitlines()) == 1


def test_an_index_that_holds_something_else_is_left_alone(host, swtpm):
    tpm2("tpm2_nvdefine", "0x1800001", "-s", "32")
    assert "something else" in host.run("format CARD -q -d key --anchor tpm:1800001", code=1).err


@pytest.mark.parametrize(
    "options",
    [
        "--tpm --tpm-pcrs 24",
        "--tpm --tpm-pcrs 0,1,2,3,4,5,6,7,8",
        "--tpm --tpm-pcrs ,",
        "--tpm-pcrs 7",
        "--tpm-with-pin",
    ],
)
def test_bad_pcr_lists_are_refused(host, options):
    host.run(f"key add CARD -d key {options}", code=1)


@pytest.mark.parametrize("pcrs", ["11", "7,11", "17"])
def test_a_pcr_that_nothing_measured_is_refused(host, swtpm, pcrs):
    host.format()
    said = host.run(f"key add CARD -d key --tpm --tpm-pcrs {pcrs}", code=1).err
    assert f"nothing was measured into PCR {pcrs[-2:]}," in said
    assert len(host.run("key list CARD --json").json["slots"]) == 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("tpm2_changeauth -c o secret", "has a password"),
        ("tpm2_hierarchycontrol -C p shEnable clear", "is switched off"),
    ],
)
def test_a_refusal_gives_its_cause_and_the_next_step(host, swtpm, command, cause):
    host.format()
    tpm2(*command.split())
    first, step = host.run("key add CARD -d key --tpm", code=4).err.splitlines()
    assert cause in first and "0x" not in first + step


def test_a_tpm_that_cannot_be_reached_is_named(host, swtpm, monkeypatch):
    host.format()
    monkeypatch.setenv("TPM2TOOLS_TCTI", f"device:{host.root}/no-such-tpm")
    assert "cannot be reached" in host.run("key add CARD -d key --tpm", code=4).err
