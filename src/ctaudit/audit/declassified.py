"""A result's list of declassifications, each with what the source says about it."""

from collections.abc import Iterable
from pathlib import Path

from ctaudit.execution.findings import source_line
from ctaudit.model.results import Declassification
from ctaudit.toolchain.comments import Comments


class Justifier:
    """It reads the sources anew in each run, as a comment can change and leave the binary alone."""

    def __init__(self) -> None:
        self._comments: dict[Path, Comments] = {}

    def listed(self, root: Path, places: Iterable[Declassification]) -> list[Declassification]:
        """One for each line and side of CT_RUN, however often the compiler copied it."""
        kept: dict[tuple[str, str | None, bool], Declassification] = {}
        for place in sorted(places, key=Declassification.order):
            first = kept.setdefault((place.place(), place.function, place.in_run), place)
            first.size = max(first.size, place.size)
        for place in kept.values():
            place.source = source_line(root, place)
            if place.file and place.line and place.source is not None:
                place.justification = self._comments_of(root / place.file).of_line(place.line)
        return list(kept.values())

    def _comments_of(self, path: Path) -> Comments:
        if path not in self._comments:
            self._comments[path] = Comments(path.read_text("utf-8-sig", errors="replace"))
        return self._comments[path]
