"""How the `char2 agcode` commands take a code, and print one."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated

import typer

from char2.agcode.codes import Code
from char2.agcode.curves import CURVES
from char2.agcode.maps import format_points
from char2.agcode.matrices import GF16, Algebra, Matrix, cost2
from char2.agcode.reading import read_points
from char2.commands.common import print_json
from char2.notation import format_binary
from char2.tables import Base

NOTHING_FOUND = 1


class CurveName(StrEnum):
    REED_SOLOMON = "reed-solomon"
    ELLIPTIC = "elliptic"
    HYPERELLIPTIC = "hyperelliptic"


OnCurve = Annotated[CurveName, typer.Argument(case_sensitive=False, help="The curve.")]
Points = Annotated[
    str | None,
    typer.Option(
        "--points",
        metavar="POINTS",
        help="The points in order: a file, - or the numbers. [default: all, sorted]",
    ),
]


def code_on(name: CurveName, points: str | None, base: Base | None) -> Code:
    curve = CURVES[name]
    return Code(curve, curve.points if points is None else read_points(points, base, curve))


def print_result(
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
            f"matrix    {', '.join([shape_text(matrix, GF16), *filter(traits.get, traits)])}",
            f"branch    at least {code.designed_distance} by theory; "
            "`char2 agcode branch` finds the exact number",
            f"cost2     {cost2(matrix)}",
        ]
        rows = [row_text(row, GF16) for row in matrix.tolist()]
    if as_json:
        print_json(**fields)
    else:
        print("\n".join([*(f"# {line}".rstrip() for line in lines), *rows]))


def shape_text(matrix: Matrix, over: Algebra) -> str:
    return f"{len(matrix)}x{matrix.shape[1]} over {format_binary(over.field.polynomial)}"


def row_text(values: list[int], over: Algebra) -> str:
    width = len(str(len(over.inverses) - 1))
    return " ".join(f"{value:{width}}" for value in values)
