"""Compiles each source apart, and keeps its object in the cache."""

import json
import re
from functools import partial
from pathlib import Path

from ctaudit.binary.elf import read_elf
from ctaudit.model.errors import BuildError
from ctaudit.toolchain.arguments import ASSEMBLY_SUFFIXES
from ctaudit.toolchain.cache import Cache, Inputs, digest_of
from ctaudit.toolchain.compilers import Compiler, native_cpu
from ctaudit.toolchain.forms import Forms, write_forms
from ctaudit.toolchain.package import CONTROLS, RUNTIME, own_code
from ctaudit.toolchain.program import Build
from ctaudit.toolchain.recipe import COMPILE_FLAGS, Recipe
from ctaudit.toolchain.runtime import installed_object
from ctaudit.toolchain.rust.build import compile_crate
from ctaudit.toolchain.tools import run_tool
from ctaudit.toolchain.tracing import traced

_GCC_PROFILE = re.compile(r"-f(profile-use(=.*)?|branch-probabilities)")


class Builder:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        # A new ctaudit may build differently from the same flags.
        salt = [
            [digest for name, digest in own_code(cache).items() if _shapes_builds(name)],
            native_cpu(),
        ]
        self.salt = digest_of(salt)

    def compile(self, recipe: Recipe, build: Build, source: str, *extra: str) -> Path:
        """Machine code, even where the flags ask for link-time optimisation."""
        if crate := build.arguments.crate(source):
            return compile_crate(self.cache, self.salt, build, crate).own
        if (flag := build.arguments.lto()) and recipe != Recipe():
            raise BuildError(f"this engine compiles each file apart, so it cannot honour {flag}")
        flags = [*_flags(build, source), *COMPILE_FLAGS, *extra]
        return self._compile(recipe, build.compiler, flags, source, build.arguments.root)

    def compile_for_link(self, recipe: Recipe, build: Build, source: str) -> Path:
        """A source as the linker is to see it."""
        if self.has_runs(build, source):
            return self.compile_form(recipe, build, source)
        return self.compile(recipe, build, source, *build.lto_flags(source))

    def compile_form(self, recipe: Recipe, build: Build, source: str) -> Path:
        """A source that drives the code under test, in the form that the build asks for."""
        if not build.optimises_runs and (literal := self._literal_crate(build, source)):
            return literal
        extra = build.lto_flags(source) * build.optimises_runs
        plain = self.compile(recipe, build, source, *extra)
        forms = self.forms(recipe, build, source)
        texts = (build.optimises_runs and forms.optimised) or forms.literal
        language = "c++-cpp-output" if build.arguments.is_cxx(source) else "cpp-output"
        flags = [*_flags(build, source), *COMPILE_FLAGS, *extra, "-w", f"-x{language}"]
        for text in texts:
            try:
                return self._compile(recipe, build.compiler, flags, text, build.arguments.root)
            except BuildError as error:
                if text == texts[-1]:
                    raise BuildError(
                        "ctaudit cannot keep the optimiser from dropping or specialising the work "
                        "of a CT_RUN; move its statements into a function of another file:\n"
                        f"{error}"
                    ) from None
        return plain

    def has_runs(self, build: Build, source: str) -> bool:
        if _has_no_text(build, source):
            return bool(self._literal_crate(build, source))
        return "ctaudit_run_begin" in read_elf(self.compile(Recipe(), build, source)).undefined

    def forms(self, recipe: Recipe, build: Build, source: str) -> Forms:
        """With the path of a file in the place of each text."""
        if _has_no_text(build, source):
            return Forms([], [], [None] * bool(self._literal_crate(build, source)))
        compiler, root, is_cxx = (
            build.compiler,
            build.arguments.root,
            build.arguments.is_cxx(source),
        )
        command = [*recipe.driver(compiler), *_flags(build, source), *COMPILE_FLAGS, "-w", "-E"]
        name = Path(source).stem + (".ii" if is_cxx else ".i")

        def make(output: Path) -> Inputs | None:
            step = partial(run_tool, [*command, _as_operand(source), "-o", output], root)
            inputs = traced(self.cache, compiler, step, Path(source), command)
            text = output.read_bytes().decode("latin-1")
            forms = write_forms(text, compiler.is_clang, is_cxx, bool(build.lto_flags(source)))
            output.write_text(json.dumps(forms))
            return inputs

        key = [self.salt, compiler.identity, command, source, root]
        literal, optimised, targets = json.loads(self.cache.fetch(key, "forms", make).read_text())
        save = partial(self._save, name=name)
        return Forms([*map(save, literal)], [*map(save, optimised)], targets)

    def compile_runtime(self, recipe: Recipe, compiler: Compiler, source: Path) -> Path:
        is_plain = recipe == Recipe() and not compiler.platform
        if is_plain and (ready := installed_object(compiler.path, source)).is_file():
            return ready

        def make(output: Path) -> list[Path]:
            recipe.compile_runtime(compiler, source, output)
            return []  # The salt covers the runtime's files.

        key = [self.salt, repr(recipe), compiler.identity, source]
        return self.cache.fetch(key, f"{source.stem}.o", make, is_ours=True)

    def compile_controls(self, recipe: Recipe, compiler: Compiler) -> Path:
        flags = ["-O0", *["-fPIC"] * (not compiler.platform), *COMPILE_FLAGS]
        return self._compile(recipe, compiler, flags, str(CONTROLS), RUNTIME)

    def compile_generated(self, recipe: Recipe, compiler: Compiler, text: str) -> Path:
        """The harness of a --call, or its probe."""
        source = self._save(text.encode().decode("latin-1"), "call.c")
        flags = ["-O0", *["-fPIE"] * (not compiler.platform), "-w", *COMPILE_FLAGS]
        return self._compile(recipe, compiler, flags, source, RUNTIME)

    def _literal_crate(self, build: Build, source: str) -> Path | None:
        crate = build.arguments.crate(source)
        return compile_crate(self.cache, self.salt, build, crate).literal if crate else None

    def _save(self, text: str, name: str) -> str:
        """The path of a source that we have generated."""

        def write(output: Path) -> list[Path]:
            output.write_bytes(text.encode("latin-1"))
            return []

        return str(self.cache.fetch(text, name, write, is_ours=True))

    def _compile(
        self, recipe: Recipe, compiler: Compiler, flags: list[str], source: str, cwd: Path
    ) -> Path:
        def make(output: Path) -> Inputs | None:
            step = partial(recipe.compile, compiler, flags, _as_operand(source), output, cwd)
            return traced(self.cache, compiler, step, Path(source), flags)

        key = [self.salt, repr(recipe), compiler.identity, flags, source, cwd]
        return self.cache.fetch(key, f"{Path(source).stem}.o", make)


def _has_no_text(build: Build, source: str) -> bool:
    return source.endswith(ASSEMBLY_SUFFIXES) or bool(build.arguments.crate(source))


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


def _as_operand(source: str) -> str:
    return f"./{source}" if source.startswith(("-", "@")) else source


def _shapes_builds(name: str) -> bool:
    return name.startswith(("toolchain/", "binary/", "engines/")) or name.endswith(
        (".c", ".h", ".ld")
    )
