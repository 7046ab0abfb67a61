"""char2's own leakage suite: complete, and its controls are caught where they really leak."""

import re
import subprocess

import pytest
from support import ROOT, check_files

from ctaudit import config

SUITES = [name for name in config.load_suites(ROOT / "ctaudit.toml") if name.startswith("leakage/")]


@pytest.mark.parametrize("suite", SUITES)
def test_only_var_functions_leak_and_on_their_marked_lines(tmp_path, suite):
    options = ["--suite", suite, "--engine", "taint", "--cc", "gcc", "--opt", "O0", "--inputs", "2"]
    checked = check_files(ROOT, *options, json_in=tmp_path)
    assert checked.status == 0, checked.output
    for result in checked.results:
        leaks_on_purpose = result["target"].partition("/")[0].endswith("_var")
        assert result["verdict"] == ("leak" if leaks_on_purpose else "clean"), result["target"]
        for finding in result["checks"][0]["findings"]:
            assert f"LEAK: {finding['kind']}" in finding["source"], finding
