"""What the kernel remembers for a process: its limits, its signal mask and its handlers.

They are only handed back when asked for. No limit is enforced, and no signal arrives.
"""

import errno
import signal
from collections.abc import Hashable, Sequence

from ctaudit.ir.words import Value, Word, as_value, as_word
from ctaudit.model.errors import UndecidedError
from ctaudit.symex.system.call import Call, Models

_UNCATCHABLE = (signal.SIGKILL, signal.SIGSTOP)


class _Setting:
    """A path keeps it in its memory, where it forks, merges and lasts into later calls.

    That memory starts as zeros, so it holds the difference from the real process's value.
    """

    def __init__(self, address: int, first: bytes) -> None:
        self._cells = {
            address + at: int.from_bytes(first[at : at + 8], "little")
            for at in range(0, len(first), 8)
        }

    def get(self, call: Call) -> list[Word]:
        call.caller.consulted.add(call.name)
        return [as_word(call.memory.load(at, 8), 64) ^ first for at, first in self._cells.items()]

    def given(self, call: Call, address: int) -> list[Word]:
        """The new value in the program's memory, if the address is not null."""
        places = range(address, address + 8 * len(self._cells), 8) if address else ()
        return [as_word(call.load(at, 8), 64) for at in places]

    def exchange(self, call: Call, new: Sequence[Word], old_address: int) -> None:
        for n, word in enumerate(self.get(call) if old_address else ()):
            call.memory.store(old_address + 8 * n, as_value(word), 8)
        for (at, first), word in zip(self._cells.items(), new, strict=False):
            call.memory.store(at, as_value(word ^ first), 8)


class Settings:
    def __init__(self, page: int) -> None:
        self._free = page
        self._known: dict[Hashable, _Setting] = {}

    def models(self) -> Models:
        return {
            "prlimit64": (self._limit, 4),
            "rt_sigaction": (self._handler, 4),
            "rt_sigprocmask": (self._mask, 4),
        }

    def _setting(self, call: Call, *question: int | None) -> _Setting | None:
        """None if the kernel has no such setting."""
        key = call.name, *question
        if key not in self._known:
            result, first = call.ask(*question)
            if result < 0:
                return None
            self._known[key] = _Setting(self._free, first)
            self._free += len(first)
        return self._known[key]

    def _limit(self, call: Call) -> Value:
        if call.integer(0):
            raise UndecidedError("only the limits of the target's own process are modelled")
        if (limit := self._setting(call, 0, call.integer(1), 0, None)) is None:
            return -errno.EINVAL
        if new := limit.given(call, call.number(2)):
            soft, hard = new
            if (hard.less(soft) | limit.get(call)[1].less(hard)).high:
                raise UndecidedError("only setrlimit within the hard limit is modelled")
        limit.exchange(call, new, call.number(3))
        return 0

    def _handler(self, call: Call) -> Value:
        handler = self._setting(call, call.integer(0), 0, None, call.number(3))
        if handler is None or (call.number(1) and call.integer(0) in _UNCATCHABLE):
            return -errno.EINVAL
        handler.exchange(call, handler.given(call, call.number(1)), call.number(2))
        return 0

    def _mask(self, call: Call) -> Value:
        if (mask := self._setting(call, signal.SIG_BLOCK, 0, None, call.number(3))) is None:
            return -errno.EINVAL
        if new := mask.given(call, call.number(1)):
            (old,), given = mask.get(call), new[0] & ~sum(1 << n - 1 for n in _UNCATCHABLE)
            ways: dict[int, Word] = {
                signal.SIG_BLOCK: old | given,
                signal.SIG_UNBLOCK: old & ~given,
                signal.SIG_SETMASK: given,
            }
            if call.integer(0) not in ways:
                return -errno.EINVAL
            new = [ways[call.integer(0)]]
        mask.exchange(call, new, call.number(2))
        return 0
