"""The README's first commands work from the wheel, away from the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

from support import ROOT, ctaudit


def test_the_readme_s_first_check_works_from_the_wheel(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")

    readme = (ROOT / "README.md").read_text()
    command, shown = re.search(r"\$ ctaudit (check .*)\n(.*\n.*)\n", readme).groups()
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    done = ctaudit(tmp_path, *shlex.split(command), env=env)
    assert done.returncode == 1
    assert shown in done.stdout
    assert str(tmp_path / "site") in ctaudit(tmp_path, "runtime", "--cflags", env=env).stdout
