"""Writes the SAWScript that proves a target's claims, or a lemma that they rest on."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctaudit.engines.saw.bitcode import entry_point
from ctaudit.engines.saw.calls import Constant
from ctaudit.engines.saw.contracts import Alias, Lemma, Memory, Override, Plan, Scalar, Summary
from ctaudit.engines.saw.module import STATE, Module

_OPENING = """\
enable_experimental;
m <- llvm_load_module "module.bc";
let bytes size = llvm_array size (llvm_int 8);

// Through SAW 1.5.1, rme takes a signed < for <=. Such a tactic stops here.
prove_print {tactic} {{{{ \\(a : [2]) b -> ~((a <$ b) /\\ (b <$ a)) }}}};
"""
_CLAIMS = """\
// The entry point returns 1 if the target reaches {claims} claims, and all of them hold.
llvm_verify m "{entry}" [{overrides}] false (do {{
  let globals = [{variables}];
  for globals llvm_alloc_global;
  for globals (\\name -> llvm_points_to (llvm_global name) (llvm_global_initializer name));
  input <- llvm_fresh_var "input" (bytes {size});
  class_bit <- llvm_fresh_var "class_bit" (llvm_int 8);
  pointer <- llvm_alloc_readonly (bytes {size});
  llvm_points_to pointer (llvm_term input);
  llvm_execute_func
    [ pointer, llvm_term {{{{ {size} : [64] }}}}
    , llvm_term {{{{ {claims} : [64] }}}}, llvm_term class_bit ];
  result <- llvm_fresh_var "result" (llvm_int 32);
  llvm_return (llvm_term result);
  llvm_postcond {{{{ result == 1 }}}};
}}) {tactic};
"""


class Goal(NamedTuple):
    target: str
    # How many bytes of input it draws, and how many claims it reaches.
    size: int
    claims: int


class Script(NamedTuple):
    text: str
    # The functions that it extracts or verifies, one name for each proof that SAW must report.
    proofs: list[str]
    # Every function and constant that it names.
    symbols: list[str]


def write_script(module: Module, subject: Goal | Lemma, plan: Plan, tactic: str) -> Script:
    """`tactic` is rme or z3."""
    writer = _Writer(module, plan, tactic)
    parts = [_OPENING.format(tactic=writer.tactic([])), *writer.definitions()]
    parts += writer.assumptions(plan.overrides)
    overrides = writer.names(plan.overrides)
    if isinstance(subject, Goal):
        function = entry_point(subject.target)
        variables = ", ".join(map(_quoted, [STATE, *module.reach(function).variables]))
        given = {"entry": function, "variables": variables, "overrides": overrides}
        parts.append(
            _CLAIMS.format(**given, **subject._asdict(), tactic=writer.tactic(plan.opaque))
        )
    else:
        function, contract = subject.override.function, writer.contract(subject.override)
        tactic = writer.tactic(plan.opaque)
        parts.append(f'llvm_verify m "{function}" [{overrides}] false {contract} {tactic};\n')
    extracted = [each.source.function for each in plan.definitions.values()]
    overridden = [each.function for each in writer.overrides]
    shapes = (each for summary in plan.definitions for each in summary.shape)
    constants = [each.name for each in shapes if isinstance(each, Constant)]
    return Script("\n".join(parts), [*extracted, function], [*overridden, *constants, function])


class _Writer:
    def __init__(self, module: Module, plan: Plan, tactic: str) -> None:
        self._module, self._plan, self._tactic = module, plan, tactic
        self._terms = {
            summary: re.sub(r"\W", "_", f"summary{number}_{summary.specification}")
            for number, summary in enumerate(plan.definitions, 1)
        }
        self.overrides: dict[Override, str] = {}

    def definitions(self) -> Iterator[str]:
        for summary, definition in self._plan.definitions.items():
            source = definition.source
            yield from self.assumptions(definition.inner)
            yield (
                f'{self._name(source)} <- llvm_compositional_extract m "{source.function}" '
                f'"{self._terms[summary]}"\n  [{self.names(definition.inner)}] false '
                f"{self.contract(source, is_source=True)} {self.tactic([])};\n"
            )

    def assumptions(self, overrides: Sequence[Override]) -> Iterator[str]:
        for each in overrides:
            if each not in self.overrides:
                assert self._plan.justifies(each)
                yield (
                    "// A script of its own has proved this lemma, on the same code.\n"
                    f'{self._name(each)} <- llvm_unsafe_assume_spec m "{each.function}" '
                    f"{self.contract(each)};\n"
                )

    def names(self, overrides: Sequence[Override]) -> str:
        return ", ".join(self.overrides[each] for each in overrides)

    def tactic(self, opaque: Sequence[Summary]) -> str:
        terms = ", ".join(_quoted(self._terms[each]) for each in opaque)
        return f"(w4_unint_{self._tactic} [{terms}])"

    def _name(self, override: Override) -> str:
        return self.overrides.setdefault(override, f"override{len(self.overrides) + 1}")

    def contract(self, override: Override, is_source: bool = False) -> str:
        """Every buffer is writable, for SAW would let two that are read-only overlap."""
        before, arguments, scalars, read, kept, written = [], [], [], [], [], []
        for n, each in enumerate(override.summary.shape):
            if isinstance(each, Scalar):
                if each.value is None:
                    before.append(_fresh(f"x{n}", each.bits))
                    scalars.append(f"x{n}")
                value = f"x{n}" if each.value is None else f"{{{{ {each.value} : [{each.bits}] }}}}"
                arguments.append(f"llvm_term {value}")
            elif isinstance(each, Memory):
                alignment = override.alignments[n]
                before.append(f"p{n} <- llvm_alloc_aligned {alignment} (bytes {each.size});")
                if each.content is not None:
                    before.append(f"let x{n} = {{{{ 0x{each.content[::-1].hex()} }}}};")
                elif each.reads:
                    before.append(_fresh(f"x{n}", 8 * each.size))
                    read.append(f"x{n}")
                if each.reads:
                    before.append(f"llvm_points_to_untyped p{n} (llvm_term x{n});")
                if each.writes:
                    written.append((f"llvm_points_to_untyped p{n}", 8 * each.size))
                else:
                    kept.append(f"llvm_points_to_untyped p{n} (llvm_term x{n});")
                arguments.append(f"p{n}")
            else:
                arguments.append(f"p{each.number}" if isinstance(each, Alias) else _pointer(each))
        # SAW takes the buffers from the last to the first.
        written.reverse()
        term = (
            None if is_source else " ".join([self._terms[override.summary], *scalars, *read[::-1]])
        )
        after = [*self._results(override, written, term), *kept]
        lines = [*before, f"llvm_execute_func [{', '.join(arguments)}];", *after]
        return "(do {\n" + "".join(f"  {line}\n" for line in lines) + "})"

    def _results(
        self, override: Override, written: list[tuple[str, int]], term: str | None
    ) -> Iterator[str]:
        """A summary is a tuple of the specification's result and of each buffer that it writes."""
        own, plain = (
            self._module.signature(name).result
            for name in (override.function, override.summary.specification)
        )
        places = written if plain == "void" else [("llvm_return", int(plain[1:])), *written]
        is_free = any(
            each.fast == override.function and not each.has_result
            for each in self._module.stand_ins
        )
        if is_free and own != "void":
            yield _fresh("ignored", int(own[1:]))
            yield "llvm_return (llvm_term ignored);"
        for n, (command, bits) in reversed([*enumerate(places)]):
            if is_free and command == "llvm_return":
                continue
            if term is None:
                yield _fresh(f"y{n}", bits)
                yield f"{command} (llvm_term y{n});"
            else:
                part = f"({term}).{n}" if places[1:] else term
                yield f"{command} (llvm_term {{{{ {part} }}}});"


def _fresh(name: str, bits: int) -> str:
    return f'{name} <- llvm_fresh_var "{name}" (llvm_int {bits});'


def _pointer(constant: Constant) -> str:
    start = f"llvm_global {_quoted(constant.name)}"
    if not constant.offset:
        return start
    return f"llvm_elem (llvm_cast_pointer ({start}) (bytes {constant.size})) {constant.offset}"


def _quoted(name: str) -> str:
    """The IR escapes a byte as \\HH, and SAWScript as \\xHH\\&."""
    return '"' + re.sub(r"\\([0-9A-F]{2})", r"\\x\1\\&", name.strip('"')) + '"'
