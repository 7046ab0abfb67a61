"""The native run that comes before any engine: does the target end, and does it check anything?"""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from ctaudit.binary.elf import read_elf
from ctaudit.config.suites import Options
from ctaudit.execution.declassified import Use, located
from ctaudit.execution.session import CONTROL_PREFIX, Session, Style, Target
from ctaudit.model.errors import ProgramError
from ctaudit.model.results import Declassification
from ctaudit.symex.reachability import Reach
from ctaudit.symex.vacuity import VacuousError, examine
from ctaudit.toolchain.program import Executable, Program

IN_HARNESS = (
    "The code under test lives in the harness, where the compiler may specialise it; "
    "another caller may get other machine code."
)

_SIZES = "; a size in the call may be too small, or a buffer may need contents that a harness makes"


@dataclass(frozen=True, eq=False)
class Survey:
    """What is known about a program before any target runs."""

    program: Executable
    targets: list[Target]
    cpu_features: list[str]
    # The program and the libraries that it loads.
    modules: list[Path]

    @property
    def compiled(self) -> Program:
        """For an engine that needs the sources, and so is given no other program."""
        assert isinstance(self.program, Program)
        return self.program


@dataclass
class Rehearsal:
    target: Target
    error: str | None = None
    # What ct_needs asked for in vain.
    lacks: str | None = None
    has_run: bool = False
    has_claims: bool = False
    # Whether what it claims equal changed from one input to another.
    claims_vary: bool = False
    # Why no engine's pass can be trusted.
    doubt: str | None = None
    # What only other inputs than the samples reach, so that no `clean` can be trusted.
    unsampled: str | None = None
    # A secret that is marked in vain, which turns each pass into an error.
    lost: str | None = None
    # Likewise for bytes from ct_random, except under `power`: a missing mask hides no leak there.
    lost_mask: str | None = None
    # It was seen to open no file, so the same program will do the same again.
    is_self_contained: bool = False
    cycles: int | None = None
    cycles_interval: tuple[int, int] | None = None
    notes: list[str] = field(default_factory=list)
    # None if the runtime could not list them all.
    declassified: list[Declassification] | None = None


def survey(program: Executable, options: Options, is_instrumented: bool = False) -> Survey:
    """Whether constructors leave secrets behind is asked here, and of the plain build alone."""
    environment = {} if is_instrumented else {"CTAUDIT_WATCH_CONSTRUCTORS": "1"}
    with Session(program, options.timeout, (), environment) as session:
        targets = [t for t in session.targets if not t.name.startswith(CONTROL_PREFIX)]
        modules = [module.path for module in session.locator.modules if module.path.is_file()]
        return Survey(program, targets, session.cpu_features, modules)


def rehearse(session: Session, target: Target, options: Options) -> Rehearsal:
    outcome = session.run("native", target, seed=options.seed, inputs=options.inputs)
    if unavailable := outcome.first("unavailable"):
        return Rehearsal(target, lacks=unavailable["what"])
    if not outcome.is_done():
        is_call = isinstance(session.program, Program) and session.program.is_call
        advice = _SIZES * (is_call and outcome.first("crashed") is not None)
        return Rehearsal(target, error=session.explain(outcome) + advice)

    seen = outcome.only("seen")
    rehearsal = Rehearsal(target, claims_vary=bool(seen["claims_vary"]))
    if outcome.first("all_declassified"):
        uses = [
            Use(e["address"], bool(e["in_run"]), e["size"]) for e in outcome.all("declassified")
        ]
        rehearsal.declassified = located(session.locator, uses)
    if status := seen["main_status"]:
        rehearsal.doubt = f"main ended with status {status}, so it may have skipped its real work"
    if target.style is Style.WHOLE and not seen["secret_bytes"]:
        rehearsal.error = "checks nothing: the file has no CT_TARGET, and its main marks no secret"
        rehearsal.error += f" before it ends with status {status}" if status else ""
        return rehearsal
    if seen["regions"] and (timed := outcome.first("timed")):
        rehearsal.cycles = timed["ticks"]
        if timed["runs"] >= 4:  # Fewer have no quartiles.
            rehearsal.cycles_interval = timed["least"], timed["most"]
    try:
        with contextlib.ExitStack() as resources:
            coverage = examine(session, Reach(session.program, options, resources), target, seen)
    except VacuousError as error:
        rehearsal.error = str(error)
        return rehearsal
    rehearsal.has_run, rehearsal.has_claims = coverage.has_run, coverage.has_claims
    rehearsal.unsampled, rehearsal.notes = coverage.unsampled, coverage.notes
    rehearsal.lost, rehearsal.lost_mask = coverage.lost, coverage.lost_mask
    rehearsal.doubt = coverage.doubt or rehearsal.doubt
    if (
        target.style is Style.DECLARED
        and coverage.places
        and _stays_in_harness(session, coverage.places)
    ):
        rehearsal.notes.append(IN_HARNESS)
    return rehearsal


def find_self_contained(survey: Survey, rehearsals: list[Rehearsal], options: Options) -> None:
    """Runs the targets again where a look at any file ends the process (runtime/core/seal.c)."""
    environment = {"CTAUDIT_SEALED": "1"}
    with (
        contextlib.suppress(ProgramError),
        Session(survey.program, options.timeout, (), environment) as session,
    ):
        for rehearsal in (r for r in rehearsals if not r.error):
            outcome = session.run(
                "native", rehearsal.target, seed=options.seed, inputs=options.inputs
            )
            rehearsal.is_self_contained = outcome.is_done() or bool(outcome.first("unavailable"))


def _stays_in_harness(session: Session, addresses: list[int]) -> bool:
    """Judged by the first steps of CT_RUN, which is all that the twins record."""
    program = session.program
    if not isinstance(program, Program) or program.is_call:
        return False
    own = read_elf(program.objects[0]).defined | program.runtime_symbols()
    for address in set(addresses):
        module = session.locator.module_at(address)
        if module is None or module.is_support():
            continue
        if module.path != program.path:
            return False
        name = session.locator.function_name(address)
        if name and name not in own:
            return False
    return True
