"""key, header and erase, against the mock card."""

import itertools

import pytest
from volume_writer import read_at, write_at

import dshield
from dshield.volume.argon import Pbkdf


@pytest.fixture(autouse=True)
def formatted(host):
    host.format()


def opens(host, key):
    return host.cycle(f"--key-file {key}", code=None).code == 0


def slot_types(host):
    return {slot["slot"]: slot["type"] for slot in host.run("key list CARD --json").json["slots"]}


def test_keys_are_added_changed_and_removed(host):
    host.run("key add CARD --key-file key --new-key-file key2")
    host.run("key change CARD --key-file key --new-key-file key3")
    assert [opens(host, key) for key in ("key", "key2", "key3")] == [False, True, True]
    assert host.run("key list CARD -d key2").out.splitlines()[1].endswith("(this key)")
    host.run("key remove CARD --key-file key2")
    assert [opens(host, key) for key in ("key2", "key3")] == [False, True]


def test_old_and_new_passphrase_can_both_come_from_stdin_while_unlocked(host):
    host.run("unlock CARD -d key")
    host.run("key add CARD", stdin=b"the key\nthe key2\n")
    host.run("lock CARD")
    assert opens(host, "key2")


def test_a_wrong_or_empty_key_adds_nothing(host):
    host.run("key add CARD -d key2 --new-key-file key3", code=2)
    host.run("key add CARD -d key", stdin=b"\n", code=1)
    host.run("key add CARD -d key --new-key-file key2 --key-slot 0", code=1)
    assert slot_types(host) == {0: "passphrase"}


def test_there_are_eight_slots(host):
    for _ in range(7):
        host.run("key add CARD -d key --new-key-file key2")
    assert "all 8" in host.run("key add CARD -d key --new-key-file key3", code=1).err
    host.run("key remove CARD -d key --key-slot 4")
    assert "slot 4" in host.run("key add CARD -d key --new-key-file key3").err


def test_the_last_slot_goes_only_on_purpose(host):
    assert "last" in host.run("key remove CARD -d key", code=1).err
    host.run("key remove CARD -d key", typed=b"no\n", code=1)
    assert opens(host, "key")
    host.run("key remove CARD -d key", typed=b"YES\n")
    assert "no key slots" in host.run("unlock CARD -d key", code=2).err


@pytest.mark.parametrize(
    "retype",
    [
        str.encode,
        lambda key: key.lower().replace("-", " ").replace("0", "o").replace("1", "l").encode(),
        lambda key: key.replace("-", "\N{EN DASH}\r\n").encode("utf-8-sig"),
        lambda key: key.encode("utf-16"),
    ],
)
def test_a_recovery_key_survives_retyping(host, retype):
    printed = host.run("key add CARD -d key --recovery").out
    (host.root / "paper").write_bytes(retype(printed))
    assert slot_types(host)[1] == "recovery"
    host.run("key change CARD -d paper --new-key-file key2", code=1)
    host.run("key change CARD -d paper --new-key-file key2 --key-slot 0")
    assert [opens(host, key) for key in ("paper", "key", "key2")] == [True, False, True]


@pytest.mark.parametrize("tears", [False, True])
@pytest.mark.parametrize("damaged", [None, 0, 1024])
def test_a_key_change_cut_short_leaves_the_old_key_or_the_new(host, damaged, tears):
    for steps in itertools.count():
        host.format("--anchor anchor")
        if damaged is not None:
            write_at(host.image, damaged, b"damage")
        line = "key change CARD -d key --new-key-file key2 --anchor anchor --keep-volume-key"
        was_cut = host.cut_short(line, steps, tears=tears)
        works = [opens(host, f"{key} --anchor anchor") for key in ("key", "key2")]
        assert works == [steps == 0, steps > 0]
        if not was_cut:
            break


def test_a_removed_key_does_not_return_with_one_old_copy(host):
    old = read_at(host.image, 0)
    host.run("key change CARD -d key --new-key-file key2")
    write_at(host.image, 0, old)
    assert host.status()["header"]["copies"] == {"A": "outdated", "B": "ok", "C": "ok"}
    assert not opens(host, "key")
    assert opens(host, "key2")
    assert read_at(host.image, 0) == read_at(host.image, 1024) != old


@pytest.mark.parametrize("proof", ["", "--key-file key"])
def test_a_backup_restores_a_lost_header_and_nothing_else(host, proof):
    host.run("header backup CARD saved")
    assert (host.root / "saved").stat().st_mode & 0o777 == 0o600
    superblock = read_at(host.image, 32)
    for block in (0, 1024, 16320):
        write_at(host.image, block, bytes(4096))
    assert "damaged or missing" in host.run("unlock CARD -d key", code=4).err
    host.run(f"header restore CARD saved {proof}")
    assert read_at(host.image, 32) == superblock
    assert opens(host, "key")


def test_a_backup_overwrites_no_file_by_accident(host):
    host.run("header backup CARD key2", code=1)
    assert "not a header backup" in host.run("header restore CARD key2", code=1).err
    host.run("header backup CARD key2 --force")


def test_another_volumes_backup_is_refused(host):
    host.run("header backup CARD other")
    host.format()
    assert "drive holds" in host.run("header restore CARD other -q", code=1).err
    host.run("erase CARD -q")
    assert "drive holds" in host.run("header restore CARD other -q", code=1).err
    for block in (0, 1024, 16320):
        write_at(host.image, block, bytes(4096))
    assert "another volume" in host.run("header restore CARD other -d key", code=1).err
    assert host.status()["state"] == "unformatted"


def test_restore_asks_before_it_drops_a_newer_key(host):
    host.run("header backup CARD saved")
    host.run("key add CARD -d key --new-key-file key2")
    assert "1 of the keys" in host.run("header restore CARD saved", code=1).err
    assert opens(host, "key2")
    host.run("header restore CARD saved --batch-mode")
    assert not opens(host, "key2")


def test_erase_leaves_no_key_on_the_drive(host):
    wrapped_key = read_at(host.image, 0)[208:256]
    host.run("header backup CARD saved")
    host.run("erase CARD", code=1)
    assert wrapped_key in host.image.read_bytes()
    host.run("erase CARD --batch-mode")
    assert wrapped_key not in host.image.read_bytes()
    assert "erased" in host.run("unlock CARD -d key", code=4).err
    host.run("erase CARD --batch-mode", code=4)
    host.run("header restore CARD saved")
    assert opens(host, "key")


COMPOSED, DECOMPOSED, MIXED = "d\u00e9j\u00e0", "de\u0301ja\u0300", "d\u00e9ja\u0300"


@pytest.mark.parametrize("made", [COMPOSED, DECOMPOSED, MIXED])
def test_a_typed_passphrase_opens_however_its_accents_are_composed(host, made):
    host.run("format CARD -q", stdin=f"{made}\n".encode())
    for typed in (COMPOSED, DECOMPOSED, MIXED):
        host.cycle("", stdin=f"{typed}\n".encode())
    host.cycle("", stdin=b"deja\n", code=2)


@pytest.mark.parametrize(("made", "typed"), [(DECOMPOSED, COMPOSED), (MIXED, MIXED)])
def test_a_slot_that_was_made_from_the_bytes_as_they_came_still_opens(host, made, typed):
    (host.root / "key").write_bytes(made.encode())
    host.format()
    host.cycle("", stdin=f"{typed}\n".encode())


def test_python_takes_a_key_as_text(host):
    cheap = Pbkdf(32, 1)
    with dshield.Card("0000:01:00.0") as card:
        card.format(COMPOSED, pbkdf=cheap)
        assert card.keys.add(COMPOSED.encode(), "second", pbkdf=cheap) == 1
        assert card.unlock("second") == host.card.disk


def test_restore_names_what_has_taken_the_drive_and_asks(host):
    host.format()
    host.run("header backup CARD backup")
    write_at(host.image, 0, b"LUKS\xba\xbe".ljust(4096, b"\0"))
    assert "holds a LUKS volume" in host.run("header restore CARD backup", code=1).err
    assert read_at(host.image, 0).startswith(b"LUKS")
    host.run("header restore CARD backup", typed=b"YES\n")
    host.cycle()
