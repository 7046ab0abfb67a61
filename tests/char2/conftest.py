import io
import json
import os
import sys

import pytest
from support import ROOT

from char2 import cli

os.environ.setdefault("CHAR2_CACHE", str(ROOT / "build" / "test-cache" / "char2"))


@pytest.fixture
def char2(monkeypatch, capsys):
    """Run the command, and return its status, output and errors."""

    def run(*arguments, stdin=""):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        monkeypatch.setattr(sys, "argv", ["char2", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def char2_json(char2):
    """Run a command that must succeed, and return its JSON."""

    def run(*arguments, stdin=""):
        status, out, err = char2(*arguments, "--json", stdin=stdin)
        assert (status, err) == (0, "")
        document = json.loads(out)
        assert document["schema"] == 1
        return document

    return run
