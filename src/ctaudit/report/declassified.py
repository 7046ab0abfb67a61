"""What the targets declassify: each place once, with all that reach it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ctaudit.model.results import Declassification, Run, Verdict
from ctaudit.report.text import counted


@dataclass
class Place:
    first: Declassification
    sizes: set[int] = field(default_factory=set)
    # Whether it is reached inside CT_RUN, outside, or both.
    in_run: set[bool] = field(default_factory=set)
    # A line of a macro or an included file can be part of several.
    functions: dict[str, None] = field(default_factory=dict)
    targets: dict[str, None] = field(default_factory=dict)

    def size(self) -> str:
        least, most = min(self.sizes), max(self.sizes)
        return f"{least:,} to " * (least != most) + counted(most, "byte")

    def side(self) -> str:
        sides = ("inside" if inside else "outside" for inside in sorted(self.in_run, reverse=True))
        return f"{' and '.join(sides)} CT_RUN"

    def justification(self) -> str:
        absent = "source not available" if self.first.source is None else "no justification given"
        return self.first.justification or absent

    def text(self) -> str:
        return f"{self.first.place()}: {self.size()}, {self.side()}: {self.justification()}"


def places(run: Run) -> list[Place]:
    """Those inside CT_RUN come first, as the verdicts rest on them most."""
    found: dict[tuple[str, str | None, str | None], Place] = {}
    for result in run.results:
        for each in result.declassified or ():
            place = found.setdefault((each.place(), each.source, each.justification), Place(each))
            place.sizes.add(each.size)
            place.in_run.add(each.in_run)
            place.targets[str(result.target)] = None
            if each.function:
                place.functions[each.function] = None
    return sorted(found.values(), key=lambda place: (True not in place.in_run, place.first.order()))


def unrecorded(run: Run) -> list[str]:
    """The targets that an engine judged, but that may declassify at places which are not listed."""
    idle = Verdict.ERROR, Verdict.SKIPPED
    return list(
        dict.fromkeys(
            result.target
            for result in run.results
            if result.target and result.declassified is None
            if any(check.verdict not in idle for check in result.checks)
        )
    )


def lines(run: Run) -> Iterator[str]:
    if missing := unrecorded(run):
        yield f"not recorded for {counted(len(missing), 'target')}"
    yield from (place.text() for place in places(run))
