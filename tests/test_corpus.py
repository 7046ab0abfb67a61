"""A quick slice of the leak corpus, and an example on a prebuilt library."""

import json
import subprocess
import sys

import pytest
from support import ROOT, check_files

CORPUS = ROOT / "leakage" / "corpus"
TRUTH = json.loads((CORPUS / "truth.json").read_text())["cases"]


def test_the_truth_is_what_its_generator_finds(tmp_path):
    """In the one build that has every kind of leak. All twenty would take minutes."""
    build, output = "gcc -Os", tmp_path / "truth.json"
    options = ["--build", build, "--jobs=1", "--output", output]
    subprocess.run([sys.executable, CORPUS / "oracle/truth.py", *options], check=True)
    assert json.loads(output.read_text())["cases"] == {
        case: {build: builds[build]} if build in builds else {} for case, builds in TRUTH.items()
    }


@pytest.mark.parametrize(("cc", "opt"), [("gcc", "Os"), ("clang-19", "O2")])
def test_every_leak_is_found_and_all_else_is_proved(tmp_path, cc, opt):
    assert set(TRUTH) == {path.name for path in CORPUS.glob("*.c")}
    options = ["--cc", cc, "--opt", opt, "--engine", "prove"]
    checked = check_files(CORPUS, *TRUTH, *options, json_in=tmp_path)
    assert {result["file"] for result in checked.results} == set(TRUTH)
    for result in checked.results:
        kinds = TRUTH[result["file"]].get(f"{cc} -{opt}") if result["target"] == "leaky" else None
        assert result["verdict"] == ("leak" if kinds else "proved"), result
        findings = result["checks"][0]["findings"]
        assert {finding["kind"] for finding in findings} <= set(kinds or ()), result["file"]
        assert all(finding["witness"] for finding in findings)


def test_the_example_on_libsodium(tmp_path):
    """test_docs.py runs the one on BearSSL."""
    arguments = ["libsodium.c", "--cc", "gcc", "--opt", "O2", "--", "-lsodium"]
    checked = check_files(ROOT / "examples", *arguments, json_in=tmp_path)
    assert checked.verdicts() == {"chacha20_poly1305": "proved", "x25519": "proved"}
