"""`dshield attack`: its outcomes, its narration and its report."""

import base64
import io
import json
import random
import re
from html.parser import HTMLParser

import pytest
from PIL import Image

from dshield.attack import estimate, picture, protections, run
from dshield.attack.secret import Secret, carve_picture
from dshield.attack.target import Target
from dshield.cli import main
from dshield.errors import SimulatorError

NAMES = ["snoop", "theft", "tamper", "splice", "replay", "rollback", "rogue-dma", "double-fetch"]
NAMES += ["dram-snoop", "dram-replay"]
WIDTH, HEIGHT = 301, 77  # Not a whole number of blocks.


def stopped_by(output, protection):
    rows = ((attack["name"], attack["protections"][protection]) for attack in output["attacks"])
    return [name for name, cell in rows if cell["outcome"] == "stopped"]


def test_each_attack_works_on_a_plain_drive_and_not_through_the_card(full_run):
    outcomes = [(a["name"], a["unprotected"], a["protected"]) for a in full_run.json["attacks"]]
    assert outcomes == [(name, "succeeded", "stopped") for name in NAMES]


def test_a_self_encrypting_drive_stops_only_theft(full_run):
    assert stopped_by(full_run.json, "self-encrypting") == ["theft"]


def test_the_note_is_in_the_raw_files_only_where_the_table_says(full_run):
    files = [path for path in full_run.kept.glob("*/*") if path.suffix in (".img", ".pcapng")]
    holders = {
        str(path.relative_to(full_run.kept))
        for path in files
        if full_run.text.encode() in path.read_bytes()
    }
    links = {"plain/ssd-link.pcapng", "self-encrypting/ssd-link.pcapng", "card/host-link.pcapng"}
    assert holders == {"plain/ssd.img", *links}


def test_what_still_leaks_is_shown(full_run):
    leaks = {leak["name"]: leak["evidence"] for leak in full_run.json["leaks"] if leak["leaked"]}
    assert "37 blocks written, from 128 to 164" in leaks["access-pattern"]
    assert "and the key" in leaks["host-link"]
    assert "balance 5000" in leaks["rollback-without-anchor"]


def test_a_card_that_protects_nothing_fails_the_run(monkeypatch, capsys):
    monkeypatch.setitem(vars(protections.CARD), "options", ("--protection", "none"))
    assert main(["attack", "--json", "theft", "tamper", "splice", "rogue-dma", "dram-replay"]) == 6
    assert {a["protected"] for a in json.loads(capsys.readouterr().out)["attacks"]} == {"succeeded"}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def pictures(self):
        files = (base64.b64decode(link.partition(",")[2]) for link in self.links)
        return [Image.open(io.BytesIO(file)).tobytes() for file in files]


def test_the_report_is_one_file_in_which_text_stays_text(full_run):
    page = Page(full_run.report)
    assert "script" not in page.tags
    assert "<script>alert(1)</script> \\x1b[2J" in page.text
    assert all(link.startswith("data:image/png") for link in page.links)
    assert "lba 128+32" in page.text


def test_the_picture_is_rebuilt_without_the_card_and_noise_with_it(full_run):
    written, plain, self_encrypting, card = Page(full_run.report).pictures()
    assert written == plain == self_encrypting == picture.draw_default().pixels
    assert len(set(card)) == 256
    assert sum(a == b for a, b in zip(written, card, strict=True)) < len(card) / 200


def test_the_narration_pauses_and_takes_the_audiences_picture(tmp_path, monkeypatch, capsys):
    pixels = random.Random(1).randbytes(3 * WIDTH * HEIGHT)
    Image.frombytes("RGB", (WIDTH, HEIGHT), pixels).save(tmp_path / "own.png")
    keyboard = io.TextIOWrapper(io.BytesIO(b"\n\nleft over"))
    monkeypatch.setattr("sys.stdin", keyboard)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    files = [f"--picture={tmp_path}/own.png", f"--report={tmp_path}/report.html"]
    assert main(["attack", "snoop", "--pause", "--text", "[red]\x1b[2Jnoon", *files]) == 0
    shown = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)
    assert "[red]\\x1b[2Jnoon" in shown and "\x1b" not in shown and "▀" in shown
    assert keyboard.read() == "left over"
    assert Page(tmp_path / "report.html").pictures()[1] == pixels


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sniff"], "no demo 'sniff'"),
        (["--text", ""], "0 bytes"),
        (["--text", "x" * 4001], "4001 bytes"),
        (["--picture", __file__], "not a picture"),
        (["--picture", "missing.png"], "No such file"),
        (["--picture", "huge.ppm"], "too large"),
        (["--picture-size", "640x480"], "Add --picture"),
        (["--report", "missing/report.html"], "cannot write"),
        (["--keep", "."], "not empty"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "huge.ppm").write_bytes(b"P6 60000 60000 255\n")
    assert main(["attack", *words]) == 1
    result = capsys.readouterr()
    assert message in result.err
    assert result.out == ""


def test_a_failed_assertion_of_the_rtl_is_reported(tmp_path):
    class Asserting(Target):
        def _command(self, _directory):
            return ["echo", "[0] %Error: Assertion failed in u_core"]

    target = Asserting(protections.PLAIN, tmp_path / "drive")
    with pytest.raises(SimulatorError, match=r"plain drive failed: .* Assertion failed in u_core"):
        target.ask("lock")
    target.close()


@pytest.mark.slow
def test_each_rung_stops_what_it_adds(capsys):
    assert main(["attack", "--ladder", "--json"]) == 0
    output = json.loads(capsys.readouterr().out)
    assert stopped_by(output, "relay") == ["rogue-dma"]
    assert stopped_by(output, "encryption") == ["snoop", "theft", "rogue-dma"]
    assert set(NAMES[:8]) - set(stopped_by(output, "authentication")) == {"replay", "rollback"}
    assert stopped_by(output, "replay-protection") == NAMES[:8]
    assert stopped_by(output, "crash-safety") == NAMES


@pytest.mark.slow
def test_dm_integrity_stops_changes_but_not_old_blocks(capsys):
    assert main(["attack", "--dm-crypt", "--json"]) == 0
    output = json.loads(capsys.readouterr().out)
    assert stopped_by(output, "dm-crypt") == ["snoop", "theft"]
    assert stopped_by(output, "dm-integrity") == ["snoop", "theft", "tamper", "splice"]
    cells = {attack["name"]: attack["protections"]["dm-integrity"] for attack in output["attacks"]}
    assert "EILSEQ" in cells["tamper"]["evidence"]
    assert "balance 5000" in cells["replay"]["evidence"]
    assert cells["rogue-dma"]["outcome"] == "n/a"


@pytest.mark.parametrize("name", ["grey.png", "grey.pgm"])
def test_a_picture_in_16_bit_grey_keeps_its_shades(tmp_path, name):
    shades = [column * 256 // WIDTH for _ in range(HEIGHT) for column in range(WIDTH)]
    levels = b"".join((257 * shade).to_bytes(2, "little") for shade in shades)
    Image.frombytes("I;16", (WIDTH, HEIGHT), levels).save(tmp_path / name)
    assert list(picture.load(tmp_path / name).pixels[::3]) == shades


@pytest.mark.parametrize(
    ("size", "frame", "expected"),
    [
        ((1920, 1080), picture.LARGEST, (1920, 1080)),
        ((3, 2), picture.LARGEST, (3, 2)),
        ((2400, 1200), picture.LARGEST, (1920, 960)),
        ((1200, 1600), picture.LARGEST, (810, 1080)),
        ((1, 5000), picture.LARGEST, (1, 1080)),
        ((1920, 1080), (640, 480), (640, 360)),
    ],
)
def test_a_picture_keeps_its_size_or_else_its_shape(tmp_path, size, frame, expected):
    Image.new("RGB", size, "red").save(tmp_path / "own.jpg")
    loaded = picture.load(tmp_path / "own.jpg", frame)
    assert loaded.size == expected
    content = Secret(b"note", loaded).content
    blocks = {at // 4096: content[at : at + 4096] for at in range(0, len(content), 4096)}
    assert carve_picture(blocks, expected) == loaded


def test_the_estimate_follows_the_pixels_the_demos_and_the_drives():
    def seconds(side, names, **more):
        square = picture.Picture((side, side), bytes(3 * side * side))
        return estimate.added_seconds(square, run.demos_named(names), protections.chosen(**more))

    assert seconds(1000, ["snoop"]) == pytest.approx(4 * seconds(500, ["snoop"]))
    assert 0 == seconds(500, ["tamper"]) < seconds(500, ["snoop"]) < seconds(500, [])
    assert seconds(500, []) < seconds(500, [], ladder=True)


@pytest.mark.parametrize("size", ["1921x1080", "0x5", "640", "big"])
def test_a_picture_size_out_of_range_is_refused(size, capsys):
    assert main(["attack", "--picture", "own.png", "--picture-size", size]) == 1
    assert "1x1 to 1920x1080" in capsys.readouterr().err


@pytest.mark.slow
def test_the_largest_picture_goes_through_every_demo(tmp_path, capsys):
    pixels = random.Random(2).randbytes(3 * 1920 * 1080)
    Image.frombytes("RGB", (1920, 1080), pixels).save(tmp_path / "own.bmp")
    files = [f"--picture={tmp_path}/own.bmp", f"--report={tmp_path}/report.html"]
    assert main(["attack", "--json", *files]) == 0
    assert "1920 x 1080 adds about" in capsys.readouterr().err
    _, plain, _, card = Page(tmp_path / "report.html").pictures()
    assert plain == pixels != card
