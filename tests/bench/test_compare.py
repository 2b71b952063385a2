"""`dshield bench compare`, and the statistics behind it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from dshield.bench import noise, tables
from machine import DSHIELD


def save(path, samples, side="direct", name="job", celsius=40, **setup):
    mean = sum(samples) / len(samples)
    figures = {"bytes_per_s": mean, "iops": mean / 4096, "mean_latency_us": 10}
    figures |= {"samples_bytes_per_s": samples, "temperatures_celsius": [celsius]}
    job = {"name": name, "card": None, "direct": None, "ratio": None, side: figures}
    Path(path).write_text(json.dumps({"source": "measured", "setup": setup, "jobs": [job]}))


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ([100, 110, 90], [95, 105, 85], "within noise"),
        ([100, 101, 99], [95, 96, 94], "slower"),
        ([100, 101, 99], [105, 106, 104], "faster"),
        ([100], [50, 51], "noise unknown"),
    ],
)
def test_a_difference_is_weighed_against_the_spread(bench, a, b, verdict):
    save("a.json", a)
    save("b.json", b)
    assert bench("compare", "a.json", "b.json", "--json").jobs["job"]["verdict"] == verdict


def test_the_margin_is_welchs():
    # Equal variances of 1 and three runs each: four degrees of freedom, where t is 2.776.
    assert noise.margin([1, 2, 3], [5, 6, 7]) == pytest.approx(2.776 * (2 / 3) ** 0.5)


def test_steady_state_needs_five_level_rounds():
    assert noise.is_steady([900, 500, 104, 98, 100, 103, 99])
    assert not noise.is_steady([100] * 4)
    assert not noise.is_steady([108, 104, 100, 96, 92])  # close together, but still falling
    assert not noise.is_steady([100, 100, 130, 100, 100])


def test_unlike_setups_are_flagged_and_their_text_stays_text(bench):
    name = "<script>\x1b[2J"
    save("a.json", [100], name=name, ssd={"model": "X", "firmware": "1"}, card=None)
    ssd, card = {"model": "X", "firmware": "<i>2"}, {"mode": "pro"}
    save("b.json", [97], "card", name, celsius=70, ssd=ssd, card=card)
    words = ("compare", "a.json", "b.json")
    assert bench(*words, "--json").result["unlike"] == [
        {"what": "ssd.firmware", "a": "1", "b": "<i>2"}
    ]
    printed = bench(*words, "--report", "report.html").stdout
    page = Path("report.html").read_text()
    for text in (printed, page):
        assert all(part in text for part in ("0.970", "Unlike set-ups", "70 °C"))
    assert "\x1b" not in printed
    assert "<script>" not in page and "<i>" not in page


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"jobs": [{"name": "job"}]}',
        '{"jobs": [{"name": "job", "card": {"bytes_per_s": "fast"}}]}',
        '{"jobs": [], "format": 2}',
        '{"jobs": []}',
    ],
)
def test_what_is_no_result_is_refused(bench, text):
    save("a.json", [100])
    Path("b.json").write_text(text)
    run = bench("compare", "a.json", "b.json")
    assert run.status == 1
    assert "b.json" in run.stderr


def test_three_results_are_each_set_against_the_first(bench):
    save("a.json", [100, 101, 99], ssd={"model": "X"})
    save("b.json", [50, 51, 49], ssd={"model": "X"})
    save("c.json", [200, 201, 199], ssd={"model": "Y"})
    words = ("compare", "a.json", "b.json", "c.json")
    result = bench(*words, "--json").result
    (job,) = result["jobs"]
    assert (job["ratio"], job["verdict"]) == (job["b"]["ratio"], "slower") == (0.5, "slower")
    assert (job["c"]["ratio"], job["c"]["verdict"]) == (2, "faster")
    assert result["unlike"] == [{"what": "ssd.model", "a": "X", "b": "X", "c": "Y"}]
    printed = bench(*words, "--report", "r.html", "--plot", "r.svg").stdout
    assert all("C direct" in text for text in (printed, Path("r.html").read_text()))
    assert "C: c.json" in Path("r.svg").read_text()


def test_results_saved_by_release_0_1_0_still_compare(bench):
    save("new.json", [660_750_000], name="reads")
    old = [
        Path(__file__).parent / f"results/0.1.0-{kind}.json" for kind in ("simulated", "measured")
    ]
    run = bench("compare", *old, "new.json", "--json", "--report", "r.html", "--plot", "r.png")
    job = run.jobs["reads"]
    assert (job["a"]["side"], job["b"]["side"]) == ("card", "direct")
    assert job["a"]["mean_latency_us"] == pytest.approx(24.2, abs=0.05)
    assert job["c"]["ratio"] == pytest.approx(0.5, abs=1e-4)
    assert job["a"]["p9999_latency_us"] is None and job["b"]["spread"] > 0
    assert run.result["only_in_a"] == ["mixed"]
    assert "1,321.5" in bench("compare", *old).stdout


def test_accented_text_is_escaped_in_an_ascii_locale(bench):
    save("a.json", [100], name="caf\N{LATIN SMALL LETTER E WITH ACUTE}")
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [
        *DSHIELD,
        "bench",
        "compare",
        "a.json",
        "a.json",
        "-o",
        "c.json",
        "--report",
        "r.html",
    ]
    assert b"caf\\xe9" in subprocess.check_output(command, env=env)


def test_a_figure_that_rounds_to_zero_has_no_minus_sign():
    result = json.loads((Path(__file__).parent / "results/0.1.0-simulated.json").read_text())
    result["jobs"][0]["card"]["extra_ssd_traffic"] = -0.0001
    text = "\n".join(line for table in tables.of_result(result) for line in table.lines())
    assert "+0.0%" in text and "-0.0%" not in text
