"""The C tests of the schemes over all their sets, which the sanitizers make too slow."""

import subprocess

from support import ROOT

PROGRAMS = ("test_hfe", "test_hfe_resources", "test_dags", "test_dags_stack")


def test_every_set():
    build = ROOT / "build" / "test-cache" / "schemes"
    programs = [build / "release/lib/tests" / name for name in PROGRAMS]
    subprocess.run(["make", "-s", f"BUILD={build}", *programs], cwd=ROOT, check=True)
    for program in programs:
        subprocess.run([program, "--thorough"], check=True)
