"""A result is reused only while nothing that could change it has changed."""

import os
import shutil
import subprocess

import pytest
from support import TABLE, check, keyed

from ctaudit.audit import reuse
from ctaudit.audit.plan import plan
from ctaudit.audit.progress import Progress
from ctaudit.audit.run import Audit
from ctaudit.config.suites import Options, Suite
from ctaudit.toolchain.package import own_code

SWITCHED = TABLE + keyed("f", "CT_RUN(out[0] = leaks ? table[key[0]] : key[0] + 1)")


def state(run):
    """The verdict, and whether the checks that ran came from the cache."""
    ran = [c for c in run.result("f")["checks"] if c["verdict"] != "skipped"]
    (cached,) = {c["cached"] for c in ran}
    return run.result("f")["verdict"], cached


def test_an_unchanged_check_is_reused_with_its_control_unless_told_otherwise(tmp_path):
    source = "int leaks = 1;" + SWITCHED
    first, second = (check(tmp_path, source, engine="taint,prove") for _ in range(2))
    assert (state(first), state(second)) == (("leak", False), ("leak", True))
    assert second.findings("f", "prove") == first.findings("f", "prove")
    assert second.document["controls"] == first.document["controls"] != []
    for option in ("--no-cache", "--seed=2", "--inputs=3", "--budget=2"):
        assert state(check(tmp_path, source, option)) == ("leak", False)


def test_a_changed_header_flag_or_compiler_is_checked_again(tmp_path):
    def run(header, *flags, cc="gcc"):
        source = '#include "switch.h"\nint leaks = LEAKS;' + SWITCHED
        return state(check(tmp_path, source, "--", *flags, files={"switch.h": header}, cc=cc))

    assert run("#define LEAKS X", "-DX=0") == ("proved", False)
    assert run("#define LEAKS X", "-DX=0") == ("proved", True)
    assert run("#define LEAKS X", "-DX=1") == ("leak", False)
    assert run("#define LEAKS !X", "-DX=0") == ("leak", False)
    assert run("#define LEAKS X", "-DX=0", cc="clang") == ("proved", False)


def test_a_library_that_only_the_loader_swaps_is_checked_again(tmp_path):
    def library(folder, value):
        (tmp_path / folder).mkdir()
        command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", f"{folder}/libswitch.so"]
        subprocess.run(command, input=f"int leaks = {value};".encode(), cwd=tmp_path, check=True)

    def run():
        env = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path / "run")}
        return state(
            check(tmp_path, "extern int leaks;" + SWITCHED, "--", "-Llink", "-lswitch", env=env)
        )

    library("link", 0)
    library("run", 0)
    assert [run(), run()] == [("proved", False), ("proved", True)]
    shutil.rmtree(tmp_path / "run")
    library("run", 1)
    assert run() == ("leak", False)


def test_only_the_variables_that_the_code_names_matter(tmp_path):
    def run(**variables):
        source = '#define leaks getenv("SLOW_PATH")\n' + SWITCHED
        return state(check(tmp_path, source, env={**os.environ, **variables}))

    assert run(JOB_NUMBER="1") == ("proved", False)
    assert run(JOB_NUMBER="2") == ("proved", True)
    assert run(SLOW_PATH="1") == ("leak", False)


@pytest.mark.parametrize(
    "looks",
    [
        'char name[16]; sprintf(name, "%s_P%s", "SLOW", key ? "ATH" : ""); return !!getenv(name);',
        'for (char **e = environ; *e; e++) if (!strncmp(*e, "SLOW_", 5)) return 1; return 0;',
    ],
)
def test_a_variable_matters_however_the_code_finds_it(tmp_path, looks):
    source = (
        f"extern char **environ; volatile int key = 1; int look(void) {{ {looks} }}\nint leaks;"
    )
    source += SWITCHED.replace("ct_secret", "leaks = look(); ct_secret")
    assert state(check(tmp_path, source)) == ("proved", False)
    assert state(check(tmp_path, source, env={**os.environ, "SLOW_PATH": "1"})) == ("leak", False)


@pytest.mark.parametrize("when", ["constructor", "target"])
def test_a_program_that_looks_at_a_file_is_never_reused(tmp_path, when):
    look = 'int leaks; __attribute__((ATTRIBUTE)) void look(void) { leaks = !access("slow", 0); }'
    source = "#include <unistd.h>\n" + look.replace("ATTRIBUTE", when.replace("target", "used"))
    source += SWITCHED.replace("ct_secret", "look(); ct_secret") if when == "target" else SWITCHED
    assert state(check(tmp_path, source)) == ("proved", False)
    (tmp_path / "slow").touch()
    assert state(check(tmp_path, source)) == ("leak", False)


def test_another_valgrind_checks_again(tmp_path):
    source = "int leaks;" + SWITCHED
    (tmp_path / "bin").mkdir()
    wrapper = tmp_path / "bin/valgrind"
    env = {**os.environ, "PATH": f"{wrapper.parent}:{os.environ['PATH']}"}
    for version in (1, 2):
        wrapper.write_text(f'#!/bin/sh\n# {version}\nexec {shutil.which("valgrind")} "$@"\n')
        wrapper.chmod(0o755)
        assert state(check(tmp_path, source, engine="taint", env=env)) == ("clean", False)


def test_another_cpu_or_ctaudit_checks_again(tmp_path, monkeypatch):
    def is_cached():
        suite = Suite(files=["harness.c"], engines=["prove"], cc=["gcc"], opt=["O2"])
        run = Audit(plan({None: suite}, tmp_path), Options(), 1, Progress(), reuse=True).run()
        return run.results[0].checks[0].cached

    check(tmp_path, "int leaks;" + SWITCHED)
    is_cached()
    assert is_cached()
    with monkeypatch.context() as patch:
        patch.setattr(reuse, "cpu_fact", lambda _: "sse2")
        assert not is_cached()
    monkeypatch.setattr(reuse, "own_code", lambda cache: {**own_code(cache), "gate.py": "edited"})
    assert not is_cached()


def test_timing_unknown_and_error_are_never_reused(tmp_path):
    source = keyed("stuck", 'CT_RUN(__asm__("fsin"); out[0] = key[0] + 1)') + keyed(
        "bad", "abort()"
    )
    for _ in range(2):
        run = check(tmp_path, source, engine="prove,timing")
    assert run.verdicts()["bad"] == "error"
    assert run.engine_check("stuck", "prove")["verdict"] == "unknown"
    assert not any(c["cached"] for result in run.results for c in result["checks"])


def test_a_reused_finding_quotes_the_line_as_it_is_now(tmp_path):
    source = "int leaks = 1;" + SWITCHED
    check(tmp_path, source)
    run = check(tmp_path, source.replace("+ 1);", "+ 1); /* new */"))
    assert state(run) == ("leak", True)
    assert run.findings("f")[0]["source"].endswith("/* new */")
