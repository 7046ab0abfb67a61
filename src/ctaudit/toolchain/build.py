"""Compiles sources apart, and links each harness with the others and the runtime."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ctaudit.errors import BuildError
from ctaudit.toolchain.arguments import CXX_SUFFIXES, Arguments
from ctaudit.toolchain.cache import Cache, digest_of
from ctaudit.toolchain.callees import explain_missing, find_callee
from ctaudit.toolchain.calls import Call, write_harness
from ctaudit.toolchain.compilers import Compiler
from ctaudit.toolchain.elf import read_elf
from ctaudit.toolchain.inner_prototypes import refuse_inner_prototypes
from ctaudit.toolchain.tools import run_tool

PACKAGE = Path(__file__).resolve().parent.parent
INCLUDE = PACKAGE / "include"
RUNTIME = PACKAGE / "runtime"
CONTROLS = RUNTIME / "controls.c"
_DUDECT = RUNTIME / "dudect"

# Valgrind 3.19 cannot read Clang's DWARF 5. Without LTO, no harness can specialise other files.
# Other tools' headers come last, so that a project's own copy of one is used.
COMPILE_FLAGS = ("-g", "-gdwarf-4", "-fno-lto", f"-I{INCLUDE}", f"-idirafter{INCLUDE / 'compat'}")
# Lazy binding would run the dynamic linker inside CT_RUN.
LINK_FLAGS = ("-Wl,-z,now", "-Wl,--wrap=main", "-pthread", "-lm", "-ldl")
_RUNTIME_FLAGS = (
    *("-O2", "-fPIC", "-fno-stack-protector", "-fcf-protection=none"),
    # Else Clang aligns the stack with push and pop, which carry set-up's secrets into CT_RUN.
    "-fno-omit-frame-pointer",
)
_ENVIRONMENT = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH")


@dataclass(frozen=True)
class Build:
    compiler: Compiler
    opt: str
    flag_set: str | None
    arguments: Arguments


@dataclass(frozen=True)
class Recipe:
    """How sources become a program. An engine that needs instrumented code overrides it."""

    def compile(
        self, compiler: Compiler, flags: Sequence[str], source: str, output: Path, cwd: Path
    ) -> None:
        run_tool([compiler.path, *flags, "-c", source, "-o", output], cwd)
        refuse_inner_prototypes(compiler, flags, source, output, cwd)

    def runtime_sources(self) -> list[Path]:
        return sorted(set(RUNTIME.glob("*.c")) - {CONTROLS})

    def compile_runtime(self, compiler: Compiler, source: Path, output: Path) -> None:
        run_tool([compiler.path, *_RUNTIME_FLAGS, *COMPILE_FLAGS, "-c", source, "-o", output])

    def link_flags(self) -> list[str]:
        return []


@dataclass(frozen=True)
class Executable:
    path: Path
    # Where it runs, and what the paths of its sources are relative to.
    folder: Path


@dataclass(frozen=True)
class Program(Executable):
    # A source file, or the text of a call.
    harness: str
    # What its results give as their file.
    file: str
    build: Build
    # What was compiled for it, the harness first, without the runtime.
    objects: tuple[Path, ...]
    runtime: tuple[Path, ...]

    @property
    def is_call(self) -> bool:
        return self.harness not in self.build.arguments.sources

    def runtime_symbols(self) -> set[str]:
        return {name for path in self.runtime for name in read_elf(path).defined}


class Builder:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        # A new ctaudit may build differently from the same flags.
        salt = [
            [digest for name, digest in own_code(cache).items() if _shapes_builds(name)],
            [os.environ.get(name) for name in _ENVIRONMENT],
        ]
        self._salt = digest_of(salt)

    def compile(self, recipe: Recipe, build: Build, source: str, *extra: str) -> Path:
        arguments = build.arguments
        is_cxx = source.endswith(CXX_SUFFIXES)
        flags = [
            flag
            for flag in (*arguments.flags_for(source), *extra)
            if not flag.startswith("-std=") or ("++" in flag) == is_cxx
        ]
        search = arguments.folders("-I", "-iquote", "-isystem", "-idirafter")
        return self._compile(
            recipe, build.compiler, [*flags, f"-{build.opt}"], source, arguments.root, search
        )

    def compile_runtime(self, recipe: Recipe, compiler: Compiler, source: Path) -> Path:
        def make(output: Path) -> list[Path]:
            recipe.compile_runtime(compiler, source, output)
            return []  # The salt covers the runtime's files.

        key = [self._salt, repr(recipe), compiler.identity, source]
        return self._cache.fetch(key, f"{source.stem}.o", [], make)

    def compile_controls(self, recipe: Recipe, compiler: Compiler) -> Path:
        return self._compile(recipe, compiler, ["-O0", "-fPIC"], str(CONTROLS), RUNTIME, [])

    def link(
        self,
        recipe: Recipe,
        build: Build,
        harness: str,
        objects: Sequence[Path],
        runtime: Sequence[Path],
        name: str | None = None,
    ) -> Program:
        arguments = build.arguments
        root = arguments.root
        named = (root / name for name in arguments.prebuilt + arguments.link_flags)
        search = arguments.folders("-L") + [p.parent for p in named if ".so" in p.suffixes]
        flags = [
            *arguments.compile_flags,
            *(str(root / name) for name in arguments.prebuilt),
            *arguments.link_flags,
            *(word for folder in search for word in ("-Xlinker", f"-rpath={folder}")),
            *(["-lstdc++"] if any(s.endswith(CXX_SUFFIXES) for s in arguments.sources) else []),
            *LINK_FLAGS,
            *recipe.link_flags(),
        ]
        command = [build.compiler.path, *map(str, [*objects, *runtime]), *flags]

        def make(output: Path) -> list[Path]:
            trace = run_tool([*command, "-Wl,--trace", "-o", output], root)
            return [path for line in trace.splitlines() if (path := _traced_file(root, line))]

        key = [self._salt, build.compiler.identity, command, root]
        path = self._cache.fetch(key, name or Path(harness).stem, search, make)
        return Program(path, root, harness, harness, build, tuple(objects), tuple(runtime))

    def link_dudect(
        self,
        recipe: Recipe,
        build: Build,
        source: str,
        shared: Sequence[Path],
        runtime: Sequence[Path],
    ) -> Program:
        own = self.compile(recipe, build, source, "-include", str(_DUDECT / "displace.h"))
        driver = self.compile_runtime(recipe, build.compiler, _DUDECT / "dudect.c")
        return self.link(recipe, build, source, [own, *shared], [*runtime, driver])

    def link_call(
        self,
        recipe: Recipe,
        build: Build,
        call: Call,
        shared: Sequence[tuple[str, Path]],
        runtime: Sequence[Path],
    ) -> Program:
        arguments = build.arguments
        prebuilt = [(name, arguments.root / name) for name in arguments.prebuilt]
        file, prototype = find_callee(call, [*shared, *prebuilt])
        text = write_harness(call, prototype)

        def write(output: Path) -> list[Path]:
            output.write_text(text)
            return []

        source = self._cache.fetch(text, "call.c", [], write)
        harness = self._compile(
            recipe, build.compiler, ["-O0", "-fPIE", "-w"], str(source), RUNTIME, []
        )
        objects = [harness, *(path for _, path in shared)]
        try:
            program = self.link(recipe, build, call.text, objects, runtime, call.function)
        except BuildError as error:
            raise explain_missing(call, shared, error) from None
        return replace(program, file=file or call.text)

    def _compile(
        self,
        recipe: Recipe,
        compiler: Compiler,
        flags: list[str],
        source: str,
        cwd: Path,
        search: list[Path],
    ) -> Path:
        def make(output: Path) -> list[Path]:
            rules = output.parent.parent / "rules"
            tracking = ["-MD", "-MT", "x", "-MF", str(rules)]
            path = f"./{source}" if source.startswith(("-", "@")) else source
            recipe.compile(compiler, [*flags, *COMPILE_FLAGS, *tracking], path, output, cwd)
            read = [cwd / source, *(cwd / name for name in _prerequisites(rules))]
            return read + [file for path in read for file in _assembler_inputs(path, cwd, search)]

        key = [self._salt, repr(recipe), compiler.identity, flags, source, cwd]
        return self._cache.fetch(key, f"{Path(source).stem}.o", search, make)


def shared_library(cache: Cache, compiler: Compiler, name: str, sources: Sequence[Path]) -> Path:
    """Native code of the tool's own."""

    def make(output: Path) -> list[Path]:
        run_tool([compiler.path, "-O2", "-shared", "-fPIC", *sources, "-o", output])
        return [*sources, *(header for source in sources for header in source.parent.glob("*.h"))]

    return cache.fetch([compiler.identity, sources], name, [], make)


def own_code(cache: Cache) -> dict[str, str | None]:
    """The hash of each of the tool's files, by its path in the package."""
    paths = (f"{folder}/{name}" for folder, _, names in os.walk(PACKAGE) for name in names)
    code = sorted(path for path in paths if path.endswith((".py", ".c", ".h")))
    return {path.removeprefix(f"{PACKAGE}/"): cache.file_hash(path) for path in code}


def _shapes_builds(name: str) -> bool:
    return name.startswith("toolchain/") or not (name.startswith("logic/") or name.endswith(".py"))


def _prerequisites(rules: Path) -> list[str]:
    """The files in a Makefile rule that the compiler wrote. Plain assembly has none."""
    if not rules.exists():
        return []
    text = os.fsdecode(rules.read_bytes()).replace("\\\n", " ").partition("\n")[0]
    words = re.findall(r"(?:\\.|[^\s\\])+", text.removeprefix("x:"))
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def _assembler_inputs(path: Path, cwd: Path, search: list[Path]) -> list[Path]:
    """Where .include and .incbin may look; the compiler's own list leaves those out."""
    if path.is_relative_to("/usr") or not path.is_file():
        return []
    names = re.findall(rb'\.inc(?:lude|bin)\s+\\?"([^"\\]+)', path.read_bytes())
    return [folder / os.fsdecode(name) for name in names for folder in (cwd, path.parent, *search)]


def _traced_file(root: Path, line: str) -> Path | None:
    """Linkers print FILE, ARCHIVE(MEMBER), (ARCHIVE)MEMBER or -lNAME (FILE)."""
    candidates = (root / part.strip() for part in (line, *re.split(r"[()]", line)))
    return next((path for path in candidates if path.is_file()), None)
