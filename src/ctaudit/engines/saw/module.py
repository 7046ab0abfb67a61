"""What a linked module holds, and what of it each entry point can reach."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ctaudit.engines.saw.models import is_built_in, model_of
from ctaudit.toolchain.llvm_ir import parse, split, value_of

_NAME = r'@([-\w.$]+|"[^"]*")'
_SYMBOL = re.compile(
    rf"^(?:define [^@\n]*{_NAME}.*\n(?:.*\n)*?}}$|declare [^@\n]*{_NAME}.*|{_NAME} = .*)", re.M
)
_REFERENCE = re.compile(rf'{_NAME}|"[^"]*"')
_VARIABLE = re.compile(rf"{_NAME} = ((?:[a-z_]+(?:\(\w+\))? )*?)(global|constant|alias|ifunc) ")
_OUR_CONSTRUCTOR = re.compile(r"ctaudit_(register|stand_in)_")
# The one mutable global of runtime/.
STATE = "ctaudit_run"


class Signature(NamedTuple):
    """As the IR writes types: i32, <16 x i8>, ptr."""

    parameters: tuple[str, ...]
    result: str


@dataclass
class Reach:
    functions: list[str] = field(default_factory=list)
    # The mutable globals, but for STATE.
    variables: list[str] = field(default_factory=list)
    # The intrinsics that need a model.
    intrinsics: dict[str, Signature] = field(default_factory=dict)
    # Why SAW's answer would be missing, or would not hold for the real program.
    obstacles: list[str] = field(default_factory=list)


class Outside(NamedTuple):
    """The part of the real program that is not bitcode: assembly, objects and libraries."""

    exists: bool = False
    # As far as is known, the symbols that it defines, each with its file.
    symbols: Mapping[str, str] = {}


class Module:
    def __init__(self, text: str, outside: Outside | None = None) -> None:
        self.text = text
        self._outside = outside or Outside()
        self._symbols = {
            found[1] or found[2] or found[3]: found[0] for found in _SYMBOL.finditer(text)
        }
        self._references = {
            name: set(_REFERENCE.findall(body)) - {""} for name, body in self._symbols.items()
        }
        constructors = self._references.get("llvm.global_ctors", set()) - {"llvm.global_ctors"}
        self._has_start_up_code = (
            self._outside.exists
            or not all(map(_OUR_CONSTRUCTOR.search, constructors))
            or bool(re.search(r'section "\.((pre)?init_array|ctors)', text))
        )

    def signature(self, function: str) -> Signature:
        head = self._symbols[function].partition("\n")[0]
        before, _, after = head.partition(f"@{function}")
        parameters = split(split(after, " ")[0][1:-1], ",")
        return Signature(tuple(value_of(p).type for p in parameters), split(before, " ")[-1])

    def reach(self, *roots: str) -> Reach:
        """Judged by references, so it includes code that dispatch would pass over."""
        reach = Reach()
        for name in sorted(self._closure(roots)):
            body = self._symbols[name]
            if name in self._outside.symbols:
                file = self._outside.symbols[name]
                reach.obstacles.append(f"`{name}` is defined in {file}, which has no bitcode")
            elif body.startswith("declare "):
                self._add_declaration(reach, name)
            elif body.startswith("define "):
                reach.functions.append(name)
                reach.obstacles += _assembly_in(name, body)
            else:
                self._add_variable(reach, name, body)
            if self._may_be_replaced(name, body):
                reach.obstacles.append(f"`{name}` is weak, and code without bitcode may replace it")
        return reach

    def _closure(self, roots: tuple[str, ...]) -> set[str]:
        seen, pending = set(roots), list(roots)
        while pending:
            found = self._references[pending.pop()] - seen
            seen |= found
            pending += found
        return seen

    def _add_declaration(self, reach: Reach, name: str) -> None:
        if model_of(name):
            reach.intrinsics[name] = self.signature(name)
        elif not is_built_in(name):
            reach.obstacles.append(
                f"neither SAW nor ctaudit has a model of the intrinsic `{name}`"
                if name.startswith("llvm.")
                else f"`{name}` has no bitcode: it is in a prebuilt library, or in assembly"
            )

    def _add_variable(self, reach: Reach, name: str, line: str) -> None:
        found = _VARIABLE.match(line)
        if not found or found[3] == "ifunc":
            reach.obstacles.append(f"`{name}` is resolved when the program is loaded")
        elif "extern" in found[2].replace("externally", ""):
            reach.obstacles.append(f"the variable `{name}` is defined outside the bitcode")
        elif found[3] == "global" and name != STATE:
            reach.variables.append(name)
            if self._has_start_up_code:
                reach.obstacles.append(f"code that SAW does not run may set `{name}` at start-up")

    def _may_be_replaced(self, name: str, body: str) -> bool:
        is_weak = re.match(rf"(define|{_NAME} =) (weak|common) ", body)
        return self._outside.exists and bool(is_weak) and name not in ("memcmp", "bcmp")


def _assembly_in(name: str, body: str) -> Iterator[str]:
    for line in body.split("\n") if " asm " in body else ():
        if (call := parse(line).call()) and not call.callee:
            yield f"`{name}` holds inline assembly, which SAW cannot run"
            return
