"""A build comes from the cache only if nothing that it read, or would now read, has changed."""

import os
from dataclasses import dataclass
from typing import ClassVar

import pytest

from ctaudit.toolchain.arguments import sort_arguments
from ctaudit.toolchain.build import Build, Builder, Recipe
from ctaudit.toolchain.cache import Cache
from ctaudit.toolchain.compilers import find_compiler
from ctaudit.toolchain.elf import read_elf


@dataclass(frozen=True)
class Counting(Recipe):
    compiled: ClassVar[list] = []

    def compile(self, *arguments):
        self.compiled.append(arguments)
        super().compile(*arguments)


@pytest.fixture
def project(tmp_path):
    Counting.compiled.clear()
    for folder in ("first", "se cond/sub"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "se cond/sub/name.h").write_text("#define NAME aaa\n")
    (tmp_path / "a.c").write_text("#include <sub/name.h>\nint NAME;\n")
    return tmp_path


def compile_it(project, *flags, source="a.c", recipe=Counting):
    arguments = sort_arguments(project, [source], ["-I", "first", "-Ise cond", *flags])
    build = Build(find_compiler("gcc"), "O2", None, arguments)
    return Builder(Cache(project / "cache")).compile(recipe(), build, source)


def test_unchanged_content_is_not_compiled_again(project):
    first = compile_it(project)
    (project / "a.c").touch()
    assert compile_it(project) == first
    assert len(Counting.compiled) == 1


def test_a_header_changed_behind_its_time_stamp_is_noticed(project):
    header = project / "se cond/sub/name.h"
    compile_it(project)
    before = header.stat()
    header.write_text("#define NAME bbb\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "bbb" in read_elf(compile_it(project)).defined


def test_a_new_header_earlier_on_the_path_is_noticed(project):
    compile_it(project)
    (project / "first/sub").mkdir()
    (project / "first/sub/name.h").write_text("#define NAME ccc\n")
    assert "ccc" in read_elf(compile_it(project)).defined


def test_a_changed_flag_is_noticed(project):
    compile_it(project)
    assert "ddd" in read_elf(compile_it(project, "-Daaa=ddd")).defined


def test_a_file_that_the_assembler_includes_is_noticed(project):
    (project / "b.s").write_text('.include "part.inc"\n')
    for label in ("one", "two"):
        (project / "part.inc").write_text(f".globl {label}\n{label}: ret\n")
        assert label in read_elf(compile_it(project, source="b.s")).defined


@pytest.mark.parametrize("damaged", ["*.o", "*.json"])
def test_a_damaged_entry_is_made_again(project, damaged):
    good = compile_it(project).read_bytes()
    for path in (project / "cache").rglob(damaged):
        path.write_text("[1")
    assert compile_it(project).read_bytes() == good


@dataclass(frozen=True)
class Edited(Counting):
    """The header is saved again just after the compiler has read it."""

    def compile(self, compiler, flags, source, output, cwd):
        super().compile(compiler, flags, source, output, cwd)
        if len(self.compiled) == 1:
            (cwd / "se cond/sub/name.h").write_text("#define NAME bbb\n")


def test_a_file_saved_during_the_build_is_not_taken_for_what_was_compiled(project):
    assert "aaa" in read_elf(compile_it(project, recipe=Edited)).defined
    assert "bbb" in read_elf(compile_it(project, recipe=Edited)).defined
