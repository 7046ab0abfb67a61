"""What the provers share: exploring a target's machine code from a snapshot."""

import functools
import gc
from collections import defaultdict
from collections.abc import Mapping

from ctaudit.engines.base import Engine
from ctaudit.errors import ProgramError
from ctaudit.logic.solver import Solver
from ctaudit.logic.words import term_count
from ctaudit.machine.code import Code
from ctaudit.machine.compile import forget_terms
from ctaudit.machine.cpu import Cpu, UndecidedError
from ctaudit.machine.debuggee import Debuggee
from ctaudit.machine.evaluator import Evaluator, Judge
from ctaudit.machine.explore import Budget, Explorer
from ctaudit.machine.inputs import Precision
from ctaudit.machine.paths import Paths
from ctaudit.machine.session import Session, Target
from ctaudit.results import Check, Verdict
from ctaudit.toolchain.cache import Cache
from ctaudit.toolchain.compilers import Compiler

# What --budget multiplies. None is a time, so a verdict does not depend on the machine's load.
_INSTRUCTIONS = 50_000_000
_FORKS = 20_000
_TERMS = 3_000_000
_QUESTIONS = 20_000
_STEPS_FOR_ONE_QUESTION = 20_000
_STEPS = 200_000


@functools.cache
def _host() -> Cpu:
    """pyvex is slow to load, and a run whose answers are all cached does without it."""
    from ctaudit.machine.x86 import X86

    return X86()


class SymbolicEngine(Engine):
    @classmethod
    def prepare(cls, cache: Cache, compiler: Compiler) -> None:
        _host()

    def start(self) -> Session:
        self.cpu = _host()
        self._code = Code(self.cpu)
        environment = {**self.survey.environment, **self.cpu.environment}
        return Session(self.survey.program, self.options.timeout, (), environment)

    def budget(self, forks: int | None = None) -> Budget:
        scaled = self._scaled
        return Budget(scaled(_INSTRUCTIONS), forks or scaled(_FORKS), scaled(_TERMS))

    def paths(self) -> Paths:
        solver = Solver(self._scaled(_STEPS_FOR_ONE_QUESTION), self._scaled(_STEPS))
        return Paths(solver, self._scaled(_QUESTIONS))

    def _scaled(self, amount: int) -> int:
        return max(round(amount * self.options.budget), 1)

    def explore(
        self, target: Target, judge: Judge, precision: Precision, paths: Paths, budget: Budget
    ) -> tuple[Explorer | None, UndecidedError | None]:
        """Returns how far it got, and what stopped it short of the end of every path."""
        self.free_terms()
        budget.terms += term_count()
        explorer = None
        gc.disable()  # Terms are many and form no cycles: collecting would only take time.
        try:
            with Debuggee(self.session, self.cpu, target, snapshot=True) as process:
                if process.gone:
                    raise UndecidedError(f"the target {self.session.explain(process.outcome)}")
                evaluator = self.evaluator(process, judge, precision, paths)
                explorer = Explorer(process, self._code, evaluator, paths, budget)
                explorer.run()
                if not explorer.finished:
                    raise UndecidedError("no path reaches the end of the target")
        except UndecidedError as trouble:
            return explorer, trouble.with_traceback(None)
        except ProgramError:
            raise
        except Exception as fault:  # It costs this target's verdict, and no other's.
            return explorer, UndecidedError(f"{self.name} has a fault, please report it: {fault!r}")
        finally:
            gc.enable()
        return explorer, None

    def free_terms(self) -> None:
        forget_terms()

    def evaluator(
        self, process: Debuggee, judge: Judge, precision: Precision, paths: Paths
    ) -> Evaluator:
        return Evaluator(process, judge, precision, paths)

    def undecided(self, trouble: UndecidedError) -> Check:
        locator = self.session.locator
        frames = locator.stack([trouble.site]) if trouble.site else []
        if not frames:
            return self.unknown(str(trouble))
        place = locator.blame(frames)
        inside = f" in {place.function}" if place.function else ""
        return self.unknown(f"{trouble}, at {place.place()}{inside}")

    def proved(self, explorer: Explorer, blocks: Mapping[int, int] | None = None) -> Check:
        """`blocks` are those that the proof speaks for: by default, all that ran."""
        blocks = explorer.executed if blocks is None else blocks
        locator = self.session.locator
        executed: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for start, end in blocks.items():
            if module := locator.module_at(start):
                executed[module.path.name].append((start - module.base, end - module.base))
        return Check(
            engine=self.name,
            verdict=Verdict.PROVED,
            functions=locator.function_names(blocks),
            executed=executed,
            measurements={
                "instructions": explorer.instructions,
                "branches_on_input": explorer.forks,
            },
        )
