"""Each signal that is declared as a key is kept out of waveforms. test_waves.py searches one."""

import re
from fnmatch import fnmatch

from rtl_sources import RTL

DECLARATION = re.compile(r"\b(?:key_t|key_req_t|key_store_t|round_keys_t) +(\w+(?:, \w+)*)")


def test_no_key_signal_is_traced():
    rules = (RTL.parent / "sim/waves.vlt").read_text()
    files, scopes = (re.findall(f'tracing_off -{kind} "(.*)"', rules) for kind in ("file", "scope"))
    keys = [
        f"{path.stem}.{name}"
        for path in RTL.rglob("*.sv")
        if not path.stem.endswith("_pkg") and not any(fnmatch(path, rule) for rule in files)
        for names in DECLARATION.findall(path.read_text())
        for name in names.split(", ")
    ]
    assert "ds_opener_keys.earlier_key" in keys
    assert [key for key in keys if not any(fnmatch(key, rule) for rule in scopes)] == []
