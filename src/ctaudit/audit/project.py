"""What to check and what is accepted, read from a project's files."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ctaudit.config import suites as config
from ctaudit.config.suites import Configuration, Suite
from ctaudit.model.errors import UsageError, is_slip, unknown_name
from ctaudit.model.patterns import matches
from ctaudit.model.results import Acceptance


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
        if not self.needs_baseline and not self.baseline.exists():
            return []
        from ctaudit.config import baseline  # It is slow to load.

        return baseline.load(self.baseline)


def baseline_of(configuration: Path) -> Path:
    named = config.load(configuration).baseline if configuration.exists() else None
    return _baseline(configuration, named)


def loose_project(suite: Suite) -> Project:
    """The baseline in this folder may be meant for more than these files."""
    return Project(Path.cwd(), {None: suite}, Path(config.BASELINE_NAME), is_narrowed=True)


def configured_project(
    path: Path, patterns: list[str] | None = None, tier: str | None = None
) -> Project:
    whole = config.load(path)
    suites = _chosen(path, whole, patterns, tier)
    return Project(
        path.parent.resolve(),
        dict(suites.items()),
        _baseline(path, whole.baseline),
        needs_baseline=whole.baseline is not None,
        is_narrowed=len(suites) < len(whole.suite)
        or any(suite.targets != whole.suite[name].targets for name, suite in suites.items()),
    )


def load_suites(
    path: Path, patterns: list[str] | None = None, tier: str | None = None
) -> dict[str, Suite]:
    """The suites that a run covers, each with its tier applied and its file patterns expanded."""
    return _chosen(path, config.load(path), patterns, tier)


def _chosen(
    path: Path, whole: Configuration, patterns: list[str] | None, tier: str | None
) -> dict[str, Suite]:
    suites = whole.suite
    if tier:
        _check_tier(path, suites, tier)
        suites = {name: suite.in_tier(tier) for name, suite in suites.items()}
    wanted = set()
    for pattern in patterns or ["*"]:
        named = [name for name in suites if matches(name, pattern)]
        if not named:
            raise UsageError(unknown_name("suite", pattern, suites))
        enabled = [n for n in named if suites[n].enabled is not False or n in (patterns or ())]
        if not enabled:
            which = f" that matches '{pattern}'" if patterns else ""
            raise UsageError(f"{path}: no suite{which} is enabled")
        wanted.update(enabled)
    return {name: _located(path, name, suite) for name, suite in suites.items() if name in wanted}


def _check_tier(path: Path, suites: Mapping[str, Suite], tier: str) -> None:
    """A suite need not have every tier, so a misspelt one would leave it as it is, or out."""
    tiers = {name for suite in suites.values() for name in suite.tier}
    if tier not in tiers:
        raise UsageError(unknown_name("tier", tier, tiers))
    deliberate = {name for suite in suites.values() if tier in suite.tier for name in suite.tier}
    for name, suite in suites.items():
        for other in suite.tier:
            if other not in deliberate and _looks_misspelt(other, tier):
                raise UsageError(
                    f"{path}: suite '{name}' has the tier '{other}'; did you mean '{tier}'? "
                    f"If they are two tiers, add `tier.{tier} = {{}}` to it"
                )


def _looks_misspelt(name: str, other: str) -> bool:
    """Tiers such as O2 and Os, ci1 and ci2, or part-a and part-b are alike on purpose."""
    words, other_words = (re.findall("[A-Za-z]{3,}", each) for each in (name, other))
    return is_slip(name, other) and words != other_words and max(len(name), len(other)) > 3


def _baseline(path: Path, named: str | None) -> Path:
    return path.parent / _with_slashes(path, named or config.BASELINE_NAME)


def _located(path: Path, name: str, suite: Suite) -> Suite:
    database = suite.compile_commands
    return suite.model_copy(
        update={
            "files": _expand(path, name, suite.files),
            "binaries": _expand(path, name, suite.binaries),
            "compile_commands": database and _with_slashes(path, database),
        }
    )


def _with_slashes(path: Path, name: str) -> str:
    """A backslash is Windows's separator, unless a file really has it in its name."""
    return name if os.path.lexists(path.parent / name) else name.replace("\\", "/")


def _expand(path: Path, suite: str, patterns: list[str]) -> list[str]:
    files: list[str] = []
    for pattern in (_with_slashes(path, each) for each in patterns):
        if os.path.lexists(path.parent / pattern):
            files.append(pattern)
        elif found := glob.glob(pattern, root_dir=path.parent, recursive=True):  # noqa: PTH207
            files += sorted(found)
        else:
            advice = "" if pattern.isprintable() else "; write paths with /"
            raise UsageError(f"{path}: suite '{suite}': no file matches {pattern!r}{advice}")
    return list(dict.fromkeys(files))
