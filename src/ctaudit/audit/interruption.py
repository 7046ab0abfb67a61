"""Turns the signals that end a run into an exception, and leaves it time to write its reports."""

import signal
import time

# `timeout` sends its signal twice, and GitHub follows SIGINT with SIGTERM after 7.5 s.
_GRACE_SECONDS = 10

_first: tuple[int, float] | None = None
_is_held = False


class Interrupted(SystemExit):
    """On the way out, the run ends its programs and removes its drafts."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.cause = f"the run was interrupted by {signal.Signals(number).name}"


def install() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _handle)


def hold() -> None:
    """Only reporting is left, so a first signal now waits for `raise_if_signalled`."""
    global _is_held
    _is_held = True


def raise_if_signalled() -> None:
    if _first:
        raise Interrupted(_first[0])


def _handle(number: int, frame: object) -> None:
    global _first
    if _first is None:
        _first = number, time.monotonic()
        if not _is_held:
            raise Interrupted(number)
    elif time.monotonic() > _first[1] + _GRACE_SECONDS:
        raise Interrupted(number)
