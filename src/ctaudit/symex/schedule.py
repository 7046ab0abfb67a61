"""The paths that wait for their turn, and which of them goes next."""

import heapq
import itertools
from collections.abc import Callable, Hashable, Iterator

from ctaudit.ir.primitives import Op
from ctaudit.ir.words import Word
from ctaudit.symex.loops import Visits
from ctaudit.symex.state import State

Rank = tuple[int, int]
"""How often the function has jumped indirectly, and a rank in its `Order`."""


class Queue:
    """The paths that wait at one depth of the call stack."""

    def __init__(self) -> None:
        self.heap: list[tuple[Rank, int, Hashable]] = []
        self.states: dict[Hashable, State] = {}
        # By head, the loops that a path has left since they were entered.
        self.loops: dict[int, Visits] = {}


class Schedule:
    """The deepest path goes first, and of those the one that is furthest behind."""

    def __init__(self, merge: Callable[[State, State], None]) -> None:
        self._merge = merge
        self._queues: dict[int, Queue] = {}
        self._tickets = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._queues)

    def __iter__(self) -> Iterator[State]:
        return (state for queue in self._queues.values() for state in queue.states.values())

    def company(self, state: State) -> tuple[int, int]:
        """The depth at which others wait for this path, and the rank up to which it is first."""
        if not self._queues:
            return 0, 0
        depth = max(self._queues)
        hops, rank = self._queues[depth].heap[0][0]
        return depth, rank if depth <= state.depth and hops == state.hops(depth) else 0

    def add(self, state: State, rank: Rank, part: int) -> Queue:
        """Merges it with a path that waits at the same place and in the same part, if one does."""
        queue = self._queues.get(state.depth) or self._queues.setdefault(state.depth, Queue())
        likeness = state.likeness()
        key: Hashable = rank, part, likeness
        if key in queue.states and not any(map(_is_opaque, likeness)):
            self._merge(queue.states[key], state)
            return queue
        ticket = next(self._tickets)
        key = ticket if key in queue.states else key
        queue.states[key] = state
        heapq.heappush(queue.heap, (rank, ticket, key))
        return queue

    def take(self) -> tuple[State, Rank, Queue]:
        depth = max(self._queues)
        queue = self._queues[depth]
        rank, _, key = heapq.heappop(queue.heap)
        if not queue.heap:
            del self._queues[depth]
        return queue.states.pop(key), rank, queue


def _is_opaque(value: object) -> bool:
    return isinstance(value, Word) and value.op is Op.OPAQUE
