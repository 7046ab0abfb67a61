"""The commands that take a matrix."""

from dataclasses import asdict
from typing import Annotated

import typer

from char2.agcode.branch import branch_number
from char2.agcode.matrices import GF16, cost2, shuffle_counts
from char2.agcode.reading import read_matrix
from char2.commands.agcode.common import row_text, shape_text
from char2.commands.common import AsJson, NumberBase, print_json, progress_bar
from char2.errors import DesignError
from char2.kernels import emit_kernel

Source = Annotated[
    str, typer.Argument(metavar="MATRIX", help="A file, - for standard input, or the numbers.")
]
Polynomial = Annotated[
    str | None,
    typer.Option("--field", metavar="POLYNOMIAL", help="Of degree 1 to 8. [default: x^4 + x + 1]"),
]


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
    print(f"matrix     {shape_text(matrix, over)}")
    print(f"cost2      {cost2(matrix)}: {total} shuffles, {cost2(matrix) - total} multiplications")
    print(f"transpose  {cost2(matrix.T)}")
    print(f"shuffles   {', '.join(f'{value}: {count}' for value, count in shuffles.items())}")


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
    print(f"matrix        {shape_text(matrix, over)}")
    for (kind, result), image in zip(found.items(), ("M x", "M^t x"), strict=True):
        print(f"{kind:14}{result.number}, exact; an MDS matrix has {len(result.y) + 1}")
        print(f"  {'x':12}{row_text(result.x, over)}\n  {image:12}{row_text(result.y, over)}")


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
            f"a kernel needs a matrix that is 16x16 over x^4 + x + 1, "
            f"not {shape_text(matrix, over)}"
        )
    text = emit_kernel(matrix.tolist(), name, algorithm=algorithm)
    if as_json:
        print_json(name=name, algorithm=algorithm, source=text)
    else:
        print(text.rstrip("\n"))
