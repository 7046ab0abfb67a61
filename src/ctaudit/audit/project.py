"""What to check and what is accepted, read from a project's files."""

from dataclasses import dataclass
from pathlib import Path

from ctaudit import baseline, config
from ctaudit.config import Suite
from ctaudit.results import Acceptance


@dataclass(frozen=True)
class Project:
    root: Path
    # A suite from the command line has no name.
    suites: dict[str | None, Suite]
    baseline: Path
    # Whether the baseline was named, and so must exist.
    needs_baseline: bool = False
    # Whether it has targets that these suites leave out.
    is_narrowed: bool = False

    def accepted(self) -> list[Acceptance]:
        return baseline.load(self.baseline) if self.needs_baseline or self.baseline.exists() else []


def baseline_of(configuration: Path) -> Path:
    named = config.load(configuration).baseline if configuration.exists() else None
    return configuration.parent / (named or baseline.FILE_NAME)


def loose_project(suite: Suite) -> Project:
    """The baseline in this folder may be meant for more than these files."""
    return Project(Path.cwd(), {None: suite}, Path(baseline.FILE_NAME), is_narrowed=True)


def configured_project(
    path: Path, patterns: list[str] | None = None, tier: str | None = None
) -> Project:
    whole = config.load(path)
    suites = config.load_suites(path, patterns, tier)
    return Project(
        path.parent.resolve(),
        dict(suites.items()),
        baseline_of(path),
        needs_baseline=whole.baseline is not None,
        is_narrowed=len(suites) < len(whole.suite)
        or any(suite.targets != whole.suite[name].targets for name, suite in suites.items()),
    )
