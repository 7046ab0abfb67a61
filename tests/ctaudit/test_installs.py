"""`taint` works with the Pythons and the prebuilt files that users have."""

import subprocess
import sys

import pytest
from support import PRELUDE, check_files, keyed

LIBRARY = """\
volatile unsigned char table[256];
int leaky(const unsigned char *key) { return table[*key]; }
int safe(const unsigned char *key) { return *key + 1; }
"""
OPTIONS = ("--cc=gcc", "--opt=O2", "--engine=taint")


def build_library(folder, command):
    """Valgrind 3.19 loses its way in the second unit."""
    (folder / "f.c").write_text(LIBRARY)
    (folder / "g.c").write_text("int g(int x) { return x + 1; }")
    subprocess.run(
        f"clang-19 -O2 -gdwarf-5 -fPIC f.c g.c {command}", shell=True, cwd=folder, check=True
    )


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("-shared -o libf.so", "libf.so"),
        ("-shared -Wl,-soname,libf.so -o libf.so", "-- -L. -lf -Wl,--disable-new-dtags"),
        ("-c", "f.o g.o"),
    ],
)
def test_clang_s_dwarf_5_is_no_obstacle(tmp_path, command, arguments):
    build_library(tmp_path, command)
    calls = "--call=leaky(secret[1])", "--call=safe(secret[1])"
    run = check_files(tmp_path, *calls, *OPTIONS, *arguments.split())
    assert run.verdicts() == {"leaky": "leak", "safe": "clean"}
    (finding,) = run.findings("leaky")
    assert (finding["file"], finding["line"]) == ("f.c", 2)


def test_a_library_that_valgrind_cannot_read_is_named(tmp_path):
    build_library(tmp_path, "-shared -o libf.so")
    load = 'int (*f)(uint8_t *) = dlsym(dlopen("./libf.so", RTLD_NOW), "safe"); '
    source = PRELUDE + "#include <dlfcn.h>" + keyed("t", load + "CT_RUN(out[0] = f(key))")
    (tmp_path / "h.c").write_text(source)
    run = check_files(tmp_path, "h.c", *OPTIONS)
    # A newer Valgrind reads it.
    assert run.verdicts() == {"t": "clean"} or "debug information of" in run.result("t")["reason"]


def test_python_needs_no_memfd_create(tmp_path):
    (tmp_path / "f.c").write_text(LIBRARY)
    hide = "import os; vars(os).pop('memfd_create', None)"
    start = f"{hide}; import runpy; runpy.run_module('ctaudit', run_name='__main__')"
    command = [sys.executable, "-c", start, "check", "f.c", "--call=safe(secret[1])", *OPTIONS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "passed: 1 clean" in done.stdout
