"""Imports point down the layers of docs/architecture.md, and no engine uses another."""

import ast

from support import ROOT

from ctaudit.engines import ENGINES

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
    {"toolchain", "binary"},
    {"config", "model"},
    {"__init__", "__version__"},
]
PACKAGE = ROOT / "src" / "ctaudit"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def depth(name):
    (found,) = [number for number, layer in enumerate(LAYERS) if name in layer]
    return found


def test_imports_point_down():
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for used in {name.split(".")[1] for name in imports(path) if name.startswith("ctaudit.")}:
            assert used == own or depth(used) > depth(own), f"{path} imports {used}"


def test_no_engine_imports_another():
    for engine in ENGINES:
        others = tuple(f"ctaudit.engines.{name}." for name in ENGINES if name != engine)
        assert not [
            n for n in imports(PACKAGE / "engines" / f"{engine}.py") if n.startswith(others)
        ]
