"""`char2 sbox`: tools for S-boxes."""

import math
from dataclasses import asdict
from fractions import Fraction
from typing import Annotated

import typer

from char2.commands.common import AsJson, NumberBase, print_json
from char2.commands.sbox_arguments import OutputBits, Source
from char2.commands.sbox_decompose import decompose
from char2.sbox.profile import Counts, Degrees, degrees, difference_table, linear_table, spectrum
from char2.sbox.table import read_sbox

sbox = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Study an S-box.")
sbox.command()(decompose)

_WIDEST_SHOWN = 5


@sbox.command()
def profile(
    source: Source = "-",
    base: NumberBase = None,
    output_bits: OutputBits = None,
    tables: Annotated[
        bool | None,
        typer.Option(
            "--tables/--no-tables",
            help=f"Print both tables. [default: in JSON, and up to {_WIDEST_SHOWN} bits in text]",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the difference and linear tables, their spectra, the bias and the degrees."""
    box, base = read_sbox(source, base, output_bits)
    size, inverse = len(box.values), box.inverse()
    ddt, lat = difference_table(box), linear_table(box)
    differences, biases = spectrum(ddt[1:]), spectrum(lat[:, 1:])
    transitions = int((ddt != 0).sum())
    uniformity, nonlinearity = max(differences), size // 2 - max(biases)
    if tables is None:
        tables = as_json or max(box.input_bits, box.output_bits) <= _WIDEST_SHOWN
    if as_json:
        print_json(
            input_bits=box.input_bits,
            output_bits=box.output_bits,
            base=base,
            table=box.values,
            permutation=inverse is not None,
            differential_uniformity=uniformity,
            transitions=transitions,
            difference_spectrum=differences,
            bias=max(biases) / size,
            nonlinearity=nonlinearity,
            linear_spectrum=biases,
            degrees=asdict(degrees(box)),
            inverse_degrees=asdict(degrees(inverse)) if inverse else None,
            difference_table=ddt.tolist() if tables else None,
            linear_table=lat.tolist() if tables else None,
        )
        return
    kind = "a permutation" if inverse else "not a permutation"
    lines = [
        f"S-box         {box.input_bits} bits to {box.output_bits}, {kind}, "
        f"read as {base.name.lower()}",
        f"differences   uniformity {uniformity}, probability {_share(uniformity, size)}",
        f"  spectrum    {_counts(differences)}",
        f"  possible    {transitions} transitions, counting 0 -> 0",
        f"linear        bias {_share(max(biases), size)}, nonlinearity {nonlinearity}",
        f"  spectrum    {_counts(biases)}",
        *_degree_lines("degree", degrees(box)),
        *(_degree_lines("inverse", degrees(inverse)) if inverse else []),
    ]
    if tables:
        lines += ["", "Difference table: row a, column b counts the x with S(x) ^ S(x ^ a) = b."]
        lines += _grid(ddt)
        lines += [
            "",
            f"Linear table: row a, column b counts the x with a.x = b.S(x), less {size // 2}.",
        ]
        lines += _grid(lat)
    print("\n".join(lines))


def _share(count: int, size: int) -> str:
    if count in (0, size):
        return str(count // size)
    return f"{Fraction(count, size)} = 2^{math.log2(count / size):.3g}"


def _counts(counts: dict[int, int]) -> str:
    return ", ".join(f"{value}: {count}" for value, count in counts.items())


def _degree_lines(title: str, found: Degrees) -> list[str]:
    return [
        f"{title:14}{' '.join(map(str, found.output_bits))} from output bit 0 up; "
        f"least over components {min(found.components)}",
        f"  spectrum    {_counts(found.components)}",
    ]


def _grid(table: Counts) -> list[str]:
    rows = [["", *(f"{column:x}" for column in range(table.shape[1]))]]
    rows += [
        [f"{a:x}", *(str(entry or ".") for entry in row)] for a, row in enumerate(table.tolist())
    ]
    width = max(len(cell) for row in rows for cell in row)
    return [" ".join(cell.rjust(width) for cell in row) for row in rows]
