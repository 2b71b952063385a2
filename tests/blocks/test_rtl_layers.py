"""The RTL's folders use only those below them, and what a block keeps to itself stays there."""

import re
import shutil

import pytest

from rtl_sources import RTL

# Lowest first. docs/architecture.md has the same order.
LAYERS = [
    "common",
    "dram",
    "dma",
    "host",
    "buffer",
    "ssd",
    "crypto",
    "secure_memory",
    "meta",
    "observe diagnostics",
    "write read",
    "cpu",
    ".",
    "shell",
]
HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer.split()}
# Who alone may use each of these.
PRIVATE = {
    r"ds_gcm_\w*pkg|aes_ctr|mac": "crypto/",
    r"ds_tree_pkg|ds_tree|ds_log|ds_cache_\w*pkg|meta_cache|log_record_t|log_header_t": "meta/",
    r"ds_control_regs\w*": "cpu/",
    # Firmware's stores of the key pass from its bus to the crypto block, and nowhere else.
    r"key_store\w*": ("crypto/", "cpu/", "ds_core.sv", "ds_engine.sv"),
    r"checkpoint_r\w+_t|meta_control_t": ("meta/", "cpu/"),
}


def violations(rtl):
    code = {
        path.relative_to(rtl): re.sub(r"//.*", "", path.read_text()) for path in rtl.rglob("*.sv")
    }
    height = {path: HEIGHT[path.parts[0] if path.parent.name else "."] for path in code}
    for path, text in code.items():
        words = set(re.findall(r"\w+", text))
        for used in code:
            if used.stem in words and height[used] > height[path]:
                yield f"{path} uses {used}, above it"
        for names, homes in PRIVATE.items():
            for word in words:
                if re.fullmatch(names, word) and not str(path).startswith(homes):
                    yield f"{path} uses {word}"


def test_each_folder_keeps_to_its_place():
    assert list(violations(RTL)) == []


@pytest.mark.parametrize(
    ("name", "line", "complaint"),
    [
        ("ssd/ds_ssd_host.sv", "import ds_meta_pkg::*;", "uses meta/ds_meta_pkg.sv, above it"),
        ("read/ds_read_path.sv", "import ds_tree_pkg::*;", "uses ds_tree_pkg"),
        ("meta/log/ds_log.sv", "ds_gcm_pkg::key_t key;", "uses ds_gcm_pkg"),
        ("write/ds_write_ring.sv", "key_store_t copy;", "uses key_store_t"),
    ],
)
def test_a_reach_across_is_found(tmp_path, name, line, complaint):
    rtl = shutil.copytree(RTL, tmp_path / "rtl")
    (rtl / name).write_text((rtl / name).read_text() + line)
    assert list(violations(rtl)) == [f"{name} {complaint}"]
