"""A key command's exit code tells which keys work, whatever fails under it."""

import errno
import os
import sys
from pathlib import Path

import pytest

from dshield.errors import UsageError
from dshield.volume.anchor_file import FileAnchor

# What each leaves working, of key, key2 and key3.
COMMANDS = {
    "key add CARD -d key --new-key-file key3": [True, True, True],
    "key change CARD -d key --new-key-file key3": [False, True, True],
    "key remove CARD -d key": [False, True, False],
}
UNCHANGED = [True, True, False]


@pytest.fixture
def keyed(host):
    host.format("--anchor anchor")
    host.run("key add CARD -d key --new-key-file key2 --anchor anchor")
    return host


def working(host):
    keys = ("key", "key2", "key3")
    return [host.run(f"key list CARD -d {key}", code=None).code == 0 for key in keys]


def fill_the_disk(monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", refuse)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_header_that_cannot_be_written_changes_nothing(keyed, command):
    keyed.card.unwritable = {0, 1, 2}
    assert "no key was changed" in keyed.run(command, code=4).err
    assert working(keyed) == UNCHANGED


@pytest.mark.parametrize("copies", [{0}, {1, 2}])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_change_that_reached_one_copy_succeeds_and_warns(keyed, command, copies):
    keyed.card.unwritable = copies
    assert "not up to date" in keyed.run(command).err
    assert working(keyed) == COMMANDS[command]


@pytest.mark.parametrize("parts", [{0}, {1}, {0, 1}], ids=["header", "key list", "both"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_write_that_lands_though_it_fails_is_told_rightly(keyed, command, parts):
    card = keyed.card
    card.unwritable, card.unwritable_parts, card.fails_after_writing = {0, 1}, parts, True
    holds = parts == ({0} if command.startswith("key add") else {1})
    said = keyed.run(command, code=0 if holds else 4).err
    assert ("not up to date" if holds else "no key was changed") in said
    assert working(keyed) == (COMMANDS[command] if holds else UNCHANGED)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_under_the_anchor_changes_nothing(keyed, command, monkeypatch):
    fill_the_disk(monkeypatch)
    assert "No space" in keyed.run(f"{command} --anchor anchor", code=1).err
    assert working(keyed) == UNCHANGED


@pytest.mark.parametrize("command", COMMANDS)
def test_an_anchor_that_fails_after_the_change_is_a_warning(keyed, command, monkeypatch):
    def refuse(*_):
        raise UsageError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(FileAnchor, "save", refuse)
        assert "the disk is full" in keyed.run(f"{command} --anchor anchor").err
    assert working(keyed) == COMMANDS[command]
    keyed.cycle("-d key2 --anchor anchor")


def test_format_keeps_the_old_volume_if_the_anchor_has_no_room(keyed, monkeypatch):
    fill_the_disk(monkeypatch)
    keyed.run("format CARD -q -d key3 --anchor new.anchor", code=1)
    assert working(keyed) == UNCHANGED


def test_a_recovery_key_that_cannot_be_shown_gets_no_slot(keyed, monkeypatch):
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        keyed.run("key add CARD -d key --recovery", code=1)
    assert len(keyed.run("key list CARD --json").json["slots"]) == 2
