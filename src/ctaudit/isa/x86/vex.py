"""Reads one instruction's VEX IR into a block."""

import functools
import logging
from typing import Any

import pyvex
from pyvex import expr, stmt

from ctaudit.ir.words import Word, constant, deferred, ite
from ctaudit.isa.cpu import Ending
from ctaudit.isa.x86 import flags, scalar, vector
from ctaudit.isa.x86.builder import Builder, NotModelledError
from ctaudit.isa.x86.registers import ARCH, PLACES, PROGRAM_COUNTER

logging.getLogger("pyvex").setLevel(logging.CRITICAL)

_ENDINGS = {"Ijk_Boring": Ending.JUMP, "Ijk_Call": Ending.CALL, "Ijk_Ret": Ending.RETURN}
_INERT = (stmt.IMark, stmt.AbiHint, stmt.NoOp, stmt.MBE)
_FLAG_HELPERS: dict[str, scalar.Operation] = {
    "amd64g_calculate_condition": flags.condition,
    "amd64g_calculate_rflags_all": flags.all_flags,
    "amd64g_calculate_rflags_c": flags.carry_flag,
}
_LONG = scalar.LONG_OPERATIONS | vector.HELPERS
_simple_operation = functools.cache(scalar.simple_operation)


@functools.lru_cache(maxsize=1 << 14)
def _intermediate(code: bytes, address: int) -> Any:
    # Any higher level deletes a load whose result is unused, and the address with it.
    return pyvex.lift(code, address, ARCH, opt_level=0, max_inst=1)


def lift_instruction(builder: Builder, code: bytes, is_relative: bool) -> None:
    """An instruction that does not use its own address is lifted once, wherever it stands."""
    address = builder.block.end - len(code) if is_relative else 0
    try:
        lifted = _intermediate(code, address)
    except pyvex.PyVEXError:
        raise NotModelledError from None
    if lifted.size != len(code) or lifted.jumpkind not in _ENDINGS:
        raise NotModelledError
    reader = _Reader(builder, lifted.tyenv, is_relative)
    for statement in lifted.statements:
        reader.run(statement)
    target = reader.value(lifted.next)
    if lifted.jumpkind != "Ijk_Boring" or target.unknown or target.value != address + len(code):
        reader.require_own_address()
        builder.block.target, builder.block.ending = target, _ENDINGS[lifted.jumpkind]
        builder.is_finished = True


class _Reader:
    def __init__(self, builder: Builder, types: Any, is_relative: bool) -> None:
        self._builder = builder
        self._types = types
        self._is_relative = is_relative
        self._temporaries: dict[int, Word] = {}
        self._next = constant(0, 64)

    def require_own_address(self) -> None:
        if not self._is_relative:
            raise NotModelledError

    def run(self, statement: Any) -> None:
        builder, kind = self._builder, type(statement)
        if kind is stmt.WrTmp:
            self._temporaries[statement.tmp] = self.value(statement.data)
        elif kind is stmt.Put and statement.offset == PROGRAM_COUNTER:
            self._next = self.value(statement.data)
        elif kind is stmt.Put:
            slot, low = _place(statement.offset)
            builder.put(slot, self.value(statement.data), low)
        elif kind is stmt.Store:
            builder.store(self.value(statement.addr), self.value(statement.data))
        elif kind is stmt.Exit and statement.jk == "Ijk_Boring":
            self.require_own_address()
            builder.leave_if(self.value(statement.guard), statement.dst.value)
        elif kind is stmt.Exit and statement.jk == "Ijk_SigSEGV":
            builder.fault_if(self.value(statement.guard))
        elif kind not in _INERT:
            raise NotModelledError

    def value(self, node: Any) -> Word:
        kind = type(node)
        if kind is expr.RdTmp:
            return self._temporaries[node.tmp]
        width = node.result_size(self._types)
        if kind is expr.Const:
            return _constant(node.con.value, width)
        if kind is expr.Get and node.offset == PROGRAM_COUNTER:
            return self._next
        if kind is expr.Get:
            slot, low = _place(node.offset)
            return self._builder.get(slot).bits(low, width)
        if kind is expr.Load:
            return self._builder.load(self.value(node.addr), width)
        if kind is expr.ITE:
            return ite(self.value(node.cond), self.value(node.iftrue), self.value(node.iffalse))
        if kind is expr.CCall:
            return self._operation(node.cee.name, width, node.args)
        if kind in (expr.Unop, expr.Binop, expr.Triop, expr.Qop):
            return self._operation(node.op.removeprefix("Iop_"), width, node.args)
        raise NotModelledError

    def _operation(self, name: str, width: int, operands: Any) -> Word:
        args = [self.value(operand) for operand in operands]
        if simple := _simple_operation(name):
            return simple(*args)
        if name in _FLAG_HELPERS:
            return flags.at_run_time(_FLAG_HELPERS[name], *args)
        function = _LONG.get(name) or vector.lane_operation(name)
        if function is None:
            raise NotModelledError
        # Compilers make constants by comparing a register with itself, whatever it holds.
        if len(args) == 2 and args[0] is args[1] and name.startswith(("Sub", "QSub", "Cmp")):
            args = [constant(0, width)] * 2
        return deferred(function, width, args)


def _place(offset: int) -> tuple[int, int]:
    if offset not in PLACES:
        raise NotModelledError
    return PLACES[offset]


def _constant(value: int | float, width: int) -> Word:
    if not isinstance(value, int):
        raise NotModelledError
    return constant(value, width)
