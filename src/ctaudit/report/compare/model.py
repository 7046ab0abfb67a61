"""Finds each group's variants in a run. Cycles come from one build, and verdicts from all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ctaudit.model import gate
from ctaudit.model.errors import UsageError, unknown_name
from ctaudit.model.patterns import matches, names_build
from ctaudit.model.results import Check, Kind, Property, Result, Run, Verdict, first_verdict
from ctaudit.report.compare.groups import Group, Groups

# A leak that the baseline accepts as public by design.
PUBLIC = "public"
_CONSTANT_TIME = (PUBLIC, Verdict.CLEAN, Verdict.PROVED)
_WORST_FIRST = (Verdict.LEAK, Verdict.DIFFERS, Verdict.ERROR, Verdict.UNKNOWN, *_CONSTANT_TIME)


@dataclass(frozen=True)
class Worst:
    """The worst verdict, which `count` of the `total` builds that have one gave."""

    verdict: str
    count: int
    total: int

    def __str__(self) -> str:
        return self.verdict + f" {self.count}/{self.total}" * (self.count < self.total)


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None

    def over(self, other: "Estimate") -> "Estimate":
        interval = None
        if self.interval and other.interval and other.interval[0]:
            interval = self.interval[0] / other.interval[1], self.interval[1] / other.interval[0]
        return Estimate(self.value / other.value, interval)


@dataclass(frozen=True)
class Variant:
    name: str
    # For each unit of work.
    cycles: Estimate | None
    constant_time: Worst | None
    leaks_as_timed: bool
    by_engine: dict[str, Worst]
    equivalence: Worst | None
    # The most that one secret address selects among; None if that is not known.
    cache_lines: int | None

    def leaks(self) -> bool:
        return self.constant_time is not None and self.constant_time.verdict == Verdict.LEAK

    def is_constant_time(self) -> bool:
        return self.constant_time is not None and self.constant_time.verdict in _CONSTANT_TIME

    def differs(self) -> bool:
        return self.equivalence is not None and self.equivalence.verdict == Verdict.DIFFERS


@dataclass(frozen=True)
class Price:
    """The fastest variant that leaks in no build, against the fastest that leaks in this one."""

    safe: Variant
    leaky: Variant
    ratio: Estimate


@dataclass(frozen=True)
class Comparison:
    name: str
    build: str
    unit: str
    # Fastest first.
    variants: list[Variant]

    def relative(self, variant: Variant) -> Estimate | None:
        """In multiples of the fastest. One that is too short to time is left aside."""
        times = (v.cycles.value for v in self.variants if v.cycles and v.cycles.value)
        if not variant.cycles or not variant.cycles.value:
            return None
        fastest = min(times)
        return variant.cycles.over(Estimate(fastest, (fastest, fastest)))

    def price(self) -> Price | None:
        right = [variant for variant in self.variants if not variant.differs()]
        safe = next((v for v in right if v.cycles and v.is_constant_time()), None)
        leaky = next((v for v in right if v.cycles and v.leaks_as_timed), None)
        if safe and leaky and safe.cycles and leaky.cycles:
            is_measured = safe.cycles.value and leaky.cycles.value
            return Price(safe, leaky, safe.cycles.over(leaky.cycles)) if is_measured else None
        return None


class Comparer:
    def __init__(self, run: Run, groups: Groups) -> None:
        self._groups = groups.expanded()
        self._blind = {(c.engine, c.build) for c in run.controls if not c.seen}
        self._unbuilt = [result for result in run.results if result.target is None]
        self._claims = [r for r in run.results if self._verdict(r, Property.EQUIVALENCE)]
        # By target, then by what tells it from others of that name.
        self._subjects: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
        for result in filter(_is_variant, run.results):
            suite = None if groups.pool_suites else result.suite
            origin = ": ".join(filter(None, (suite, result.file)))
            self._subjects[str(result.target)][origin].append(result)

    def unmatched(self) -> Iterator[str]:
        for group in self._groups:
            for pattern in group.targets:
                if not any(matches(target, pattern) for target in self._subjects):
                    yield f"group '{group.name}': {unknown_name('target', pattern, self._subjects)}"

    def compare(self, builds: Sequence[str]) -> Iterator[Comparison]:
        """One for each group and each build that is named, or else its most usual build."""
        results = [r for own in self._subjects.values() for each in own.values() for r in each]
        known = {result.build() for result in results}
        for pattern in builds:
            if not any(names_build(pattern, build) for build in known):
                raise UsageError(unknown_name("build", pattern, known))
        for group in self._groups:
            targets = dict.fromkeys(filter(group.holds, self._subjects))
            for build in _builds([r for r in results if r.target in targets], builds):
                variants = [v for target in targets for v in self._variants(group, target, build)]
                variants.sort(key=lambda v: v.cycles.value if v.cycles else float("inf"))
                yield Comparison(group.name, build, group.unit, variants)

    def _variants(self, group: Group, target: str, build: str) -> Iterator[Variant]:
        claim = group.claim_of(target)
        named = [r for r in self._claims if claim in (r.target, str(r.target).partition("/")[0])]
        is_ambiguous = len(self._subjects[target]) > 1
        for origin, results in self._subjects[target].items():
            # Namesakes may be different code, so that only a claim in the same harness counts.
            places = {(result.suite, result.file) for result in results}
            claims = [r for r in named if not is_ambiguous or (r.suite, r.file) in places]
            constant_time = self._worst(results, Property.CONSTANT_TIME)
            here = [result for result in results if result.build() == build]
            timed = next((result for result in here if result.cycles is not None), None)
            verdicts_here = (self._verdict(result, Property.CONSTANT_TIME) for result in here)
            yield Variant(
                name=f"{target} ({origin})" if is_ambiguous else target,
                cycles=_cycles(timed, group.work_of(target)),
                constant_time=constant_time,
                leaks_as_timed=Verdict.LEAK in verdicts_here,
                by_engine=self._by_engine(results),
                equivalence=self._worst(claims, Property.EQUIVALENCE),
                cache_lines=_cache_lines(results, constant_time),
            )

    def _verdict(self, result: Result, wanted: Property) -> str | None:
        return self._standing(result, [c for c in result.checks if c.decides is wanted])

    def _worst(self, results: list[Result], wanted: Property) -> Worst | None:
        """A build that gave no verdict counts against those that did."""
        answers = [(result.build(), self._verdict(result, wanted)) for result in results]
        decided = {build for build, verdict in answers if verdict}
        if not decided:
            return None
        answers += [(r.build(), Verdict.UNKNOWN) for r in results if r.build() not in decided]
        places = {(result.suite, result.file) for result in results}
        answers += [(r.build(), r.verdict) for r in self._unbuilt if (r.suite, r.file) in places]
        return _worst(answers)

    def _by_engine(self, results: list[Result]) -> dict[str, Worst]:
        answers: dict[str, list[tuple[str, str | None]]] = defaultdict(list)
        for result in results:
            for check in filter(_seeks_leaks, result.checks):
                answers[check.engine].append((result.build(), self._standing(result, [check])))
        return {engine: worst for engine, own in answers.items() if (worst := _worst(own))}

    def _standing(self, result: Result, checks: list[Check]) -> str | None:
        """The verdict of these checks, which are about one property. None if they have none."""
        standing = [check for check in checks if not check.settled_by]
        verdicts = {check.verdict for check in standing} - {Verdict.SKIPPED}
        if not verdicts:
            return None
        verdict: str = first_verdict(verdicts)
        if verdict == Verdict.LEAK and _is_public(result):
            verdict = Verdict.ERROR if Verdict.ERROR in verdicts else PUBLIC
        is_doubted = any(
            (check.engine, result.build()) in self._blind or check in gate.doubts(result)
            for check in standing
        )
        return Verdict.UNKNOWN if is_doubted and verdict in _CONSTANT_TIME else verdict


def _seeks_leaks(check: Check) -> bool:
    return check.decides is not Property.EQUIVALENCE


def _is_variant(result: Result) -> bool:
    """A target that only makes a claim is none."""
    is_judged = any(c.reason != "inapplicable" for c in filter(_seeks_leaks, result.checks))
    return result.target is not None and (result.cycles is not None or is_judged)


def _is_public(result: Result) -> bool:
    entries = (finding.accepted for finding in result.findings())
    return result.accepted and all(entry and entry.status == PUBLIC for entry in entries)


def _worst(answers: Iterable[tuple[str, str | None]]) -> Worst | None:
    """Of pairs of a build and its verdict."""
    given = {(build, verdict) for build, verdict in answers if verdict}
    if not given:
        return None
    worst = min((verdict for _, verdict in given), key=_WORST_FIRST.index)
    return Worst(str(worst), sum(verdict == worst for _, verdict in given), len(dict(given)))


def _builds(results: list[Result], patterns: Sequence[str]) -> list[str]:
    builds = {result.build(): result for result in results}
    if patterns:
        return [build for build in builds if any(names_build(p, build) for p in patterns)]
    timed = {(r.build(), r.target) for r in results if r.cycles is not None}
    counts = Counter(build for build, _ in timed)
    return sorted(
        builds, key=lambda b: (-counts[b], builds[b].opt != "O2", bool(builds[b].flag_set))
    )[:1]


def _cycles(result: Result | None, work: float) -> Estimate | None:
    if result is None or result.cycles is None:
        return None
    ends = result.cycles_interval
    return Estimate(result.cycles / work, ends and (ends[0] / work, ends[1] / work))


def _cache_lines(results: list[Result], constant_time: Worst | None) -> int | None:
    """Only `prove` bounds them, so there is no figure if it has none for some access."""
    checks = [check for result in results for check in result.checks if check.engine == "prove"]
    bounds = [f.cache_lines for check in checks for f in check.findings if f.kind is Kind.ADDRESS]
    if bounds:
        return max(filter(None, bounds)) if all(bounds) else None
    has_run = any(check.verdict is not Verdict.SKIPPED for check in checks)
    verdict = constant_time and constant_time.verdict
    return 0 if has_run and verdict in (PUBLIC, Verdict.PROVED) else None
