"""Fail if Vitis HLS reports that a kernel misses its interval or clock. `make hls` runs this."""

import argparse
import sys
from pathlib import Path
from xml.etree import ElementTree

# The most cycles from one input to the next. The cache is not pipelined, and has no such limit.
INTERVALS = {"aes_ctr": 1, "mac": 1, "meta_cache": None}
PERIOD_NS = 4.0


def misses(kernel: str, build: Path) -> list[str]:
    """A report that is missing, or that leaves a figure open, is a miss too."""
    path = build / kernel / f"hls/syn/report/{kernel}_csynth.xml"
    try:
        report = ElementTree.parse(path)
    except (OSError, ElementTree.ParseError) as error:
        return [f"{kernel} has no readable report at {path}: {error}"]
    found = []
    for what, tag, limit in (
        ("interval", "SummaryOfOverallLatency/Interval-max", INTERVALS[kernel]),
        ("clock period in ns", "SummaryOfTimingAnalysis/EstimatedClockPeriod", PERIOD_NS),
    ):
        text = report.findtext(f"PerformanceEstimates/{tag}", "not given").strip()
        if limit and not (text.replace(".", "", 1).isdecimal() and float(text) <= limit):
            found.append(f"{kernel}'s {what} is {text}, and must be at most {limit}. See {path}.")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", choices=INTERVALS)
    parser.add_argument("build", type=Path)
    options = parser.parse_args()
    if found := misses(options.kernel, options.build):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
