"""The C tests of the signature schemes on all sixteen sets, which is too slow under sanitizers."""

import subprocess

from support import ROOT

PROGRAMS = ("test_hfe", "test_hfe_resources")


def test_every_set():
    build = ROOT / "build" / "test-cache" / "hfe"
    programs = [build / "release/lib/tests" / name for name in PROGRAMS]
    subprocess.run(["make", "-s", f"BUILD={build}", *programs], cwd=ROOT, check=True)
    for program in programs:
        subprocess.run([program, "--thorough"], check=True)
