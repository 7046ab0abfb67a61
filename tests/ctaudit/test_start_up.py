"""A short proof is mostly start-up, so it may load only what it uses."""

import re
import subprocess
import sys

from support import check_files

SLOW_TO_LOAD = {"bitwuzla", "capstone", "jinja2", "matplotlib", "numpy", "pyvex", "rich", "tomlkit"}


def test_a_proof_of_known_code_loads_no_slow_library(tmp_path, monkeypatch):
    # In the shared cache, another test could hold the lock on the stored bytecode.
    monkeypatch.setenv("CTAUDIT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "f.c").write_text("int f(const char *a, const char *b) { return *a ^ *b; }")
    arguments = "f.c", "--call=f(secret[1], public[1])", "--engine=prove", "--cc=gcc", "--opt=O2"
    assert check_files(tmp_path, *arguments).verdicts() == {"f": "proved"}

    # With another seed, the earlier answer is not reused.
    command = [sys.executable, "-Ximporttime", "-m", "ctaudit", "check", *arguments, "--seed=2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "passed: 1 proved\n"
    loaded = set(re.findall(r"(?m)\| +(\w+)[\w.]*$", done.stderr))
    assert "ctaudit" in loaded
    assert not loaded & SLOW_TO_LOAD
