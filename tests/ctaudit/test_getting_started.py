"""`ctaudit init`, `ctaudit doctor` and the pytest plugin."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import PRELUDE, TABLE, check_files, ctaudit, keyed


def test_init_writes_a_project_that_runs_and_overwrites_nothing(tmp_path):
    (tmp_path / 'a "b".c').write_text("int unused = X;")
    assert ctaudit(tmp_path, "init", "gone.c").returncode == 2
    assert ctaudit(tmp_path, "init", 'a "b".c', "--", "-DX=1").returncode == 0
    assert check_files(tmp_path, "--cc=gcc", "--opt=O2").verdicts() == {"example": "leak"}
    (tmp_path / "ctaudit.toml").unlink()
    (tmp_path / "ct_harness.c").write_text("mine")
    assert "exists already" in ctaudit(tmp_path, "init").stderr
    assert (tmp_path / "ct_harness.c").read_text() == "mine"
    assert not (tmp_path / "ctaudit.toml").exists()


def test_doctor_names_what_is_missing_and_how_to_install_it(tmp_path):
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith(("valgrind", "clang")):
            (tmp_path / program.name).symlink_to(program)
    done = ctaudit(tmp_path, "doctor", env={**os.environ, "PATH": str(tmp_path)})
    states = {line.split()[1]: line.split()[0] for line in done.stdout.splitlines() if line}
    assert (states["taint"], states["clang"], states["prove"]) == ("missing", "missing", "ok")
    assert "apt-get install clang valgrind" in done.stdout
    assert done.returncode == 3


@pytest.fixture
def project(tmp_path):
    bodies = {
        "safe": "out[0] = key[0] + 1",
        "leaky": "out[0] = table[key[0]]",
        "stuck": '__asm__("fsin"); out[0] = key[0] + 1',
    }
    targets = "".join(keyed(name, f"CT_RUN({body})") for name, body in bodies.items())
    (tmp_path / "h.c").write_text(PRELUDE + TABLE + targets)
    (tmp_path / "ctaudit.toml").write_text(
        '[suite.own]\nfiles = "h.c"\nengines = "prove"\ncc = "gcc"\nopt = "O0,O2"\n'
    )
    return tmp_path


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-rfp", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("arguments", [["ctaudit.toml"], ["--ctaudit", "-n2"]], ids=str)
def test_each_target_and_build_is_a_test(project, arguments):
    done = run_pytest(project, *arguments)
    assert "4 failed, 2 passed" in done.stdout
    assert "PASSED ctaudit.toml::own::h.c::safe[gcc-O2]" in done.stdout
    assert "h.c:19: address" in done.stdout


def test_the_plugin_stays_out_unless_asked_and_explains_a_bad_configuration(project):
    assert run_pytest(project).returncode == pytest.ExitCode.NO_TESTS_COLLECTED
    (project / "ctaudit.toml").write_text("[suite.own]\nfile = 1\n")
    done = run_pytest(project, "--ctaudit")
    assert done.returncode == pytest.ExitCode.INTERRUPTED
    assert "did you mean 'files'" in done.stdout
