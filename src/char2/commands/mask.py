"""`char2 mask`: exact checks of masked gadgets and circuits."""

import re
from collections.abc import Iterable
from typing import Annotated

import typer

from char2 import bristol
from char2.circuit import Circuit, Op
from char2.commands.common import AsJson, print_json, progress_bar
from char2.errors import DesignError
from char2.files import name_of, read_text
from char2.mask import probing
from char2.mask.builtin import BUILTINS
from char2.mask.composition import find_flaw
from char2.mask.gadget import MAX_SHARES, Gadget, parse
from char2.mask.polynomials import TooLargeError, function_of
from char2.mask.probing import Property, Result, Verdict
from char2.mask.refresh import refreshed

mask = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Check masked gadgets and circuits."
)

_DEFAULT_SHARES = 3
_MAX_ANDS = 1000
_MAX_INPUT_BITS = 4096
_EXIT_STATUS = {Verdict.BROKEN: 1, Verdict.UNKNOWN: 3}
_TITLES = {Property.PROBING: "probing", Property.NI: "NI", Property.SNI: "SNI"}

Shares = Annotated[
    int | None,
    typer.Option(
        min=2, max=MAX_SHARES, help=f"For a built-in gadget. [default: {_DEFAULT_SHARES}]"
    ),
]


@mask.command()
def verify(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help=f"A gadget's file, a circuit in Bristol Fashion, -, or {', '.join(BUILTINS)}.",
        ),
    ],
    shares: Shares = None,
    properties: Annotated[
        list[Property] | None,
        typer.Option(
            "--property", case_sensitive=False, help="May be repeated. [default: all three]"
        ),
    ] = None,
    order: Annotated[
        int | None, typer.Option(help="The number of probes. [default: shares - 1]")
    ] = None,
    refresh: Annotated[
        bool,
        typer.Option("--refresh", help="Judge a circuit with the refreshes that char2 would add."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check a gadget for probing security, NI and SNI, or a circuit for safe composition.

    Exit status: 0 holds, 1 broken, 2 bad usage, 3 unknown.
    """
    if shares and source not in BUILTINS:
        raise DesignError(f"--shares is only for the built-in gadgets: {', '.join(BUILTINS)}")
    name = name_of(source)
    if source in BUILTINS:
        text = BUILTINS[source](shares or _DEFAULT_SHARES)
    else:
        text = read_text(source, f"; the built-in gadgets are {', '.join(BUILTINS)}")
    if re.match(r"\s*[0-9]", text):
        if properties or order is not None:
            raise DesignError(
                "--property and --order are for gadgets; a circuit is checked at every order"
            )
        verdicts = [_verify_circuit(bristol.read(text, name), refresh, as_json)]
    else:
        if refresh:
            raise DesignError("--refresh is for circuits in Bristol Fashion, not for gadgets")
        gadget = parse(text, name)
        order = gadget.shares - 1 if order is None else order
        results = _check(gadget, properties or list(Property), order)
        _print_gadget(name, gadget, order, results, as_json)
        verdicts = [result.verdict for result in results.values()]
    raise typer.Exit(next((code for kind, code in _EXIT_STATUS.items() if kind in verdicts), 0))


@mask.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"{', '.join(BUILTINS)}.")],
    shares: Shares = None,
) -> None:
    """Print a built-in gadget, in the format that `verify` reads."""
    if name not in BUILTINS:
        raise DesignError(f"{name!r} is not among the built-in gadgets: {', '.join(BUILTINS)}")
    print(BUILTINS[name](shares or _DEFAULT_SHARES), end="")


def _check(gadget: Gadget, wanted: Iterable[Property], order: int) -> dict[Property, Result]:
    results: dict[Property, Result] = {}
    implied = None
    for kind in sorted(set(wanted), key=list(Property).index, reverse=True):
        results[kind] = result = implied or _with_progress(gadget, kind, order)
        if result.verdict is Verdict.HOLDS and not implied:
            implied = Result(Verdict.HOLDS, f"follows from {_TITLES[kind]}")
    return dict(reversed(results.items()))


def _with_progress(gadget: Gadget, kind: Property, order: int) -> Result:
    with progress_bar(_TITLES[kind], 100) as advance:
        return probing.verify(gadget, kind, order, lambda share: advance(int(100 * share)))


def _print_gadget(
    name: str, gadget: Gadget, order: int, results: dict[Property, Result], as_json: bool
) -> None:
    functions = {output: _function(gadget, output) for output in gadget.outputs}
    labels = list(gadget.labels)
    for output, wires in gadget.outputs.items():
        for share, wire in enumerate(wires):
            labels[wire] += f" (output {output}{share})"
    if as_json:
        checks = {
            kind: {
                "verdict": result.verdict,
                "reason": result.reason,
                "probes": [labels[wire] for wire in result.probes],
            }
            for kind, result in results.items()
        }
        print_json(gadget=name, shares=gadget.shares, order=order, computes=functions, **checks)
        return
    print(f"gadget    {name}: {gadget.shares} shares, order {order}")
    for output, function in functions.items():
        print(f"computes  {output} = {function}")
    for kind, result in results.items():
        print(f"{_TITLES[kind]:10}{result.verdict}: {result.reason}")
        for wire in result.probes:
            print(f"{'':12}{labels[wire]}")


def _function(gadget: Gadget, output: str) -> str:
    try:
        return function_of(gadget, output) or "a value that depends on the masks"
    except TooLargeError:
        return "a polynomial that is too large to expand"


def _verify_circuit(circuit: Circuit, refresh: bool, as_json: bool) -> Verdict:
    bare, guarded = _compose(circuit), _compose(refreshed(circuit))
    verdict = (guarded if refresh else bare).verdict
    ands = circuit.count(Op.AND)
    if as_json:
        print_json(
            ands=ands,
            verdict=verdict,
            without_refreshes={"verdict": bare.verdict, "reason": bare.reason},
            with_refreshes={"verdict": guarded.verdict, "reason": guarded.reason},
        )
    else:
        print(f"circuit            {circuit.input_bits} input bits, {ands} AND")
        print(f"without refreshes  {bare.verdict}: {bare.reason}")
        print(f"with refreshes     {guarded.verdict}: {guarded.reason}")
        print(f"verdict            {verdict}, {'with' if refresh else 'without'} refreshes")
    return verdict


def _compose(circuit: Circuit) -> Result:
    ands = circuit.count(Op.AND)
    if ands > _MAX_ANDS or circuit.input_bits > _MAX_INPUT_BITS:
        limits = f"the limits are {_MAX_ANDS} ANDs and {_MAX_INPUT_BITS} input bits"
        return Result(Verdict.UNKNOWN, limits)
    with progress_bar("composition", ands) as advance:
        flaw = find_flaw(circuit, advance)
    if flaw:
        return Result(Verdict.BROKEN, str(flaw))
    return Result(Verdict.HOLDS, "d shares resist d - 1 probes, for every d")
