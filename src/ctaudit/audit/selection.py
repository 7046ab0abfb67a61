"""Which targets a run covers. A pattern that matches nothing is an error, not a smaller run."""

import re
from collections.abc import Mapping

from ctaudit.audit.plan import SuitePlan
from ctaudit.config import LEVELS, matches
from ctaudit.errors import UsageError, unknown_name
from ctaudit.gate import names_build

TargetNames = Mapping[SuitePlan, set[str]]


def is_selected(plan: SuitePlan, target: str) -> bool:
    return any(matches(target, pattern) for pattern in plan.suite.targets or ["*"])


def check_patterns(names: TargetNames) -> None:
    for plan, own in names.items():
        if not own:
            where = f"suite '{plan.name}'" if plan.name else ", ".join(plan.suite.files)
            raise UsageError(
                f"no target in {where}: name a function with --call, or define one with CT_TARGET"
            )
        for pattern in plan.suite.targets or ():
            # A pattern from the command line goes to every suite, and need match in only one.
            known = {n for p, ns in names.items() if pattern in (p.suite.targets or ()) for n in ns}
            if not any(matches(name, pattern) for name in known):
                raise UsageError(unknown_name("target", pattern, known))


def check_controls(names: TargetNames) -> None:
    for plan, own in names.items():
        for pattern in (pattern for control in plan.suite.control for pattern in control.target):
            if not any(matches(name, pattern) for name in own):
                raise UsageError(f"suite '{plan.name}': {unknown_name('control', pattern, own)}")
        # A run may leave a control's builds out, so its words are held against all that could be.
        words = [*LEVELS, *plan.suite.flag_sets, *(build.compiler.name for build in plan.builds)]
        for word in (w for c in plan.suite.control for build in c.builds for w in build.split()):
            if not names_build(word, " ".join(words)) and not re.search("gcc|clang", word):
                raise UsageError(f"suite '{plan.name}': {unknown_name('build', word, words)}")
