"""Writes the SAWScript that states a module's claims."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctaudit.engines.saw.bitcode import entry_point
from ctaudit.engines.saw.models import Example, Model, model_of
from ctaudit.engines.saw.module import STATE, Module, Signature

CLAIM = "claims_hold "
_ENTRY = """\
let initialise name = llvm_points_to (llvm_global name) (llvm_global_initializer name);

// The entry point returns 1 if the target reaches `claims` claims, and all of them hold.
let returns_one size claims variables = do {{
  let globals = concat ["{state}"] variables;
  for globals llvm_alloc_global;
  for globals initialise;
  input <- llvm_fresh_var "input" (llvm_array size (llvm_int 8));
  class_bit <- llvm_fresh_var "class_bit" (llvm_int 8);
  pointer <- llvm_alloc_readonly (llvm_array size (llvm_int 8));
  llvm_points_to pointer (llvm_term input);
  llvm_execute_func
    [ pointer, llvm_term {{{{ `size : [64] }}}}
    , llvm_term {{{{ `claims : [64] }}}}, llvm_term class_bit ];
  llvm_return (llvm_term {{{{ 1 : [32] }}}});
}};

let tactic = {tactic};
// Up to SAW 1.5.1, rme takes a signed < for <=. Such a tactic stops here.
prove_print tactic {{{{ \\(a : [8]) -> (a <$ a) == False }}}};

// Each line below gives bytes of input, a number of claims, and the mutable globals in reach.
let claims_hold entry size claims variables = do {{
  llvm_verify m entry [{overrides}] false (returns_one size claims variables) tactic;
  return ();
}};
"""


class Goal(NamedTuple):
    target: str
    # How many bytes of input it draws, and how many claims it reaches.
    size: int
    claims: int


def write_script(module: Module, file: str, goals: Sequence[Goal], tactic: str = "rme") -> str:
    """`file` is the bitcode's name. Each goal gets one of the last lines, and needs no other."""
    reach = module.reach(*(entry_point(goal.target) for goal in goals))
    models = {name: model for name in reach.intrinsics if (model := model_of(name))}
    parts = [
        f'm <- llvm_load_module "{file}";\n',
        *map(_definition, dict.fromkeys(models.values())),
        *(_override(name, model, reach.intrinsics[name]) for name, model in models.items()),
        _ENTRY.format(state=STATE, tactic=tactic, overrides=", ".join(map(_override_name, models))),
        *(_claim(module, goal) for goal in goals),
    ]
    return "\n".join(parts) + "\n"


def _claim(module: Module, goal: Goal) -> str:
    entry = entry_point(goal.target)
    variables = ", ".join(map(_quoted, module.reach(entry).variables))
    return f'{CLAIM}"{entry}" {goal.size} {goal.claims} [{variables}];'


def _definition(model: Model) -> str:
    return (
        f"let {{{{\n  {model.name} : {model.signature}\n  {model.name} {model.definition}\n}}}};\n"
        "// The model must first agree with the real instruction on an example.\n"
        f"prove_print z3 {{{{ {model.name}\n{''.join(_equation(model.example))} }}}};\n"
    )


def _equation(example: Example) -> Iterator[str]:
    def literal(lanes: str) -> str:
        words = [f"0x{lane}" for lane in lanes.split()]
        rows = (", ".join(words[first : first + 16]) for first in range(0, len(words), 16))
        return "[" + ",\n   ".join(rows) + "]" if len(words) > 1 else words[0]

    yield from (f"  {literal(argument)}\n" for argument in example.arguments)
    yield f"  ==\n  {literal(example.result)}"


def _override(intrinsic: str, model: Model, signature: Signature) -> str:
    names = "abc"[: len(signature.parameters)]
    lines = [
        f'{_override_name(intrinsic)} <- llvm_unsafe_assume_spec m "{intrinsic}" (do {{',
        *(
            f'  {name} <- llvm_fresh_var "{name}" ({_saw_type(type_)});'
            for name, type_ in zip(names, signature.parameters, strict=True)
        ),
        f"  llvm_execute_func [{', '.join(f'llvm_term {name}' for name in names)}];",
        f"  llvm_return (llvm_term {{{{ {model.name} {' '.join(names)} }}}});",
        "});\n",
    ]
    return "\n".join(lines)


def _override_name(intrinsic: str) -> str:
    return intrinsic.removeprefix("llvm.").replace(".", "_")


def _saw_type(type_: str) -> str:
    """SAW has no fresh vectors, but stores a vector as it does an array."""
    if vector := re.fullmatch(r"<(\d+) x (\w+)>", type_):
        return f"llvm_array {vector[1]} ({_saw_type(vector[2])})"
    return f"llvm_int {type_[1:]}"


def _quoted(name: str) -> str:
    """The IR escapes a byte as \\HH, and SAWScript as \\xHH\\&."""
    return '"' + re.sub(r"\\([0-9A-F]{2})", r"\\x\1\\&", name.strip('"')) + '"'
