"""Which calls were proved in the programs that have a `main` of their own."""

from collections import defaultdict
from typing import NamedTuple

from ctaudit.model.results import Call, Run, Verdict


class Proved(NamedTuple):
    """The calls of one program that were proved in just these builds."""

    target: str
    builds: tuple[str, ...]
    calls: list[Call]

    def callees(self) -> list[str]:
        return [*dict.fromkeys(call.callee for call in self.calls)]

    def title(self) -> str:
        return f"{self.target} ({', '.join(self.builds)}), after its first mark"


def proved(run: Run) -> list[Proved]:
    """A proof that another engine or a doubt has kept from passing counts for nothing."""
    sites: dict[tuple[str, str, str], tuple[Call, dict[str, None]]] = {}
    for result in (r for r in run.results if r.verdict is Verdict.PROVED):
        for call in (call for check in result.checks for call in check.calls):
            key = str(result.target), call.place(), call.callee
            sites.setdefault(key, (call, {}))[1][result.build()] = None
    groups: dict[tuple[str, tuple[str, ...]], list[Call]] = defaultdict(list)
    for (target, _, _), (call, builds) in sites.items():
        groups[target, tuple(builds)].append(call)
    return [Proved(*key, calls) for key, calls in groups.items()]
