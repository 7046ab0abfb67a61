"""Starts a program, to learn its targets, its libraries and the features of its CPU."""

from dataclasses import dataclass
from pathlib import Path

from ctaudit.config.suites import Options
from ctaudit.execution.session import CONTROL_PREFIX, Session, Target
from ctaudit.toolchain.program import Executable, Program


@dataclass(frozen=True, eq=False)
class Survey:
    """What is known about a program before any target runs."""

    program: Executable
    targets: list[Target]
    cpu_features: list[str]
    # The program and the libraries that it loads.
    modules: list[Path]

    @property
    def compiled(self) -> Program:
        """For an engine that needs the sources, and so is given no other program."""
        assert isinstance(self.program, Program)
        return self.program


def survey(program: Executable, options: Options) -> Survey:
    with Session(program, options.timeout) as session:
        targets = [t for t in session.targets if not t.name.startswith(CONTROL_PREFIX)]
        modules = [module.path for module in session.locator.modules if module.path.is_file()]
        return Survey(program, targets, session.cpu_features, modules)
