"""gcc gives a function that is declared inside a target the target's own -O0.

If that file also defines the function, every engine would judge unoptimised code under the name of
an optimised build.
"""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ctaudit.errors import BuildError
from ctaudit.toolchain.compilers import Compiler
from ctaudit.toolchain.elf import read_elf

_ASK = ("-fsyntax-only", "-Wnested-externs", "-fdiagnostics-color=never")
_DECLARATION = re.compile(r"^(.*?): \w+: nested extern declaration of '(\w+)'", re.MULTILINE)


def refuse_inner_prototypes(
    compiler: Compiler, flags: Sequence[str], source: str, compiled: Path, cwd: Path
) -> None:
    if compiler.is_clang or not source.endswith(".c"):
        return
    elf = read_elf(compiled)
    if "ctaudit_register" not in elf.undefined:
        return
    warnings = subprocess.run(
        [compiler.path, *(flag for flag in flags if flag != "-w"), *_ASK, source],
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    ).stderr
    for section in warnings.split("In function '"):
        for place, name in _DECLARATION.findall(section):
            if section.startswith("ctaudit_target_") and name in elf.defined:
                raise BuildError(
                    f"{place}: {name} is declared inside a target, so gcc would compile it "
                    "unoptimised; move the declaration out of the target"
                )
