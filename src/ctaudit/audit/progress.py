"""How a run tells its caller how far it is, and what it has found so far."""

from collections.abc import Sequence
from typing import NamedTuple

from ctaudit.model.results import Finding, Result


class Activity(NamedTuple):
    """A check that is running."""

    result: Result
    engine: str
    # By time.monotonic().
    started: float
    # Of a prover: how many instructions its current exploration has run, and where it is.
    instructions: int = 0
    function: str | None = None


class Sighting(NamedTuple):
    """A finding that neither the baseline nor a control covers."""

    result: Result
    engine: str
    finding: Finding
    # It is a taint tracker's alarm, which a proof may yet dismiss.
    is_open: bool


class Progress:
    """Ignores all it is told; a face that shows progress overrides it."""

    def expect(self, stage: str, steps: int) -> None:
        """`steps` more are to come in this stage."""

    def advance(self, stage: str, steps: int) -> None:
        """`steps` more are done."""

    def found(self, sighting: Sighting) -> None:
        """The same place may be told again, for another target, build or engine."""

    def waiting(self, activities: Sequence[Activity]) -> None:
        """Called at least once a second while compilers or workers run."""
