"""ct-verif's property, on machine code: no branch, address or division depends on a secret.

The target is explored from a snapshot of the real process. The first attempt keeps only which bits
may be secret. If that raises an alarm which no real run confirms, later attempts keep terms, and a
solver either clears the alarm or gives two inputs to try.
"""

from ctaudit.engines.prove.attributing import AttributingEngine
from ctaudit.engines.prove.constant_time import ConstantTime, DoubtError
from ctaudit.execution.declassified import Use, located
from ctaudit.execution.findings import distinct
from ctaudit.execution.own_calls import own_calls
from ctaudit.execution.session import Style, Target
from ctaudit.ir.blocks import Trait
from ctaudit.ir.words import Word
from ctaudit.model.errors import ImpreciseError, UndecidedError
from ctaudit.model.results import Check, Finding, Kind, Verdict
from ctaudit.symex.evaluator import Judge
from ctaudit.symex.explore import Explorer, TooManyForksError
from ctaudit.symex.inputs import Precision
from ctaudit.symex.state import State

_FACTS_ONLY = Precision(public_terms=False, secret_terms=False)
_PUBLIC_TERMS = Precision(public_terms=True, secret_terms=False)
_ALL_TERMS = Precision(public_terms=True, secret_terms=True)
# Without terms a loop on public input seems endless, so the first attempt gives up early.
_FEW_FORKS = 200
_SPARE_DOUBTS = 10


class _FirstAlarm(Judge):
    """Ends an exploration at its first alarm, and keeps that one's kind."""

    kind: Kind | None = None

    def alarm(self, state: State, word: Word, kind: Kind, site: int) -> None:
        self.kind = kind
        raise UndecidedError("an alarm was raised")


class Prove(AttributingEngine):
    name = "prove"
    control = ("address", Kind.ADDRESS)

    def check_control(self) -> Check:
        """The alarm is enough. Were a witness not to replay, that would give no false proof."""
        target, judge = self.session.control(self.control[0]), _FirstAlarm()
        _, trouble = self.explore(target, judge, _FACTS_ONLY, self.paths(), self.budget(_FEW_FORKS))
        if judge.kind:
            findings = [Finding(kind=judge.kind)]
            return Check(engine=self.name, verdict=Verdict.LEAK, findings=findings)
        return self.undecided(trouble) if trouble else self.unknown("it raised no alarm")

    def check(self, target: Target) -> Check:
        self._declassified: set[Use] = set()
        first = self._attempt(target, _FACTS_ONLY, _FEW_FORKS)
        answer = first
        for precision in (_PUBLIC_TERMS, _ALL_TERMS):
            if isinstance(answer, ImpreciseError):
                answer = self._attempt(target, precision)
        if isinstance(answer, UndecidedError) and isinstance(first, TooManyForksError | DoubtError):
            # The branches may be many but harmless, or a plain leak may lie behind a doubt.
            patient = self._attempt(target, _FACTS_ONLY, spare_doubts=_SPARE_DOUBTS)
            answer = patient if isinstance(patient, Check) else answer
        check = self.undecided(answer) if isinstance(answer, UndecidedError) else answer
        if self.options.is_exhaustive(target.name):
            check = self._complete(target, check)
        check.cpu_features = self.session.cpu_features
        check.declassified = located(self.session.locator, self._declassified)
        return check

    def _complete(self, target: Target, check: Check) -> Check:
        """Tries harder to list every leak, as an accepted one must not hide another."""
        for precision in (_FACTS_ONLY, _PUBLIC_TERMS, _ALL_TERMS):
            if check.incomplete and isinstance(again := self._attempt(target, precision), Check):
                check.findings = distinct(check.findings + again.findings)
                check.incomplete = again.incomplete
        return check

    def _attempt(
        self, target: Target, precision: Precision, forks: int | None = None, spare_doubts: int = 0
    ) -> Check | UndecidedError:
        budget, paths = self.budget(forks), self.paths()
        judge = ConstantTime(self.session, target, paths, budget)
        judge.spare_doubts = spare_doubts
        judge.is_exhaustive = self.options.is_exhaustive(target.name)
        explorer, trouble = self.explore(target, judge, precision, paths, budget)
        self._declassified |= judge.declassified
        if judge.findings:
            unnamed = self.name_secrets(target, judge, precision, explorer)
            check = Check(engine=self.name, verdict=Verdict.LEAK, findings=distinct(judge.findings))
            if obstacle := trouble or next(iter(judge.doubts), unnamed):
                check.incomplete = self.undecided(obstacle).reason
            return check
        if judge.doubts:
            return judge.doubts[0].with_traceback(None)
        if trouble is None and explorer and judge.has_run():
            check = self._proof(explorer, judge)
            if target.style is Style.WHOLE:
                check.calls = own_calls(self.session.locator, explorer.executed(only_in_run=True))
            return check
        trouble = trouble or UndecidedError("no path reaches CT_RUN")
        # What stopped it may lie on a path that terms would show to be impossible.
        if explorer and explorer.blind_forks:
            is_imprecise = isinstance(trouble, ImpreciseError)
            return trouble if is_imprecise else ImpreciseError(str(trouble), trouble.site)
        if isinstance(trouble, TooManyForksError) and forks is None:
            return UndecidedError(str(trouble), trouble.site)
        return trouble

    def _proof(self, explorer: Explorer, judge: ConstantTime) -> Check:
        check = self.proved(explorer, only_in_run=True)
        check.scope = (
            "no branch, address, division or variable-time operand depends on a secret, for every "
            "input at these lengths and any number of calls, in this binary on this dispatch path"
        )
        if explorer.has_run(Trait.COMPUTES_FLOATS, only_in_run=True):
            check.scope += "; not the extra time that floating point may take on subnormal numbers"
        check.measurements["false_alarms_cleared"] = judge.cleared
        return check
