"""Reads matrices and lists of points."""

import math

import numpy as np

from char2.agcode.curves import Curve
from char2.agcode.maps import Point
from char2.agcode.matrices import GF16, Algebra, Matrix, algebra
from char2.notation import parse_binary
from char2.tables import Base, Table, read_table


def read_matrix(source: str, base: Base | None, polynomial: str | None) -> tuple[Matrix, Algebra]:
    """Read rows, or a square matrix as one list. The field is GF(16) unless something names it."""
    table = read_table(source, ("matrix",))
    table.check_entries()
    over = _field(table, polynomial)
    first, *others = table.rows
    width = len(first) if others else math.isqrt(len(first))
    if not others and width * width != len(first):
        raise table.error(f"it is one list of {len(first)} entries, which make no square matrix")
    for row in others:
        if len(row) != width:
            raise table.error(
                f"the row at {row[0].place} has {len(row)} entries, "
                f"but the one at {first[0].place} has {width}"
            )
    values, _ = table.numbers(over.field.bits, base)
    return np.array(values, np.uint8).reshape(-1, width), over


def _field(table: Table, polynomial: str | None) -> Algebra:
    named = {parse_binary(str(p)) for p in (polynomial, table.properties.get("field")) if p}
    if len(named) > 1:
        raise table.error(f"its field is {table.properties['field']}, not {polynomial}")
    return algebra(named.pop()) if named else GF16


def read_points(source: str, base: Base | None, curve: Curve) -> list[Point]:
    table = read_table(source, ("points",))
    if (named := table.properties.get("curve", curve.name)) not in (curve.name, curve.equation):
        raise table.error(f"its points are for the curve {named!r}, not {curve.name!r}")
    values, _ = table.numbers(GF16.field.bits, base)
    if len(values) % curve.variables:
        raise table.error(f"it has {len(values)} numbers, but each point needs an x and a y")
    return [tuple(values[i : i + curve.variables]) for i in range(0, len(values), curve.variables)]
