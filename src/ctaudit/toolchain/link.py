"""Links each harness with the other sources and the runtime."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ctaudit.model.errors import BuildError
from ctaudit.toolchain import lto
from ctaudit.toolchain.arguments import is_language
from ctaudit.toolchain.build import Builder
from ctaudit.toolchain.cache import Inputs
from ctaudit.toolchain.callees import defining_file, explain_missing, find_prototype, write_probe
from ctaudit.toolchain.calls import Call, write_harness
from ctaudit.toolchain.package import RUNTIME
from ctaudit.toolchain.program import Build, Program
from ctaudit.toolchain.recipe import DEBUG_FLAGS, LINK_FLAGS, Recipe
from ctaudit.toolchain.tools import run_tool
from ctaudit.toolchain.tracing import traced

_DUDECT = RUNTIME / "dudect"


class Linker:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder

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
        plain = [self._builder.compile(recipe, build, source) for source in shared]
        objects = [
            own,
            *(self._builder.compile_for_link(recipe, build, source) for source in shared),
        ]
        named = (root / name for name in arguments.prebuilt + arguments.link_flags)
        search = arguments.library_folders() + [p.parent for p in named if ".so" in p.suffixes]
        flags = [
            *arguments.own_link_flags,
            *(flag for flag in arguments.compile_flags if not is_language(flag)),
            *(f"-{build.opt}", *DEBUG_FLAGS, *lto.link_flags(compiler, arguments, plain)),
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
            return traced(self._builder.cache, compiler, step, own, flags)

        key = [self._builder.salt, compiler.identity, command, root]
        path = self._builder.cache.fetch(key, name or Path(harness).stem, make)
        return Program(
            path,
            root,
            harness,
            harness,
            build,
            (own, *plain),
            (*runtime,),
            (*shared,),
            self._builder.cache,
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
            own = self._builder.compile_form(recipe, how, source)
            return self.link(recipe, how, source, own, shared, runtime)

        program = link(build)
        with_runs = [source, *(each for each in shared if self._builder.has_runs(build, each))]
        targets = {
            name for each in with_runs for name in self._builder.forms(recipe, build, each).targets
        }
        if not targets or build.opt == "O0":
            return program
        optimised = link(replace(build, optimises_runs=True))
        if build.lto_flags(source):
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
        own = self._builder.compile(recipe, build, source, "-include", str(_DUDECT / "displace.h"))
        driver = self._builder.compile_runtime(recipe, build.compiler, _DUDECT / "dudect.c")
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
            own = self._builder.compile_generated(recipe, build.compiler, text)
            return self.link(recipe, build, call.text, own, shared, runtime, name)

        root = build.arguments.root
        files = [(source, self._builder.compile(recipe, build, source)) for source in shared]
        try:
            probe = link(write_probe(call), call.function)
        except BuildError as error:
            raise explain_missing(call, files, error) from None
        program = link(write_harness(call, find_prototype(call, probe.path, root)), call.function)
        files += [(name, root / name) for name in build.arguments.prebuilt]
        return replace(program, file=defining_file(call, files) or call.text)
