"""status, key and header on an image."""

import fcntl

import pytest
from volume_writer import blank_image, read_at, write_at


@pytest.fixture(autouse=True)
def formatted(host):
    host.format()


def test_status_and_key_list_say_what_the_card_says(host):
    through_card, bare = host.status(), host.run("status ssd.img --json").json
    assert bare.keys() == through_card.keys()
    for name in ("state", "uuid", "size_bytes", "format_version", "header"):
        assert bare[name] == through_card[name]
    assert bare["uuid"] in host.run("status ssd.img").out
    assert host.run("key list ssd.img -d key").out == host.run("key list CARD -d key").out


def test_a_key_added_to_an_image_unlocks_the_card(host):
    host.run("key add ssd.img -d key2 --new-key-file key3", code=2)
    host.run("key add ssd.img -d key --new-key-file key2")
    assert "repaired" not in host.cycle("-d key2").err


@pytest.mark.parametrize("proof", ["-q", "-d key"])
def test_a_header_is_saved_from_an_image_and_put_back(host, proof):
    host.run("header backup ssd.img saved")
    host.run("erase CARD -q")
    assert host.run("status ssd.img --json").json["state"] == "unformatted"
    host.run(f"header restore ssd.img saved {proof}")
    assert "repaired" not in host.cycle().err


def test_no_other_file_is_overwritten_unasked(host):
    host.run("header backup ssd.img ssd.img --force", code=1)
    host.run("header backup ssd.img saved")
    other = blank_image(host.root / "other", 64 << 20)
    write_at(other, 0, b"my thesis")
    assert "shows no volume" in host.run("header restore other saved", code=1).err
    assert "another volume" in host.run("header restore other saved -d key -q", code=1).err
    host.run("header restore key2 saved -q", code=4)
    assert read_at(other, 0).startswith(b"my thesis")
    host.cycle()


def test_an_image_that_a_simulator_holds_is_not_changed(host):
    with host.image.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "in use" in host.run("key add ssd.img -d key --new-key-file key2", code=5).err
        host.run("key list ssd.img")
