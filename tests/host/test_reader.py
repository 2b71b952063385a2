"""The offline reader, on volumes written from the specification."""

import os
import random
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from volume_writer import (
    LOST,
    Format1Writer,
    VolumeWriter,
    blank_image,
    flag_entry,
    pattern,
    read_at,
    write_at,
)

from dshield.device.vendor import DamageError, RollbackError
from dshield.errors import DeviceError, IntegrityError, UsageError
from dshield.format.checkpoint import Checkpoint
from dshield.format.layout import Format1Layout
from dshield.image import Content, Layout, VolumeReader, overlay
from dshield.image.drive import Drive

KEY = bytes(range(32))
ZEROS = bytes(4096)


BOTH_FORMATS = pytest.mark.parametrize("kind", [Format1Writer, VolumeWriter])
FORMAT_1 = pytest.mark.parametrize("kind", [Format1Writer])


def new_volume(tmp_path, blocks=32768, kind=VolumeWriter):
    return kind(blank_image(tmp_path / "ssd.img", blocks * 4096), KEY, blocks)


@pytest.fixture
def kind():
    return VolumeWriter


@pytest.fixture
def writer(tmp_path, kind):
    writer = new_volume(tmp_path, kind=kind)
    writer.fill([5, 6, 7, 130, 20000])
    writer.superblock(flags=0)
    return writer


def opened(writer, **options):
    return VolumeReader.open(writer.path, KEY, writer.drive_blocks, **options)


def read(writer, *blocks, **options):
    with opened(writer, **options) as volume:
        return [volume.read_block(block) for block in blocks]


def bad_ranges(writer, **options):
    with opened(writer, **options) as volume:
        return [(bad.first, bad.count, bad.cause) for bad in volume.verify().bad_ranges]


def damage(writer, *blocks):
    for block in blocks:
        write_at(writer.path, block, b"damage")


def fail_reads(monkeypatch, bad):
    def failing(drive, block, count=1, read=Drive.read):
        if block <= bad < block + count:
            raise DeviceError("media error")
        return read(drive, block, count)

    monkeypatch.setattr(Drive, "read", failing)


@given(st.integers(8192, 2**32 - 256))
def test_the_layout_fits_the_drive(blocks):
    old = Format1Layout(blocks), Format1Writer(None, KEY, blocks)
    for layout, writer in (old, (Layout(blocks), VolumeWriter(None, KEY, blocks))):
        assert (layout.data_start, layout.data_blocks) == (writer.data_start, writer.data_blocks)
        assert layout.level_starts == tuple(writer.level_start.values())
        assert layout.data_start + layout.data_blocks <= blocks - 64
    assert layout.log_starts == writer.log_start
    assert layout.log_starts[1] + layout.log_blocks <= blocks - 64


def test_a_mostly_unwritten_512_gib_volume_costs_a_few_reads(tmp_path, monkeypatch):
    writer = new_volume(tmp_path, 1 << 27)
    written = [0, 1 << 26, writer.data_blocks - 1]
    writer.fill(written)
    writer.superblock()
    reads, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *args: reads.append(args) or pread(*args))
    with opened(writer) as volume:
        extents = list(volume.extents())
    assert [(e.first, e.data) for e in extents if e.data] == [(b, pattern(b)) for b in written]
    assert sum(extent.count for extent in extents) == writer.data_blocks
    assert len(reads) == 3 + 2 + 3 * (2 + 2 + 1 + 1)


@BOTH_FORMATS
def test_changed_and_moved_blocks_and_nodes_are_named(writer):
    start = writer.data_start
    write_at(writer.path, start + 6, read_at(writer.path, start + 7))
    write_at(writer.path, writer.node_block(1, 1), b"damage")
    assert bad_ranges(writer) == [(6, 1, "data"), (128, 128, "tree")]
    assert read(writer, 5, 7, 8) == [pattern(5), pattern(7), ZEROS]
    with pytest.raises(IntegrityError):
        read(writer, 6)


@pytest.mark.parametrize("entry", [bytes(32), flag_entry(LOST), flag_entry(6)])
def test_lost_and_malformed_entries_are_errors(writer, entry):
    writer.build_tree({9: entry})
    writer.superblock()
    assert bad_ranges(writer) == [(9, 1, "tree")]


@BOTH_FORMATS
def test_a_write_past_the_horizon_counts_only_if_it_landed(writer):
    landed, lost = writer.store(5, pattern(5, 1)), writer.store(6, pattern(6, 1), lands=False)
    writer.log([(5, landed), (6, lost), (5, writer.store(5, pattern(5, 2), lands=False))])
    assert read(writer, 5, 6) == [pattern(5, 1), pattern(6)]


@BOTH_FORMATS
def test_a_write_below_the_horizon_cannot_be_undone(writer):
    writer.log([(5, writer.store(5, pattern(5, 1), lands=False))])
    writer.log([], horizon=1)
    assert bad_ranges(writer) == [(5, 1, "data")]


@FORMAT_1
def test_the_log_ends_at_a_block_of_another_chain(writer):
    writer.log([(5, 1)])
    writer.chain = bytes(16)
    writer.log([(6, 1)])
    assert read(writer, 5, 6) == [ZEROS, pattern(6)]


@BOTH_FORMATS
def test_a_clean_volume_ignores_its_log(writer):
    writer.superblock(flags=1)
    writer.log([(5, 1)])
    assert read(writer, 5) == [pattern(5)]


@FORMAT_1
def test_writes_and_trims_apply_below_a_lost_node(writer):
    write_at(writer.path, writer.node_block(2, 0), b"damage")
    writer.log([(100, 200), (400, writer.store(400, pattern(400)))])
    assert bad_ranges(writer) == [(0, 100, "tree"), (300, 100, "tree"), (401, 15983, "tree")]
    assert read(writer, 130, 400, 20000) == [ZEROS, pattern(400), pattern(20000)]


@FORMAT_1
def test_a_media_error_spoils_one_block_but_stops_a_format_1_recovery(writer, monkeypatch):
    fail_reads(monkeypatch, writer.data_start + 6)
    assert bad_ranges(writer) == [(6, 1, "data")]
    writer.log([(6, writer.store(6, pattern(6, 1)))])
    with pytest.raises(DeviceError):
        read(writer, 5)


@pytest.mark.parametrize("newer", [0, 1, 2])
def test_the_newest_authentic_superblock_counts(writer, newer):
    places = (32, 1056, writer.drive_blocks - 32)
    writer.build_tree({})
    writer.superblock(generation=2, copies=[newer])
    assert read(writer, 5) == [ZEROS]
    damage(writer, places[newer])
    with opened(writer) as volume:
        assert volume.superblock.generation == 1
        assert volume.damaged_copies == [f"superblock {'ABC'[newer]}"]
    damage(writer, *places)
    with pytest.raises(IntegrityError, match="no superblock"):
        opened(writer)


@FORMAT_1
def test_one_superblock_of_a_migration_outranks_those_of_format_1(writer):
    writer.superblock(generation=9)
    migrated = VolumeWriter(writer.path, KEY, writer.drive_blocks)
    migrated.keep_tree_of(writer)
    migrated.superblock(flags=4, copies=[2])
    migrated.log([(6, 1)])
    assert read(writer, 5, 6, 20000) == [pattern(5), ZEROS, pattern(20000)]


@pytest.mark.parametrize("copy", [0, 1])
def test_one_copy_of_a_node_or_log_block_is_enough(writer, copy, monkeypatch):
    writer.log([(5, 1)])
    writer.log([], horizon=1)
    damage(writer, writer.node_block(3, 0, copy), writer.log_block(0, copy))
    fail_reads(monkeypatch, writer.node_block(2, 1, copy))
    with opened(writer) as volume:
        report = volume.verify()
    assert (report.checked_blocks, report.bad_blocks, len(report.damaged_copies)) == (4, 0, 3)


@pytest.mark.parametrize(("moved_slot", "is_moved"), [(32, True), (0, False)])
def test_a_leaf_lies_in_a_spare_only_in_the_slot_that_moved(writer, moved_slot, is_moved):
    writer.build_tree({130: writer.store(130, pattern(130))}, flags={1: moved_slot | 3 << 16})
    writer.superblock()
    write_at(writer.path, writer.spare_start + 2, read_at(writer.path, writer.node_block(1, 1)))
    damage(writer, writer.node_block(1, 1) if is_moved else writer.spare_start + 2)
    assert read(writer, 130) == [pattern(130)]


def test_a_torn_block_is_read_from_the_journal(writer):
    writer.journal = 127
    entries = [writer.store(b, pattern(b, 1), journal_slot=127 + n) for n, b in enumerate((5, 6))]
    writer.log([(5, entries[0]), (6, entries[1])])
    damage(writer, writer.data_start + 6)
    assert read(writer, 5, 6, 7) == [pattern(5, 1), pattern(6, 1), pattern(7)]


def test_the_log_ends_at_a_gap_that_was_never_durable_or_at_another_unlock(writer):
    writer.log([(5, 1)], copies=[1])
    writer.log([(6, 1)], copies=[])
    writer.log([(7, 1)], durable=1)
    assert read(writer, 5, 6, 7) == [ZEROS, pattern(6), pattern(7)]
    writer.sequence, writer.unlock_id = 1, bytes(16)
    writer.log([(6, 1)])
    assert read(writer, 6) == [pattern(6)]


@pytest.mark.parametrize("gap", [1, 2, 3])
def test_a_gap_in_the_durable_log_is_said_and_skipped_on_request(writer, gap):
    writer.log([(5, 1)])
    for _ in range(gap):
        writer.log([(6, 1)], copies=[])
    writer.log([(7, 1)], durable=1 + gap)
    with pytest.raises(DamageError, match="log block 1 "):
        opened(writer)
    assert read(writer, 5, 6, 7, accept_rollback=True) == [ZEROS, pattern(6), ZEROS]


def test_the_superblock_too_shows_what_was_durable(writer):
    writer.superblock(flags=0, durable=1)
    with pytest.raises(DamageError, match="log block 0 "):
        opened(writer)


def test_a_lost_inner_node_stops_only_a_recovery_that_needs_it(writer):
    damage(writer, writer.node_block(2, 0, 0), writer.node_block(2, 0, 1))
    assert bad_ranges(writer) == [(0, 16384, "tree")]
    writer.log([(400, writer.store(400, pattern(400)))])
    with pytest.raises(DamageError, match="node 0 of level 2"):
        opened(writer)
    assert bad_ranges(writer, accept_rollback=True) == [(0, 400, "tree"), (401, 15983, "tree")]
    writer.log([(0, 16384)])
    assert bad_ranges(writer) == []
    damage(writer, writer.node_block(3, 0, 0), writer.node_block(3, 0, 1))
    with pytest.raises(DamageError, match="level 3"):
        opened(writer)


def test_an_anchor_makes_records_final_and_the_log_must_reach_it(writer):
    writer.log([(5, writer.store(5, pattern(5, 1), lands=False))])
    assert bad_ranges(writer) == []
    assert bad_ranges(writer, anchor=Checkpoint(writer.unlock_id, 1, False)) == [(5, 1, "data")]
    with pytest.raises(RollbackError):
        opened(writer, anchor=Checkpoint(writer.unlock_id, 2, False))


@pytest.mark.parametrize("flags", [0, 1])
def test_an_anchor_of_an_earlier_unlock_must_be_in_the_history(writer, flags):
    writer.history = [(b"b" * 16, 9), (b"a" * 16, 4)]
    writer.superblock(flags=flags)
    assert read(writer, 5, anchor=Checkpoint(b"a" * 16, 4, True)) == [pattern(5)]
    for name, place in ((b"a" * 16, 5), (b"c" * 16, 1), (bytes(16), 0), (writer.unlock_id, 1)):
        with pytest.raises(RollbackError):
            opened(writer, anchor=Checkpoint(name, place, True))


def test_a_newer_superblock_version_is_refused_by_name(writer):
    writer.superblock(version=3)
    with pytest.raises(DeviceError, match="version 3"):
        opened(writer)


@pytest.mark.parametrize("record", [(2**32 - 1, 1), (0, 2**32 - 1), (40000, bytes(32))])
@BOTH_FORMATS
def test_a_record_outside_the_volume_is_refused(writer, record):
    writer.log([record])
    with pytest.raises(IntegrityError, match="log block 0"):
        opened(writer)


@pytest.mark.parametrize("seed", range(25))
@BOTH_FORMATS
def test_random_crashed_histories_match_a_model(tmp_path, seed, kind, monkeypatch):
    # So that even these few records go through the index's file.
    monkeypatch.setattr(overlay, "_HELD_RECORDS", 3)
    monkeypatch.setattr(overlay, "_CHUNK_SIZE", 2 * overlay.RECORD.size)
    rng, writer = random.Random(seed), new_volume(tmp_path, kind=kind)
    places = [0, *range(120, 140), *range(16380, 16390), writer.data_blocks - 1]
    model = {block: pattern(block) for block in rng.sample(places, 12)}
    writer.fill(model)
    writer.sequence = first = rng.choice([0, 1020, 2**40])
    writer.superblock(flags=0)
    durable = rng.randrange(8)
    for number in range(8):
        records = []
        for _ in range(rng.randrange(8)):
            block, data = rng.choice(places), rng.randbytes(4096)
            if rng.random() < 0.15:
                count = min(rng.choice([1, 5, 300, 20000]), writer.data_blocks - block)
                model = {at: kept for at, kept in model.items() if not 0 <= at - block < count}
                records.append((block, count))
            else:
                lands = number < durable or rng.random() < 0.5
                model |= {block: data} if lands else {}
                records.append((block, writer.store(block, data, lands=lands)))
        writer.log(records, horizon=first + min(number, durable))
    found, position = {}, 0
    with opened(writer) as volume:
        for extent in volume.extents():
            assert (extent.first, extent.kind is Content.BAD) == (position, False)
            position += extent.count
            for at in range(0, len(extent.data), 4096):
                found[extent.first + at // 4096] = extent.data[at : at + 4096]
    assert (found, position) == (model, writer.data_blocks)
    assert read(writer, *places) == [model.get(block, ZEROS) for block in places]


def test_a_long_log_is_not_held_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(overlay, "_HELD_RECORDS", 1000)
    writer, rng = new_volume(tmp_path, 1 << 18), random.Random(1)
    writer.superblock(flags=0)
    for number in range(600):
        blocks = rng.sample(range(1, writer.data_blocks), 166)
        writer.log([(block, bytes(32)) for block in blocks], horizon=number)
    writer.log([(1, writer.data_blocks - 1), (7, writer.store(7, pattern(7)))], horizon=600)
    tracemalloc.start()
    with opened(writer) as volume:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (volume.replayed_records, volume.read_block(7)) == (99602, pattern(7))
    assert peak < 99602 * 4


def test_an_index_with_no_room_names_the_way_out(writer, monkeypatch):
    monkeypatch.setattr(overlay, "_HELD_RECORDS", 1)
    monkeypatch.setenv("TMPDIR", str(writer.path.parent / "missing"))
    writer.log([(5, 1)])
    with pytest.raises(UsageError, match="index in") as failure:
        opened(writer)
    assert "TMPDIR" in failure.value.hint
