"""A program outside the checkout builds against `make install`, through pkg-config."""

import os
import re
import shlex
import subprocess

import pytest
from library_build import make
from support import public_functions

PROGRAM = r"""
#include <char2.h>
#include <stdio.h>

int main(void) {
    const unsigned exponents[] = {8, 4, 3, 1, 0};
    const uint64_t a = 0x57, b = 0x83;
    uint64_t product;
    char2_gf2n field;
    if (char2_gf2n_init(&field, exponents, 5) != 0) return 1;
    char2_gf2n_mul(&field, &product, &a, &b);
    printf("%s %x %d\n", CHAR2_VERSION, (unsigned)product, CHAR2_X86_64);
    return 0;
}
"""
PRODUCT_IN_FIPS_197 = "c1"


def output_of(*command, **variables):
    return subprocess.check_output(command, env=os.environ | variables, text=True)


def pkg_config(prefix, *options):
    found = output_of("pkg-config", *options, "char2", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig")
    return shlex.split(found)


def build_and_run(folder, prefix, compiler, *options):
    """Returns the program's words, and whether it loads the shared library."""
    source, program = folder / "program.c", folder / "program"
    source.write_text(PROGRAM)
    flags = pkg_config(prefix, "--cflags", "--libs", *options)
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    subprocess.run([*compiler.split(), *strict, source, *flags, "-o", program], check=True)
    words = output_of(program, LD_LIBRARY_PATH=f"{prefix}/lib").split()
    return words, "libchar2.so." in output_of("readelf", "--dynamic", program)


@pytest.fixture(scope="module", params=["prefix", "my prefix"])
def prefix(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / request.param
    make("install", f"PREFIX={folder}")
    return folder


@pytest.mark.parametrize("compiler", ["cc -std=c11", "c++ -x c++", "cc -static"])
def test_a_program_builds_and_runs(tmp_path, prefix, compiler):
    is_static = "-static" in compiler
    words, is_shared = build_and_run(tmp_path, prefix, compiler, *["--static"] * is_static)
    assert words[:2] == [*pkg_config(prefix, "--modversion"), PRODUCT_IN_FIPS_197]
    assert is_shared != is_static


def test_the_shared_library_exports_just_what_the_headers_declare(prefix):
    symbols = output_of("nm", "--dynamic", "--defined-only", prefix / "lib/libchar2.so")
    exported = set(re.findall(r"\S+$", symbols, re.MULTILINE))
    assert exported == {f"char2_{name}" for name in public_functions()}


def test_staged_files_name_their_final_place(tmp_path):
    make("install", "PREFIX=/opt/char2", f"DESTDIR={tmp_path}/staging area")
    flags = pkg_config(tmp_path / "staging area/opt/char2", "--cflags", "--libs")
    assert flags == ["-I/opt/char2/include", "-L/opt/char2/lib", "-lchar2"]


def test_a_portable_build_hides_the_variants_that_it_lacks(tmp_path):
    options = [f"BUILD={tmp_path}/build", "CFLAGS=-O0 -Werror", "CPPFLAGS=-DCHAR2_PORTABLE"]
    make("install", f"PREFIX={tmp_path}", *options)
    words, _ = build_and_run(tmp_path, tmp_path, "cc")
    assert words[1:] == [PRODUCT_IN_FIPS_197, "0"]
    assert "avx2" not in output_of("nm", tmp_path / "lib/libchar2.so")
