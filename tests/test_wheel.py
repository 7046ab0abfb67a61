"""The README's commands work from the wheel, away from the checkout."""

import os
import subprocess
import sys
import zipfile

from manual import README, play
from support import ROOT, ctaudit


def test_the_readme_s_first_check_works_from_the_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    site = str(tmp_path / "site")
    zipfile.ZipFile(wheel).extractall(site)

    play(README, tmp_path, PYTHONPATH=site)
    env = {**os.environ, "PYTHONPATH": site}
    assert site in ctaudit(tmp_path, "runtime", "--cflags", env=env).stdout
