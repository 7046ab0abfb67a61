"""Tries the methods in turn, the cheap ones first. Each leaves the next only the open bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ctaudit.ir.models import Model
from ctaudit.ir.words import Word
from ctaudit.solve.equivalence.circuit import Circuit, Pass
from ctaudit.solve.equivalence.factoring import factored
from ctaudit.solve.equivalence.program import Program
from ctaudit.solve.equivalence.sums import regrouped
from ctaudit.solve.equivalence.terms import Pair, all_words, range_conditions, some_pair_differs
from ctaudit.solve.solver import Answer, Assignment, Solver

METHODS = ("simulation", "truth table", "degree", "ANF", "cuts", "factoring", "Bitwuzla")

# A method, its pass, and its steps at a budget of 1: a fixed number, and a number for each gate.
_Stage = tuple[str, Pass, int, int]
_QUICK: tuple[_Stage, ...] = (
    ("simulation", Pass.SIMULATION, 1_000_000, 6),
    ("truth table", Pass.TRUTH_TABLE, 2_000_000, 40),
    ("ANF", Pass.SHALLOW_ANF, 1_000_000, 16),
    ("cuts", Pass.CUTS, 200_000_000, 1_000),
    ("truth table", Pass.TRUTH_TABLE, 50_000_000, 400),
)
_SLOW: tuple[_Stage, ...] = (
    ("simulation", Pass.SIMULATION, 1_000, 32),
    ("ANF", Pass.ANF, 60_000_000, 100),
    ("degree", Pass.DEGREE, 4_000_000_000, 0),
    ("truth table", Pass.TRUTH_TABLE, 8_000_000_000, 0),
)
# Between the two, the solver has a short turn at small claims: its rewriting settles many.
_SMALL_CLAIM_GATES = 20_000
_QUICK_SOLVER_STEPS = 1_000
_SOLVER_STEPS = 300_000
_FACTORING_STEPS = 12_000_000
_QUIET_WIRE_STEPS = 20_000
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


def decide(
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
    if conditions or range_conditions(program.variables):
        native = [method for method in methods if method != "Bitwuzla"]
        decision = _attempt(program, pairs, (), budget, native)
        if decision.verdict == "equal":
            return decision
        variables = Program(pairs, conditions).variables
        conditions = [*conditions, *range_conditions(variables)]
        program = Program(pairs, conditions)
    decision = _attempt(program, pairs, conditions, budget, methods)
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
    program: Program,
    pairs: Sequence[Pair],
    conditions: Sequence[Word],
    budget: float,
    methods: Sequence[str],
) -> Decision:
    try:
        with Circuit(program) as circuit:
            return _Attempt(circuit, pairs, conditions, budget, methods).run()
    except MemoryError:
        return Decision("undecided", "the claim's circuit does not fit in memory")


class _Attempt:
    """Each step returns a decision, or None to leave the claim to the next."""

    def __init__(
        self,
        circuit: Circuit,
        pairs: Sequence[Pair],
        conditions: Sequence[Word],
        budget: float,
        methods: Sequence[str],
    ) -> None:
        self._circuit = circuit
        self._pairs = pairs
        self._conditions = conditions
        self._budget = budget
        self._methods = methods
        self._gates = circuit.gates
        self._helped: list[str] = []

    def run(self) -> Decision:
        return (
            self._run_natively(_QUICK)
            or self._regroup_sums()
            or self._cancel_masks()
            or self._solve_if_small()
            or self._run_natively(_SLOW)
            or self._provoke_quiet_wires()
            or self._solve()
            or self._undecided()
        )

    def _run_natively(self, stages: Sequence[_Stage]) -> Decision | None:
        circuit = self._circuit
        for method, native, fixed, per_gate in stages:
            if method not in self._methods or not circuit.open_bits:
                continue
            before = circuit.open_bits, circuit.gates
            found = circuit.run(native, self._scaled(fixed + per_gate * circuit.gates))
            if found is not None:
                return Decision("different", method, found, self._gates)
            if (circuit.open_bits, circuit.gates) != before:
                self._helped.append(method)
        return None if circuit.open_bits else self._equal()

    def _regroup_sums(self) -> Decision | None:
        if "cuts" not in self._methods or self._gates > _MOST_GATES_AS_WORDS:
            return None
        words = regrouped([word for pair in self._pairs for word in pair])
        if words is None:
            return None
        pairs = list(zip(words[::2], words[1::2], strict=True))
        return self._try_instead(pairs, "cuts", _QUICK)

    def _cancel_masks(self) -> Decision | None:
        if "factoring" not in self._methods:
            return None
        pairs = factored(self._pairs, self._scaled(_FACTORING_STEPS))
        if pairs is None:
            return None
        return self._try_instead(pairs, "factoring", (*_QUICK, *_SLOW))

    def _try_instead(
        self, pairs: Sequence[Pair], method: str, stages: Sequence[_Stage]
    ) -> Decision | None:
        """`pairs` are the claim's, as `method` has rewritten them."""
        conditions = self._conditions
        with Circuit(Program(pairs, conditions)) as circuit:
            again = _Attempt(circuit, pairs, conditions, self._budget, self._methods)
            again._helped.append(method)
            return again._run_natively(stages)

    def _provoke_quiet_wires(self) -> Decision | None:
        """Finds faults that fire on few inputs: their triggers are far simpler than the claim."""
        if "Bitwuzla" not in self._methods or "simulation" not in self._methods:
            return None
        wires = self._circuit.quiet_wires(_QUIET_WIRES)
        steps = self._scaled(_QUIET_WIRE_STEPS)
        solver = Solver(steps, 4 * steps, exhausts=False)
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
                if decision := self._simulate_with(solver.satisfy([cone[0]])):
                    return decision
            wires = postponed
        return None

    def _solve_if_small(self) -> Decision | None:
        if self._circuit.gates > _SMALL_CLAIM_GATES:
            return None
        if self._is_smaller_as_gates():
            return self._solve_gates(_QUICK_SOLVER_STEPS)
        return self._solve_words(_QUICK_SOLVER_STEPS) if self._gates <= _SMALL_CLAIM_GATES else None

    def _is_smaller_as_gates(self) -> bool:
        """Cuts merge gates, and a whole cipher may cancel out when its words become gates."""
        gates = self._circuit.gates
        if "cuts" in self._helped and 2 * gates < self._gates:
            return True
        return 2 * gates < len(all_words([word for pair in self._pairs for word in pair]))

    def _solve(self) -> Decision | None:
        """Words keep the arithmetic that the solver can rewrite; gates keep what cuts merged."""
        if self._is_smaller_as_gates():
            return self._solve_gates(_SOLVER_STEPS) or self._solve_words(_SOLVER_STEPS)
        if "cuts" not in self._helped:
            return self._solve_words(_SOLVER_STEPS)
        return self._solve_words(_SOLVER_STEPS) or self._solve_gates(_SOLVER_STEPS)

    def _solve_words(self, steps: int) -> Decision | None:
        if "Bitwuzla" not in self._methods or self._gates > _MOST_GATES_AS_WORDS:
            return None
        pairs = [self._pairs[number] for number in self._circuit.open_pairs()]
        answer = self._solver(steps).satisfy([*self._conditions, some_pair_differs(pairs)])
        if not isinstance(answer, Answer):
            return Decision("different", "Bitwuzla", answer, self._gates)
        if answer is Answer.UNDECIDED:
            return None
        if len(pairs) == len(self._pairs):
            self._helped.clear()
        return self._equal("Bitwuzla")

    def _solve_gates(self, steps: int) -> Decision | None:
        if "Bitwuzla" not in self._methods or self._circuit.gates > _MOST_GATES_AS_BITS:
            return None
        pairs = self._circuit.open_bits_as_words()
        answer = self._solver(steps).satisfy([some_pair_differs(pairs)])
        if answer is Answer.IMPOSSIBLE:
            return self._equal("Bitwuzla")
        return self._simulate_with(answer)

    def _simulate_with(self, bits: Assignment | Answer) -> Decision | None:
        found = None if isinstance(bits, Answer) else self._circuit.simulate_with(bits)
        return None if found is None else Decision("different", "Bitwuzla", found, self._gates)

    def _equal(self, *last: str) -> Decision:
        method = " + ".join(dict.fromkeys([*self._helped, *last])) or "identical gates"
        return Decision("equal", method, None, self._gates)

    def _undecided(self) -> Decision:
        bits = "1 bit" if self._circuit.open_bits == 1 else f"{self._circuit.open_bits} bits"
        return Decision("undecided", f"no method decided {bits} within budget", None, self._gates)

    def _solver(self, steps: int) -> Solver:
        return Solver(self._scaled(steps), self._scaled(steps), exhausts=False)

    def _scaled(self, amount: int) -> int:
        return int(min(amount * self._budget, 2**62))
