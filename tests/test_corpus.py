"""A quick slice of the leak corpus, and the examples on other people's libraries."""

import json

import pytest
from support import ROOT, check_files

CORPUS = ROOT / "leakage" / "corpus"
TRUTH = json.loads((CORPUS / "truth.json").read_text())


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


def test_the_examples(tmp_path):
    arguments = [
        "libsodium.c",
        "bearssl.c",
        "--cc",
        "gcc",
        "--opt",
        "O2",
        "--",
        "-lsodium",
        "-lbearssl",
    ]
    checked = check_files(ROOT / "examples", *arguments, json_in=tmp_path)
    assert checked.verdicts() == {
        "chacha20_poly1305": "proved",
        "x25519": "proved",
        "aes_big": "leak",
        "aes_ct64": "proved",
    }
    assert "br_aes_big_encrypt" in {f["function"] for f in checked.findings("aes_big", "prove")}
