"""Compiles sources apart, and links each harness with the others and the runtime."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ctaudit.binary.elf import read_elf
from ctaudit.model.errors import BuildError
from ctaudit.toolchain import lto
from ctaudit.toolchain.arguments import ASSEMBLY_SUFFIXES, Arguments, is_language
from ctaudit.toolchain.cache import Cache, Inputs, digest_of
from ctaudit.toolchain.callees import defining_file, explain_missing, find_prototype, write_probe
from ctaudit.toolchain.calls import Call, write_harness
from ctaudit.toolchain.compilers import Compiler, native_cpu
from ctaudit.toolchain.flags import lto_flag
from ctaudit.toolchain.forms import Forms, write_forms
from ctaudit.toolchain.inner_prototypes import refuse_inner_prototypes
from ctaudit.toolchain.tools import run_tool
from ctaudit.toolchain.tracing import traced

PACKAGE = Path(__file__).resolve().parent.parent
INCLUDE = PACKAGE / "include"
RUNTIME = PACKAGE / "runtime"
CONTROLS = RUNTIME / "core" / "controls.c"
_PARTS = ("core", "modes", "arch")
_DUDECT = RUNTIME / "dudect"

# Valgrind 3.19 cannot read Clang's DWARF 5.
_DEBUG_FLAGS = ("-g", "-gdwarf-4")
# Without LTO, no harness can specialise other files. Other tools' headers come last, so that a
# project's own copy of one is used.
COMPILE_FLAGS = (*_DEBUG_FLAGS, "-fno-lto", f"-I{INCLUDE}", f"-idirafter{INCLUDE / 'compat'}")
# Lazy binding would run the dynamic linker inside CT_RUN.
LINK_FLAGS = ("-Wl,-z,now", "-Wl,--wrap=main", "-pthread", "-lm", "-ldl")
_RUNTIME_FLAGS = (
    *("-O2", "-fPIC", "-fno-stack-protector", "-fcf-protection=none"),
    # Else Clang aligns the stack with push and pop, which carry set-up's secrets into CT_RUN.
    "-fno-omit-frame-pointer",
    # Lines are enough. Its types would be most of the debug information of a small program.
    "-g1",
)
_GCC_PROFILE = re.compile(r"-f(profile-use(=.*)?|branch-probabilities)")


@dataclass(frozen=True)
class Build:
    compiler: Compiler
    opt: str
    flag_set: str | None
    arguments: Arguments
    # Which form the statements of CT_RUN take (forms.py).
    optimises_runs: bool = False


@dataclass(frozen=True)
class Recipe:
    """How sources become a program. An engine that needs instrumented code overrides it."""

    def compile(
        self, compiler: Compiler, flags: Sequence[str], source: str, output: Path, cwd: Path
    ) -> None:
        run_tool([compiler.path, *flags, "-c", source, "-o", output], cwd)
        refuse_inner_prototypes(compiler, flags, source, output, cwd)

    def driver(self, compiler: Compiler) -> list[str]:
        """The command that preprocesses a source."""
        return [compiler.path]

    def runtime_sources(self) -> list[Path]:
        return sorted(
            {path for part in _PARTS for path in (RUNTIME / part).glob("*.c")} - {CONTROLS}
        )

    def compile_runtime(self, compiler: Compiler, source: Path, output: Path) -> None:
        run_tool([compiler.path, *COMPILE_FLAGS, *_RUNTIME_FLAGS, "-c", source, "-o", output])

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
    # What was compiled for it, the harness first, without the runtime and without LTO.
    objects: tuple[Path, ...]
    runtime: tuple[Path, ...]
    # The sources that it shares with the other programs of its build.
    shared: tuple[str, ...]
    # Where an engine that builds it again should keep its products.
    cache: Cache = field(compare=False)
    # The same program in the optimised form, and the targets that differ there. None means all.
    optimised: "Program | None" = None
    optimised_targets: frozenset[str | None] = frozenset()

    @property
    def is_call(self) -> bool:
        return self.harness not in self.build.arguments.sources

    def differs_optimised(self, target: str) -> bool:
        return not self.optimised_targets.isdisjoint({None, target.partition("/")[0]})

    def runtime_symbols(self) -> set[str]:
        return {name for path in self.runtime for name in read_elf(path).defined}


class Builder:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        # A new ctaudit may build differently from the same flags.
        salt = [
            [digest for name, digest in own_code(cache).items() if _shapes_builds(name)],
            native_cpu(),
        ]
        self._salt = digest_of(salt)

    def compile(self, recipe: Recipe, build: Build, source: str, *extra: str) -> Path:
        """Machine code, even where the flags ask for link-time optimisation."""
        if (flag := build.arguments.lto()) and recipe != Recipe():
            raise BuildError(f"this engine compiles each file apart, so it cannot honour {flag}")
        flags = [*_flags(build, source), *COMPILE_FLAGS, *extra]
        return self._compile(recipe, build.compiler, flags, source, build.arguments.root)

    def compile_for_link(self, recipe: Recipe, build: Build, source: str) -> Path:
        """A source as the linker is to see it."""
        if self._has_runs(build, source):
            return self._compile_form(recipe, build, source)
        return self.compile(recipe, build, source, *_lto(build, source))

    def _compile_form(self, recipe: Recipe, build: Build, source: str) -> Path:
        """A source that drives the code under test, in the form that the build asks for."""
        extra = _lto(build, source) * build.optimises_runs
        plain = self.compile(recipe, build, source, *extra)
        forms = self._forms(recipe, build, source)
        texts = (build.optimises_runs and forms.optimised) or [*filter(None, [forms.literal])]
        language = "c++-cpp-output" if build.arguments.is_cxx(source) else "cpp-output"
        flags = [*_flags(build, source), *COMPILE_FLAGS, *extra, "-w", f"-x{language}"]
        for text in texts:
            try:
                return self._compile(recipe, build.compiler, flags, text, build.arguments.root)
            except BuildError as error:
                if text == texts[-1]:
                    raise BuildError(
                        "ctaudit cannot keep the results of a CT_RUN; move its statements into a "
                        f"function of another file:\n{error}"
                    ) from None
        return plain

    def _has_runs(self, build: Build, source: str) -> bool:
        if source.endswith(ASSEMBLY_SUFFIXES):
            return False
        return "ctaudit_run_begin" in read_elf(self.compile(Recipe(), build, source)).undefined

    def _forms(self, recipe: Recipe, build: Build, source: str) -> Forms:
        """With the path of a file in the place of each text."""
        if source.endswith(ASSEMBLY_SUFFIXES):
            return Forms(None, [], [])
        compiler, root, is_cxx = (
            build.compiler,
            build.arguments.root,
            build.arguments.is_cxx(source),
        )
        command = [*recipe.driver(compiler), *_flags(build, source), *COMPILE_FLAGS, "-w", "-E"]
        name = Path(source).stem + (".ii" if is_cxx else ".i")

        def make(output: Path) -> Inputs | None:
            step = partial(run_tool, [*command, _as_operand(source), "-o", output], root)
            inputs = traced(self._cache, compiler, step, Path(source), command)
            text = output.read_bytes().decode("latin-1")
            forms = write_forms(text, compiler.is_clang, is_cxx, bool(_lto(build, source)))
            output.write_text(json.dumps(forms))
            return inputs

        key = [self._salt, compiler.identity, command, source, root]
        literal, optimised, targets = json.loads(self._cache.fetch(key, "forms", make).read_text())
        paths = [self._save(text, name) for text in optimised]
        return Forms(literal and self._save(literal, name), paths, targets)

    def compile_runtime(self, recipe: Recipe, compiler: Compiler, source: Path) -> Path:
        def make(output: Path) -> list[Path]:
            recipe.compile_runtime(compiler, source, output)
            return []  # The salt covers the runtime's files.

        key = [self._salt, repr(recipe), compiler.identity, source]
        return self._cache.fetch(key, f"{source.stem}.o", make, is_ours=True)

    def compile_controls(self, recipe: Recipe, compiler: Compiler) -> Path:
        flags = ["-O0", "-fPIC", *COMPILE_FLAGS]
        return self._compile(recipe, compiler, flags, str(CONTROLS), RUNTIME)

    def link(
        self,
        recipe: Recipe,
        build: Build,
        harness: str,
        own: Path,
        shared: Sequence[str],
        runtime: Sequence[Path],
        name: str | None = None,
    ) -> Program:
        """`own` is the harness's object, and `shared` are the sources that go with it."""
        arguments, compiler, root = build.arguments, build.compiler, build.arguments.root
        plain = [self.compile(recipe, build, source) for source in shared]
        objects = [own, *(self.compile_for_link(recipe, build, source) for source in shared)]
        named = (root / name for name in arguments.prebuilt + arguments.link_flags)
        search = arguments.library_folders() + [p.parent for p in named if ".so" in p.suffixes]
        flags = [
            *arguments.own_link_flags,
            *(flag for flag in arguments.compile_flags if not is_language(flag)),
            *(f"-{build.opt}", *_DEBUG_FLAGS, *lto.link_flags(compiler, arguments, plain)),
            *(str(root / name) for name in arguments.prebuilt),
            *arguments.link_flags,
            *(word for folder in search for word in ("-Xlinker", f"-rpath={folder}")),
            *(["-lstdc++"] if any(map(arguments.is_cxx, arguments.sources)) else []),
            *LINK_FLAGS,
            *recipe.link_flags(),
            # With -Werror, Clang would object to each flag that only a compiler reads.
            *(["-Qunused-arguments"] if compiler.is_clang else []),
        ]
        command = [compiler.path, *map(str, [*objects, *runtime]), *flags]

        def make(output: Path) -> Inputs | None:
            step = partial(run_tool, [*command, "-o", output], root)
            return traced(self._cache, compiler, step, own, flags)

        key = [self._salt, compiler.identity, command, root]
        path = self._cache.fetch(key, name or Path(harness).stem, make)
        return Program(
            path, root, harness, harness, build, (own, *plain), (*runtime,), (*shared,), self._cache
        )

    def link_harness(
        self,
        recipe: Recipe,
        build: Build,
        source: str,
        shared: Sequence[str],
        runtime: Sequence[Path],
    ) -> Program:
        def link(how: Build) -> Program:
            own = self._compile_form(recipe, how, source)
            return self.link(recipe, how, source, own, shared, runtime)

        program = link(build)
        with_runs = [source, *(each for each in shared if self._has_runs(build, each))]
        targets = {name for each in with_runs for name in self._forms(recipe, build, each).targets}
        if not targets or build.opt == "O0":
            return program
        optimised = link(replace(build, optimises_runs=True))
        if _lto(build, source):
            optimised = replace(optimised, objects=program.objects)
        return replace(program, optimised=optimised, optimised_targets=frozenset(targets))

    def link_dudect(
        self,
        recipe: Recipe,
        build: Build,
        source: str,
        shared: Sequence[str],
        runtime: Sequence[Path],
    ) -> Program:
        own = self.compile(recipe, build, source, "-include", str(_DUDECT / "displace.h"))
        driver = self.compile_runtime(recipe, build.compiler, _DUDECT / "dudect.c")
        return self.link(recipe, build, source, own, shared, [*runtime, driver])

    def link_call(
        self,
        recipe: Recipe,
        build: Build,
        call: Call,
        shared: Sequence[str],
        runtime: Sequence[Path],
    ) -> Program:
        def link(text: str, name: str) -> Program:
            flags = ["-O0", "-fPIE", "-w", *COMPILE_FLAGS]
            own = self._compile(
                recipe,
                build.compiler,
                flags,
                self._save(text.encode().decode("latin-1"), "call.c"),
                RUNTIME,
            )
            return self.link(recipe, build, call.text, own, shared, runtime, name)

        root = build.arguments.root
        files = [(source, self.compile(recipe, build, source)) for source in shared]
        try:
            probe = link(write_probe(call), call.function)
        except BuildError as error:
            raise explain_missing(call, files, error) from None
        program = link(write_harness(call, find_prototype(call, probe.path, root)), call.function)
        files += [(name, root / name) for name in build.arguments.prebuilt]
        return replace(program, file=defining_file(call, files) or call.text)

    def _save(self, text: str, name: str) -> str:
        """The path of a source that we have generated."""

        def write(output: Path) -> list[Path]:
            output.write_bytes(text.encode("latin-1"))
            return []

        return str(self._cache.fetch(text, name, write, is_ours=True))

    def _compile(
        self, recipe: Recipe, compiler: Compiler, flags: list[str], source: str, cwd: Path
    ) -> Path:
        def make(output: Path) -> Inputs | None:
            step = partial(recipe.compile, compiler, flags, _as_operand(source), output, cwd)
            return traced(self._cache, compiler, step, Path(source), flags)

        key = [self._salt, repr(recipe), compiler.identity, flags, source, cwd]
        return self._cache.fetch(key, f"{Path(source).stem}.o", make)


def _flags(build: Build, source: str) -> list[str]:
    is_cxx = build.arguments.is_cxx(source)
    flags = [
        flag
        for flag in build.arguments.flags_for(source)
        if not flag.startswith("-std=") or ("++" in flag) == is_cxx
    ]
    if not build.compiler.is_clang and (flag := next(filter(_GCC_PROFILE.fullmatch, flags), None)):
        raise BuildError(
            f"{flag} cannot be honoured, since gcc finds a profile by the paths of your own build; "
            "give ctaudit the objects of that build, or use --binary"
        )
    return [*flags, f"-{build.opt}"]


def _lto(build: Build, source: str) -> list[str]:
    return [*filter(None, [lto_flag(build.arguments.flags_for(source))])]


def _as_operand(source: str) -> str:
    return f"./{source}" if source.startswith(("-", "@")) else source


def own_code(cache: Cache) -> dict[str, str | None]:
    """The hash of each of the tool's files, by its path in the package."""
    paths = (f"{folder}/{name}" for folder, _, names in os.walk(PACKAGE) for name in names)
    code = sorted(path for path in paths if path.endswith((".py", ".c", ".h", ".so")))
    return {path.removeprefix(f"{PACKAGE}/"): cache.file_hash(path) for path in code}


def _shapes_builds(name: str) -> bool:
    return name.startswith(("toolchain/", "binary/", "engines/")) or name.endswith((".c", ".h"))
