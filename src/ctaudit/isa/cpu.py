"""The seam behind which a CPU lies. Nothing else in the provers knows an instruction set."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol

from ctaudit.ir.words import Word
from ctaudit.isa.x86.cpuid import Cpuid
from ctaudit.model.results import Kind

Value = int | Word
"""A number if it is the same for every input, or else a word."""

CodeReader = Callable[[int, int], bytes]
"""Gives up to so many bytes of code at an address."""


class UndecidedError(Exception):
    """The evaluation cannot go on. The message says why, and `site` at which instruction."""

    def __init__(self, message: str, site: int | None = None) -> None:
        super().__init__(message)
        self.site = site


class ImpreciseError(UndecidedError):
    """The same, but an evaluation that keeps more terms might."""


class Ending(Enum):
    JUMP = auto()
    CALL = auto()
    RETURN = auto()
    # The program stops on purpose.
    TRAP = auto()


class Effect(NamedTuple):
    """`result = evaluator.action(*arguments, site)`; see `World` for the actions."""

    action: str
    arguments: tuple[Word | int | Kind, ...]
    site: int
    result: Word | None = None


@dataclass
class Block:
    """Straight-line code, as terms over its first register values and its effects' results."""

    start: int
    end: int
    # The address of its last instruction, and how many it has.
    last: int
    count: int
    target: Word
    ending: Ending = Ending.JUMP
    # If this is 1, the block goes to `taken` and not to `target`.
    condition: Word | None = None
    taken: int = 0
    effects: list[Effect] = field(default_factory=list)
    # Registers by slot: the variables that stand for them, and what is written to them.
    reads: dict[int, Word] = field(default_factory=dict)
    writes: dict[int, Word] = field(default_factory=dict)


class World(Protocol):
    """What lifted code can do. Sizes are in bytes, and `site` is the instruction's address."""

    def load(self, address: Value, size: int, site: int) -> Value: ...
    def store(self, address: Value, value: Value, size: int, site: int) -> None: ...
    def load_if(self, guard: Value, address: Value, size: int, site: int) -> Value: ...
    def store_if(
        self, guard: Value, address: Value, value: Value, size: int, site: int
    ) -> None: ...

    def observe(self, value: Value, kind: Kind, site: int) -> None:
        """An attacker learns this value."""

    def fault_if(self, condition: Value, site: int) -> None:
        """If this is 1, the real run ends here."""

    def draw_random(self, site: int) -> Value:
        """64 secret bits from the CPU's generator."""

    def read_clock(self, site: int) -> Value:
        """64 public bits that differ from run to run."""

    def ask_cpu(self, first: Value, second: Value, site: int) -> Value:
        """Runs this instruction, which reports on the CPU, for real."""

    def system_call(self, *number_arguments_and_site: Value) -> Value: ...
    def valgrind_request(self, words: Value, fallback: Value, site: int) -> Value: ...


class Process(Protocol):
    """A stopped process."""

    context: int
    thread_pointer: int
    posed_cpuid: Cpuid | None

    def read(self, address: int, size: int) -> bytes: ...
    def write(self, address: int, data: bytes) -> None: ...
    def resume(self) -> bool: ...


class Flow(NamedTuple):
    """Where one instruction can go within its function. A call goes on to the next."""

    size: int
    successors: tuple[int, ...]
    ends_block: bool


class Cpu(ABC):
    register_widths: Sequence[int]
    stack_pointer: int
    argument_registers: Sequence[int]
    result_register: int
    # Those that a function leaves as it found them.
    preserved_registers: Sequence[int]
    # What a function may rely on besides its arguments and the stack, such as the thread pointer.
    ambient_registers: Sequence[int]
    breakpoint_code: bytes
    system_calls: Mapping[int, str]
    # Keeps the C library from choosing instructions that cannot be lifted.
    environment: Mapping[str, str]

    @abstractmethod
    def lift(self, read: CodeReader, address: int, stops: Collection[int]) -> Block:
        """The block at an address, cut short before any of `stops`."""

    @abstractmethod
    def flow(self, read: CodeReader, address: int) -> Flow: ...

    @abstractmethod
    def return_block(self, address: int) -> Block:
        """A block that only returns, to leave a function that was modelled."""

    @abstractmethod
    def registers(self, process: Process) -> list[int]:
        """The stopped process's registers, by slot."""

    @abstractmethod
    def program_counter(self, process: Process) -> int: ...

    @abstractmethod
    def set_program_counter(self, process: Process, address: int, stepping: bool) -> None: ...

    @abstractmethod
    def set_result(self, process: Process, value: int) -> None: ...

    @abstractmethod
    def ask(self, process: Process, site: int, first: Value, second: Value) -> int:
        """Serves `World.ask_cpu`."""

    @abstractmethod
    def operands(self, process: Process, site: int, kind: Kind) -> tuple[int, ...]:
        """What the real instruction at `site` is about to reveal, apart from where it goes next."""
