"""Proves a target's ct_equal claims for every input, on the machine code of both sides."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple

from ctaudit.engines.base import Skip
from ctaudit.engines.symbolic import SymbolicEngine
from ctaudit.logic.equivalence import METHODS, NATIVE_SOURCES, Decider, Decision
from ctaudit.logic.solver import Answer, Assignment
from ctaudit.logic.words import Word, term_count
from ctaudit.machine import mismatch
from ctaudit.machine.cpu import UndecidedError
from ctaudit.machine.debuggee import Debuggee
from ctaudit.machine.evaluator import Evaluator, Judge
from ctaudit.machine.explore import Explorer
from ctaudit.machine.inputs import CLASS, Precision
from ctaudit.machine.native import Rehearsal, claim_sites
from ctaudit.machine.paths import Paths
from ctaudit.machine.session import Session, Target
from ctaudit.machine.stand_ins import ComposingEvaluator, StandInError, StandIns
from ctaudit.machine.state import State
from ctaudit.results import Check, Kind, Property, Verdict
from ctaudit.toolchain.build import shared_library
from ctaudit.toolchain.cache import Cache
from ctaudit.toolchain.compilers import Compiler

_ALL_TERMS = Precision(public_terms=True, secret_terms=True)
_HASTY_CONDITIONS = 6
_TERMS_KEPT = 1_500_000


class _Claim(NamedTuple):
    site: int
    conditions: tuple[Word, ...]
    left: list[Word]
    right: list[Word]

    def depends_on_input(self) -> bool:
        return any(word.unknown for word in (*self.conditions, *self.left, *self.right))


class _Collector(Judge):
    def __init__(self, is_composing: bool) -> None:
        self.is_composing = is_composing
        self.claims: list[_Claim] = []

    def claim(self, state: State, left: list[Word], right: list[Word]) -> None:
        # The runtime reaches its hook by a jump, so the last call is the harness's own.
        self.claims.append(_Claim(state.calls[-1].site, state.conditions, left, right))


class Equiv(SymbolicEngine):
    name = "equiv"
    decides = Property.EQUIVALENCE
    control = ("mismatch", Kind.MISMATCH)
    methods: Sequence[str] = METHODS
    _library: ClassVar[Path]

    @classmethod
    def cannot_check(cls, rehearsal: Rehearsal) -> Skip | None:
        return None if rehearsal.has_claims else Skip("inapplicable", "the target has no ct_equal")

    @classmethod
    def prepare(cls, cache: Cache, compiler: Compiler) -> None:
        cls._library = shared_library(cache, compiler, "deciders.so", NATIVE_SOURCES)

    def start(self) -> Session:
        session = super().start()
        self._decider = Decider(self._library)
        self._stand_ins = StandIns(session.stand_ins, self._prove_lemma)
        return session

    def evaluator(
        self, process: Debuggee, judge: Judge, precision: Precision, paths: Paths
    ) -> Evaluator:
        evaluator = ComposingEvaluator(process, judge, precision, paths)
        self._stand_ins.uses.clear()
        if isinstance(judge, _Collector) and judge.is_composing:
            evaluator.stand_ins = self._stand_ins
            self._stand_ins.attach(process, self._code, paths, self._budget)
        return evaluator

    def free_terms(self) -> None:
        """Variants of an operation share their specification's terms, so those stay a while."""
        if term_count() > _TERMS_KEPT:
            super().free_terms()
            self._stand_ins.forget_instances()

    def check(self, target: Target) -> Check:
        check = self._attempt(target, is_composing=bool(self.session.stand_ins), is_hasty=True)
        check.cpu_features = self.session.cpu_features
        return check

    def _attempt(self, target: Target, is_composing: bool, is_hasty: bool) -> Check:
        """In haste, both sides of a branch are merged without asking whether both are possible."""
        self._budget = replace(self.budget(), unchecked_conditions=_HASTY_CONDITIONS * is_hasty)
        collector, paths = _Collector(is_composing), self.paths()
        explorer, trouble = self.explore(target, collector, _ALL_TERMS, paths, self._budget)
        if (
            trouble
            and is_hasty
            and (isinstance(trouble, StandInError) or (explorer and explorer.forks))
        ):
            return self._attempt(target, is_composing, is_hasty=False)
        if isinstance(trouble, StandInError):
            check = self._attempt(target, is_composing=False, is_hasty=False)
            check.detail = f"a stand-in was not used: {self.undecided(trouble).reason}"
            return check

        decisions = [self._decide(claim) for claim in collector.claims]
        examples = [d.counterexample for d in decisions if d.counterexample is not None]
        # Where the evaluation or a decider gave up, the two sides may still plainly differ.
        is_open = trouble or any(decision.verdict != "equal" for decision in decisions)
        if is_open and (differs := self._replayed(target, examples)):
            return differs
        if trouble or explorer is None:
            return self.undecided(trouble or UndecidedError("nothing was explored"))
        if examples:
            return self.unknown(
                "the real binary did not confirm the input on which the sides differ"
            )
        for claim, decision in zip(collector.claims, decisions, strict=True):
            if decision.verdict != "equal":
                return self.undecided(UndecidedError(decision.method, claim.site))
        return self._vacuity(target, collector.claims, explorer, paths) or self._proof(
            explorer, decisions
        )

    def _decide(self, claim: _Claim) -> Decision:
        return self._decider.decide(
            claim.left, claim.right, claim.conditions, self.options.budget, self.methods
        )

    def _prove_lemma(self, left: Sequence[Word], right: Sequence[Word]) -> str | None:
        decision = self._decider.decide(left, right, (), self.options.budget, self.methods)
        return decision.method if decision.verdict == "equal" else None

    def _replayed(self, target: Target, examples: list[Assignment]) -> Check | None:
        tries = [(mismatch.from_variables(values), values.get(CLASS, 0)) for values in examples]
        tries += [(mismatch.from_seed(seed), seed % 2) for seed in range(self.options.inputs)]
        for supplier, timing_class in tries:
            if finding := mismatch.confirm(self.session, self.cpu, target, supplier, timing_class):
                return Check(engine=self.name, verdict=Verdict.DIFFERS, findings=[finding])
        return None

    def _vacuity(
        self, target: Target, claims: list[_Claim], explorer: Explorer, paths: Paths
    ) -> Check | None:
        """Claims that hold are no proof if they say nothing, or if some input never gets there."""
        # In haste, a claim may have been met on a path that no input takes.
        claims = [claim for claim in claims if paths.may_hold(claim.conditions)]
        live = {claim.site for claim in claims if claim.depends_on_input()}
        reached = {claim.site for claim in claims}
        for site in sorted({*claim_sites(self.session, target), *reached} - live):
            fault = "does not depend on any input" if site in reached else "is never reached"
            place = self.session.locator.blame(self.session.locator.stack([site])).place()
            reason = f"checks nothing: the ct_equal at {place} {fault}"
            return Check(engine=self.name, verdict=Verdict.ERROR, reason=reason)
        if not claims:
            return self.unknown("no path reaches ct_equal")
        for state in explorer.dead_ends:
            if paths.example(state.conditions) is not Answer.IMPOSSIBLE:
                cause = "some input may trap, abort or fail a ct_require"
                sites = [state.address - 1, *(call.site for call in reversed(state.calls))]
                own = (site for site in sites if not self.session.locator.is_support(site))
                return self.undecided(UndecidedError(cause, next(own, None)))
        return None

    def _proof(self, explorer: Explorer, decisions: list[Decision]) -> Check:
        check = self.proved(explorer)
        check.scope = (
            "each ct_equal holds for every input at these lengths, "
            "in this binary on this dispatch path"
        )
        name = self.session.locator.function_name
        check.measurements |= {
            "method": ", ".join(dict.fromkeys(decision.method for decision in decisions)),
            "claims": len(decisions),
            "gates": sum(decision.gates for decision in decisions),
            "rests_on": [
                {
                    "function": name(stand_in.fast),
                    "specification": name(stand_in.specification),
                    "method": method,
                    "calls": calls,
                }
                for (stand_in, method), calls in self._stand_ins.uses.items()
            ],
        }
        return check
