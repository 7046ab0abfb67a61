"""What instructions and the harness's calls do to one path."""

from ctaudit.execution.debuggee import ROLES, Debuggee
from ctaudit.ir.bytecode import as_value, as_word
from ctaudit.ir.words import Word
from ctaudit.isa.cpu import ImpreciseError, UndecidedError, Value
from ctaudit.model.results import Kind
from ctaudit.symex.access import Accesses
from ctaudit.symex.footprint import Footprint
from ctaudit.symex.inputs import Inputs, Precision, chunks
from ctaudit.symex.memory import STACK_SIZE, Image, Layer
from ctaudit.symex.paths import Paths
from ctaudit.symex.state import Call, State
from ctaudit.symex.system import System

_RUNNING_ON_VALGRIND = 0x1001
_MAKE_NO_ACCESS = 0x4D430000
_MAKE_UNDEFINED = 0x4D430001
_MAKE_DEFINED = (0x4D430002, 0x4D43000B)
_CHECK_DEFINED = 0x4D430005
_GET_VBITS = 0x4D430008
_SET_VBITS = 0x4D430009
_SWITCH_ADDRESS_ERRORS = (0x4D43000D, 0x4D43000E)
_MEMCHECK_DONE = (1 << 64) - 1


class Judge:
    """The property that an exploration is for. This base has none."""

    # Whether ct_declassify cuts a value off from what it was computed from.
    declassifies = False

    def begin_call(self, state: State) -> None:
        """A path that has got to the target's end starts another call of it."""

    def enter_run(self, state: State) -> None:
        """A path enters CT_RUN."""

    def alarm(self, state: State, word: Word, kind: Kind, site: int) -> None:
        """Inside CT_RUN, an attacker learns a word that may depend on a secret."""

    def declassify(self, state: State, place: int, size: int) -> None:
        """The program's instruction at `place` makes bytes public."""

    def claim(self, state: State, left: list[Word], right: list[Word]) -> None:
        """A path reaches ct_equal."""


class Evaluator:
    """The `World` of lifted code. `state` is the path that is running."""

    def __init__(self, process: Debuggee, judge: Judge, precision: Precision, paths: Paths) -> None:
        if process.thread_count() > 1:
            raise UndecidedError("the target has started another thread")
        self.cpu = process.cpu
        self.image = Image(process)
        self.inputs = Inputs(precision)
        start = self.first_address = process.place()
        outermost = Call(start, 0, 0, 0, 1 << 64)
        self.first_registers = self.cpu.registers(process)
        self.first_memory: dict[int, Value] = self.image
        self.own_stack = range(process.stack_top - STACK_SIZE, process.stack_top)
        self.footprint = Footprint(self._may_carry_state, self._is_allocating)
        self._start_footprint(self.first_registers[self.cpu.stack_pointer])
        memory = Layer(self.image, self.footprint)
        self.state = State(start, [*self.first_registers], memory, [outermost])
        self.process = process
        self._judge = judge
        self._paths = paths
        self._accesses = Accesses(self.image, paths)
        self._system = System(self, process)
        if process.begins_run:
            self.run_hook("begin")

    def begin_call(self, state: State) -> None:
        state.call_count += 1
        for key in [key for key in state.memory if key < 0]:
            del state.memory[key]
        self._start_footprint(self.own_stack.stop)
        self._judge.begin_call(state)

    def _start_footprint(self, live_stack: int) -> None:
        self.footprint.restart(range(self.own_stack.start, live_stack))
        self._old_regions = {*self.image.regions}

    def _may_carry_state(self, address: int) -> bool:
        """Memory that this call has mapped holds zeros, whatever came before."""
        region = self.image.region_at(address)
        return region is not None and region.permissions[1] == "w" and region in self._old_regions

    def _is_allocating(self) -> bool:
        return any(call.entry in self.process.allocators for call in self.state.calls)

    def observe(self, value: Value, kind: Kind, site: int) -> None:
        if isinstance(value, Word) and value.secret and self.state.in_run:
            self._judge.alarm(self.state, value, kind, site)

    def load(self, address: Value, size: int, site: int) -> Value:
        if isinstance(address, int):
            return self.state.memory.load(address, size)
        self.observe(address, Kind.ADDRESS, site)
        return self._accesses.load(self.state, address, size, site)

    def store(self, address: Value, value: Value, size: int, site: int) -> None:
        if isinstance(address, int):
            self.state.memory.store(address, value, size)
        else:
            self.store_if(1, address, value, size, site)

    def load_if(self, guard: Value, address: Value, size: int, site: int) -> Value:
        return 0 if guard == 0 else self.load(address, size, site)

    def store_if(self, guard: Value, address: Value, value: Value, size: int, site: int) -> None:
        if guard == 1 and isinstance(address, int):
            self.state.memory.store(address, value, size)
        elif guard != 0:
            self.observe(address, Kind.ADDRESS, site)
            word = as_word(value, 8 * size)
            self._accesses.store(self.state, as_word(guard, 1), address, word, site)

    def fault_if(self, condition: Value, site: int) -> None:
        """Going on after a fault judges more than can happen, never less."""

    def draw_random(self, site: int) -> Value:
        return self.inputs.word(self.state, "random", 64)

    def read_clock(self, site: int) -> Value:
        if self.state.in_run:
            # Two runs see different clocks, and a secret that moves the clock cannot be followed.
            raise UndecidedError("CT_RUN reads the clock", site)
        return self.inputs.unpredictable(64)

    def ask_cpu(self, first: Value, second: Value, site: int) -> Value:
        return self.cpu.ask(self.process, site, first, second)

    def system_call(self, *number_arguments_and_site: Value) -> Value:
        number, *arguments, site = number_arguments_and_site
        assert isinstance(site, int)
        return self._system.call(number, arguments, site)

    def valgrind_request(self, words: Value, fallback: Value, site: int) -> Value:
        def field(index: int) -> int:
            return self.number(
                self.state.memory.load(self.number(words, site) + 8 * index, 8), site
            )

        request = field(0)
        if request == _SET_VBITS:
            raise UndecidedError("VALGRIND_SET_VBITS is not modelled", site)
        if request == _MAKE_UNDEFINED and field(2):
            self._fill("classified", field(1), field(2), "VALGRIND_MAKE_MEM_UNDEFINED")
        elif request in _MAKE_DEFINED and field(2):
            self._declassify(field(1), field(2), site)
        elif request == _CHECK_DEFINED:
            addresses = range(field(1), field(1) + field(2))
            return next(filter(self._secret_bits, addresses), 0)
        elif request == _GET_VBITS:
            for offset in range(field(3)):
                self.state.memory.store(field(2) + offset, self._secret_bits(field(1) + offset), 1)
        if request in (_MAKE_NO_ACCESS, _MAKE_UNDEFINED, *_MAKE_DEFINED):
            return _MEMCHECK_DONE
        return (
            1
            if request in (_RUNNING_ON_VALGRIND, _GET_VBITS, *_SWITCH_ADDRESS_ERRORS)
            else fallback
        )

    def _secret_bits(self, address: int) -> int:
        return as_word(self.state.memory.load(address, 1), 8).secret

    def number(self, value: Value, site: int) -> int:
        """The one value that something must have for the evaluation to go on."""
        if isinstance(value, int):
            return value
        found = self._paths.values(value, self.state.conditions, site)
        if len(found) != 1:
            raise ImpreciseError("a length, pointer or system call depends on the input", site)
        return found[0]

    def run_hook(self, name: str) -> None:
        """Does the work of one of the runtime's hooks, which the path has just called."""
        state = self.state
        site = state.calls[-1].site

        def argument(position: int, width: int = 64) -> int:
            register = as_word(state.registers[self.cpu.argument_registers[position]], 64)
            return self.number(as_value(register.bits(0, width)), site)

        def text(position: int) -> str:
            address = state.registers[self.cpu.argument_registers[position]]
            return self.process.text(address) if isinstance(address, int) else ""

        if name == "fill":
            self._fill(ROLES[argument(2, 32)], argument(0), argument(1), text(3))
        elif name == "classify":
            self._fill("classified", argument(0), argument(1), text(2))
        elif name == "allocated":
            self._allocated(argument(0), argument(1))
        elif name == "declassify":
            place = state.registers[self.cpu.argument_registers[2]]
            self._declassify(argument(0), argument(1), place)
        elif name == "choose_class":
            state.registers[self.cpu.result_register] = self.inputs.timing_class().zext(64)
        elif name == "equal":
            self._judge.claim(state, *(self._read(argument(side), argument(2)) for side in (0, 1)))
        elif name == "begin":
            state.run_count += 1
            state.in_run = True
            self._judge.enter_run(state)
        elif name == "end":
            state.in_run = False

    def _allocated(self, address: int, size: int) -> None:
        """Nobody has written these bytes of a new block."""

    def _fill(self, role: str, address: int, size: int, name: str) -> None:
        self._accesses.note_marking(address)
        self.inputs.fill(self.state, role, address, size)

    def _declassify(self, address: int, size: int, place: Value) -> None:
        if isinstance(place, int) and place:
            self._judge.declassify(self.state, place, size)
        if self._judge.declassifies:
            self.inputs.declassify(self.state, address, size)
        else:
            self.inputs.skip(self.state)

    def _read(self, address: int, size: int) -> list[Word]:
        load = self.state.memory.load
        return [as_word(load(address + at, length), 8 * length) for at, length in chunks(size)]
