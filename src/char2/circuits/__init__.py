"""The circuits of the library's masked layers. `python -m char2.circuits` writes them again."""

import json
from importlib import resources

from char2 import bristol
from char2.sbox.decompose import Options, decompose
from char2.sbox.table import SBox

# The masked layers multiply two pairs of operands at once.
OPTIONS = Options(parallel=2)


def tables() -> dict[str, SBox]:
    text = (resources.files(__name__) / "tables.json").read_text(encoding="utf-8")
    return {
        name: SBox(tuple(entry["table"]), entry["bits"]) for name, entry in json.loads(text).items()
    }


def generate(box: SBox) -> str:
    return bristol.write(decompose(box, OPTIONS).circuit)
