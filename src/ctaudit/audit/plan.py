"""From suites to the builds and engines that they ask for."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ctaudit.config.suites import Suite
from ctaudit.engines import DEFAULT_ENGINES, ENGINES, Engine
from ctaudit.model.errors import UsageError, nearest, unknown_name
from ctaudit.toolchain.arguments import Arguments, sort_arguments
from ctaudit.toolchain.calls import parse_calls
from ctaudit.toolchain.compilers import Compiler, default_compilers, find_compiler
from ctaudit.toolchain.foreign import open_binary
from ctaudit.toolchain.program import Build, Executable
from ctaudit.toolchain.project_flags import CompileCommands, levels_in, package_flags

DEFAULT_LEVELS = ("O2", "Os")


@dataclass(frozen=True, eq=False)
class SuitePlan:
    name: str | None
    suite: Suite
    root: Path
    engines: tuple[type[Engine], ...]
    # The engines that were asked for by name.
    required: tuple[str, ...]
    builds: tuple[Build, ...]
    # By the name that the user gave.
    binaries: dict[str, Executable]

    def sources(self) -> tuple[str, ...]:
        return self.builds[0].arguments.sources if self.builds else ()


def plan(suites: Mapping[str | None, Suite], root: Path) -> list[SuitePlan]:
    return [_plan_suite(name, suite, root) for name, suite in suites.items()]


def _plan_suite(name: str | None, suite: Suite, root: Path) -> SuitePlan:
    asked = suite.engines or []
    required = tuple(engine for engine in asked if engine != "all")
    _check_engines(name, suite)
    # All code that is not masked leaks power, so `all` needs a sign that this code is.
    every = [name for name in ENGINES if name != "power" or suite.tunes_power()]
    chosen = (*every, *required) if "all" in asked else required or DEFAULT_ENGINES
    engines = tuple(engine.load() for key, engine in ENGINES.items() if key in chosen)
    builds = _builds(suite, root, engines) if suite.files or suite.calls else ()
    binaries = {file: open_binary(root, file) for file in suite.binaries}
    return SuitePlan(name, suite, root, engines, required, builds, binaries)


def _check_engines(name: str | None, suite: Suite) -> None:
    where = f"suite '{name}': " if name and not suite.is_overridden("engines") else ""
    controlled = [engine for control in suite.control for engine in control.engines]
    for engines, known in (suite.engines or [], [*ENGINES, "all"]), (controlled, [*ENGINES]):
        for engine in engines:
            if engine not in known:
                raise UsageError(where + unknown_name("engine", engine, known))


def _compiler(name: str) -> Compiler:
    if shutil.which(name):
        return find_compiler(name)
    try:
        return find_compiler(name if "/" in name else name.lower())
    except UsageError as error:
        close = nearest(name, ["gcc", "clang", *(each.name for each in default_compilers())])
        advice = f"; did you mean '{close}'?" if close and close != name else ""
        raise UsageError(f"{error}{advice}") from None


def _builds(suite: Suite, root: Path, engines: tuple[type[Engine], ...]) -> tuple[Build, ...]:
    compilers = [_compiler(cc) for cc in suite.cc] if suite.cc else _useful_defaults(engines)
    packages, calls = package_flags(suite.pkg_config), parse_calls(suite.calls)
    database = CompileCommands(root / suite.compile_commands) if suite.compile_commands else None
    # A level that the project's own flags name is checked too, unless the user chose the levels.
    levels = [*DEFAULT_LEVELS, *levels_in(packages)]
    packages = [flag for flag in packages if not flag.startswith("-O")]
    by_set: dict[str | None, Arguments] = {}
    flag_sets: list[tuple[str | None, list[str]]] = [*suite.flag_sets.items()] or [(None, [])]
    for name, flags in flag_sets:
        plain = sort_arguments(root, suite.files, suite.flags + flags + packages)
        plain = replace(plain, calls=calls)
        by_set |= _ways(name, plain, database) if database else {name: plain}
        levels += database.levels(root, plain.sources) if database else []
    return tuple(
        Build(compiler, opt, flag_set, arguments)
        for flag_set, arguments in by_set.items()
        for compiler in compilers
        for opt in suite.opt or dict.fromkeys(levels)
    )


def _ways(
    flag_set: str | None, plain: Arguments, database: CompileCommands
) -> Iterator[tuple[str | None, Arguments]]:
    """Each further command that the database has for a file counts as a set of flags."""
    for number, way in enumerate(database.ways(plain.root, plain.sources), 1):
        name = flag_set if number == 1 else f"{flag_set or 'command'}-{number}"
        own = tuple(way.by_source.items())
        yield name, replace(plain, own_flags=own, own_link_flags=way.for_linking)


def _useful_defaults(engines: tuple[type[Engine], ...]) -> list[Compiler]:
    """Leaves out a default compiler whose builds no chosen engine could check."""
    compilers = default_compilers()
    return [c for c in compilers if any(not e.cannot_use(c) for e in engines)] or compilers
