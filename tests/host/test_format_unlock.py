"""format, unlock, lock and status, against the mock card."""

import itertools
import threading

import pytest
from volume_writer import blank_image, read_at, write_at

import dshield
from dshield.volume import argon, namespace, replay


def test_a_volume_goes_through_its_states(host):
    assert host.status()["state"] == "unformatted"
    host.format()
    assert host.status()["state"] == "locked"
    assert "nvme3n1" in host.run("unlock CARD --key-file key").err
    assert (host.status()["state"], host.status()["mode"]) == ("unlocked", "pro")
    host.run("unlock CARD --key-file key", code=5)
    host.run("format CARD --batch-mode --key-file key", code=5)
    host.run("lock CARD")
    host.run("lock CARD", code=5)
    host.run("unlock CARD --key-file key --mode basic")
    assert "Mode:      basic" in host.run("status CARD").out


def test_the_library_does_the_same(host):
    with dshield.Card("01:00.0") as card:
        uuid = card.format(b"secret", pbkdf=argon.Pbkdf(32, 1))
        assert card.unlock(b"secret") == host.card.disk
        assert card.status().uuid == uuid
        card.lock()
        assert card.namespace is None


def test_a_wrong_passphrase_changes_nothing(host):
    host.format()
    host.card.opcodes.clear()
    result = host.run("unlock CARD --key-file key2", code=2)
    assert "wrong passphrase" in result.err
    assert len(result.err.splitlines()) == 2
    assert set(host.card.opcodes) == {0xC2, 0xCA}


def test_a_missing_or_unformatted_ssd_is_no_wrong_passphrase(host):
    assert "not formatted" in host.run("unlock CARD --key-file key", code=4).err
    host.card.has_ssd = False
    for line in ("unlock CARD", "lock CARD", "format CARD -q", "key list CARD", "scrub CARD"):
        assert "no SSD" in host.run(line, code=4).err
    assert host.status()["state"] == "no-ssd"


@pytest.mark.parametrize("line", [b"the key", b"the key\n", b"the key\r\n", b"the key\nmore\n"])
def test_a_passphrase_is_one_line_of_stdin(host, line):
    host.format()
    host.run("unlock CARD", stdin=line)


def test_a_terminal_is_asked_twice_for_a_new_passphrase_and_thrice_for_an_old_one(host):
    host.run("format CARD", typed=b"YES\none\nother\n", code=2)
    host.run("format CARD", typed="YES\ngrün\ngrün\n".encode())
    host.run("unlock CARD", typed=b"a\nb\nc\n", code=2)
    host.run("unlock CARD", typed="a\nb\ngrün\n".encode())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"the key\n", "ends in a newline"),
        (b"the key\r\n", "Windows"),
        ("the key".encode("utf-8-sig"), "byte order mark"),
        ("the key".encode("utf-16"), "UTF-16"),
        (b"the key ", "space"),
    ],
)
def test_a_key_file_that_an_editor_changed_is_explained(host, content, cause):
    host.format()
    (host.root / "edited").write_bytes(content)
    assert cause in host.run("unlock CARD --key-file edited", code=2).err


@pytest.mark.parametrize(
    "options",
    [
        "--key-file missing",
        "--key-file /dev/null",
        "--key-file /dev/zero",
        "--key-file key --pbkdf-memory 0",
        "--key-file key --pbkdf-memory 5G",
        "--key-file key --pbkdf-force-iterations 0",
        "--key-file key --pbkdf-force-iterations 99999999999",
        "--key-file key --anchor nowhere/anchor",
        "--key-file key --anchor key2",
        "--key-file key --anchor dev",
        "--key-file key --anchor tpm:7",
        "--key-file key --lab-rung 2",
    ],
)
def test_format_with_a_bad_argument_leaves_the_old_volume(host, options):
    host.format()
    host.run(f"format CARD --batch-mode {options}", code=1)
    host.cycle()
    assert (host.root / "key2").read_text() == "the key2"


@pytest.mark.parametrize(
    ("offset", "magic", "name"),
    [(1080, b"\x53\xef", "ext4"), (0, b"LUKS\xba\xbe", "LUKS"), (0, b"junk", "unknown kind")],
)
def test_format_names_what_it_would_destroy_and_wants_a_yes(host, offset, magic, name):
    write_at(host.image, 0, bytes(offset) + magic)
    for result in (
        host.run("format CARD --key-file key", stdin=b"YES\n", code=1),
        host.run("format CARD --key-file key", typed=b"y\n", code=1),
    ):
        assert all(fact in result.err for fact in (name, "Mock SSD", "SSD-0042", "64 MiB"))
    assert set(host.card.opcodes) == {0xC2, 0xCA}


def test_format_names_an_existing_volume(host):
    host.format()
    assert host.status()["uuid"] in host.run("format CARD --key-file key", code=1).err


def test_text_from_the_ssd_cannot_drive_the_terminal(host):
    host.card.model = b"\x1b]0;title\x07\nState: fine"
    text = host.run("status CARD").out + host.run("format CARD", code=1).err
    assert "\x1b" not in text
    assert "\nState: fine" not in text


@pytest.mark.parametrize(
    ("atomic", "offers", "option", "said", "journal"),
    [
        (True, False, "", "need no journal", False),
        (False, True, "", "from 512-byte to 4096-byte", False),
        (False, False, "", "written twice", True),
        (False, False, "--assume-atomic-writes", "as you asked", False),
    ],
)
def test_format_says_how_it_keeps_blocks_from_tearing(host, atomic, offers, option, said, journal):
    host.card.atomic, host.card.offers_large_sectors = atomic, offers
    assert said in host.format(option).err
    assert host.status()["journal"] is journal
    host.run("unlock CARD -d key")
    assert host.status()["journal"] is journal


def test_format_switches_no_sectors_before_it_is_confirmed(host):
    host.card.offers_large_sectors = True
    host.run("format CARD -d key", typed=b"no\n", code=1)
    assert host.card.sector_size == 512


def test_format_refuses_a_tiny_ssd(host):
    blank_image(host.image, (32 << 20) - 512)
    assert "32 MiB" in host.run("format CARD -q --key-file key", code=4).err


@pytest.mark.parametrize("tears", [False, True])
def test_a_format_cut_short_never_leaves_a_broken_volume(host, tears):
    for steps in itertools.count():
        host.format("--anchor anchor")
        was_cut = host.cut_short("format CARD -q -d key2 --anchor anchor", steps, tears=tears)
        codes = [host.cycle(f"-d {key} --anchor anchor", code=None).code for key in ("key", "key2")]
        assert codes in ([0, 2], [4, 4], [2, 0])
        if not was_cut:
            break
    assert (steps, codes) == (13, [2, 0])


@pytest.mark.parametrize(("block", "name"), [(0, "A"), (1024, "B"), (16320, "C")])
def test_a_damaged_header_copy_is_reported_and_repaired(host, block, name):
    host.format()
    good = read_at(host.image, block)
    write_at(host.image, block, bytes(4096))
    assert host.status()["header"]["copies"][name] == "damaged"
    assert f"header copy {name} is damaged" in host.run("status CARD").out
    assert "repaired" in host.cycle().err
    assert read_at(host.image, block) == good


def test_three_damaged_header_copies_are_no_wrong_passphrase(host):
    host.format()
    for block in (0, 1024, 16320):
        write_at(host.image, block, read_at(host.image, block)[:200] + b"damage")
    assert "damaged" in host.run("unlock CARD --key-file key", code=4).err


def test_a_newer_format_is_refused_by_name(host):
    host.format()
    for block in (0, 1024, 16320):
        write_at(host.image, block, b"DSHIELD\0\x03")
    for line in ("unlock CARD -d key", "image verify ssd.img -d key"):
        assert "format version 3" in host.run(line, code=4).err


def test_a_copy_cut_short_is_refused_with_both_sizes(host):
    host.format()
    with host.image.open("r+b") as file:
        file.truncate(48 << 20)
    for line in ("unlock CARD -d key", "image verify ssd.img -d key"):
        message = host.run(line, code=4).err
        assert str(64 << 20) in message
        assert str(48 << 20) in message


def test_an_unlock_after_a_crash_says_so(host):
    host.format()
    assert "crash" not in host.run("unlock CARD -d key").err
    host.reboot()
    assert "powered on" in host.status()["reason"]
    assert "crash" in host.run("unlock CARD -d key").err


def test_a_long_replay_shows_its_progress(host, monkeypatch):
    def slowly(*arguments, recover=host.card._recover):
        host.card.replay_progress = (3, 8)
        assert seen.wait(60)
        return recover(*arguments)

    host.format()
    seen, reports = threading.Event(), []
    monkeypatch.setattr(host.card, "_recover", slowly)
    monkeypatch.setattr(replay, "_POLL_S", 0.001)
    with dshield.Card("01:00.0") as card:
        card.unlock(b"the key", progress=lambda *report: reports.append(report) or seen.set())
    assert (reports[0], reports[-1]) == ((3, 8), (8, 8))


@pytest.mark.parametrize(
    ("damage", "said"), [((6, 77), "log block 77"), ((2, 3), "block 49152 on")]
)
def test_worse_damage_is_named_and_opens_only_on_request(host, damage, said):
    host.format()
    host.card.damage = damage
    message = host.run("unlock CARD -d key", code=6).err
    assert said in message and "--accept-rollback" in message
    host.run("unlock CARD -d key --accept-rollback")


def test_bad_and_unwritable_blocks_are_counted_and_named(host):
    host.format()
    host.card.bad, host.card.unwritable_blocks = 1, list(range(100, 120))
    assert "100, 101" in host.run("unlock CARD -d key").err
    status, text = host.status(), host.run("status CARD").out
    assert (status["bad_blocks"], status["unwritable_blocks"]) == (1, list(range(100, 116)))
    assert "1 bad block could" in text and "115 and 4 more" in text


def test_a_volume_in_use_is_not_locked(host, monkeypatch):
    host.format()
    host.run("unlock CARD -d key")
    monkeypatch.setattr(namespace, "_SETTLE_S", 0)
    (host.root / "sys/class/block/nvme3n1/holders/md127").mkdir(parents=True)
    for line in ("lock CARD", "format CARD -q -d key", "erase CARD -q"):
        assert "held by md127" in host.run(line, code=5).err
    host.run("lock CARD --force")


def test_lock_names_a_mount_in_a_container_and_one_outside_its_own(host, monkeypatch):
    host.format()
    host.run("unlock CARD -d key")
    monkeypatch.setattr(namespace, "_SETTLE_S", 0)
    monkeypatch.setattr(namespace, "PROC", host.root / "proc")
    for directory in ("sys/class/block/nvme3n1", "sys/fs/ext4/nvme3n1"):
        (host.root / directory).mkdir(parents=True)
    (host.root / "sys/class/block/nvme3n1/dev").write_text("259:3\n")
    assert "ext4 on nvme3n1 is mounted out of sight" in host.run("lock CARD", code=5).err
    for pid, space, number in (("self", 1, "8:1"), ("90", 2, "259:3"), ("100", 2, "259:3")):
        process = host.root / "proc" / pid
        (process / "ns").mkdir(parents=True)
        (process / "ns/mnt").symlink_to(f"mnt:[{space}]")
        (process / "comm").write_text("postgres\n")
        (process / "mountinfo").write_text(f"36 35 {number} / /my\\040db rw - ext4 disk rw\n")
    said = host.run("lock CARD", code=5).err
    assert "in use: mounted on /my db in the mount namespace of postgres (pid 90)\n" in said


def test_too_little_memory_is_said_before_the_kernel_kills(host, monkeypatch):
    host.format("--pbkdf-memory 2M --pbkdf-force-iterations 1")
    monkeypatch.setattr(argon, "available_memory_kib", lambda: 1024)
    assert "2 MiB" in host.run("unlock CARD -d key", code=3).err


@pytest.mark.parametrize(
    ("kib_per_second", "memory_kib", "iterations"),
    [(1e3, 64 << 10, 3), (3 << 17, 256 << 10, 3), (4 << 20, 1 << 20, 8), (1e12, 1 << 20, 32)],
)
def test_default_costs_follow_the_host_between_a_floor_and_a_ceiling(
    monkeypatch, kib_per_second, memory_kib, iterations
):
    monkeypatch.setattr(argon, "_kib_per_second", lambda _: kib_per_second)
    monkeypatch.setattr(argon, "available_memory_kib", lambda: 16 << 20)
    cost = argon.Pbkdf().cost()
    assert (cost.memory_kib, cost.iterations, cost.within_bounds) == (memory_kib, iterations, True)
