"""The engine and the format of docs/architecture.md work once they are listed, and nothing else."""

import json
import re
import subprocess
import sys

from support import PRELUDE, ROOT, ctaudit, keyed

LISTING = """
from ctaudit.engines import ENGINES, Listing
from ctaudit.report.formats import FORMATS, Format

ENGINES["hopeful"] = Listing("__main__:Hopeful", "runs the target and hopes")
FORMATS["plain"] = Format(render, "Write one line for each result.")

from ctaudit.__main__ import main

main()
"""


def test_an_engine_and_a_format_are_each_added_in_one_place(tmp_path):
    page = (ROOT / "docs/architecture.md").read_text()
    script = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)) + LISTING
    (tmp_path / "harness.c").write_text(PRELUDE + keyed("t", "CT_RUN(out[0] = key[0])"))
    options = "--engine=hopeful", "--cc=gcc", "--opt=O2", "--plain=out.txt", "--json=out.json"
    command = [sys.executable, "-c", script, "check", "harness.c", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "hopeful missed its built-in control" in done.stdout
    assert (tmp_path / "out.txt").read_text() == "unknown t\n"
    (result,) = json.loads((tmp_path / "out.json").read_text())["results"]
    assert result["checks"][0]["decides"] == "constant time"

    # Even a ctaudit that lacks the engine can describe it.
    ctaudit(tmp_path, "report", "out.json", "--html=out.html")
    assert "constant time: runs the target and hopes" in (tmp_path / "out.html").read_text()
