"""The parts of `Check.measurements` that reports show, with their types."""

from typing import Annotated

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from ctaudit.model.results import Check


class _Part(BaseModel, defer_build=True):
    """Most runs show none, so none is prepared before its first use."""


class Histogram(_Part):
    start: float = Field(allow_inf_nan=False)
    width: float = Field(gt=0, allow_inf_nan=False)
    fixed: list[NonNegativeInt]
    random: list[NonNegativeInt]


class Stage(_Part):
    cache: str
    secret: str
    pairs: int


class Lemma(_Part):
    function: str
    specification: str
    method: str


class Order(_Part):
    """The power tests of one order."""

    order: PositiveInt
    tests: NonNegativeInt
    threshold: float = Field(gt=0, lt=1e9)
    largest_t: float
    t_trace: list[Annotated[float, Field(ge=0, allow_inf_nan=False)]]


class Measured(_Part):
    histogram: Histogram | None = None
    # JSON has no infinity, and writes null for it.
    t_by_pairs: list[tuple[PositiveInt, float | None]] = []
    z: float | None = None
    welch_t: float | None = None
    threshold: float | None = None
    stages: list[Stage] = []
    shown_stage: NonNegativeInt = 0
    method: str | None = None
    tactic: str | None = None
    rests_on: list[Lemma] = []
    # The highest order that was asked for, and those that were tested.
    order: PositiveInt | None = None
    orders: list[Order] = []
    models: list[str] = []
    traces: NonNegativeInt = 0
    traces_per_class: PositiveInt | None = None
    instructions: NonNegativeInt = 0

    def stage(self) -> Stage | None:
        """The sample that the plots are of."""
        return self.stages[self.shown_stage] if self.shown_stage < len(self.stages) else None


def measured(check: Check) -> Measured:
    """Other engines may use the same names for other things."""
    is_known = check.engine in ("timing", "equiv", "saw", "power")
    return Measured.model_validate(check.measurements if is_known else {})
