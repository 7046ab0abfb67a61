"""The release build of the library under build/, which `make lib-test` has usually made already."""

import fcntl
import subprocess

from support import ROOT


def make(*arguments):
    """One at a time, as the workers of pytest-xdist share the folder."""
    (ROOT / "build").mkdir(exist_ok=True)
    with (ROOT / "build" / "make.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(["make", "-s", "BUILD=build", *arguments], cwd=ROOT, check=True)


def archive_with_specs():
    make("build/release/with_specs.a")
    return ROOT / "build/release/with_specs.a"
