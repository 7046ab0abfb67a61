"""Tries the methods in turn, the cheap ones first. Each leaves the next only the open bits."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ctaudit.logic.equivalence.core import Circuit, Pass, load_library, raw_bit
from ctaudit.logic.equivalence.program import Pair, Program
from ctaudit.logic.models import Model
from ctaudit.logic.primitives import Op
from ctaudit.logic.solver import Answer, Assignment, Solver
from ctaudit.logic.words import Word, constant

METHODS = ("simulation", "truth table", "degree", "ANF", "cuts", "Bitwuzla")

# The method, its pass, and its steps at a budget of 1: a fixed number, and a number for each gate.
_SCHEDULE = (
    ("simulation", Pass.SIMULATION, 1_000, 32),
    ("truth table", Pass.TRUTH_TABLE, 2_000_000, 40),
    ("ANF", Pass.ANF, 4_000_000, 40),
    ("cuts", Pass.CUTS, 200_000_000, 2_000),
    ("degree", Pass.DEGREE, 4_000_000_000, 0),
    ("truth table", Pass.TRUTH_TABLE, 8_000_000_000, 0),
    ("ANF", Pass.ANF, 100_000_000, 0),
)
_SOLVER_STEPS = 20_000
_MOST_GATES_AS_WORDS = 1_000_000
_MOST_GATES_AS_BITS = 100_000
_QUIET_WIRES = 256
_QUIET_WIRE_GATES = (1_000, 100_000)


@dataclass
class Decision:
    """`method` names those that closed the claim, or says why none did."""

    verdict: Literal["equal", "different", "undecided"]
    method: str
    counterexample: Assignment | None = None
    gates: int = 0


class Decider:
    """`library` is NATIVE_SOURCES, compiled into a shared object."""

    def __init__(self, library: Path) -> None:
        self._library = load_library(library)

    def decide(
        self,
        left: Sequence[Word],
        right: Sequence[Word],
        conditions: Sequence[Word] = (),
        budget: float = 1.0,
        methods: Sequence[str] = METHODS,
    ) -> Decision:
        """Whether left[i] == right[i] for all i, whenever every condition is 1.

        `budget` scales the number of steps that each method may take.
        """
        if unknown := [method for method in methods if method not in METHODS]:
            raise ValueError(f"no method is called {unknown[0]!r}; there are {', '.join(METHODS)}")
        pairs = [(a, b) for a, b in zip(left, right, strict=True) if a is not b]
        if any(a.width != b.width for a, b in pairs) or any(c.width != 1 for c in conditions):
            raise ValueError("compared words must have the same width, and conditions one bit")
        if not pairs:
            return Decision("equal", "identical terms")

        # Most claims hold without their conditions, which would tie all their bits together.
        program = Program(pairs, ())
        if conditions or _range_conditions(program.variables):
            native = [method for method in methods if method != "Bitwuzla"]
            decision = self._attempt(program, pairs, (), budget, native)
            if decision.verdict == "equal":
                return decision
            variables = Program(pairs, conditions).variables
            conditions = [*conditions, *_range_conditions(variables)]
            program = Program(pairs, conditions)
        decision = self._attempt(program, pairs, conditions, budget, methods)
        if decision.counterexample is not None:
            model = Model(decision.counterexample)
            holds = all(model.value(condition) for condition in conditions)
            if not holds or all(model.value(a) == model.value(b) for a, b in pairs):
                reason = f"{decision.method} gave a counterexample that the terms do not confirm"
                return Decision("undecided", reason, None, decision.gates)
            for word in program.variables:
                decision.counterexample[word.parameter] = model.value(word)
        return decision

    def _attempt(
        self,
        program: Program,
        pairs: Sequence[Pair],
        conditions: Sequence[Word],
        budget: float,
        methods: Sequence[str],
    ) -> Decision:
        try:
            with Circuit(self._library, program) as circuit:
                return _Attempt(circuit, pairs, conditions, budget).run(methods)
        except MemoryError:
            return Decision("undecided", "the claim's circuit does not fit in memory")


class _Attempt:
    def __init__(
        self, circuit: Circuit, pairs: Sequence[Pair], conditions: Sequence[Word], budget: float
    ) -> None:
        self._circuit = circuit
        self._pairs = pairs
        self._conditions = conditions
        self._budget = budget
        self._gates = circuit.gates
        self._helped: list[str] = []

    def run(self, methods: Sequence[str]) -> Decision:
        circuit = self._circuit
        for method, native, fixed, per_gate in _SCHEDULE:
            if method not in methods or not circuit.open_bits:
                continue
            before = circuit.open_bits, circuit.gates
            found = circuit.run(native, self._scaled(fixed + per_gate * circuit.gates))
            if found is not None:
                return Decision("different", method, found, self._gates)
            if (circuit.open_bits, circuit.gates) != before:
                self._helped.append(method)
        if circuit.open_bits and "Bitwuzla" in methods:
            found = self._provoke_quiet_wires() if "simulation" in methods else None
            answer = self._solve() if found is None else found
            if not isinstance(answer, Answer):
                return Decision("different", "Bitwuzla", answer, self._gates)
            if answer is Answer.IMPOSSIBLE:
                self._helped.append("Bitwuzla")
                return self._equal()
        if not circuit.open_bits:
            return self._equal()
        bits = "1 bit" if circuit.open_bits == 1 else f"{circuit.open_bits} bits"
        return Decision("undecided", f"no method decided {bits} within budget", None, self._gates)

    def _equal(self) -> Decision:
        method = " + ".join(dict.fromkeys(self._helped)) or "identical gates"
        return Decision("equal", method, None, self._gates)

    def _scaled(self, amount: int) -> int:
        return int(min(amount * self._budget, 2**62))

    def _provoke_quiet_wires(self) -> Assignment | None:
        """Finds faults that fire on few inputs: their triggers are far simpler than the claim."""
        wires = self._circuit.quiet_wires(_QUIET_WIRES)
        steps = self._scaled(_SOLVER_STEPS)
        solver = Solver(steps // 4, steps)
        for most_gates in _QUIET_WIRE_GATES:
            gates_left, postponed = self._scaled(_MOST_GATES_AS_BITS), []
            for wire in wires:
                if solver.is_exhausted() or gates_left <= 0:
                    break
                cone = self._circuit.wire_as_word(wire, most_gates)
                if cone is None:
                    postponed.append(wire)
                    continue
                gates_left -= cone[1]
                bits = solver.satisfy([cone[0]])
                found = None if isinstance(bits, Answer) else self._circuit.simulate_with(bits)
                if found is not None:
                    return found
            wires = postponed
        return None

    def _solve(self) -> Assignment | Answer:
        """Words keep the arithmetic that the solver can rewrite; gates keep what was merged."""
        ways = [self._solve_words]
        if "cuts" in self._helped:
            ways.insert(0 if 2 * self._circuit.gates < self._gates else 1, self._solve_gates)
        for way in ways:
            steps = self._scaled(_SOLVER_STEPS)
            answer = way(Solver(steps, steps))
            if answer is not Answer.UNDECIDED:
                return answer
        return Answer.UNDECIDED

    def _solve_words(self, solver: Solver) -> Assignment | Answer:
        if self._gates > _MOST_GATES_AS_WORDS:
            return Answer.UNDECIDED
        pairs = [self._pairs[number] for number in self._circuit.open_pairs()]
        return solver.satisfy([*self._conditions, _some_pair_differs(pairs)])

    def _solve_gates(self, solver: Solver) -> Assignment | Answer:
        if self._circuit.gates > _MOST_GATES_AS_BITS:
            return Answer.UNDECIDED
        bits = solver.satisfy([_some_pair_differs(self._circuit.open_bits_as_words())])
        if isinstance(bits, Answer):
            return bits
        found = self._circuit.simulate_with(bits)
        return Answer.UNDECIDED if found is None else found


def _some_pair_differs(pairs: Sequence[Pair]) -> Word:
    equalities = (raw_bit(Op.EQ, a, b) for a, b in pairs)
    return _negated(functools.reduce(functools.partial(raw_bit, Op.AND), equalities))


def _range_conditions(variables: Sequence[Word]) -> list[Word]:
    """A circuit knows the fixed bits of a variable, but not its range."""
    conditions = []
    for word in variables:
        if word.low > word.value:
            conditions.append(_negated(raw_bit(Op.LESS, word, constant(word.low, word.width))))
        if word.high < word.value | word.unknown:
            conditions.append(_negated(raw_bit(Op.LESS, constant(word.high, word.width), word)))
    return conditions


def _negated(bit: Word) -> Word:
    return raw_bit(Op.XOR, bit, constant(1, 1))
