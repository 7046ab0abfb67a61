"""Past a limit of docs/limits.md, the answer names it."""

from functools import partial

import pytest
from support import check, keyed

from ctaudit.audit.cases import MOST_TARGETS
from ctaudit.model.errors import BuildError
from ctaudit.toolchain import tools, tracing
from ctaudit.toolchain.cache import Cache, default_folder
from ctaudit.toolchain.compilers import find_compiler


def test_a_target_that_takes_too_much_memory_fails_alone(tmp_path):
    hog = keyed("hog", "char *p = malloc(1 << 29); memset(p, 1, 1 << 29); ct_output(p, 1); pause()")
    source = "#include <unistd.h>\n" + hog + keyed("modest", "CT_RUN(out[0] = key[0])")
    checked = check(tmp_path, source, "--memory=0.4", "--timeout=1000", engine="prove")
    assert checked.verdicts() == {"hog": "error", "modest": "proved"}
    assert "more than 0.4 GiB of memory" in checked.result("hog")["reason"]


def test_too_many_targets_are_refused_before_any_runs(tmp_path):
    values = ",".join(map(str, range(MOST_TARGETS + 1)))
    checked = check(tmp_path, f"CT_TARGET_EACH(t, n, {values}) {{ abort(); }}")
    assert checked.status == 2
    assert "has 10,001 targets, and the limit is 10,000" in checked.output


def test_a_build_tool_is_ended_at_its_time_limit(monkeypatch):
    monkeypatch.setattr(tools, "MOST_SECONDS", 0.1)
    with pytest.raises(BuildError, match=r"did not end within 0\.1 s"):
        tools.run_tool(["sh", "-c", "sleep 1000; true"])


@pytest.mark.parametrize("name", ["gcc", "clang-19"])
def test_a_compiler_fails_at_its_memory_limit(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tracing, "MOST_MIB", 64)
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # Clang saves a report of its crash.
    doubling = "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(26))
    (source := tmp_path / "hog.c").write_text(f"#define A0 1,\n{doubling}int a[] = {{A26}};")
    compiler = find_compiler(name)
    step = partial(tools.run_tool, [compiler.path, "-fsyntax-only", source])
    with pytest.raises(BuildError, match=r"may take 0\.0625 GiB"):
        tracing.traced(Cache(default_folder()), compiler, step, source, [])


@pytest.mark.parametrize(
    ("script", "message"), [("kill $$", "ended by SIGTERM"), ("seq 9 >/dev/full", "disk is full")]
)
def test_a_fault_of_the_machine_is_not_taken_for_a_tool_s_answer(script, message):
    with pytest.raises(OSError, match=message):
        tools.run_tool(["sh", "-c", script])
