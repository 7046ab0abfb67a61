"""Imports point down the layers of docs/architecture.md, and never round, inside a folder too."""

import ast
from graphlib import TopologicalSorter

from support import ROOT

LAYERS = [
    {"__main__"},
    {"cli", "pytest_plugin"},
    {"audit"},
    {"engines", "report"},
    {"symex"},
    {"execution"},
    {"isa"},
    {"solve"},
    {"ir"},
    {"toolchain"},
    {"binary"},
    {"config"},
    {"model"},
    {""},
]
PACKAGE = ROOT / "src" / "ctaudit"
# Each by its name within the package. That of the package itself is empty.
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
    .removesuffix("__init__")
    .rstrip("."): path
    for path in PACKAGE.rglob("*.py")
}


def imported(source):
    """The modules of ours that a source names, also in a function or under TYPE_CHECKING."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would escape these tests"
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    own = (name.partition(".")[2] for name in names if name.partition(".")[0] == "ctaudit")
    return {name if name in MODULES else name.rpartition(".")[0] for name in own}


IMPORTS = {name: imported(path.read_text()) - {name} for name, path in MODULES.items()}
EDGES = [(user.split("."), used.split(".")) for user in IMPORTS for used in IMPORTS[user]]


def depth(name):
    (found,) = [number for number, layer in enumerate(LAYERS) if name in layer]
    return found


def test_a_deferred_import_counts():
    source = (
        "def f():\n    from ctaudit.model import gate\n"
        "if TYPE_CHECKING:\n    from ctaudit.model.results import Run\n"
    )
    assert imported(source) == {"model.gate", "model.results"}


def test_imports_point_down():
    assert not [
        (user, used)
        for user, used in EDGES
        if user[0] != used[0] and depth(used[0]) <= depth(user[0])
    ]


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter(IMPORTS).prepare()


def test_no_engine_imports_another():
    folders = {path.parent.name for path in PACKAGE.glob("engines/*/engine.py")}
    inside = [
        (user[1], used[1])
        for user, used in EDGES
        if user[0] == used[0] == "engines" and len(user) > 1 and len(used) > 1
    ]
    assert inside
    assert not [(user, used) for user, used in inside if used in folders and used != user]
