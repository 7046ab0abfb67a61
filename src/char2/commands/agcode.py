"""`char2 agcode`: diffusion matrices from algebraic-geometry codes.

A command that yields a matrix prints everything else as comments, so its output is valid input.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from char2.agcode.automorphisms import Automorphism, OrbitType, compose, group
from char2.agcode.branch import branch_number
from char2.agcode.codes import Code
from char2.agcode.curves import CURVES
from char2.agcode.maps import format_points, parse_map
from char2.agcode.matrices import GF16, Algebra, Matrix, cost2, shuffle_counts
from char2.agcode.orbits import OrbitSearch, search_orbits
from char2.agcode.reading import read_matrix, read_points
from char2.agcode.search import search as search_splits
from char2.agcode.search import split_count
from char2.commands.common import AsJson, NumberBase, print_json, progress_bar
from char2.errors import DesignError
from char2.kernels import emit_kernel
from char2.notation import format_binary
from char2.tables import Base

agcode = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Build, measure and search for diffusion matrices from codes on curves.",
)

_NOTHING_FOUND, _INTERRUPTED = 1, 130
_DEFAULT_TRIALS = 1_000_000


class CurveName(StrEnum):
    REED_SOLOMON = "reed-solomon"
    ELLIPTIC = "elliptic"
    HYPERELLIPTIC = "hyperelliptic"


OnCurve = Annotated[CurveName, typer.Argument(help="The curve.")]
Points = Annotated[
    str | None,
    typer.Option(
        "--points",
        metavar="POINTS",
        help="The points in order: a file, - or the numbers. [default: all, sorted]",
    ),
]
Maps = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="MAP",
        help="One automorphism instead of the group, such as '12x, y'. Repeat it to compose.",
    ),
]
Frobenius = Annotated[
    bool, typer.Option("--frobenius", help="Extend the group with (x, y) -> (x^2, y^2).")
]
Source = Annotated[
    str, typer.Argument(metavar="MATRIX", help="A file, - for standard input, or the numbers.")
]
Polynomial = Annotated[
    str | None,
    typer.Option("--field", metavar="POLYNOMIAL", help="Of degree 1 to 8. [default: x^4 + x + 1]"),
]


@agcode.command()
def build(
    curve: OnCurve, points: Points = None, base: NumberBase = None, as_json: AsJson = False
) -> None:
    """Print the matrix A of a code's systematic generator (I | A)."""
    code = _code(curve, points, base)
    if code.systematic() is None:
        raise DesignError(
            f"this order has no systematic form: the columns of its first {code.dimension} points "
            "are dependent; give another with --points, or let `char2 agcode search` find one"
        )
    _print_result(code, [], {}, as_json)


@agcode.command()
def cost(
    source: Source = "-", field: Polynomial = None, base: NumberBase = None, as_json: AsJson = False
) -> None:
    """Count the shuffles and multiplications that Algorithm 2 needs for a matrix."""
    matrix, over = read_matrix(source, base, field)
    shuffles = shuffle_counts(matrix)
    if as_json:
        print_json(
            shape=matrix.shape,
            cost2=cost2(matrix),
            transpose_cost2=cost2(matrix.T),
            shuffles=shuffles,
        )
        return
    total = sum(shuffles.values())
    print(f"matrix     {_shape(matrix, over)}")
    print(f"cost2      {cost2(matrix)}: {total} shuffles, {cost2(matrix) - total} multiplications")
    print(f"transpose  {cost2(matrix.T)}")
    print(f"shuffles   {', '.join(f'{value}: {count}' for value, count in shuffles.items())}")


@agcode.command()
def branch(
    source: Source = "-", field: Polynomial = None, base: NumberBase = None, as_json: AsJson = False
) -> None:
    """Find a matrix's exact differential and linear branch numbers, with witnesses."""
    matrix, over = read_matrix(source, base, field)
    found = {}
    for kind, applied in ("differential", matrix), ("linear", matrix.T):
        with progress_bar(f"{kind} branch number", sum(matrix.shape)) as advance:
            found[kind] = branch_number(applied, over, advance)
    if as_json:
        print_json(shape=matrix.shape, **{kind: asdict(result) for kind, result in found.items()})
        return
    print(f"matrix        {_shape(matrix, over)}")
    for (kind, result), image in zip(found.items(), ("M x", "M^t x"), strict=True):
        print(f"{kind:14}{result.number}, exact; an MDS matrix has {len(result.y) + 1}")
        print(f"  {'x':12}{_row(result.x, over)}\n  {image:12}{_row(result.y, over)}")


@agcode.command()
def automorphisms(
    curve: OnCurve,
    maps: Maps = None,
    frobenius: Frobenius = False,
    points: Points = None,
    base: NumberBase = None,
    as_json: AsJson = False,
) -> None:
    """Sort a curve's automorphisms by orbit sizes, or print the orbits of one."""
    code = _code(curve, points, base)
    members = _automorphisms(code, maps, frobenius)
    if maps:
        _print_automorphism(code, members[0], as_json)
        return
    preserving = {member for member in members if code.is_preserved_by(member.images)}
    if as_json:
        listed = [
            {"map": m.formula, "orbit_sizes": dict(m.orbit_type), "preserves_code": m in preserving}
            for m in members
        ]
        print_json(order=len(members), preserving=len(preserving), automorphisms=listed)
        return
    by_type: dict[OrbitType, list[Automorphism]] = defaultdict(list)
    for member in members:
        by_type[member.orbit_type].append(member)
    print(f"{len(members)} automorphisms, of which {len(preserving)} preserve the code\n")
    print(f"{'orbits x size':24}{'maps':>5}{'preserving':>12}  example")
    for sizes, alike in sorted(by_type.items()):
        kept = len(preserving.intersection(alike))
        print(f"{_sizes(sizes):24}{len(alike):5}{kept:12}  {alike[0].formula}")


@agcode.command()
def orbits(
    curve: OnCurve,
    maps: Maps = None,
    frobenius: Frobenius = False,
    points: Points = None,
    base: NumberBase = None,
    as_json: AsJson = False,
) -> None:
    """Search the point orders that follow the orbits of an automorphism."""
    code = _code(curve, points, base)
    members = _automorphisms(code, maps, frobenius)
    if not maps:
        members = [member for member in members if len(member.orbits) < code.length]
    results: list[OrbitSearch] = []
    with progress_bar("orbit search", len(members)) as advance:
        for member in members:
            results.append(search_orbits(code, member))
            advance(len(results))
    by_type: dict[OrbitType, list[OrbitSearch]] = defaultdict(list)
    for result in results:
        by_type[result.automorphism.orbit_type].append(result)
    lines = [f"{'orbits x size':24}{'maps':>5}{'splits':>9}{'systematic':>12}{'least cost2':>13}"]
    for sizes, alike in sorted(by_type.items()):
        least = min((cost for result in alike for cost in result.tally.counts), default="-")
        lines.append(
            f"{_sizes(sizes):24}{len(alike):5}{sum(r.tally.trials for r in alike):9}"
            f"{sum(r.tally.systematic for r in alike):12}{least:>13}"
        )
    best = min(
        (r for r in results if r.tally.counts), key=lambda r: min(r.tally.counts), default=None
    )
    if best:
        lines += [
            "",
            f"map       {best.automorphism.formula}",
            f"orders    {best.systematic_orders} of its {best.orders} orbit orders are systematic",
        ]
    searches = [
        {
            "map": result.automorphism.formula,
            "splits": result.tally.trials,
            "orders": result.orders,
            "systematic_orders": result.systematic_orders,
            "costs": result.tally.counts,
        }
        for result in results
    ]
    fields = {"searches": searches, "map": best.automorphism.formula if best else None}
    _print_result(best.best(code) if best else None, lines, fields, as_json)
    raise typer.Exit(0 if best else _NOTHING_FOUND)


@agcode.command()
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
    code = _code(curve, points, base)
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
    _print_result(best, [*lines, ""], fields, as_json)
    if not complete:
        print(f"char2: interrupted after {tally.trials} of {wanted} trials", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED)
    raise typer.Exit(0 if best else _NOTHING_FOUND)


@agcode.command()
def kernel(
    source: Source = "-",
    name: Annotated[str, typer.Option(help="The C function's name.")] = "diffuse",
    algorithm: Annotated[
        int, typer.Option(min=1, max=2, help="1 broadcasts bits; 2 shuffles multiples.")
    ] = 2,
    base: NumberBase = None,
    as_json: AsJson = False,
) -> None:
    """Print constant-time C that multiplies by a 16x16 matrix over GF(16)."""
    matrix, over = read_matrix(source, base, None)
    if matrix.shape != (16, 16) or over is not GF16:
        raise DesignError(
            f"a kernel needs a matrix that is 16x16 over x^4 + x + 1, not {_shape(matrix, over)}"
        )
    text = emit_kernel(matrix.tolist(), name, algorithm=algorithm)
    if as_json:
        print_json(name=name, algorithm=algorithm, source=text)
    else:
        print(text.rstrip("\n"))


def _code(name: CurveName, points: str | None, base: Base | None) -> Code:
    curve = CURVES[name]
    return Code(curve, curve.points if points is None else read_points(points, base, curve))


def _automorphisms(code: Code, maps: list[str] | None, frobenius: bool) -> list[Automorphism]:
    if not maps:
        return group(code, frobenius)
    if frobenius:
        raise DesignError("--frobenius extends the group; with --map, add --map 'x^2, y^2' instead")
    return [compose(code, [parse_map(text, code.curve.variables) for text in maps])]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _print_automorphism(code: Code, automorphism: Automorphism, as_json: bool) -> None:
    powers = automorphism.powers()
    preserving = [exponent for exponent, p in enumerate(powers) if code.is_preserved_by(p)]
    cycles = [[code.points[position] for position in orbit] for orbit in automorphism.orbits]
    if as_json:
        print_json(
            map=automorphism.formula, order=len(powers), preserving_powers=preserving, orbits=cycles
        )
        return
    print(f"# map     {automorphism.formula}")
    print(
        f"# order   {len(powers)}; powers that preserve the code: {' '.join(map(str, preserving))}"
    )
    print(f"# orbits  {_sizes(automorphism.orbit_type)}")
    print("\n".join(map(format_points, cycles)))


def _print_result(
    code: Code | None, lines: list[str], fields: Mapping[str, object], as_json: bool
) -> None:
    """Print a search's own lines or fields, then the code's matrix if there is one."""
    matrix = code.systematic() if code else None
    rows = []
    if code is None or matrix is None:
        fields = {**fields, "matrix": None}
        lines = [*lines, "no order that was tried has a systematic form"]
    else:
        traits = {
            "orthogonal": GF16.is_identity(matrix, matrix.T),
            "involution": GF16.is_identity(matrix, matrix),
        }
        fields = {
            **fields,
            "curve": code.curve.name,
            "field": GF16.field.polynomial,
            "points": code.points,
            "designed_distance": code.designed_distance,
            "cost2": cost2(matrix),
            **traits,
            "matrix": matrix.tolist(),
        }
        lines = [
            *lines,
            f"code      {code.curve.name} [{code.length},{code.dimension}], {code.curve.equation}",
            f"points    {format_points(code.points)}",
            f"matrix    {', '.join([_shape(matrix, GF16), *filter(traits.get, traits)])}",
            f"branch    at least {code.designed_distance} by theory; "
            "`char2 agcode branch` finds the exact number",
            f"cost2     {cost2(matrix)}",
        ]
        rows = [_row(row, GF16) for row in matrix.tolist()]
    if as_json:
        print_json(**fields)
    else:
        print("\n".join([*(f"# {line}".rstrip() for line in lines), *rows]))


def _shape(matrix: Matrix, over: Algebra) -> str:
    return f"{len(matrix)}x{matrix.shape[1]} over {format_binary(over.field.polynomial)}"


def _row(values: list[int], over: Algebra) -> str:
    width = len(str(len(over.inverses) - 1))
    return " ".join(f"{value:{width}}" for value in values)


def _sizes(sizes: OrbitType) -> str:
    return ", ".join(f"{count} x {size}" for size, count in sizes)
