"""The commands that turn an order of a curve's points into a matrix."""

import os
import sys
from typing import Annotated

import typer

from char2.agcode.search import search as search_splits
from char2.agcode.search import split_count
from char2.commands.agcode.common import (
    NOTHING_FOUND,
    OnCurve,
    Points,
    code_on,
    print_result,
)
from char2.commands.common import AsJson, NumberBase, progress_bar
from char2.errors import DesignError

_INTERRUPTED = 130
_DEFAULT_TRIALS = 1_000_000


def build(
    curve: OnCurve, points: Points = None, base: NumberBase = None, as_json: AsJson = False
) -> None:
    """Print the matrix A of a code's systematic generator (I | A)."""
    code = code_on(curve, points, base)
    if code.systematic() is None:
        raise DesignError(
            f"this order has no systematic form: the columns of its first {code.dimension} points "
            "are dependent; give another with --points, or let `char2 agcode search` find one"
        )
    print_result(code, [], {}, as_json)


def search(
    curve: OnCurve,
    trials: Annotated[
        int | None,
        typer.Option(min=1, max=1 << 62, help=f"Orders to try. [default: {_DEFAULT_TRIALS}]"),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="[default: 0]")] = None,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="Try every choice of the first half once.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Threads. [default: one for each core]")
    ] = None,
    points: Points = None,
    base: NumberBase = None,
    as_json: AsJson = False,
) -> None:
    """Search random point orders for the lowest cost2. Ctrl-C prints the best so far."""
    if exhaustive and (trials is not None or seed is not None):
        raise DesignError("--exhaustive takes neither --trials nor --seed")
    code = code_on(curve, points, base)
    wanted = split_count(code) if exhaustive else trials or _DEFAULT_TRIALS
    seed = None if exhaustive else seed or 0
    with progress_bar("search", wanted) as advance:
        tally = search_splits(code, wanted, seed, jobs or _cores(), advance)
    complete = tally.trials == wanted
    lines = [
        f"{tally.trials} trials, {'in turn' if exhaustive else f'seed {seed}'}; "
        f"{tally.trials - tally.systematic} have no systematic form",
        f"{'cost2':>5}{'matrices':>14}{'cumulative':>14}{'share':>12}",
    ]
    counts, cumulative = dict(sorted(tally.counts.items())), 0
    for value, count in counts.items():
        cumulative += count
        lines.append(f"{value:5}{count:14}{cumulative:14}{cumulative / tally.trials:12.3g}")
    fields = {"seed": seed, "trials": tally.trials, "complete": complete, "costs": counts}
    best = tally.best(code, list(range(code.length)))
    print_result(best, [*lines, ""], fields, as_json)
    if not complete:
        print(f"char2: interrupted after {tally.trials} of {wanted} trials", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED)
    raise typer.Exit(0 if best else NOTHING_FOUND)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
