"""Where the board's files are, and copies of them with a fault put in."""

import re
import shutil
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
HW = ROOT / "hw"
BOARDS = sorted(path.parent.name for path in HW.glob("boards/*/board.tcl"))
DEFINES = {0: ["DS_DRAM"], 1: ["DS_HOST"], 2: ["DS_SSD"], 3: ["DS_HOST", "DS_SSD", "DS_DRAM"]}
DEFINES["3 without DRAM"] = ["DS_HOST", "DS_SSD"]
DEFINES["3 with a narrow SSD link"] = [*DEFINES[3], "DS_SSD_X2"]
DEFINES["1 with a narrow link"] = ["DS_HOST", "DS_HOST_X2"]


def replace_once(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1, f"{path.name} has {old!r} {text.count(old)} times"
    path.write_text(text.replace(old, new))


def broken(directory, name, old, new):
    """Return a copy of hw/ in which one file is changed."""
    hw = shutil.copytree(HW, directory / "hw", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "hls", directory / "hls")
    replace_once(hw / name, old, new)
    return hw


def shell_sources(hw):
    common = [hw / f"rtl/common/ds_{name}.sv" for name in ("axi_pkg", "fifo")]
    return common + sorted(hw.glob("rtl/shell/*.sv"), key=lambda path: "_pkg" not in path.name)


def core_ports(hw):
    """Return ds_core without its body, which takes long to elaborate."""
    header = (hw / "rtl/ds_core.sv").read_text().partition("\n);")[0]
    return re.sub(r"import \w+::\*;", "", header) + "\n);\nendmodule\n"


def hls_report(interval, period):
    """Return the part of Vitis HLS's NAME_csynth.xml that says what a kernel reached."""
    return f"""<profile><PerformanceEstimates>
        <SummaryOfTimingAnalysis><EstimatedClockPeriod>{period}</EstimatedClockPeriod>
        </SummaryOfTimingAnalysis>
        <SummaryOfOverallLatency><Interval-max>{interval}</Interval-max></SummaryOfOverallLatency>
        </PerformanceEstimates></profile>"""
