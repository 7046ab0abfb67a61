"""What one exploration may spend. It counts steps, so that no verdict depends on the load."""

from ctaudit.solve.solver import Solver
from ctaudit.symex.explore import Budget
from ctaudit.symex.paths import Paths

# --budget multiplies each of these.
_INSTRUCTIONS = 2_000_000_000
_FORKS = 20_000
_TERMS = 3_000_000
_QUESTIONS = 20_000
_STEPS_FOR_ONE_QUESTION = 20_000
_STEPS = 200_000
_STEPS_NEAR_AN_ALARM = 1000


def new_budget(scale: float, forks: int | None = None, summarises: bool = False) -> Budget:
    """A fork without path conditions is cheap, and counts only towards the instructions."""
    instructions, all_forks, terms = _scaled(scale, _INSTRUCTIONS, _FORKS, _TERMS)
    return Budget(instructions, forks or (instructions if summarises else all_forks), terms)


def new_paths(scale: float, summarises: bool = False) -> Paths:
    """A summary only asks whether a secret cancels near an alarm, which is easy or hopeless."""
    steps, total, questions = _scaled(scale, _STEPS_FOR_ONE_QUESTION, _STEPS, _QUESTIONS)
    steps = min(steps, _STEPS_NEAR_AN_ALARM) if summarises else steps
    return Paths(Solver(steps, total), questions)


def share_spent(instructions: int, terms: int, paths: Paths) -> float:
    """Of the time that one exploration may take. Each budget alone stands for about that time."""
    steps = paths.solver.effort
    return (
        instructions / _INSTRUCTIONS
        + terms / _TERMS
        + (steps / _STEPS + paths.questions / _QUESTIONS)
    )


def _scaled(scale: float, *amounts: int) -> list[int]:
    return [max(round(amount * scale), 1) for amount in amounts]
