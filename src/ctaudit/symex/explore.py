"""Follows every path from a snapshot to the target's end, merging paths where they meet."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from ctaudit.execution.debuggee import Debuggee
from ctaudit.ir.bytecode import Compiled, compile_block
from ctaudit.ir.primitives import Op
from ctaudit.ir.words import Word, term_count
from ctaudit.isa.cpu import Ending, ImpreciseError, UndecidedError, Value
from ctaudit.model.results import Kind
from ctaudit.symex.code import Code
from ctaudit.symex.evaluator import Evaluator
from ctaudit.symex.flow import Order
from ctaudit.symex.memory import Layer
from ctaudit.symex.paths import Paths
from ctaudit.symex.printing import only_prints, prints_public_data
from ctaudit.symex.state import Call, State

_BUDGET_INTERVAL = 1000
# Each branch costs time for every condition that its path has piled up, as in an endless loop.
_FORKS_FOR_A_CONDITION = 16
_MIN_CONDITIONS = 200
# How often a loop may turn on a path that perhaps no input takes.
_DOUBTFUL_TURNS = 1000


class TooManyForksError(ImpreciseError):
    """Terms might show that fewer paths are possible."""


@dataclass
class Budget:
    instructions: int
    forks: int
    terms: int
    # A path gathers this many conditions before anyone asks whether some input takes it.
    unchecked_conditions: int = 0
    # The most that may be added to what is already spent, from the next check on.
    remainder: "Budget | None" = None


class _Queue:
    """The paths that wait at one depth of the call stack, soonest first."""

    def __init__(self) -> None:
        self.heap: list[tuple[tuple[int, int], int, Hashable]] = []
        self.states: dict[Hashable, State] = {}


class Explorer:
    """While no path waits at its depth, a path runs freely. Otherwise they take turns by rank."""

    def __init__(
        self, process: Debuggee, code: Code, evaluator: Evaluator, paths: Paths, budget: Budget
    ) -> None:
        self.budget = budget
        self.instructions = self.forks = 0
        # The paths that have got to the target's end.
        self.ended: list[State] = []
        # The forks on opaque conditions, one side of which may be impossible.
        self.blind_forks = 0
        # The start and end of each block that ran, and of those that ran inside CT_RUN.
        self.executed: dict[int, int] = {}
        self.judged: dict[int, int] = {}
        self._max_conditions = max(budget.forks // _FORKS_FOR_A_CONDITION, _MIN_CONDITIONS)
        # The paths that ended in a trap, an abort or a failed ct_require.
        self.dead_ends: list[State] = []
        self._code = code
        self._evaluator = evaluator
        self._paths = paths
        self._hooks = process.hooks
        self._substitutes = process.substitutes
        self._streams = process.streams
        self._stops = {*process.hooks, *process.dead_ends, *process.substitutes}
        self._queues: dict[int, _Queue] = {}
        self._tickets = itertools.count()
        # By address, whether the path has company, and whether it is inside CT_RUN.
        self._blocks: dict[tuple[int, bool, bool], Compiled] = {}
        self._leave_hook = compile_block(code.cpu.return_block(0))
        # By the address of a branch: the blocks that end in it; and, from its latest fork with a
        # side that may be impossible, the sides' conditions and how often it had run.
        self._ending_in: dict[int, set[int]] = defaultdict(set)
        self._unchecked: dict[int, tuple[set[Word], int]] = {}
        self._renewed_at = 0, 0

    def renew_budget(self) -> None:
        """What has been spent so far no longer counts."""
        self.budget.instructions += self.instructions - self._renewed_at[0]
        self.budget.forks += self.forks - self._renewed_at[1]
        self._renewed_at = self.instructions, self.forks

    def resume(self, state: State) -> None:
        """Lets a path that has ended return to the runtime, which calls the target again."""
        self._evaluator.state, self.ended = state, []
        _, address = self._leave_hook.run(state.registers, self._evaluator)
        assert isinstance(address, int)
        state.address = address
        self._track_call(state, self._leave_hook)
        self.run()

    def run(self) -> None:
        state: State | None = self._evaluator.state
        while state is not None:
            self._evaluator.state = state
            try:
                self._advance(state)
            except UndecidedError as error:
                error.site = error.site or state.address
                raise
            state = self._next_state()

    def _advance(self, state: State) -> None:
        """Runs one path until it ends, forks or has to wait."""
        world, registers, calls = self._evaluator, state.registers, state.calls
        queues, blocks, turns = self._queues, self._blocks, state.turns
        next_check = self.instructions
        while True:
            has_company = len(calls) in queues
            block = blocks.get((state.address, has_company, state.in_run))
            if block is None and (block := self._fetch(state, has_company)) is None:
                return
            turns[state.address] += 1
            condition, target = block.run(registers, world)
            self.instructions += block.count
            if self.instructions >= next_check:
                self._check_budget()
                self._check_spinning(state)
                next_check = self.instructions + _BUDGET_INTERVAL

            if isinstance(condition, Word):
                self._fork_on_condition(state, block, condition, target)
                return
            if condition:
                target = block.taken
            if isinstance(target, Word):
                self._fork_on_target(state, block, target)
                return
            state.address = target
            if block.ending is Ending.TRAP:
                self.dead_ends.append(state)
                return
            if block.is_indirect or block.ending is not Ending.JUMP:
                source = self._track_call(state, block)
                if has_company or len(calls) in queues:
                    self._park(state, source)
                    return
            elif has_company:
                self._park(state, block.last)
                return

    def _fetch(self, state: State, has_company: bool) -> Compiled | None:
        """The path's next block, or None if it ends here."""
        if state.address in self._substitutes:
            self._substitute(state)
        elif state.address in self._stops:
            name = self._hooks.get(state.address)
            if name == "finished":
                state.memory = state.memory.flattened()
                self.ended.append(state)
            if name is None:
                self.dead_ends.append(state)
            if name in (None, "finished"):
                return None
            self._evaluator.run_hook(name)
            return self._leave_hook
        address, order = state.address, self._order(state) if has_company else None
        block = self._code.block(self._evaluator.image.code, address, self._stops, order)
        for covered in (self.executed, self.judged) if state.in_run else (self.executed,):
            covered[address] = max(block.end, covered.get(address, 0))
        self._ending_in[block.last].add(address)
        if address not in self._stops:
            self._blocks[address, has_company, state.in_run] = block
        return block

    def _substitute(self, state: State) -> None:
        """Sends a call of the C library to its substitute, unless that is the caller."""
        address, prints = self._substitutes[state.address]
        is_caller = any(call.entry == address for call in state.calls)
        if not is_caller and (not prints or self._may_skip_printing(state, prints)):
            state.address = address
            state.calls[-1] = state.calls[-1]._replace(entry=address)

    def _may_skip_printing(self, state: State, letters: str) -> bool:
        arguments = [state.registers[r] for r in self._code.cpu.argument_registers]
        is_harmless = prints_public_data if state.in_run else only_prints
        return is_harmless(letters, arguments, state.memory, self._streams)

    def _track_call(self, state: State, block: Compiled) -> int:
        """Keeps the call stack. Returns the instruction that the path came from at its depth."""
        calls, stack_pointer = state.calls, state.registers[self._code.cpu.stack_pointer]
        if block.ending is Ending.CALL:
            calls.append(Call(state.address, 0, block.last, block.end, stack_pointer))
            return block.last
        site = calls.pop().site if block.ending is Ending.RETURN and len(calls) > 1 else None
        # longjmp and exceptions leave many functions at once.
        while len(calls) > 1 and _is_above(stack_pointer, calls[-1].stack_pointer):
            site = calls.pop().site
        if site is None or block.ending is Ending.JUMP:
            # Or it returns from the function in which the snapshot was taken.
            calls[-1] = calls[-1]._replace(entry=state.address, hops=calls[-1].hops + 1)
        return site or block.last

    def _fork_on_condition(
        self, state: State, block: Compiled, condition: Word, target: Value
    ) -> None:
        assert isinstance(target, int)
        self._evaluator.observe(condition, Kind.BRANCH, block.last)
        is_term = condition.op is not Op.OPAQUE
        if not is_term:
            self.blind_forks += 1
            is_deep = len(state.conditions) > _MIN_CONDITIONS
            if is_deep and self._evaluator.inputs.precision.public_terms:
                # Probably a loop on a secret, whose end only terms for the secrets can show.
                raise TooManyForksError("a secret decides too many branches", block.last)
            condition = self._evaluator.inputs.stand_in(condition)
        sides = [(block.taken, condition), (target, ~condition)]
        if is_term and len(state.conditions) >= self.budget.unchecked_conditions:
            sides = [side for side in sides if self._paths.may_hold([*state.conditions, side[1]])]
        else:
            self._unchecked[block.last] = {c for _, c in sides}, self._turns(state, block.last)
        self._fork(state, block, sides)

    def _fork_on_target(self, state: State, block: Compiled, target: Word) -> None:
        self._evaluator.observe(target, Kind.BRANCH, block.last)
        addresses = self._paths.values(target, state.conditions, block.last)
        self._fork(state, block, [(address, target.eq(address)) for address in addresses])

    def _fork(self, state: State, block: Compiled, sides: list[tuple[int, Word]]) -> None:
        self.forks += 1
        if self.forks > self.budget.forks:
            spent = f"the budget of {self.budget.forks:,} branches on the input is spent"
            raise TooManyForksError(spent, block.last)
        if len(state.conditions) > self._max_conditions:
            spent = f"the budget of {self._max_conditions:,} input conditions on one path is spent"
            raise TooManyForksError(spent, block.last)
        if len(sides) == 1:
            state.address, successors = sides[0][0], [state]
        else:
            if not self._queues:  # What is there is shared, and not copied.
                state.memory = Layer(state.memory, state.memory.footprint)
            successors = [state.forked(*side, len(sides)) for side in sides]
        for successor in successors:
            moves = block.is_indirect or block.ending is not Ending.JUMP
            self._park(successor, self._track_call(successor, block) if moves else block.last)

    def _park(self, state: State, source: int) -> None:
        queue = self._queues.setdefault(len(state.calls), _Queue())
        rank = state.calls[-1].hops, self._order(state).rank(source, state.address)
        key = rank, state.likeness(self._code.cpu.stack_pointer)
        if key in queue.states and not _has_opaque(key[1]):
            queue.states[key].absorb(state, self._code.cpu.register_widths)
            return
        ticket = next(self._tickets)
        entry: Hashable = ticket if key in queue.states else key
        queue.states[entry] = state
        heapq.heappush(queue.heap, (rank, ticket, entry))

    def _next_state(self) -> State | None:
        if not self._queues:
            return None
        depth = max(self._queues)
        queue = self._queues[depth]
        state = queue.states.pop(heapq.heappop(queue.heap)[2])
        if not queue.states:
            del self._queues[depth]
        below = state.memory.below
        if not self._queues and isinstance(below, Layer):
            below.update(state.memory)
            state.memory = below
        return state

    def _order(self, state: State) -> Order:
        return self._code.order(self._evaluator.image.code, state.calls[-1].entry)

    def _turns(self, state: State, branch: int) -> int:
        return sum(state.turns[start] for start in self._ending_in[branch])

    def _check_spinning(self, state: State) -> None:
        """A loop's counter may have passed its bound on an impossible path, and never meet it."""
        for branch, (sides, turns) in [*self._unchecked.items()]:
            if sides.isdisjoint(state.conditions):
                if not self._queues:
                    del self._unchecked[branch]
            elif self._turns(state, branch) > turns + _DOUBTFUL_TURNS:
                raise TooManyForksError("a loop goes on where perhaps no input takes it", branch)

    def _check_budget(self) -> None:
        if left := self.budget.remainder:
            self.budget.instructions = min(
                self.budget.instructions, self.instructions + left.instructions
            )
            self.budget.forks = min(self.budget.forks, self.forks + left.forks)
            self.budget.terms = min(self.budget.terms, term_count() + left.terms)
        if self.instructions > self.budget.instructions:
            raise UndecidedError(
                f"the budget of {self.budget.instructions:,} instructions is spent"
            )
        if term_count() > self.budget.terms:
            raise UndecidedError(f"the budget of {self.budget.terms:,} terms is spent")


def _has_opaque(values: tuple[Value, ...]) -> bool:
    return any(isinstance(value, Word) and value.op is Op.OPAQUE for value in values)


def _is_above(one: Value, other: Value) -> bool:
    return isinstance(one, int) and isinstance(other, int) and one > other
