"""From suites to the builds and engines that they ask for."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ctaudit.config import Suite
from ctaudit.engines import DEFAULT_ENGINES, ENGINES, Engine
from ctaudit.errors import UsageError, unknown_name
from ctaudit.toolchain.arguments import sort_arguments
from ctaudit.toolchain.build import Build
from ctaudit.toolchain.compilers import Compiler, default_compilers, find_compiler

DEFAULT_LEVELS = ("O2", "Os")


@dataclass(frozen=True, eq=False)
class SuitePlan:
    name: str | None
    suite: Suite
    engines: tuple[type[Engine], ...]
    # The engines that were asked for by name.
    required: tuple[str, ...]
    builds: tuple[Build, ...]


def plan(suites: Mapping[str | None, Suite], root: Path) -> list[SuitePlan]:
    return [_plan_suite(name, suite, root) for name, suite in suites.items()]


def _plan_suite(name: str | None, suite: Suite, root: Path) -> SuitePlan:
    asked = [engine.lower() for engine in suite.engines or ()]
    required = tuple(engine for engine in asked if engine != "all")
    for engine in (*required, *(e for control in suite.control for e in control.engines)):
        if engine not in ENGINES:
            raise UsageError(unknown_name("engine", engine, [*ENGINES, "all"]))
    chosen = ENGINES if "all" in asked else required or DEFAULT_ENGINES
    engines = tuple(engine for key, engine in ENGINES.items() if key in chosen)

    compilers = [find_compiler(cc) for cc in suite.cc] if suite.cc else _useful_defaults(engines)
    flag_sets: list[tuple[str | None, list[str]]] = [*suite.flag_sets.items()] or [(None, [])]
    builds = tuple(
        Build(compiler, opt, flag_set, sort_arguments(root, suite.files, suite.flags + flags))
        for flag_set, flags in flag_sets
        for compiler in compilers
        for opt in suite.opt or DEFAULT_LEVELS
    )
    return SuitePlan(name, suite, engines, required, builds)


def _useful_defaults(engines: tuple[type[Engine], ...]) -> list[Compiler]:
    """Leaves out a default compiler whose builds no chosen engine could check."""
    compilers = default_compilers()
    return [c for c in compilers if any(not e.cannot_use(c) for e in engines)] or compilers
