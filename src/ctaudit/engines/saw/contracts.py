"""From the calls that were seen to the contracts under which SAW overrides them.

A summary is the term that SAW extracts from a specification, for one shape of arguments. Once a
stand-in is proved to compute that term too, calls of either become applications of it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ctaudit.engines.saw.calls import Buffer, Call, Constant
from ctaudit.engines.saw.module import Module, StandIn

# A count or a choice takes a few small values. Anything else is data, and stays symbolic.
_FEW, _SMALL = 8, 1 << 16


class Scalar(NamedTuple):
    bits: int
    # None for any value.
    value: int | None


class Memory(NamedTuple):
    size: int
    alignment: int
    reads: bool
    writes: bool
    # None for any bytes.
    content: bytes | None


@dataclass(frozen=True)
class Alias:
    """The same pointer as an earlier argument."""

    number: int


Argument = Scalar | Memory | Alias | Constant


class Summary(NamedTuple):
    specification: str
    shape: tuple[Argument, ...]


class Override(NamedTuple):
    """Calls of `function` become the summary, if their pointers have these alignments."""

    function: str
    summary: Summary
    alignments: tuple[int, ...]


class Lemma(NamedTuple):
    """That a stand-in computes its specification's summary."""

    stand_in: StandIn
    override: Override


@dataclass
class Definition:
    """How a summary is extracted, and what else is overridden meanwhile."""

    source: Override
    inner: list[Override]


@dataclass
class Plan:
    """What one script needs. Every lemma in it has been proved."""

    overrides: list[Override] = field(default_factory=list)
    # Each comes after those that it uses.
    definitions: dict[Summary, Definition] = field(default_factory=dict)
    lemmas: list[Lemma] = field(default_factory=list)
    # The summaries that the tactic leaves uninterpreted.
    opaque: list[Summary] = field(default_factory=list)

    def justifies(self, override: Override) -> bool:
        """Whether a lemma ties this function to the one from which its summary is extracted."""
        source = self.definitions[override.summary].source
        proved = {lemma.override for lemma in self.lemmas}
        return all(
            each in proved or each.function == each.summary.specification
            for each in (override, source)
        )


class Planner:
    """`holds` proves a lemma by the plan that it is given, or else says no."""

    def __init__(
        self,
        module: Module,
        entry: str,
        samples: Sequence[Sequence[Call]],
        holds: Callable[[Lemma, Callable[[], Plan]], bool],
    ) -> None:
        self._module, self._holds, self._samples = module, holds, samples
        self._stand_ins = {each.fast: each for each in module.stand_ins_for(entry)}
        self._fixed = set(_fixed_arguments(samples))
        self._examples: dict[Summary, Call] = {}
        self._being_proved: set[Summary] = set()

    def plan(self) -> Plan:
        return self._plan([call for sample in self._samples for call in sample])

    def _plan(self, calls: Sequence[Call], subject: Call | None = None) -> Plan:
        """`subject` is the specification's call, if the plan is for a lemma about it."""
        outermost = self._overridden(calls)
        plan = Plan([*dict.fromkeys(map(self._override, outermost))])
        beneath = self._overridden(subject.inner) if subject else []
        plan.opaque = self._twinned([*outermost, *beneath])
        for override in plan.overrides:
            self._define(plan, override)
        if subject:
            self._define(plan, self._override(subject))
        return plan

    def _overridden(self, calls: Sequence[Call]) -> list[Call]:
        """An override takes every call of its function, so all of them need a contract.

        SAW runs the body of any other function, and meets the calls in there.
        """
        entered: set[str] = set()
        while True:
            calls = [*_without(calls, entered)]
            lacking = {call.function for call in calls if not self._has_contract(call)}
            if not lacking:
                return calls
            entered |= lacking

    def _has_contract(self, call: Call) -> bool:
        if not _uses_its_buffers(call.instead or call):
            return False
        if not call.instead:
            return True
        lemma = Lemma(self._stand_ins[call.function], self._override(call))
        return self._prove(lemma, call.inner, call.instead)

    def _prove(self, lemma: Lemma, inner: Sequence[Call], subject: Call) -> bool:
        def plan() -> Plan:
            self._being_proved.add(lemma.override.summary)
            try:
                return self._plan(inner, subject)
            finally:
                self._being_proved.remove(lemma.override.summary)

        return lemma.override.summary not in self._being_proved and self._holds(lemma, plan)

    def _override(self, call: Call) -> Override:
        plain = call.instead or call
        summary = Summary(plain.function, tuple(self._shape(plain)))
        self._examples.setdefault(summary, plain)
        alignments = tuple(
            max(each.alignment if isinstance(each, Buffer) else 1 for each in pair)
            for pair in zip(call.arguments, plain.arguments, strict=True)
        )
        return Override(call.function, summary, alignments)

    def _shape(self, call: Call) -> Iterator[Argument]:
        types = self._module.signature(call.function).parameters
        addresses = [each.address if isinstance(each, Buffer) else None for each in call.arguments]
        for number, each in enumerate(call.arguments):
            is_fixed = (call.function, number) in self._fixed
            if isinstance(each, Constant):
                yield each
            elif isinstance(each, int):
                yield Scalar(int(types[number][1:]), each if is_fixed else None)
            elif (first := addresses.index(each.address)) < number:
                yield Alias(first)
            else:
                content = each.before if is_fixed and not each.writes else None
                yield Memory(len(each.before), each.alignment, each.reads, each.writes, content)

    def _define(self, plan: Plan, override: Override) -> None:
        summary = override.summary
        if summary not in plan.definitions:
            example = self._examples[summary]
            inner = [*dict.fromkeys(map(self._override, self._overridden(example.inner)))]
            for each in inner:
                self._define(plan, each)
            source = self._override(example)
            if override == source and not example.inner and summary not in plan.opaque:
                source = self._quicker(source, plan)
            plan.definitions[summary] = Definition(source, inner)
        if stand_in := self._stand_ins.get(override.function):
            plan.lemmas.append(Lemma(stand_in, override))

    def _quicker(self, plain: Override, plan: Plan) -> Override:
        """If the tactic has to look into a specification's call, the stand-in takes its place."""
        signature = self._module.signature(plain.function)
        for each in self._stand_ins.values():
            if (
                each.specification == plain.function
                and self._module.signature(each.fast) == signature
                and each.has_result == (signature.result != "void")
                and plain.function not in self._module.closure(each.fast)
            ):
                lemma = Lemma(each, plain._replace(function=each.fast))
                if self._prove(lemma, [], self._examples[plain.summary]):
                    plan.lemmas.append(lemma)
                    return lemma.override
        return plain

    def _twinned(self, calls: Sequence[Call]) -> list[Summary]:
        """The innermost summaries that both sides of a claim apply to the same data."""
        sides: dict[Summary, dict[Hashable, set[str]]] = defaultdict(lambda: defaultdict(set))
        for call in calls:
            for leaf in self._leaves(call):
                data = tuple(
                    each.before if isinstance(each, Buffer) else each for each in leaf.arguments
                )
                sides[self._override(leaf).summary][data].add(call.function if call.instead else "")
        return [summary for summary, each in sides.items() if _are_twins([*each.values()])]

    def _leaves(self, call: Call) -> Iterator[Call]:
        plain = call.instead or call
        inner = self._overridden(plain.inner)
        if not inner:
            yield plain
        for each in inner:
            yield from self._leaves(each)


def _are_twins(callers: Sequence[set[str]]) -> bool:
    """Each set holds the stand-ins that one piece of data went to, and "" for the specification.

    A vector's spare lanes have no twins, but all that the specification gets must have one.
    """
    if any("" in each for each in callers):
        return {""} not in callers
    return 2 * sum(len(each) > 1 for each in callers) > len(callers)


def _without(calls: Sequence[Call], entered: set[str]) -> Iterator[Call]:
    for call in calls:
        yield from _without(call.inner, entered) if call.function in entered else [call]


def _uses_its_buffers(call: Call) -> bool:
    """A pointer that is not followed may be null, which no contract allows."""
    buffers = [each for each in call.arguments if isinstance(each, Buffer)]
    return {each.address for each in buffers} == {each.address for each in buffers if each.before}


def _fixed_arguments(samples: Sequence[Sequence[Call]]) -> Iterator[tuple[str, int]]:
    """The arguments that do not follow the input, each as a function and a position."""
    seen: dict[tuple[str, int], list[list[int | bytes]]] = defaultdict(
        lambda: [[] for _ in samples]
    )
    for index, sample in enumerate(samples):
        for call in (each for outermost in sample for each in outermost.walk()):
            for number, each in enumerate(call.arguments):
                if not isinstance(each, Constant):
                    value = each if isinstance(each, int) else each.before
                    seen[call.function, number][index].append(value)
    for place, (first, *others) in seen.items():
        is_small = all(isinstance(value, bytes) or value < _SMALL for value in first)
        if is_small and len(set(first)) <= _FEW and all(each == first for each in others):
            yield place
