"""A build comes from the cache only if nothing that it read, or would now read, has changed."""

import os
import subprocess
from dataclasses import dataclass
from typing import ClassVar

import pytest

from ctaudit.binary.elf import read_elf
from ctaudit.toolchain.arguments import sort_arguments
from ctaudit.toolchain.build import Builder
from ctaudit.toolchain.cache import Cache
from ctaudit.toolchain.compilers import find_compiler
from ctaudit.toolchain.link import Linker
from ctaudit.toolchain.program import Build
from ctaudit.toolchain.recipe import Recipe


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


def builder_for(project, source, flags, cc="gcc", rebuild=False):
    arguments = sort_arguments(project, [source], ["-I", "first", "-Ise cond", *flags])
    build = Build(find_compiler(cc), "O2", None, arguments)
    return Builder(Cache(project / "cache", rebuild)), build


def compile_it(project, *flags, source="a.c", recipe=Counting, **how):
    builder, build = builder_for(project, source, flags, **how)
    return builder.compile(recipe(), build, source)


def shell(project, command):
    subprocess.run(command, shell=True, cwd=project, check=True)


def test_unchanged_content_is_not_compiled_again(project):
    first = compile_it(project)
    (project / "a.c").touch()
    assert compile_it(project) == first
    assert len(Counting.compiled) == 1


def test_nothing_is_kept_when_a_rebuild_is_asked_for(project):
    compile_it(project)
    compile_it(project, rebuild=True)
    assert len(Counting.compiled) == 2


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


DEFINE = "echo '#define NAME @' >"
LABEL = "echo '.globl @; @: ret' >"


@pytest.mark.parametrize(
    ("cc", "text", "flags", "command"),
    [
        ("gcc", "#include <n.h>", "-isystem . -MMD -MP", DEFINE + "n.h"),
        ("gcc", "#include <n.h>", "-I. -Wp,-MMD,b.d", DEFINE + "n.h"),
        ("gcc", "", "-include n.h", DEFINE + "p.h; touch n.h; gcc -O2 -g p.h -o n.h.gch"),
        ("gcc", "", "-specs=own", "printf '*cpp:\\n+ -DNAME=@\\n' >own"),
        ("gcc", "", "-Wa,@more", "echo '--defsym @=1' >more"),
        ("gcc", 'asm(".include \\"o\\"");', "", "echo '.include \"i\"' >o;" + LABEL + "i"),
        ("clang", 'asm(".include \\"o\\"");', "", "echo '.include \"i\"' >o;" + LABEL + "i"),
        ("clang", "", "--config ./own.cfg", "echo -DNAME=@ >own.cfg"),
        ("gcc", '#if __has_include("two")\n#define NAME two\n#endif', "", "touch @"),
    ],
)
def test_every_kind_of_input_is_noticed(project, cc, text, flags, command):
    (project / "b.c").write_text(f"{text}\n#ifndef NAME\n#define NAME other\n#endif\nint NAME;\n")
    for name in "one", "two":
        shell(project, command.replace("@", name))
        made = compile_it(project, *flags.split(), source="b.c", cc=cc)
        assert ("two" in read_elf(made).defined) == (name == "two")
    assert compile_it(project, *flags.split(), source="b.c", cc=cc) == made
    assert len(Counting.compiled) == 2


def script(path, line):
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


def test_a_changed_assembler_is_noticed(project):
    for name in "one", "two":
        script(project / "first/as", f'exec as "$@" --defsym {name}=1')
        assert name in read_elf(compile_it(project, "-Bfirst")).defined


def test_what_a_wrapper_reads_is_noticed(project, monkeypatch):
    script(project / "cc", f'exec gcc "$@" -Daaa=$(cat {project}/prefix)$SUFFIX')
    for prefix, suffix in ("b", "1"), ("c", "1"), ("c", "2"):
        (project / "prefix").write_text(prefix)
        monkeypatch.setenv("SUFFIX", suffix)
        assert prefix + suffix in read_elf(compile_it(project, cc=str(project / "cc"))).defined


def test_only_the_variables_that_a_compiler_reads_count(project, monkeypatch):
    compile_it(project, cc="clang")
    monkeypatch.setenv("RUN_NUMBER", "2")
    compile_it(project, cc="clang")
    assert len(Counting.compiled) == 1
    monkeypatch.setenv("CCC_OVERRIDE_OPTIONS", "+-Daaa=bbb")
    assert "bbb" in read_elf(compile_it(project, cc="clang")).defined
    monkeypatch.delenv("CCC_OVERRIDE_OPTIONS")
    assert "bbb" not in read_elf(compile_it(project, cc="clang")).defined
    assert len(Counting.compiled) == 2


def test_a_build_that_cannot_be_watched_is_not_kept(project):
    """The wrapper hands over an object that was made elsewhere, as a compile server does."""
    shell(project, "gcc -c '-Ise cond' a.c -o made.o")
    copy = 'case "$*" in *a.c*) for last; do :; done; exec cp made.o "$last";; esac'
    script(project / "cc", f'{copy}\nexec gcc "$@"')
    for _ in range(2):
        compile_it(project, cc=str(project / "cc"))
    assert len(Counting.compiled) == 2


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_what_a_linker_reaches_through_other_files_is_noticed(project, linker):
    (project / "m.c").write_text("void f(void); int __wrap_main(void) { f(); return 0; }")
    (project / "libown.so").write_text("INPUT(thin.a)")
    shell(project, "echo 'void f(void) {}' | gcc -xc -c - -o f.o; ar rcT thin.a f.o")
    paths = []
    for name in "one", "two", None:
        if name:
            shell(project, f"echo 'int {name}; void f(void) {{}}' | gcc -xc -c - -o f.o")
        flags = [f"-fuse-ld={linker}", "-L.", "-lown"]
        builder, build = builder_for(project, "m.c", flags, cc="clang-19")
        own = builder.compile(Recipe(), build, "m.c")
        path = Linker(builder, Recipe(), build, (), ()).link("m.c", own).path
        assert (name or "two") in read_elf(path).defined
        paths.append((path, path.stat().st_ctime_ns))
    assert paths[1] == paths[2]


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
