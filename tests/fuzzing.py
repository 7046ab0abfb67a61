"""Valid inputs with a few faults in them. FUZZ_FACTOR=100 makes the tests that use these long."""

import copy
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

NUMBERS = [0, -1, 1, 2, 1 << 31, 1 << 64, -(1 << 64), 10**400, 0.5, 1e-320, 1e308, -1e308]
WORDS = ["", " ", "*", "[", "'", '"', "\\", "\0", "\n", "é", "²", "@x", "-I", "..", "a" * 300]
VALUES = [*NUMBERS, *WORDS, float("inf"), float("nan"), True, None, [], {}, [[]], [""], {"": 0}]
_PIECES = [*WORDS, *"{}]()=,.#^+\r\t\ufeff\u2028", "/*", "0x", "9" * 5000, "[" * 2000, "1e+99"]


def examples(count):
    """The tests overwrite their one file, so they may share a folder among examples."""
    return settings(
        max_examples=count * int(os.environ.get("FUZZ_FACTOR", 1)),
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    )


def _slots(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from _slots(node[key])


@st.composite
def mutated(draw, *documents, values=VALUES):
    """With values replaced, dropped, renamed or copied from elsewhere in the document."""
    document = copy.deepcopy(draw(st.sampled_from(documents)))
    # Hypothesis's own choices favour the first slots.
    chance = draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 3))):
        if not (slots := list(_slots(document))):
            break
        (parent, key), (other, other_key) = chance.choices(slots, k=2)
        alike = [value for value in values if _sort(value) is _sort(parent[key])]
        match chance.choice(["alike", "alike", "alike", "any", "copy", "drop", "rename"]):
            case "alike" if alike:
                parent[key] = copy.deepcopy(chance.choice(alike))
            case "copy":
                parent[key] = copy.deepcopy(other[other_key])
            case "drop":
                del parent[key]
            case "rename" if isinstance(parent, dict):
                parent[chance.choice([key[:-1], key.upper(), *WORDS])] = parent.pop(key)
            case _:
                parent[key] = copy.deepcopy(chance.choice(values))
    return document


def _sort(value):
    return float if type(value) is int else type(value)


@st.composite
def spliced(draw, *texts):
    """With stretches of the text cut, repeated or replaced."""
    text = draw(st.sampled_from(texts))
    chance = draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 3))):
        start = chance.randint(0, len(text))
        end = start + chance.choice([0, 0, 1, 1, 2, 8, len(text)])
        pieces = st.sampled_from(["", text[start:end] * 2, *"0123456789", *_PIECES])
        text = text[:start] + draw(pieces | st.text(max_size=3)) + text[end:]
    return text


def files(*texts):
    """Spliced texts in any encoding, and plain noise."""
    encodings = st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16", "latin-1"])
    saved = st.builds(str.encode, spliced(*texts), encodings, st.just("replace"))
    return st.one_of(saved, saved.map(lambda data: data[:-1]), st.binary(max_size=40))
