"""Findings as people read them: names, groups, and what a program's proof covered."""

import json
import re
import subprocess

import pytest
from support import PRELUDE, check_files, ctaudit, keyed

ONE_PROOF = ("--engine=prove", "--cc=gcc", "--opt=O2")
FORMATS = ("html", "markdown", "sarif", "junit")
REPORTS = [f"--{name}=report.{name}" for name in FORMATS]
CIPHER = """
namespace cipher {
static volatile unsigned char table[256];
[[gnu::noinline]] int look_up(int x) { return table[x]; }
[[gnu::noinline]] int round(int x) { return look_up(x) + 1; }
[[gnu::noinline]] int whiten(int x) { return x ^ 5; }
}
[[gnu::noinline]] static int nameless(int x) { return cipher::round(x) + 2; }
extern "C" int leak(int x) { return nameless(x) + 3; }
extern "C" int sound(int x) { return cipher::whiten(x) + 3; }
"""


def shown(checked):
    reports = {name: (checked.folder / f"report.{name}").read_text() for name in FORMATS}
    return {"terminal": checked.output, **reports}


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    """The arguments that check a C++ library with no debug information and no local symbols."""
    folder = tmp_path_factory.mktemp("stripped")
    (folder / "cipher.cpp").write_text(CIPHER)
    build = "g++", "-O1", "-shared", "-fPIC", "-s", "cipher.cpp", "-o", "libcipher.so"
    subprocess.run(build, cwd=folder, check=True)
    targets = keyed("leaky", "CT_RUN(leak(key[0]))") + keyed("fine", "CT_RUN(sound(key[0]))")
    (folder / "harness.c").write_text(f"{PRELUDE}int leak(int), sound(int);{targets}")
    return folder, "harness.c", *ONE_PROOF, "--", "-L.", "-lcipher", f"-Wl,-rpath,{folder}"


def test_no_format_shows_a_mangled_or_missing_name(stripped):
    folder, *arguments = stripped
    checked = check_files(folder, *REPORTS, *arguments)
    assert "cipher::whiten(int)" in checked.engine_check("fine")["functions"]
    assert "_ZN" not in json.dumps(checked.document)
    assert None in [frame["function"] for frame in checked.findings("leaky")[0]["stack"]]
    for name, text in shown(checked).items():
        assert "cipher::look_up(int)" in text, name
        assert not re.search(r"_ZN|\bNone\b", text), name


def test_mangled_names_in_stored_files_still_match(stripped):
    folder, *arguments = stripped

    def mangle(path):
        text = path.read_text()
        for plain, name in (("look_up", "_ZN6cipher7look_upEi"), ("round", "_ZN6cipher5roundEi")):
            assert plain in text
            text = text.replace(f"cipher::{plain}(int)", name)
        return text

    check_files(folder, *arguments)
    (folder / "old.json").write_text(mangle(folder / "result.json"))
    assert "no change" in ctaudit(folder, "report", "result.json", "--against=old.json").stdout
    ctaudit(folder, "accept", "result.json", "--status=known-leak", "--reason=x", "--baseline=b")
    (folder / "b").write_text(mangle(folder / "b"))
    assert check_files(folder, "--baseline=b", *arguments).status == 0
