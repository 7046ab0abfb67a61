"""What the provers share: exploring a target's machine code from a snapshot."""

import gc
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from typing import ClassVar

from ctaudit.engines.base import Engine
from ctaudit.execution.debuggee import Debuggee
from ctaudit.execution.session import Session, Style, Target
from ctaudit.ir.bytecode import forget_terms
from ctaudit.ir.words import term_count
from ctaudit.isa.cpu import UndecidedError
from ctaudit.isa.host import host
from ctaudit.model.results import Check, Verdict
from ctaudit.symex.budgets import new_budget, new_paths
from ctaudit.symex.code import Code
from ctaudit.symex.evaluator import Evaluator, Judge
from ctaudit.symex.explore import Budget, Explorer
from ctaudit.symex.inputs import Precision
from ctaudit.symex.later_calls import LaterCalls
from ctaudit.symex.paths import Paths
from ctaudit.toolchain.cache import Cache
from ctaudit.toolchain.compilers import Compiler


class SymbolicEngine(Engine):
    debug_options: ClassVar[Mapping[str, int]] = {}
    # Otherwise calls are explored until the state that they leave has settled.
    stops_at_second_call: ClassVar[bool] = False

    @classmethod
    def prepare(cls, cache: Cache, compiler: Compiler) -> None:
        host()

    def start(self) -> Session:
        self.cpu = host()
        self._code = Code(self.cpu)
        return self.open_session()

    def open_session(self) -> Session:
        return Session(self.survey.program, self.options.timeout, (), self.cpu.environment)

    def budget(self, forks: int | None = None) -> Budget:
        return new_budget(self.options.budget, forks)

    def paths(self) -> Paths:
        return new_paths(self.options.budget)

    def explore(
        self, target: Target, judge: Judge, precision: Precision, paths: Paths, budget: Budget
    ) -> tuple[Explorer | None, UndecidedError | None]:
        """Returns how far it got, and what stopped it short of the end of every path."""
        self.free_terms()
        budget.terms += term_count()
        explorer = None
        gc.disable()  # Terms are many and form no cycles: collecting would only take time.
        try:
            with ExitStack() as processes:
                evaluator = self.evaluator(processes, target, judge, precision, paths)
                explorer = Explorer(evaluator.process, self._code, evaluator, paths, budget)
                explorer.run()
                if not explorer.ended:
                    raise UndecidedError("no path reaches the end of the target")
                self._calls = self._explore_later_calls(target, explorer, evaluator)
        except UndecidedError as trouble:
            return explorer, trouble.with_traceback(None)
        finally:
            gc.enable()
        return explorer, None

    def _explore_later_calls(self, target: Target, explorer: Explorer, evaluator: Evaluator) -> int:
        """Returns how many calls have been explored in all."""
        later = LaterCalls(explorer, evaluator)
        if target.style is Style.WHOLE:
            return later.count
        if not later.first_leaves_state():
            with Debuggee(
                self.session, self.cpu, target, snapshot=True, earlier=1, **self.debug_options
            ) as second:
                if not later.set_up_differs(second):
                    return later.count
        later.explore(self.stops_at_second_call)
        return later.count

    def snapshot(self, processes: ExitStack, target: Target, **options: int) -> Debuggee:
        options |= self.debug_options
        process = Debuggee(self.session, self.cpu, target, snapshot=True, **options)
        if processes.enter_context(process).gone:
            raise UndecidedError(f"the target {self.session.explain(process.outcome)}")
        return process

    def free_terms(self) -> None:
        forget_terms()

    def evaluator(
        self, processes: ExitStack, target: Target, judge: Judge, precision: Precision, paths: Paths
    ) -> Evaluator:
        return Evaluator(self.snapshot(processes, target), judge, precision, paths)

    def undecided(self, trouble: UndecidedError) -> Check:
        locator = self.session.locator
        frames = locator.stack([trouble.site]) if trouble.site else []
        if not frames:
            return self.unknown(str(trouble))
        place = locator.blame(frames)
        inside = f" in {place.function}" if place.function else ""
        return self.unknown(f"{trouble}, at {place.place()}{inside}")

    def proved(self, explorer: Explorer, blocks: Mapping[int, int] | None = None) -> Check:
        """`blocks` are those whose functions it lists: by default, all that ran."""
        blocks = explorer.executed if blocks is None else blocks
        locator = self.session.locator
        executed: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for start, end in explorer.executed.items():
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
                "calls": self._calls,
            },
        )
