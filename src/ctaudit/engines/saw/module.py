"""What a linked module holds, and what of it each entry point can reach."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ctaudit.engines.saw.intrinsics import Signature, is_built_in, model_name
from ctaudit.toolchain.llvm_ir import parse, split, value_of

_NAME = r'@([-\w.$]+|"[^"]*")'
_SYMBOL = re.compile(
    rf"^(?:define [^@\n]*{_NAME}.*\n(?:.*\n)*?}}$|declare [^@\n]*{_NAME}.*|{_NAME} = .*)", re.M
)
_REFERENCE = re.compile(rf'{_NAME}|"[^"]*"')
_VARIABLE = re.compile(rf"{_NAME} = ((?:[a-z_]+(?:\(\w+\))? )*?)(global|constant|alias|ifunc) ")
_STAND_IN = re.compile(r"call void @ctaudit_stand_in\(.*?@([-\w.$]+).*?@([-\w.$]+).* (\d+)\)")
# Metadata, such as the optimiser's guess at the targets of a call, may name any symbol.
_NOTE_ON_SYMBOLS = re.compile(r'^(!\d+ = )(?:distinct )?!\{[^"\n]*@.*', re.M)
_OUR_CONSTRUCTOR = re.compile(r"ctaudit_(register|stand_in)_")
# The one mutable global of runtime/.
STATE = "ctaudit_run"
_MOST_ARGUMENTS = 6


class StandIn(NamedTuple):
    """A CT_STAND_IN."""

    fast: str
    specification: str
    # Whether the two must return the same.
    has_result: bool


@dataclass
class Reach:
    functions: list[str] = field(default_factory=list)
    # The mutable globals, but for STATE.
    variables: list[str] = field(default_factory=list)
    # The intrinsics for which a model runs.
    intrinsics: list[str] = field(default_factory=list)
    allocates: bool = False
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
        for name, references in self._references.items():
            if name.startswith("llvm.") and model_name(name) in self._symbols:
                references.add(model_name(name))
        self.stand_ins = [
            StandIn(fast, specification, size != "0")
            for fast, specification, size in _STAND_IN.findall(text)
        ]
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

    def intrinsics(self) -> dict[str, Signature]:
        declared = (name for name, body in self._symbols.items() if body.startswith("declare "))
        return {name: self.signature(name) for name in declared if name.startswith("llvm.")}

    def is_constant(self, name: str) -> bool:
        found = _VARIABLE.match(self._symbols.get(name, ""))
        return found is not None and found[3] == "constant"

    def stand_ins_for(self, entry: str) -> list[StandIn]:
        """Those that may serve an entry point. No function stands in twice, or has both roles."""
        taken, usable = {each.specification for each in self.stand_ins}, []
        for each in self.stand_ins:
            if each.fast not in taken and self._has_contract(each):
                taken.add(each.fast)
                usable.append(each)
        roots: set[str] = set()
        more = {entry}
        while not more <= roots:
            roots |= more
            reached = self.closure(*roots)
            serving = [each for each in usable if reached & {each.fast, each.specification}]
            more = {each.specification for each in serving}
        return serving

    def _has_contract(self, stand_in: StandIn) -> bool:
        """Whether all that the two functions depend on and change is in their arguments."""
        names = stand_in.fast, stand_in.specification
        reach = self.reach(*names)
        if reach.obstacles or reach.variables or STATE in self.closure(*names):
            return False
        if not set(names) <= set(reach.functions):
            return False
        fast, plain = ([re.sub(r".*\*", "ptr", t) for t in (*s.parameters, s.result)]
                       for s in map(self.signature, names))  # fmt: skip
        return (
            len(fast) <= _MOST_ARGUMENTS + 1
            and fast[:-1] == plain[:-1]
            and (not stand_in.has_result or fast[-1] == plain[-1] != "void")
            and all(re.fullmatch(r"ptr|i(1|8|16|32|64)", type_) for type_ in fast[:-1])
            and all(re.fullmatch(r"void|i\d+", each[-1]) for each in (fast, plain))
        )

    def part(self, *roots: str) -> str:
        """The module without the symbols that these do not refer to."""
        kept = self.closure(*roots)
        text = _SYMBOL.sub(lambda s: s[0] if (s[1] or s[2] or s[3]) in kept else "", self.text)
        return _NOTE_ON_SYMBOLS.sub(r"\1!{}", re.sub(r", !callees !\d+", "", text))

    def modelled_part(self, *roots: str) -> str:
        """The same, with calls of the models in the place of their intrinsics."""
        text = self.part(*roots)
        for intrinsic in self.reach(*roots).intrinsics:
            text = text.replace(self._symbols[intrinsic], "")
            text = text.replace(f"@{intrinsic}(", f"@{model_name(intrinsic)}(")
        return text

    def reach(self, *roots: str) -> Reach:
        """Judged by references, so it includes code that dispatch would pass over."""
        reach = Reach()
        for name in sorted(self.closure(*roots)):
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

    def closure(self, *roots: str) -> set[str]:
        seen, pending = set(roots), list(roots)
        while pending:
            found = self._references[pending.pop()] - seen
            seen |= found
            pending += found
        return seen

    def _add_declaration(self, reach: Reach, name: str) -> None:
        reach.allocates |= name.endswith(("alloc", "memalign"))
        if name.startswith("llvm.") and model_name(name) in self._symbols:
            reach.intrinsics.append(name)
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
