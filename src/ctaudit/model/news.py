"""How an engine tells what it has so far, from deep inside a check."""

import contextlib
from collections.abc import Iterator

from ctaudit.model.results import Finding


class Listener:
    """This base ignores all that it is told."""

    def found(self, finding: Finding) -> None:
        """A leak is confirmed. The check will list it, perhaps with more secrets and callers."""

    def reached(self, address: int, instructions: int) -> None:
        """An exploration has got here. It says so very often."""


_listeners = [Listener()]


def listener() -> Listener:
    return _listeners[-1]


@contextlib.contextmanager
def heard_by(new: Listener) -> Iterator[None]:
    _listeners.append(new)
    try:
        yield
    finally:
        _listeners.pop()
