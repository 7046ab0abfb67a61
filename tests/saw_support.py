"""What the tests of the saw engine share."""

import re
import shutil
import subprocess

import pytest

from ctaudit.engines.saw.bitcode import Bitcode, host_cpu_words
from ctaudit.toolchain.arguments import sort_arguments
from ctaudit.toolchain.cache import Cache, default_folder
from ctaudit.toolchain.compilers import find_compiler
from ctaudit.toolchain.program import Build

CLANG = "clang-19"
TRUE = "(a | b) - (a & b)"
RARE = "a ^ b ^ (a == 7 && b == 9)"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def for_this_cpu(listing):
    """SAW reads the models and no CPU runs them, so they are built for one that may not be here."""
    return re.sub(r' zeroext| "target-(cpu|features)"="[^"]*"', "", listing)


def claim(name, left, before=""):
    """A target which claims that `left` is a ^ b."""
    return f"""
CT_TARGET({name}) {{
    uint8_t a, b;
    ct_secret(&a, 1);
    ct_declassify(&a, 1);
    ct_public(&b, 1);
    {before};
    uint8_t left = {left}, right = a ^ b;
    ct_equal(&left, &right, 1);
}}
"""


def bitcode_of(folder, files, targets, clang=CLANG, opt="O2", cpu=None, flags=()):
    """The first of the files is the harness."""
    for name, text in files.items():
        (folder / name).write_text(text)
    compiler = find_compiler(clang)
    how = Build(compiler, opt, None, sort_arguments(folder, [*files], [*flags]))
    cpu = cpu or host_cpu_words(compiler)
    return Bitcode(Cache(default_folder()), how, next(iter(files)), targets, cpu)
