"""The system calls that a target may make: those behind printf, malloc, locks and drawing a key."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from ctaudit.execution.executor import Executor
from ctaudit.ir.words import Value
from ctaudit.model.errors import UndecidedError
from ctaudit.model.results import Kind
from ctaudit.symex.devices import Numbers, RandomDevices
from ctaudit.symex.files import RegularFiles
from ctaudit.symex.inputs import Inputs
from ctaudit.symex.memory import PAGE, Image
from ctaudit.symex.state import State

_MAP_FIXED, _MAP_ANONYMOUS = 0x10, 0x20
_READ_WRITE = 3
_MAY_MOVE = 1
_FUTEX_WAKE, _FUTEX_PRIVATE = 1, 128
# MADV_DONTDUMP and MADV_DODUMP, which leave the memory as it is.
_DUMP_ADVICE = (16, 17)
# Far from everything that the kernel maps by itself.
_NEW_MAPPINGS = 0x1000_0000_0000
_MAX_MAPPING = 1 << 32
_MAX_MOVED = 1 << 25

# The calls that RandomDevices models, and how many arguments each has.
_ON_DEVICES = {"open": 1, "openat": 2, "close": 1, "fstat": 2, "newfstatat": 3, "ioctl": 2} | {
    "fcntl": 2,
    "lseek": 1,
    "poll": 2,
}


class Caller(Protocol):
    """The evaluator, as far as a system call needs it."""

    state: State
    image: Image
    inputs: Inputs

    def number(self, value: Value, site: int) -> int: ...
    def observe(self, value: Value, kind: Kind, site: int) -> None: ...


class System:
    def __init__(self, evaluator: Caller, executor: Executor) -> None:
        self._names = executor.landmarks.system_calls
        self._width = executor.cpu.abi.word_width
        self._evaluator = evaluator
        self._next_mapping = _NEW_MAPPINGS
        # Each call's model, and how many arguments it has.
        self._models: dict[str, tuple[Callable[[Sequence[Value], Numbers], Value], int]] = {
            "write": (lambda arguments, _: arguments[2], 3),
            "brk": (self._brk, 1),
            "mmap": (self._mmap, 4),
            "mremap": (self._mremap, 4),
            "mprotect": (self._mprotect, 3),
            "munmap": (lambda *_: 0, 2),
            "mlock": (lambda *_: 0, 2),
            "munlock": (lambda *_: 0, 2),
            "madvise": (self._madvise, 3),
            "futex": (self._futex, 2),
            "getrandom": (self._getrandom, 2),
            "getpid": (self._process_id, 0),
            "gettid": (self._process_id, 0),
        }
        self._devices, self._files = RandomDevices(executor), RegularFiles(executor)
        self._models |= {
            name: (partial(self._on_device, name), n) for name, n in _ON_DEVICES.items()
        }

    def call(self, number: Value, arguments: Sequence[Value], site: int) -> Value:
        evaluator = self._evaluator
        code = evaluator.number(number, site)
        name = self._names.get(code, f"number {code}")

        def argument(position: int) -> int:
            return evaluator.number(arguments[position], site)

        if (result := self._files.call(name, evaluator.state, argument)) is not None:
            return result
        if name not in self._models:
            advice = "" if evaluator.state.in_run else " (make it before marking the first input)"
            raise UndecidedError(f"the system call {name} is not modelled{advice}", site)
        model, count = self._models[name]
        for value in arguments[:count]:
            evaluator.observe(value, Kind.ADDRESS, site)
        return model(arguments, argument)

    def _on_device(self, name: str, _: Sequence[Value], number: Numbers) -> Value:
        result: Value = getattr(self._devices, name)(self._evaluator.state.memory, number)
        return result

    def _brk(self, _: Sequence[Value], number: Numbers) -> Value:
        state, image = self._evaluator.state, self._evaluator.image
        heap = next((region for region in image.regions if region.name == "[heap]"), None)
        if heap is None or number(0) - heap.start > _MAX_MAPPING:
            raise UndecidedError("the heap cannot grow here")
        end = state.heap_end or heap.end
        if number(0) >= heap.start:
            image.add_zeros(heap.end, number(0) + PAGE - 1 & -PAGE)
            # Pages that were given back come again as zeros.
            for address in range(number(0) + PAGE - 1 & -PAGE, end, 8):
                state.memory.store(address, 0, 8)
            end = state.heap_end = number(0)
        return end

    def _mmap(self, _: Sequence[Value], number: Numbers) -> Value:
        size, protection, flags = number(1), number(2), number(3)
        is_plain = flags & (_MAP_FIXED | _MAP_ANONYMOUS) == _MAP_ANONYMOUS
        if not is_plain or protection != _READ_WRITE or not 0 < size <= _MAX_MAPPING:
            raise UndecidedError("only mmap of plain new memory is modelled")
        return self._new_mapping(size)

    def _mremap(self, _: Sequence[Value], number: Numbers) -> Value:
        old, old_size, size = number(0), number(1), number(2)
        kept = min(old_size, size)
        if number(3) != _MAY_MOVE or not 0 < kept <= _MAX_MOVED or size > _MAX_MAPPING:
            raise UndecidedError("only mremap as realloc uses it is modelled, up to 32 MiB")
        if size <= old_size:
            return old
        start, memory = self._new_mapping(size), self._evaluator.state.memory
        for offset in range(0, kept + PAGE - 1 & -PAGE, 8):
            if (cell := memory.load(old + offset, 8)) != 0:
                memory.store(start + offset, cell, 8)
        return start

    def _mprotect(self, _: Sequence[Value], number: Numbers) -> Value:
        """Data stays writable here. A real access would fault, so this only judges more."""
        region = self._evaluator.image.region_at(number(0))
        is_data = region and region.permissions == "rw-p" and number(0) + number(1) <= region.end
        if not is_data or number(2) & ~_READ_WRITE:
            raise UndecidedError("only mprotect of plain data is modelled")
        return 0

    def _madvise(self, _: Sequence[Value], number: Numbers) -> Value:
        if number(2) not in _DUMP_ADVICE:
            raise UndecidedError("only madvise about core dumps is modelled")
        return 0

    def _futex(self, _: Sequence[Value], number: Numbers) -> Value:
        if number(1) & ~_FUTEX_PRIVATE != _FUTEX_WAKE:
            raise UndecidedError("the target waits for another thread")
        return 0

    def _new_mapping(self, size: int) -> int:
        start = self._next_mapping
        self._next_mapping += (size + PAGE - 1 & -PAGE) + PAGE
        self._evaluator.image.add_zeros(start, self._next_mapping - PAGE)
        return start

    def _getrandom(self, _: Sequence[Value], number: Numbers) -> Value:
        self._evaluator.inputs.fill_unreplayable(self._evaluator.state, number(0), number(1))
        return number(1)

    def _process_id(self, *_: object) -> Value:
        return self._evaluator.inputs.unpredictable(22).zext(self._width)
