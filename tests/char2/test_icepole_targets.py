"""Every function in ICEPOLE's header takes a secret, so each must have a leakage target."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def preprocess(path, *flags):
    command = ["gcc", "-E", "-P", f"-I{ROOT}/lib/include", *flags, ROOT / path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_targets_are_named_after_the_public_functions(tmp_path):
    (tmp_path / "ctaudit.h").write_text(
        "#define CT_TARGET(name) @name\n#define CT_TARGET_EACH(name, ...) @name\n"
    )
    targets = re.findall(r"@\s*(\w+)", preprocess("leakage/icepole.c", f"-I{tmp_path}"))
    header = preprocess("lib/include/char2/icepole.h")
    functions = re.findall(r'visibility\("default"\)\)\)\s+\w+\s+char2_(icepole\w+)', header)
    assert "icepole128a_encrypt" in functions
    assert "icepole_permute" in functions
    assert sorted(targets) == sorted(functions)
