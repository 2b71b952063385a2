"""The host's half of rollback protection, against the mock card."""

import itertools
import json
import os

import pytest
from volume_writer import write_at

ANCHORED = "--key-file key --anchor anchor"


@pytest.fixture(autouse=True)
def formatted(host):
    host.format("--anchor anchor")


def saved(host):
    return json.loads((host.root / "anchor").read_text())


def test_an_older_copy_is_refused_until_it_is_accepted(host):
    host.snapshot()
    host.cycle(ANCHORED)
    host.snapshot("new.img")
    host.put_back()
    before = saved(host)
    assert "--accept-rollback" in host.run(f"unlock CARD {ANCHORED}", code=6).err
    host.run("image verify ssd.img -d key --anchor anchor", code=6)
    host.run("lock CARD", code=5)
    assert saved(host) == before
    host.cycle(f"{ANCHORED} --accept-rollback")
    host.cycle(ANCHORED)
    host.run("image verify ssd.img -d key --anchor anchor")
    host.put_back("new.img")
    host.run(f"unlock CARD {ANCHORED}", code=6)


def test_the_volume_does_not_open_without_its_anchor(host):
    host.run("unlock CARD -d key", code=6)
    assert "holds none" in host.run("unlock CARD -d key --anchor mistyped", code=6).err
    assert not (host.root / "mistyped").exists()
    host.cycle("-d key --anchor fresh --accept-rollback")
    host.cycle("-d key --anchor fresh")


def test_another_volumes_anchor_is_refused(host):
    host.format()
    assert saved(host)["uuid"] in host.run(f"unlock CARD {ANCHORED}", code=6).err
    assert "is replaced" in host.run(f"format CARD {ANCHORED}", code=1).err


def test_io_starts_only_after_the_anchor_is_saved(host, monkeypatch):
    start, seen = host.card._start, []
    monkeypatch.setattr(host.card, "_start", lambda basic: seen.append(saved(host)) or start(basic))
    host.run(f"unlock CARD {ANCHORED}")
    assert seen[0]["unlock_id"] == host.card.point[0].hex()


def test_refresh_and_lock_move_the_anchor_from_any_directory(host):
    host.run(f"unlock CARD {ANCHORED}")
    os.chdir("dev")
    unlocked = saved(host)
    host.run("anchor refresh")
    assert saved(host)["checkpoint"] == unlocked["checkpoint"] + 1
    host.run("lock CARD")
    assert saved(host)["clean"]
    assert not list((host.root / "run").glob("*.session"))


def test_a_lock_that_could_not_save_the_anchor_can_be_finished(host):
    (host.root / "place").mkdir()
    (host.root / "anchor").rename("place/anchor")
    host.run("unlock CARD -d key --anchor place/anchor")
    (host.root / "place").rename("away")
    assert "anchor was not updated" in host.run("lock CARD", code=1).err
    (host.root / "away").rename("place")
    host.run("lock CARD", code=5)
    assert json.loads((host.root / "place/anchor").read_text())["clean"]


@pytest.mark.parametrize("first_use", [False, True])
def test_no_two_power_cuts_are_mistaken_for_a_rollback(host, first_use):
    for first, second in itertools.product(range(8 if first_use else 4), (1, 2, 3)):
        (host.root / "anchor").unlink()
        host.format("" if first_use else "--anchor anchor")
        host.cut_short(f"unlock CARD {ANCHORED}", first)
        host.cut_short(f"unlock CARD {ANCHORED}", second)
        host.run(f"unlock CARD {ANCHORED}")
        host.cut_short("lock CARD", first % 3)
        host.cycle(ANCHORED)
        host.run("unlock CARD -d key", code=6)


def test_an_interrupted_unlock_can_be_repeated(host):
    host.run(f"unlock CARD {ANCHORED}")
    host.card.state = 3
    host.card._detach()
    assert "interrupted" in host.status()["reason"]
    host.cycle(ANCHORED)


@pytest.mark.parametrize("unlocked", [False, True])
def test_a_removed_key_does_not_return_with_an_old_header(host, unlocked):
    host.run("header backup CARD old")
    if unlocked:
        host.run(f"unlock CARD {ANCHORED}")
        host.run("key change CARD -d key --new-key-file key2 --keep-volume-key")
        host.run("lock CARD")
    else:
        host.run(f"key change CARD {ANCHORED} --new-key-file key2 --keep-volume-key")
    host.run("header backup CARD abandoned")
    host.run("header restore CARD old -q")
    assert "generation 1" in host.run(f"unlock CARD {ANCHORED}", code=6).err
    host.run(f"key add CARD {ANCHORED} --recovery", code=6)
    host.cycle(f"{ANCHORED} --accept-old-header")
    host.cycle(ANCHORED)
    host.run("header restore CARD abandoned -q")
    host.run("unlock CARD -d key2 --anchor anchor", code=6)


def test_a_restored_header_does_not_let_old_data_pass(host):
    host.run("header backup CARD header")
    host.snapshot()
    host.cycle(ANCHORED)
    host.put_back()
    for block in (0, 1024):
        write_at(host.image, block, bytes(4096))
    host.run("header restore CARD header")
    host.run(f"unlock CARD {ANCHORED} --accept-old-header", code=6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_anchor_survives_an_editor(host, encoding):
    path = host.root / "anchor"
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    host.cycle(ANCHORED)


def test_an_anchor_behind_a_link_is_replaced_where_it_lies(host):
    (host.root / "link").symlink_to("anchor")
    before = saved(host)
    host.cycle("-d key --anchor link")
    assert (host.root / "link").is_symlink()
    assert saved(host) != before


def test_an_idle_volume_does_not_wear_out_its_anchor(host):
    host.run(f"unlock CARD {ANCHORED}")
    numbers = []
    for host.card.counter_value in (1, 1, 2):
        host.run("anchor refresh --if-written")
        numbers.append(saved(host)["checkpoint"])
    assert numbers[0] == numbers[1] < numbers[2]


def test_lock_leaves_another_volumes_anchor_alone(host):
    other = saved(host)
    host.format("--anchor anchor")
    host.run(f"unlock CARD {ANCHORED}")
    (host.root / "anchor").write_text(json.dumps(other))
    assert "another volume" in host.run("lock CARD", code=1).err
    assert (saved(host), host.status()["state"]) == (other, "locked")


@pytest.mark.parametrize("command", ["image verify ssd.img", "image export ssd.img plain.img"])
def test_the_offline_reader_wants_the_anchor_as_unlock_does(host, command):
    host.format("--anchor anchor")
    assert "needs its anchor" in host.run(f"{command} -d key", code=6).err
    assert not (host.root / "plain.img").exists()
    host.run(f"{command} -d key --accept-rollback")
