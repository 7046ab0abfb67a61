"""Makes each target and build of a ctaudit.toml a pytest test.

pytest loads this in every project, so the rest of ctaudit is imported only once it is wanted.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ctaudit.audit.cases import Case
    from ctaudit.audit.run import Audit
    from ctaudit.model.results import Run

_FILE_NAME = "ctaudit.toml"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ctaudit")
    group.addoption("--ctaudit", action="store_true", help=f"collect every {_FILE_NAME}")
    group.addoption("--ctaudit-tier", metavar="NAME", help="a tier of the configuration")
    group.addoption("--ctaudit-no-cache", action="store_true", help="reuse no build or result")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_wanted = parent.config.getoption("ctaudit") or parent.session.isinitpath(file_path)
    if file_path.name == _FILE_NAME and is_wanted:
        return Configuration.from_parent(parent, path=file_path)
    return None


class Configuration(pytest.File):
    def collect(self) -> Iterator[Target]:
        from ctaudit.audit.plan import plan
        from ctaudit.audit.progress import Progress
        from ctaudit.audit.project import configured_project
        from ctaudit.audit.run import Audit
        from ctaudit.config.suites import Options
        from ctaudit.model.errors import CtauditError, require_linux

        option = self.config.getoption
        try:
            require_linux()
            jobs = 1 if hasattr(self.config, "workerinput") else len(os.sched_getaffinity(0))
            project = configured_project(self.path, tier=option("ctaudit_tier"))
            plans, reuse = plan(project.suites, project.root), not option("ctaudit_no_cache")
            audit = Audit(plans, Options(), jobs, Progress(), project.accepted(), reuse)
            cases = audit.cases()
        except CtauditError as error:
            raise self.CollectError(f"ctaudit: error: {error}") from None
        for case in cases:
            result = case.result
            build = "-".join(result.build().replace(" -", " ").split())
            name = f"{result.suite}::{result.file}::{result.target or 'build'}[{build}]"
            yield Target.from_parent(self, name=name, audit=audit, case=case)


class Target(pytest.Item):
    def __init__(self, *, audit: Audit, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self._audit, self._case = audit, case

    def runtest(self) -> None:
        """Whatever would fail `ctaudit check` fails here: `unknown` is no pass, and no skip."""
        from ctaudit.model import gate

        run = self._audit.check([self._case]).model_copy(update={"narrowed": True, "baseline": []})
        self.user_properties.append(("verdict", str(run.results[0].verdict)))
        if gate.exit_status(run):
            pytest.fail(_describe(run), pytrace=False)

    def reportinfo(self) -> tuple[Path, int | None, str]:
        return self.path, None, self.name


def _describe(run: Run) -> str:
    from ctaudit.report import terminal

    return "".join(f"{line.plain}\n" for line in terminal.render(run, False))
