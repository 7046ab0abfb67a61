"""An S-box as a look-up table, and its reader."""

import re
from dataclasses import dataclass, replace

from char2.tables import Base, Entry, Table, read_table

MAX_BITS = 12

# The two sizes that are commonly written as one run of hexadecimal digits.
_DIGITS_PER_ENTRY = {16: 1, 512: 2}


@dataclass(frozen=True)
class SBox:
    values: tuple[int, ...]
    output_bits: int

    @property
    def input_bits(self) -> int:
        return len(self.values).bit_length() - 1

    def inverse(self) -> "SBox | None":
        if sorted(self.values) != list(range(1 << self.output_bits)):
            return None
        inputs = sorted(range(len(self.values)), key=self.values.__getitem__)
        return SBox(tuple(inputs), self.input_bits)


def read_sbox(
    source: str, base: Base | None = None, output_bits: int | None = None
) -> tuple[SBox, Base]:
    """Return the S-box and the base in which it was read.

    Outputs wider than inputs need `output_bits`, or else a mistyped entry would pass for one.
    """
    table = _split_run(read_table(source, ("table", "sbox")))
    table.check_entries()
    output_bits = output_bits or _stated_output_bits(table)
    count = len(table.entries)
    input_bits = count.bit_length() - 1
    if count > 1 << MAX_BITS:
        raise table.error(f"it has {count} entries, above the limit of {1 << MAX_BITS}")
    if count < 2 or count != 1 << input_bits:
        raise table.error(
            f"it has {count} {'entry' if count == 1 else 'entries'}, but an S-box has a power of "
            f"two, such as {1 << max(input_bits, 1)} or {2 << max(input_bits, 1)}; "
            "leave out any row and column labels"
        )
    advice = "" if output_bits else "; for outputs wider than the inputs, give --output-bits"
    values, base = table.numbers(output_bits or input_bits, base, advice)
    inputs = list(range(count // 2))
    if count > 4 and (
        (len(table.rows) == 2 and values[: count // 2] == inputs)
        or (len(table.rows) == count // 2 and values[::2] == inputs)
    ):
        raise table.error("it seems to list the inputs too; give only the outputs, on one line")
    return SBox(tuple(values), output_bits or max(max(values).bit_length(), 1)), base


def _stated_output_bits(table: Table) -> int | None:
    stated = table.properties.get("output_bits")
    if stated is None or (isinstance(stated, int) and 1 <= stated <= MAX_BITS):
        return stated
    raise table.error(f"its output_bits is {stated!r}, not a number from 1 to {MAX_BITS}")


def _split_run(table: Table) -> Table:
    run, *others = table.entries
    digits = run.text.removeprefix("0x")
    if others or not re.fullmatch("[0-9a-fA-F]{16,}", digits):
        return table
    if not (width := _DIGITS_PER_ENTRY.get(len(digits))):
        raise table.error(f"cannot tell how to split {len(digits)} digits; separate the entries")
    entries = [Entry(f"0x{digits[i : i + width]}", run.place) for i in range(0, len(digits), width)]
    return replace(table, rows=[entries])
