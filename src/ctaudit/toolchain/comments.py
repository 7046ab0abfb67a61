"""The comments that belong to a line of C or C++."""

import re
from collections import defaultdict

# A literal is matched too, so that what looks like a comment inside it is passed over.
_TOKEN = re.compile(
    r"""(?P<comment>/\*.*?\*/|//[^\n]*)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[^\s/"']+|\S""",
    re.DOTALL,
)
_DELIMITERS = re.compile(r"\A/[*/]+!?|\*+/\Z|^[ \t]*\*+(?=\s)", re.MULTILINE)


class Comments:
    def __init__(self, source: str) -> None:
        self._code_lines: set[int] = set()
        # For each line, the comments that cover some of it, by their position.
        self._comments: dict[int, dict[int, str]] = defaultdict(dict)
        # The first line of each comment.
        self._starts: dict[int, int] = {}
        line, counted = 1, 0
        for token in _TOKEN.finditer(source):
            line += source.count("\n", counted, token.start())
            counted = token.start()
            if token["comment"]:
                self._starts[token.start()] = line
                for covered in range(line, line + token[0].count("\n") + 1):
                    self._comments[covered][token.start()] = token[0]
            else:
                self._code_lines.add(line)

    def of_line(self, line: int) -> str | None:
        """Those directly above it and on it, as one paragraph without delimiters."""
        first = line
        while self._is_all_comment(first - 1):
            first -= 1
        own = {at: text for n in range(first, line + 1) for at, text in self._on(n).items()}
        return " ".join(" ".join(_DELIMITERS.sub("", t) for t in own.values()).split()) or None

    def _on(self, line: int) -> dict[int, str]:
        return self._comments.get(line, {})

    def _is_all_comment(self, line: int) -> bool:
        """A comment that begins after code speaks of that code, on its later lines too."""
        lines = {line, *(self._starts[position] for position in self._on(line))}
        return bool(self._on(line)) and lines.isdisjoint(self._code_lines)
