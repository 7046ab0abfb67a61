"""The commands about a curve's automorphisms."""

from collections import defaultdict
from typing import Annotated

import typer

from char2.agcode.automorphisms import Automorphism, OrbitType, compose, group
from char2.agcode.codes import Code
from char2.agcode.maps import format_points, parse_map
from char2.agcode.orbits import OrbitSearch, search_orbits
from char2.commands.agcode.common import NOTHING_FOUND, OnCurve, Points, code_on, print_result
from char2.commands.common import AsJson, NumberBase, print_json, progress_bar
from char2.errors import DesignError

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


def automorphisms(
    curve: OnCurve,
    maps: Maps = None,
    frobenius: Frobenius = False,
    points: Points = None,
    base: NumberBase = None,
    as_json: AsJson = False,
) -> None:
    """Sort a curve's automorphisms by orbit sizes, or print the orbits of one."""
    code = code_on(curve, points, base)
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


def orbits(
    curve: OnCurve,
    maps: Maps = None,
    frobenius: Frobenius = False,
    points: Points = None,
    base: NumberBase = None,
    as_json: AsJson = False,
) -> None:
    """Search the point orders that follow the orbits of an automorphism."""
    code = code_on(curve, points, base)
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
    print_result(best.best(code) if best else None, lines, fields, as_json)
    raise typer.Exit(0 if best else NOTHING_FOUND)


def _automorphisms(code: Code, maps: list[str] | None, frobenius: bool) -> list[Automorphism]:
    if not maps:
        return group(code, frobenius)
    if frobenius:
        raise DesignError("--frobenius extends the group; with --map, add --map 'x^2, y^2' instead")
    return [compose(code, [parse_map(text, code.curve.variables) for text in maps])]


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


def _sizes(sizes: OrbitType) -> str:
    return ", ".join(f"{count} x {size}" for size, count in sizes)
