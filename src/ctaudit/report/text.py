"""Counts and lists in words; and names, paths and source kept as text, whatever reads them."""

import re
from collections.abc import Iterable, Sequence

# Controls, line separators, overrides of direction, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class Line:
    """For a terminal. Each part is a text, or a text with a style such as "bold red"."""

    def __init__(self, *parts: str | tuple[str, str]) -> None:
        styled = ((part, "") if isinstance(part, str) else part for part in parts)
        self.parts = [(printable(text), style) for text, style in styled]
        self.plain = "".join(text for text, _ in self.parts)


def printable(text: str) -> str:
    """As one line."""
    return _UNPRINTABLE.sub("\ufffd", text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(names: Sequence[str], limit: int = 8) -> str:
    more = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {more} more" if more > 0 else "")


def markdown_code(text: str) -> str:
    """Unlike backslashes, a code span also keeps GitHub from making links, mentions and emoji."""
    line = printable(text).strip()
    ticks = _more_backticks(line)
    padding = " " * ("`" in line)
    return f"{ticks}{padding}{line}{padding}{ticks}" if line else ""


def markdown_block(text: str) -> str:
    fence = _more_backticks(text).ljust(3, "`")
    return f"{fence}text\n{printable_lines(text)}\n{fence}"


def markdown_table(head: Sequence[str], rows: Iterable[Sequence[str]], numeric: range) -> str:
    """The cells are Markdown already. The `numeric` columns are aligned to the right."""
    rule = ["--:" if column in numeric else "---" for column in range(len(head))]
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in (head, rule, *rows))
    return "\n".join(f"| {line} |" for line in lines)


def _more_backticks(text: str) -> str:
    return "`" + max(re.findall("`+", text), default="", key=len)
