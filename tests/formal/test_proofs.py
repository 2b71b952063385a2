"""Unbounded proofs with SymbiYosys. Each must hold, and must fail once its subject is broken."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from rtl_sources import RTL, packages

HERE = Path(__file__).parent


class Proof(NamedTuple):
    engine: str
    subject: str
    helpers: list[str]
    right: str
    broken: str


PROOFS = {
    "nonce": Proof(
        "smtbmc z3",
        "crypto/ds_keys.sv",
        [],
        "loaded_q <= control_i.load;",
        "if (control_i.load) nonce_o <= seed_q;",
    ),
    "release": Proof(
        "smtbmc z3", "crypto/open/ds_release_gate.sv", ["common/ds_fifo.sv"], "!authentic_q", "1'b0"
    ),
    "window": Proof(
        "smtbmc z3", "ssd/ds_ssd_window.sv", ["common/ds_ram.sv"], " && live_i[tag]", ""
    ),
    "fifo": Proof("abc pdr", "common/ds_fifo.sv", [], "(some_q || !load)", "!load"),
    "axi_target": Proof(
        "abc pdr",
        "common/ds_axi_target.sv",
        ["common/ds_fifo.sv"],
        ".ready_i(req_i.b_ready)",
        ".ready_i(1'b1)",
    ),
    "axi_reader": Proof(
        "abc pdr", "dma/ds_host_reader.sv", ["common/ds_fifo.sv"], "!ar_valid_o && ", ""
    ),
    "axi_writer": Proof(
        "abc pdr",
        "dma/ds_host_writer.sv",
        ["common/ds_fifo.sv"],
        ".ready_i(rsp_i.w_ready)",
        ".ready_i(1'b1)",
    ),
    "axi_lite": Proof("abc pdr", "common/ds_lite_master.sv", [], "rsp_i.w_ready", "rsp_i.aw_ready"),
}


@pytest.fixture(autouse=True)
def solvers_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(sys.executable).parent}")


def verdict(name, subject, directory):
    proof = PROOFS[name]
    (directory / "subject.sv").write_text(subject)
    sources = [
        *packages(),
        *(RTL / path for path in proof.helpers),
        directory / "subject.sv",
        HERE / f"{name}_proof.sv",
    ]
    names = " ".join(path.name for path in sources)
    (directory / "proof.sby").write_text(
        f"[options]\nmode prove\ndepth 6\naigsmt none\ntimeout 300\n[engines]\n{proof.engine}\n"
        f"[script]\nread_slang -j 1 --top {name}_proof {names}\n"
        f"prep -top {name}_proof\n[files]\n" + "".join(f"{path}\n" for path in sources)
    )
    tools = ["--yosys", "yosys", "--abc", "yosys-abc", "--smtbmc", "yosys-smtbmc"]
    log = subprocess.run(
        ["yowasp-sby", *tools, "proof.sby"], cwd=directory, capture_output=True, text=True
    ).stdout
    print(log)
    return re.search(r"DONE \((\w+)", log)[1]


@pytest.mark.parametrize("name", PROOFS)
def test_proof_holds(name, tmp_path):
    assert verdict(name, (RTL / PROOFS[name].subject).read_text(), tmp_path) == "PASS"


@pytest.mark.parametrize("name", PROOFS)
def test_proof_fails_on_a_broken_subject(name, tmp_path):
    proof = PROOFS[name]
    subject = (RTL / proof.subject).read_text()
    assert subject.count(proof.right) == 1
    assert verdict(name, subject.replace(proof.right, proof.broken), tmp_path) == "FAIL"
