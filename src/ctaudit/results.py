"""What a run finds. These models are the JSON format: fields may be added, never changed."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

SCHEMA = 1


class Verdict(StrEnum):
    """In order of precedence: for one property, the first that any engine gave wins."""

    LEAK = "leak"
    DIFFERS = "differs"
    ERROR = "error"
    UNKNOWN = "unknown"
    PROVED = "proved"
    CLEAN = "clean"
    SKIPPED = "skipped"


def first_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=list(Verdict).index, default=Verdict.SKIPPED)


class Property(StrEnum):
    CONSTANT_TIME = "constant time"
    EQUIVALENCE = "equivalence"
    POWER = "power"


class Kind(StrEnum):
    BRANCH = "branch"
    ADDRESS = "address"
    DIVISION = "division"
    TIMING = "timing"
    POWER = "power"
    MISMATCH = "mismatch"


class Frame(BaseModel):
    """A place in the code. `offset` is the address that objdump shows in `object`."""

    file: str | None = None
    line: int | None = None
    function: str | None = None
    object: str | None = None
    offset: int | None = None

    def place(self) -> str:
        if self.file:
            return f"{self.file}:{self.line}" if self.line else self.file
        return f"{self.object}+{self.offset:#x}" if self.offset is not None else "unknown place"


class Finding(Frame):
    kind: Kind
    source: str | None = None
    instruction: str | None = None
    secrets: list[str] = []
    detail: str | None = None
    stack: list[Frame] = []

    def callers(self) -> list[Frame]:
        """The frames of the stack that lie outside the one that is blamed."""
        own = self.place(), self.function
        places = [(frame.place(), frame.function) for frame in self.stack]
        return self.stack[places.index(own) + 1 :] if own in places else []


class Check(BaseModel):
    """One engine's answer for one target and build."""

    engine: str
    verdict: Verdict
    # For `skipped`, "inapplicable" or "unavailable"; for `unknown` and `error`, the cause.
    reason: str | None = None
    detail: str | None = None
    # What a `clean` or `proved` covers.
    scope: str | None = None
    findings: list[Finding] = []
    cpu_features: list[str] = []
    functions: list[str] = []
    measurements: dict[str, Any] = {}
    seconds: float = 0


SkipReason = Literal["inapplicable", "unavailable"]


class Result(BaseModel):
    """One target in one build; or, with no target, a file that does not build."""

    target: str | None
    file: str
    line: int | None = None
    suite: str | None = None
    compiler: str | None
    opt: str | None
    flag_set: str | None = None
    verdict: Verdict = Verdict.SKIPPED
    reason: str | None = None
    # The target is meant to leak, so its findings do not fail the run.
    control: bool = False
    # Typical time-stamp counter ticks in CT_RUN.
    cycles: int | None = None
    notes: list[str] = []
    checks: list[Check] = []

    def build(self) -> str:
        level = f"-{self.opt}" if self.opt else None
        return " ".join(filter(None, (self.compiler, level, self.flag_set)))


class ControlOutcome(BaseModel):
    """Whether an engine found a leak that it had to find."""

    target: str
    engine: str
    build: str
    kind: Kind
    built_in: bool
    seen: bool


class Run(BaseModel):
    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    format: int = Field(default=SCHEMA, alias="schema")
    version: str
    tier: str | None = None
    cpu: str = ""
    compilers: dict[str, str] = {}
    # Engines that were asked for by name, and so may not be unavailable.
    required_engines: list[str] = []
    results: list[Result] = []
    controls: list[ControlOutcome] = []
