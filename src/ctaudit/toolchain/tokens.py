"""Preprocessed C or C++ as tokens, with the brackets paired. It is no parser."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

_TOKEN = re.compile(
    r"""(?P<skip>^[ \t]*\#.*|/\*(?s:.*?)\*/|//.*)
    |(?:u8|[uUL])?R"(?P<fence>[^\s()\\]*)\((?s:.*?)\)(?P=fence)"
    |(?:u8|[uUL])?(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+')
    |\.?\d(?:[eEpP][+-]|'\w|[\w.])*
    |[\w$\\\x80-\xff]+
    |->|::|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=|<<|>>|\S""",
    re.MULTILINE | re.VERBOSE | re.ASCII,
)
_LINE_MARKER = re.compile(r"(?m)^# (\d+).*\n")
_NAME = re.compile(r"[A-Za-z_$\\\x80-\xff][^\"']*")
_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
# The offsets between which it replaces the text, and the new text.
Edit = tuple[int, int, str]


def is_name(word: str) -> bool:
    """Keywords are names too."""
    return bool(_NAME.fullmatch(word))


class Tokens:
    """Positions count tokens. A range of them stands for a piece of code."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._found = [found for found in _TOKEN.finditer(text) if not found["skip"]]
        self.words = [found[0] for found in self._found]
        self.places: dict[str, list[int]] = defaultdict(list)
        # For each bracket, the one that matches it.
        self.partner: dict[int, int] = {}
        # For each token, the last bracket that is still open before it, or -1.
        self._parents: list[int] = []
        open_brackets: list[int] = []
        for at, word in enumerate(self.words):
            self.places[word].append(at)
            self._parents.append(open_brackets[-1] if open_brackets else -1)
            if word in _OPENING:
                open_brackets.append(at)
            elif word in _CLOSING and open_brackets:
                opening = open_brackets.pop()
                self.partner[opening], self.partner[at] = at, opening

    def __getitem__(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def within(self, span: range) -> list[str]:
        return self.words[span.start : span.stop]

    def after(self, at: int) -> int:
        """The position past a token, or past the group that it opens."""
        return max(self.partner.get(at, at), at) + 1

    def outermost(self, span: range) -> Iterator[int]:
        """The positions that no bracket of the span encloses. A group counts as its opening."""
        at = span.start
        while at < span.stop:
            yield at
            at = self.after(at)

    def outwards(self, at: int) -> Iterator[int]:
        """The positions before this one, nearest first, leaving out the inside of closed groups."""
        while (at := at - 1) >= 0:
            yield at
            at = min(self.partner.get(at, at), at)

    def enclosing(self, at: int) -> Iterator[int]:
        """The opening brackets around this position, nearest first."""
        while (at := self._parents[at]) >= 0:
            yield at

    def offsets(self, span: range) -> tuple[int, int]:
        return self._found[span.start].start(), self._found[span.stop - 1].end()

    def line(self, offset: int) -> int:
        """The number that the preprocessor's last marker gives the line at this offset."""
        marker = self._marker(offset)
        first, start = (int(marker[1]), marker.end()) if marker else (1, 0)
        return first + self.text.count("\n", start, offset)

    def is_system(self, at: int) -> bool:
        """Whether the token comes from a system header, whose markers carry the flag 3."""
        marker = self._marker(self._found[at].start())
        return marker is not None and "3" in marker[0].rpartition('"')[2].split()

    @cached_property
    def _markers(self) -> list[re.Match[str]]:
        return [*_LINE_MARKER.finditer(self.text)]

    def _marker(self, offset: int) -> re.Match[str] | None:
        count = bisect(self._markers, offset, key=re.Match.end)
        return self._markers[count - 1] if count else None

    def edited(self, edits: Iterable[Edit], span: range | None = None) -> str:
        """Edits at one place keep their order."""
        parts, (done, last) = [], self.offsets(span) if span else (0, len(self.text))
        for start, end, new in sorted(edits, key=lambda edit: edit[0]):
            if done <= start <= last:
                parts += [self.text[done:start], new]
                done = end
        return "".join([*parts, self.text[done:last]])
