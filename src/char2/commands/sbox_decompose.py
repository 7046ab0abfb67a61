"""`char2 sbox decompose`: from an S-box's table to a circuit and its C."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from char2 import bristol
from char2.circuit import Op
from char2.commands.common import AsJson, NumberBase, print_json, progress_bar
from char2.commands.sbox_arguments import OutputBits, Source
from char2.csource import check_name
from char2.errors import DesignError
from char2.mask.composition import find_flaw
from char2.mask.refresh import refreshed
from char2.mask.source import masked_c
from char2.sbox import decompose as search
from char2.sbox.source import bitsliced_c
from char2.sbox.table import read_sbox

_PERCENT_PER_LINE = 25


def decompose(
    source: Source = "-",
    method: Annotated[
        search.Method, typer.Option(case_sensitive=False, help="How to find the ANDs.")
    ] = search.Method.IMPROVED,
    parallel: Annotated[
        int, typer.Option(metavar="1|2|4", help="Schedule independent ANDs in groups of this size.")
    ] = 1,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same circuit.")] = 0,
    effort: Annotated[
        int, typer.Option(min=1, help="Run this many times as many improved searches.")
    ] = 1,
    bristol_path: Annotated[
        Path | None,
        typer.Option("--bristol", metavar="OUT", help="Write the circuit in Bristol Fashion."),
    ] = None,
    c_path: Annotated[
        Path | None, typer.Option("--c", metavar="OUT", help="Write NAME_bitsliced in C.")
    ] = None,
    masked_path: Annotated[
        Path | None, typer.Option("--masked-c", metavar="OUT", help="Write NAME_masked in C.")
    ] = None,
    name: Annotated[str, typer.Option(metavar="NAME", help="The start of the C names.")] = "sbox",
    base: NumberBase = None,
    output_bits: OutputBits = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find a circuit with few ANDs for an S-box of 4 to 10 input bits."""
    check_name(name)
    _check_paths(source, {"--bristol": bristol_path, "--c": c_path, "--masked-c": masked_path})
    box, base = read_sbox(source, base, output_bits)
    with _progress(quiet or as_json) as progress:
        found = search.decompose(box, search.Options(method, parallel, seed, effort), progress)
    circuit = found.circuit
    masked = refreshed(circuit)
    if flaw := find_flaw(masked):
        raise AssertionError(f"the refreshed circuit does not compose: {flaw}")
    bare_flaw = find_flaw(circuit)

    files = {}
    if bristol_path:
        files[bristol_path] = bristol.write(circuit)
    if c_path:
        files[c_path] = bitsliced_c(circuit, f"{name}_bitsliced")
    if masked_path:
        files[masked_path] = masked_c(masked, f"{name}_masked")
    for path, text in files.items():
        _write(path, text)

    ands, xors, inversions = map(circuit.count, (Op.AND, Op.XOR, Op.INV))
    refreshes = masked.count(Op.REFRESH)
    if as_json:
        print_json(
            input_bits=box.input_bits,
            output_bits=box.output_bits,
            base=base,
            table=box.values,
            method=method,
            seed=seed,
            effort=effort,
            parallel=parallel,
            gates={"and": ands, "xor": xors, "inv": inversions},
            groups=found.groups,
            refreshes=refreshes,
            flaw_without_refreshes=str(bare_flaw) if bare_flaw else None,
        )
        return
    lines = [
        f"S-box         {box.input_bits} bits to {box.output_bits}, read as {base.name.lower()}",
        f"method        {method}, seed {seed}",
        f"gates         {ands} AND, {xors} XOR, {inversions} INV",
    ]
    if parallel > 1:
        lines.append(f"groups        {len(found.groups)}, of up to {parallel} ANDs")
    lines += [
        f"checked       equals the table on all {len(box.values)} inputs",
        f"composition   passes with a refresh before each AND ({refreshes} in all)",
        f"  with none   fails: {bare_flaw}" if bare_flaw else "  with none   passes too",
        *(f"wrote         {path}" for path in files),
    ]
    print("\n".join(lines))


@contextmanager
def _progress(quiet: bool) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, and a few lines in a log."""
    logged = 0

    def log(share: float) -> None:
        nonlocal logged
        percent = int(100 * share) // _PERCENT_PER_LINE * _PERCENT_PER_LINE
        if percent > logged and not quiet:
            logged = percent
            print(f"searching     {logged}%", file=sys.stderr)

    if quiet or not sys.stderr.isatty():
        yield log
    else:
        with progress_bar("searching", 100) as show:
            yield lambda share: show(int(100 * share))


def _check_paths(source: str, paths: dict[str, Path | None]) -> None:
    """Fail before the search, and before any file is overwritten."""
    owners = {os.path.realpath(source): "the table"}
    for option, path in paths.items():
        if path is None:
            continue
        if str(path) == "-":
            raise DesignError(f"{option} needs the name of a file, not -")
        real = os.path.realpath(path)
        if real in owners:
            raise DesignError(f"{option} would overwrite {owners[real]}, {path}")
        owners[real] = f"the output of {option}"
        try:
            if path.is_dir():
                raise DesignError(f"cannot write {path}: it is a folder")
            if not path.parent.is_dir():
                raise DesignError(f"cannot write {path}: there is no folder {path.parent}")
        except OSError as error:
            raise DesignError(f"cannot write {path}: {error.strerror}") from None


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise DesignError(f"cannot write {path}: {error.strerror}") from None
