"""What can be asked of SAW's inputs without SAW: do they parse, fit the bitcode, and run?"""

import ctypes
import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import pytest
import tree_sitter
from support import ROOT

from ctaudit.toolchain.cache import hash_file
from ctaudit.toolchain.package import CONTROLS

MANIFEST = ROOT / "proofs/saw/grammars/Cargo.toml"
# Each was looked up in the table of primitives in SAW's Interpreter.hs, or in its manual.
COMMANDS = {
    *("llvm_load_module", "llvm_verify", "llvm_unsafe_assume_spec", "llvm_fresh_var"),
    *("llvm_alloc", "llvm_alloc_readonly", "llvm_alloc_global", "llvm_points_to", "llvm_term"),
    *("llvm_global", "llvm_global_initializer", "llvm_execute_func", "llvm_return"),
    *("llvm_postcond", "llvm_struct_value", "llvm_int", "llvm_array", "llvm_alias"),
    *("prove_print", "rme", "z3", "bitwuzla", "w4_unint_z3", "eval_size", "return", "false"),
    *("for", "concat"),
}
KEYWORDS = {"let", "do", "import"}
DRIVER = r"""
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    char name[200];
    size_t size, claims;
    uint8_t class_bit;
    while (scanf("%199s %zu %zu %hhu", name, &size, &claims, &class_bit) == 4) {
        uint8_t *input = malloc(size);
        for (size_t i = 0; i < size; i++) scanf("%2hhx", &input[i]);
        int (*entry)(const uint8_t *, size_t, size_t, uint8_t) = dlsym(dlopen(0, RTLD_NOW), name);
        printf("%d\n", entry(input, size, claims, class_bit));
    }
}
"""


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@functools.cache
def parser(language):
    library = ROOT / "build/grammars" / f"{hash_file(MANIFEST.with_suffix('.lock'))[:16]}.so"
    if not library.exists():
        _build_grammars(library)
    pointer = getattr(ctypes.CDLL(str(library)), f"tree_sitter_{language}")
    pointer.restype = ctypes.c_void_p
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return tree_sitter.Parser(tree_sitter.Language(pointer()))


def _build_grammars(library):
    if not shutil.which("cargo"):
        pytest.skip("needs cargo, to fetch the grammars of SAWScript and Cryptol")
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        try:
            run("cargo", "vendor", "--locked", "--manifest-path", MANIFEST, scratch)
        except subprocess.CalledProcessError as error:
            give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            give_up(f"cargo cannot fetch the grammars: {error.stderr[-300:]}")
        made = Path(scratch, library.name)
        run("cc", "-shared", "-fPIC", *Path(scratch).glob("tree-sitter-*/src/*.c"), "-o", made)
        made.replace(library)


def syntax_errors(language, text):
    pending, errors = [parser(language).parse(text.encode()).root_node], []
    while pending:
        node = pending.pop()
        faulty = [child for child in node.children if child.has_error]
        pending += faulty
        if node.has_error and not faulty:
            errors.append(f"line {node.start_point[0] + 1}: {node.text.decode()[:60] or node.type}")
    return errors


def script_errors(script):
    """The grammar takes inline Cryptol for plain text, and any name for a command."""
    errors = syntax_errors("saw_script", script)
    for declares, inline in re.findall(r"(?s)(let )?\{\{(.*?)\}\}(?!\})", script):
        errors += syntax_errors("cryptol", inline if declares else f"it = {inline}\n")
    for inline in re.findall(r"(?s)\{\|(.*?)\|\}", script):
        errors += syntax_errors("cryptol", f"type It = {inline}\n")
    code = re.sub(r'(?s)//[^\n]*|"[^"]*"|\{\{.*?\}\}(?!\})|\{\|.*?\|\}', " ", script)
    binders = re.findall(r"let ([\w ]+) =|(\w+|\([\w, ]+\)) <-", code)
    bound = set(re.findall(r"\w+", " ".join(map(" ".join, binders))))
    unknown = set(re.findall(r"\b[a-z_]\w*", code)) - bound - COMMANDS - KEYWORDS
    return errors + [f"unknown name {name}" for name in sorted(unknown)]


def disassemble(clang, bitcode):
    """From the file that SAW is given, since the assembler changes some things back."""
    flags = ("-w", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
    return run(clang, *flags, bitcode, "-o", "-")


def goals(script):
    """The entry point, input size and number of claims of each line of a generated script."""
    found = re.findall(r'(?m)^claims_hold "(\w+)" (\d+) (\d+) \[.*\];$', script)
    return [(entry, int(size), int(claims)) for entry, size, claims in found]


def calls(script):
    """For each function that a script verifies or assumes: its name, parameters and result."""
    pattern = (
        r'llvm_(?:verify|unsafe_assume_spec) m (?:"(\S+)"|entry) (?:\S+(?:, \S+)* false )?\((\w+)'
    )
    for found in re.finditer(pattern, script):
        start = found.end() if found[2] == "do" else script.index(f"let {found[2]} ")
        block = script[start : script.index("\n}", start)]
        arguments = re.search(r"(?s)llvm_execute_func\s+\[(.*?)\];", block)[1]
        parameters = tuple(_type_of(text.strip(), block) for text in arguments.split(","))
        returned = re.search(r"llvm_return \((.*)\);", block)
        result = _type_of(returned[1], block) if returned else "void"
        for name in [found[1]] if found[1] else [entry for entry, _, _ in goals(script)]:
            yield name, parameters, result


def _type_of(value, block):
    if not value.startswith("llvm_term "):
        return "ptr"
    if width := re.search(r": \[(\d+)\] \}\}", value):
        return f"i{width[1]}"
    # Every model returns the type of its first argument.
    variable = re.match(r"llvm_term (?:\{\{ \w+ )?(\w+)", value)[1]
    declared = re.search(rf'{variable} <- llvm_fresh_var "\w+" (.*);', block)[1]
    *count, bits = re.findall(r"\d+", declared)
    return f"<{count[0]} x i{bits}>" if count else f"i{bits}"


def misfits(script, module):
    """Where a script names a symbol or a type that the module lacks."""
    faults, functions = [], set(re.findall(r"\nde(?:fine|clare) [^@]*@([\w.]+)", module.text))
    for name, *signature in calls(script):
        if name not in functions:
            faults.append(f"no function {name}")
            continue
        parameters, result = module.signature(name)
        if signature != [tuple(re.sub(r".*\*", "ptr", p) for p in parameters), result]:
            faults.append(f"{name} is not {signature}")
    wanted = {
        r"@{} = [a-z_ ]*global ": mutable_globals(script),
        r"@{} = [a-z_ ]*constant ": re.findall(r'false \(\w+ "(\S+)"', script),
        r"%{} = type ": re.findall(r'llvm_alias "(\S+)"', script),
    }
    return faults + [
        f"no {name}"
        for definition, names in wanted.items()
        for name in names
        if not re.search("\n" + definition.format(re.escape(name)), module.text)
    ]


def mutable_globals(script):
    lists = re.findall(r"(?m)^(?:claims_hold .*|  let globals = concat )\[(.*)\]", script)
    return set(re.findall(r'"(.*?)"', " ".join(lists)))


def native(clang, bitcode, folder):
    """Compiles the bitcode. Returns a function from (entry, input, claims, class) to results."""
    (folder / "driver.c").write_text(DRIVER)
    program = folder / "driver"
    run(clang, "-w", "-rdynamic", folder / "driver.c", bitcode, "-ldl", "-o", program)

    def results(*cases):
        lines = [f"{e} {len(data)} {claims} {bit} {data.hex()}\n" for e, data, claims, bit in cases]
        return [int(word) for word in run(program, input="".join(lines)).split()]

    return results


def with_stand_in(folder, replies, control=True):
    """An environment whose `saw` is ours. It proves nothing: it looks the script's last entry
    point up in `replies`, and runs that Python. Unless told not to, it refutes the control."""
    if control:
        rare = int(re.search(r"input == (0x\w+)", CONTROLS.read_text())[1], 16)
        refutation = f"refute(input={[*rare.to_bytes(8, 'little')]})"
        replies = {"ctaudit_control_mismatch": refutation, **replies}
    program = folder / "bin/saw"
    program.parent.mkdir(exist_ok=True)
    program.write_text(STAND_IN.format(python=sys.executable, replies=replies))
    program.chmod(0o755)
    return {**os.environ, "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}


STAND_IN = """\
#!{python} -S
import os, sys
script = open(sys.argv[-1]).read()
entry = script.rpartition("\\nclaims_hold ")[2].split('"')[1]
assert os.path.exists(script.split("llvm_load_module ")[1].split('"')[1])

def succeed():
    print("Proof succeeded!", entry)

def refute(**values):
    print("Subgoal failed:", entry, "Literal equality postcondition")
    print("----------Counterexample----------")
    for name, value in values.items():
        print(f"  {{name}}: {{value}}")
    print("----------------------------------")
    print("Proof failed.")
    sys.exit(2)

exec({replies!r}.get(entry.removeprefix("ctaudit_saw_"), "succeed()"))
"""
