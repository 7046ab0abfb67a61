"""The parts of `Check.measurements` that reports show, with their types."""

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from ctaudit.results import Check


class Histogram(BaseModel):
    start: float = Field(allow_inf_nan=False)
    width: float = Field(gt=0, allow_inf_nan=False)
    fixed: list[NonNegativeInt]
    random: list[NonNegativeInt]


class Stage(BaseModel):
    cache: str
    secret: str
    pairs: int


class Lemma(BaseModel):
    function: str
    specification: str
    method: str


class Measured(BaseModel):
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

    def stage(self) -> Stage | None:
        """The sample that the plots are of."""
        return self.stages[self.shown_stage] if self.shown_stage < len(self.stages) else None


def measured(check: Check) -> Measured:
    """Other engines may use the same names for other things."""
    is_known = check.engine in ("timing", "equiv", "saw")
    return Measured.model_validate(check.measurements if is_known else {})
