"""A prover that names every secret of a leak, and not only those of its witness."""

from contextlib import ExitStack

from ctaudit.engines.prove.attribution import NamingEvaluator, OneSecret
from ctaudit.engines.prove.constant_time import ConstantTime
from ctaudit.engines.symbolic import SymbolicEngine
from ctaudit.execution.session import Target
from ctaudit.model.errors import UndecidedError
from ctaudit.symex.evaluator import Evaluator, Judge
from ctaudit.symex.explore import Explorer
from ctaudit.symex.inputs import Precision
from ctaudit.symex.paths import Paths

# With fewer secrets, paths merge a little differently than in the exploration that is repeated.
_SPARE_INSTRUCTIONS, _SPARE_FORKS = 1_000_000, 20


class AttributingEngine(SymbolicEngine):
    def evaluator(
        self, processes: ExitStack, target: Target, judge: Judge, precision: Precision, paths: Paths
    ) -> Evaluator:
        self._latest = NamingEvaluator(self.snapshot(processes, target), judge, precision, paths)
        return self._latest

    def name_secrets(
        self, target: Target, judge: ConstantTime, precision: Precision, explorer: Explorer | None
    ) -> UndecidedError | None:
        """Follows the exploration that `judge` saw. Returns why a secret may still be missing."""
        names, trouble = self._latest.secret_names(), None
        findings = [*judge.findings, *judge.suspected.values()]
        for name in names:
            lacking = [finding for finding in findings if name not in finding.secrets]
            for finding in lacking if len(names) == 1 else ():
                finding.secrets = finding.secrets or [name]
            if len(names) == 1 or not lacking:
                continue
            budget, paths = self.budget(summarises=precision.summarises), self.paths()
            if explorer and not judge.is_exhaustive:
                budget.instructions = explorer.cost + _SPARE_INSTRUCTIONS
                budget.forks = explorer.forks + _SPARE_FORKS
            alone = OneSecret(name, judge.leaks, paths)
            trouble = self.explore(target, alone, precision, paths, budget)[1] or trouble
        return trouble
