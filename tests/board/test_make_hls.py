"""`make hls`, with a stand-in for Vitis."""

import subprocess

import pytest
from board_files import HW, ROOT, hls_report

KERNELS = ("aes_ctr", "mac", "meta_cache")
GOOD = hls_report(1, 3.1)


@pytest.fixture
def make_hls(tmp_path, install):
    """Returns the result, and each (kernel, step) that Vitis was asked for."""
    body = f"""
        kernel=${{PWD##*/}} step=$3
        echo "$kernel $step" >>{tmp_path}/calls
        for file in $(sed -n 's/^[a-z]*[.]file=//p' "$5"); do test -f "$file"; done
        for gen in $(sed -n 's/^[a-z]*[.]cflags=-I//p' "$5"); do test -f "$gen/ds_params.h"; done
        if [ $step = --cosim ]; then sleep 600; fi
        if [ $step = --compile ] && [ -s {tmp_path}/report ]; then
            mkdir -p "$7/hls/syn/report"
            cp {tmp_path}/report "$7/hls/syn/report/${{kernel}}_csynth.xml"
        fi
    """
    install("v++", body)
    install("vitis-run", body)
    # The kernels' configurations name this folder for their parameters.
    subprocess.run(["make", "-s", "-C", HW, f"BUILD={ROOT}/build/hls", "gen"], check=True)

    def make(report, *variables):
        (tmp_path / "report").write_text(report)
        (tmp_path / "calls").write_text("")
        command = ["make", "-s", "-C", HW, "KERNELS=hls", f"BUILD={tmp_path}/hls", "hls"]
        command += [f"GEN={ROOT}/build/hls/gen", *variables]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        return done, [tuple(line.split()) for line in (tmp_path / "calls").read_text().splitlines()]

    return make


def test_each_kernel_goes_through_vitis_with_files_that_exist(make_hls):
    done, calls = make_hls(GOOD)
    assert done.returncode == 0, done.stderr
    assert calls == [(k, step) for k in KERNELS for step in ("--csim", "--compile", "--package")]

    done, calls = make_hls("")
    assert "aes_ctr has no readable report" in done.stderr


@pytest.mark.parametrize(
    ("report", "message"),
    [
        (hls_report(2, 3.1), "aes_ctr's interval is 2, and must be at most 1"),
        (hls_report("undef", 3.1), "aes_ctr's interval is undef"),
        (hls_report(1, 4.02), "aes_ctr's clock period in ns is 4.02"),
        ("<profile/>", "aes_ctr's interval is not given"),
    ],
    ids=["interval", "open interval", "clock", "no figures"],
)
def test_a_kernel_that_misses_is_not_exported(make_hls, report, message):
    done, calls = make_hls(report)
    assert done.returncode != 0
    assert message in done.stderr
    assert calls[-1] == ("aes_ctr", "--compile")


def test_a_co_simulation_that_never_ends_is_stopped(make_hls):
    done, calls = make_hls(GOOD, "HLS_STEPS=cosim package", "HLS_TIMEOUT=3")
    assert done.returncode != 0
    assert calls == [("aes_ctr", "--compile"), ("aes_ctr", "--cosim")]


def test_a_mistyped_step_is_named(make_hls):
    done, calls = make_hls(GOOD, "HLS_STEPS=csim cosmi")
    assert "not cosmi" in done.stderr
    assert calls == []
