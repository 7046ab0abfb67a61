"""Comparisons for the terminal, as Markdown and as CSV."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence

from rich.cells import cell_len

from ctaudit.model.results import Run
from ctaudit.report import summary
from ctaudit.report.compare.model import Comparison, Estimate, Variant, Worst
from ctaudit.report.text import Line, markdown_code, markdown_table, printable

_NUMERIC = range(1, 5)
_LEGEND = (
    "Cycles are time-stamp counter ticks in one build, with the middle half of the timed runs. "
    "A verdict is the worst of all builds; 2/8 means in 2 of the 8 that have one. "
    "Cache lines are the most that one secret address selects among."
)

_Quote = Callable[[str], str]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def terminal(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Line]:
    for comparison in comparisons:
        yield Line((_title(comparison, printable), "bold"))
        rows = _rows(comparison, printable)
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        styles = ["dim", *("red" if v.leaks() or v.differs() else "" for v in comparison.variants)]
        for row, style in zip(rows, styles, strict=True):
            gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            cells = (
                gap + cell if column in _NUMERIC else cell + gap
                for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
            )
            yield Line(("  ".join(cells).rstrip(), style))
        yield Line(_price(comparison, printable))
        yield Line()
    yield Line((_LEGEND, "dim"))
    yield Line(_origin(run, printable))


def markdown(run: Run, comparisons: Sequence[Comparison]) -> str:
    blocks = ["# The price of constant time", _origin(run, markdown_code), _LEGEND]
    prices = [
        [
            *map(markdown_code, (each.name, each.build, price.safe.name, price.leaky.name)),
            f"{number(price.ratio.value)}x",
            _interval(price.ratio),
        ]
        for each in comparisons
        if (price := each.price())
    ]
    if len(prices) > 1:
        head = ["operation", "build", "fastest constant-time", "fastest leaking", "price", "range"]
        blocks.append(markdown_table(head, prices, numeric=range(4, 6)))
    for comparison in comparisons:
        head, *rows = _rows(comparison, markdown_code)
        blocks.append(f"## {_title(comparison, markdown_code)}")
        blocks += [markdown_table(head, rows, _NUMERIC), _price(comparison, markdown_code)]
    return "\n\n".join(blocks) + "\n"


def comma_separated(comparisons: Sequence[Comparison]) -> str:
    engines = _engines([variant for each in comparisons for variant in each.variants])
    head = ["group", "build", "variant", "unit", "cycles", "cycles_low", "cycles_high", "relative"]
    head += ["price", "cache_lines", "constant_time", *engines, "equivalence"]
    rows: list[Sequence[str | float | None]] = [head]
    for comparison in comparisons:
        price = comparison.price()
        for variant in comparison.variants:
            cycles, relative = variant.cycles, comparison.relative(variant)
            rows.append(
                [
                    *(comparison.name, comparison.build, variant.name, comparison.unit),
                    cycles.value if cycles else None,
                    *((cycles and cycles.interval) or (None, None)),
                    relative.value if relative else None,
                    price.ratio.value if price and price.safe is variant else None,
                    variant.cache_lines,
                    *(w.verdict if w else None for w in _verdicts(variant, engines)),
                ]
            )
    text = io.StringIO()
    # Text is always quoted, so that a spreadsheet that splits at semicolons finds no cell in it.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: str | float | None) -> str | float | None:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str):
        text = printable(value)
        return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + text
    return value and round(value, 4)


def _engines(variants: Sequence[Variant]) -> list[str]:
    return list(dict.fromkeys(engine for variant in variants for engine in variant.by_engine))


def _verdicts(variant: Variant, engines: list[str]) -> list[Worst | None]:
    return [variant.constant_time, *map(variant.by_engine.get, engines), variant.equivalence]


def _title(comparison: Comparison, quote: _Quote) -> str:
    return (
        f"{quote(comparison.name)}: cycles per {quote(comparison.unit)}, {quote(comparison.build)}"
    )


def _rows(comparison: Comparison, quote: _Quote) -> list[list[str]]:
    engines = _engines(comparison.variants)
    head = ["variant", "cycles", "middle half", "relative", "cache lines"]
    rows = [[*head, "constant time", *map(quote, engines), "equivalence"]]
    for variant in comparison.variants:
        relative = comparison.relative(variant)
        rows.append(
            [
                quote(variant.name),
                number(variant.cycles.value) if variant.cycles else "-",
                _interval(variant.cycles),
                f"{number(relative.value)}x" if relative else "-",
                "-" if variant.cache_lines is None else str(variant.cache_lines),
                *(str(verdict or "-") for verdict in _verdicts(variant, engines)),
            ]
        )
    return rows


def _interval(estimate: Estimate | None) -> str:
    return " to ".join(map(number, estimate.interval)) if estimate and estimate.interval else "-"


def _price(comparison: Comparison, quote: _Quote) -> str:
    price = comparison.price()
    if price is None:
        if not any(variant.leaks_as_timed for variant in comparison.variants):
            return "No price: no variant is known to leak in this build."
        if not any(variant.is_constant_time() for variant in comparison.variants):
            return "No price: no variant is known to be constant-time."
        return "No price: a variant that it needs differs, has no time, or is too short to time."
    spread = f" ({_interval(price.ratio)})" if price.ratio.interval else ""
    pair = f"{quote(price.safe.name)} against {quote(price.leaky.name)}"
    return f"Price of constant time: {number(price.ratio.value)}x{spread}, {pair}."


def _origin(run: Run, quote: _Quote) -> str:
    facts = {"CPU": run.cpu, "commit": run.commit, "tier": run.tier}
    known = "".join(f"; {name} {quote(value)}" for name, value in facts.items() if value)
    text = f"From a run whose verdict is: {summary.headline(run)} ({summary.tally(run)}){known}."
    return f"{text} {notice}." if (notice := summary.saw_notice(run)) else text
