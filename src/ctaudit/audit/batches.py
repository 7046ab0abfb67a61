"""The pieces of work that cases are dealt into, and whose news a worker tells."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, TypeVar

from ctaudit.audit.cases import Case
from ctaudit.audit.jobs import News
from ctaudit.audit.result_store import ResultStore
from ctaudit.audit.reuse import Answer
from ctaudit.audit.underway import Underway
from ctaudit.audit.workers import Watcher
from ctaudit.engines import Engine
from ctaudit.execution.survey import Survey

T = TypeVar("T")
# Enough targets to repay the start of Valgrind, and few enough to keep every core busy.
_BATCH = 48


@dataclass
class Group:
    """Cases of one program, which go to one worker."""

    survey: Survey
    cases: list[Case]

    def singly(self) -> list[Self]:
        return [dataclasses.replace(self, cases=[case]) for case in self.cases]


@dataclass
class Batch(Group):
    engine: type[Engine]
    store: ResultStore[Answer] | None


G = TypeVar("G", bound=Group)


class Follower(Watcher[G]):
    def __init__(self, underway: Underway) -> None:
        self._underway = underway

    def hear(self, piece: G, message: tuple[str, News]) -> None:
        assert isinstance(piece, Batch)
        case = next(case for case in piece.cases if case.result.target == message[0])
        self._underway.hear(case, piece.engine.name, message[1])

    def stopped(self, piece: G) -> None:
        if isinstance(piece, Batch):
            self._underway.stopped(piece.cases, piece.engine.name)

    def wait(self) -> None:
        self._underway.wait()


def by_program(cases: Iterable[Case]) -> dict[Survey, list[Case]]:
    groups: dict[Survey, list[Case]] = defaultdict(list)
    for case in cases:
        if case.survey:
            groups[case.survey].append(case)
    return groups


def split(items: list[T]) -> list[list[T]]:
    count = -(-len(items) // _BATCH)
    return [items[first::count] for first in range(count)]
