"""One audit: build, rehearse each target natively, run the engines, and combine their answers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from ctaudit import __version__, gate
from ctaudit.audit.jobs import check_targets, rehearse_targets
from ctaudit.audit.plan import SuitePlan
from ctaudit.audit.programs import Built, build_all
from ctaudit.audit.progress import Progress
from ctaudit.audit.selection import check_controls, check_patterns, is_selected
from ctaudit.audit.workers import Lost, run_jobs
from ctaudit.config import Options
from ctaudit.engines import ENGINES, Engine
from ctaudit.engines.base import Skip
from ctaudit.errors import ProgramError
from ctaudit.machine.native import Rehearsal, Survey, survey
from ctaudit.machine.session import CONTROL_PREFIX
from ctaudit.results import Binary, Check, ControlOutcome, Result, Run, Verdict
from ctaudit.toolchain.build import Build, Builder, Recipe
from ctaudit.toolchain.cache import Cache, default_folder

T = TypeVar("T")
# Enough targets to repay the start of Valgrind, and few enough to keep every core busy.
_BATCH = 48


@dataclass
class _Subject:
    """One harness in one build."""

    plan: SuitePlan
    survey: Survey
    results: dict[str, Result] = field(default_factory=dict)
    rehearsals: list[Rehearsal] = field(default_factory=list)


@dataclass
class _Batch:
    engine: type[Engine]
    survey: Survey
    results: list[Result]


class Audit:
    def __init__(
        self, plans: Sequence[SuitePlan], options: Options, jobs: int, progress: Progress
    ) -> None:
        self._plans = plans
        self._options = options
        self._jobs = jobs
        self._progress = progress
        self._cache = Cache(default_folder())
        self._built: dict[tuple[Recipe, Build], Built] = {}
        self._run = Run(
            version=__version__,
            cpu=_cpu_name(),
            compilers={b.compiler.name: b.compiler.version for p in plans for b in p.builds},
            required_engines=sorted({name for plan in plans for name in plan.required}),
        )

    def run(self) -> Run:
        self._build()
        subjects = [subject for plan in self._plans for subject in self._subjects(plan)]
        if not any(result.target is None for result in self._run.results):
            names = {
                p: {t.name for s in subjects if s.plan is p for t in s.survey.targets}
                for p in self._plans
            }
            check_patterns(names)
            check_controls(names)
        self._rehearse(subjects)
        batches = [
            b for s in subjects for engine in s.plan.engines for b in self._batches(s, engine)
        ]
        for engine in {batch.engine for batch in batches}:
            engine.prepare(self._cache, self._plans[0].builds[0].compiler)
        self._progress.expect("checking", sum(len(batch.results) for batch in batches))
        self._check([batch for batch in batches if not batch.engine.exclusive], self._jobs)
        self._check([batch for batch in batches if batch.engine.exclusive], 1)
        for subject in subjects:
            for result in subject.results.values():
                self._conclude(subject.plan, result)
        return self._run

    def _build(self) -> None:
        wanted = [
            (recipe, build)
            for plan in self._plans
            for build in plan.builds
            for recipe in (
                Recipe(),
                *(e.recipe for e in plan.engines if not e.cannot_use(build.compiler)),
            )
        ]
        builder = Builder(self._cache)
        self._built = build_all(builder, list(dict.fromkeys(wanted)), self._jobs, self._progress)

    def _subjects(self, plan: SuitePlan) -> Iterator[_Subject]:
        for build in plan.builds:
            built = self._built[Recipe(), build]
            failures = dict(built.failures)
            for harness, program in built.programs.items():
                try:
                    subject = _Subject(plan, _distinctly_named(survey(program, self._options)))
                except ProgramError as error:
                    failures[harness] = str(error)
                    continue
                sha256 = str(self._cache.file_hash(program.path))
                binary = Binary(path=str(program.path), sha256=sha256, folder=str(program.folder))
                for target in subject.survey.targets:
                    if is_selected(plan, target.name):
                        result = self._add_result(plan, build, harness, target.name)
                        result.line = target.line if Path(target.file) == Path(harness) else None
                        result.binary = binary
                        subject.results[target.name] = result
                yield subject
            for file, cause in failures.items():
                _fail(self._add_result(plan, build, file, None), plan, cause)

    def _add_result(self, plan: SuitePlan, build: Build, file: str, target: str | None) -> Result:
        result = Result(
            target=target,
            file=file,
            suite=plan.name,
            compiler=build.compiler.name,
            opt=build.opt,
            flag_set=build.flag_set,
        )
        self._run.results.append(result)
        return result

    def _rehearse(self, subjects: list[_Subject]) -> None:
        work = [
            (subject, targets)
            for subject in subjects
            for targets in _split([t for t in subject.survey.targets if t.name in subject.results])
        ]
        self._progress.expect("rehearsing", sum(len(targets) for _, targets in work))
        jobs = [partial(rehearse_targets, s.survey, targets, self._options) for s, targets in work]
        for number, answer in run_jobs(jobs, self._jobs):
            subject, targets = work[number]
            if isinstance(answer, Lost):
                answer = [Rehearsal(target, error=answer.cause) for target in targets]
            for rehearsal in answer:
                result = subject.results[rehearsal.target.name]
                result.cycles, result.notes = rehearsal.cycles, rehearsal.notes
                result.cycles_interval = rehearsal.cycles_interval
                if rehearsal.error:
                    _fail(result, subject.plan, rehearsal.error)
                else:
                    subject.rehearsals.append(rehearsal)
            self._progress.advance("rehearsing", len(targets))

    def _batches(self, subject: _Subject, engine: type[Engine]) -> list[_Batch]:
        compiler = subject.survey.program.build.compiler
        unusable = engine.cannot_use(compiler)
        pending = []
        for rehearsal in sorted(subject.rehearsals, key=lambda r: r.target.index):
            result = subject.results[rehearsal.target.name]
            lacking = rehearsal.lacks and Skip("unavailable", f"the target needs {rehearsal.lacks}")
            if skip := lacking or engine.cannot_check(rehearsal) or unusable:
                result.checks.append(engine.skipped(skip))
            else:
                pending.append(result)
        if not pending:
            return []
        try:
            own = self._survey_for(engine, subject.survey)
        except ProgramError as error:
            for result in pending:
                result.checks.append(engine.unknown(f"the build for {engine.name} {error}"))
            return []
        return [_Batch(engine, own, results) for results in _split(pending)]

    def _survey_for(self, engine: type[Engine], plain: Survey) -> Survey:
        if engine.recipe == Recipe():
            return plain
        built = self._built[engine.recipe, plain.program.build]
        if plain.program.harness not in built.programs:
            raise ProgramError(next(iter(built.failures.values()), "has no targets"))
        return survey(built.programs[plain.program.harness], self._options)

    def _check(self, batches: list[_Batch], width: int) -> None:
        jobs = [
            partial(
                check_targets, b.engine, b.survey, [str(r.target) for r in b.results], self._options
            )
            for b in batches
        ]
        for number, answer in run_jobs(jobs, width):
            batch = batches[number]
            if isinstance(answer, Lost):
                answer = None, [batch.engine.unknown(answer.cause) for _ in batch.results]
            seen, checks = answer
            for result, check in zip(batch.results, checks, strict=True):
                result.checks.append(check)
            if seen is not None:
                self._note_control(batch, seen)
            self._progress.advance("checking", len(checks))

    def _note_control(self, batch: _Batch, seen: bool) -> None:
        name, kind = batch.engine.control
        outcome = ControlOutcome(
            target=CONTROL_PREFIX + name,
            engine=batch.engine.name,
            build=batch.results[0].build(),
            kind=kind,
            built_in=True,
            seen=seen,
        )
        if outcome not in self._run.controls:
            self._run.controls.append(outcome)

    def _conclude(self, plan: SuitePlan, result: Result) -> None:
        result.checks.sort(key=lambda check: list(ENGINES).index(check.engine))
        decides = {name: engine.decides for name, engine in ENGINES.items()}
        gate.settle(result.checks, decides)
        result.verdict = gate.combine(result.checks, decides)
        result.reason = next((c.reason for c in result.checks if c.verdict is result.verdict), None)
        self._run.controls += gate.apply_controls(result, plan.suite.control)


def _fail(result: Result, plan: SuitePlan, cause: str) -> None:
    result.verdict, result.reason = Verdict.ERROR, cause
    result.checks = [
        Check(engine=e.name, verdict=Verdict.ERROR, reason=cause) for e in plan.engines
    ]


def _distinctly_named(found: Survey) -> Survey:
    for name, count in Counter(target.name for target in found.targets).items():
        if count > 1:
            raise ProgramError(f"defines the target {name} {count} times")
    return found


def _split(items: list[T]) -> list[list[T]]:
    count = -(-len(items) // _BATCH)
    return [items[first::count] for first in range(count)]


def _cpu_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else ""
