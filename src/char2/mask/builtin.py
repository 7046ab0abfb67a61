"""The library's two gadgets, operation for operation, and a known way to get each one wrong."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

from char2.mask.gadget import FORMAT


def _isw(shares: int, reassociated: bool = False) -> str:
    pairs = list(combinations(range(shares), 2))
    lines = [f"c{i} = a{i} * b{i}" for i in range(shares)]
    for i, j in pairs:
        random = f"r{i}_{j}"
        lines += [f"c{i} = c{i} + {random}", f"p = a{i} * b{j}", f"q = a{j} * b{i}"]
        if reassociated:
            lines += ["t = p + q", f"t = t + {random}"]
        else:
            lines += [f"t = {random} + p", "t = t + q"]
        lines.append(f"c{j} = c{j} + t")
    return _text(shares, "a b", pairs, lines)


def _refresh(shares: int, pairwise: bool = True) -> str:
    pairs = [(i, j) for i, j in combinations(range(shares), 2) if pairwise or i == 0]
    lines = [f"c{i} = a{i}" for i in range(shares)]
    lines += [f"c{k} = c{k} + r{i}_{j}" for i, j in pairs for k in (i, j)]
    return _text(shares, "a", pairs, lines)


def _text(shares: int, inputs: str, pairs: list[tuple[int, int]], lines: list[str]) -> str:
    randoms = " ".join(f"r{i}_{j}" for i, j in pairs)
    header = f"#FORMAT {FORMAT}\n#SHARES {shares}\n#IN {inputs}\n#RANDOMS {randoms}\n#OUT c\n"
    return "\n".join([header, *lines, ""])


# Each takes the number of shares, and returns the gadget's text.
BUILTINS: dict[str, Callable[[int], str]] = {
    "isw": _isw,
    "refresh": _refresh,
    "isw-reassociated": partial(_isw, reassociated=True),
    "refresh-linear": partial(_refresh, pairwise=False),
}
