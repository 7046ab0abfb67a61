"""The patterns that name targets, suites and builds."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches(name: str, pattern: str) -> bool:
    """NAME also stands for every NAME/PART, such as the targets of a CT_TARGET_EACH."""
    return fnmatchcase(name, pattern) or fnmatchcase(name.partition("/")[0], pattern)


def names_build(pattern: str, build: str) -> bool:
    """Each word of the pattern must match a word of the build: "gcc", "O0" or "clang* -O2"."""
    words = [word.lstrip("-") for word in build.split()]
    return all(any(fnmatchcase(w, part.lstrip("-")) for w in words) for part in pattern.split())


class Patterns:
    """Many patterns, as a baseline has. Plain names cost a look-up, and only globs a search."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, pattern in enumerate(patterns):
            self._places[pattern].append(place)
        self._globs = [pattern for pattern in self._places if re.search(r"[*?[]", pattern)]

    def matching(self, *names: str) -> list[int]:
        """The places in the list of the patterns that match any of the names, in order."""
        candidates = (
            (name, pattern)
            for name in names
            for pattern in (name, name.partition("/")[0], *self._globs)
            if pattern in self._places
        )
        found = {pattern for name, pattern in candidates if matches(name, pattern)}
        return sorted(place for pattern in found for place in self._places[pattern])
