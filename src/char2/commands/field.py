"""`char2 field`: the flat form of a tower field."""

from typing import Annotated

import typer

from char2 import bitmatrix
from char2.commands.common import AsJson, print_json
from char2.errors import DesignError
from char2.fields import FlatField, Flattening, TowerField, flatten
from char2.notation import MAX_DEGREE, format_binary, format_over, parse_binary, parse_over


def field(
    ground: Annotated[
        str, typer.Argument(help="The ground field's polynomial: 'x^6 + x + 1' or 0x43.")
    ],
    extension: Annotated[
        str,
        typer.Argument(
            help="The extension's polynomial, with g a root of GROUND: 'x^2 + g^34 x + g'."
        ),
    ],
    as_json: AsJson = False,
) -> None:
    """Derive a tower's flat polynomial and the matrices that convert both ways."""
    ground_field = FlatField(parse_binary(ground))
    modulus = parse_over(ground_field, extension)
    if (bits := ground_field.bits * (len(modulus) - 1)) > MAX_DEGREE:
        raise DesignError(f"the tower has {bits} bits, above the limit of {MAX_DEGREE}")
    tower = TowerField(ground_field, modulus)
    flat = flatten(tower)
    if not as_json:
        print(_as_text(tower, flat))
        return
    print_json(
        bits=tower.bits,
        ground=tower.ground.polynomial,
        extension=tower.modulus,
        polynomial=flat.polynomial,
        root=flat.root,
        order=tower.order(flat.root),
        to_flat=bitmatrix.rows(flat.to_flat),
        from_flat=bitmatrix.rows(flat.from_flat),
    )


def _as_text(tower: TowerField, flat: Flattening) -> str:
    root = "beta, the extension's root"
    if flat.root != tower.beta:
        root = f"the tower element {flat.root:#x}, because beta lies in a subfield"
    lines = [
        f"ground     GF(2^{tower.ground.bits}), {format_binary(tower.ground.polynomial)}",
        f"extension  {format_over(tower.modulus)}",
        f"flat       GF(2^{tower.bits}), {format_binary(flat.polynomial)} ({flat.polynomial:#x})",
        f"its root   {root}",
        f"primitive  {_primitivity(tower, flat.root)}",
        "",
        "Output bit i is the parity of (input & row i). The leftmost column is bit 0.",
    ]
    for title, columns in ("tower to flat", flat.to_flat), ("flat to tower", flat.from_flat):
        lines += ["", title]
        for row in bitmatrix.rows(columns):
            lines.append(f"  {' '.join(reversed(f'{row:0{tower.bits}b}'))}   {row:#x}")
    return "\n".join(lines)


def _primitivity(tower: TowerField, root: int) -> str:
    order = tower.order(root)
    if order is None:
        return f"not determined: 2^{tower.bits} - 1 was not factored"
    if order == (1 << tower.bits) - 1:
        return "yes"
    return f"no: x has order {order}, so it cannot be the base of log tables"
