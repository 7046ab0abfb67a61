"""Reads and writes polynomials as people do: `x^6 + x + 1`, `0x43`, `x^2 + g^34 x + g`."""

import re
from collections.abc import Sequence

from char2.errors import DesignError
from char2.fields import FlatField

MAX_DEGREE = 512

_NUMBER = r"0x[0-9a-f]{1,200}|0b[01]{1,600}|[0-9]{1,200}"
_TERM = re.compile(
    rf"(?:(?P<number>{_NUMBER})|(?P<g>g)(?:\^(?P<log>[0-9]{{1,200}}))?)?"
    r"(?:(?<=.)\s*\*?\s*(?=x))?(?:(?P<x>x)(?:\^(?P<degree>[0-9]{1,200}))?)?"
)


def parse_binary(text: str) -> int:
    """Read a polynomial over GF(2), written out or as the number that its bits make."""
    text = text.strip().lower()
    if re.fullmatch(_NUMBER, text):
        polynomial = _number(text)
        _check_degree(polynomial.bit_length() - 1)
        return polynomial
    if "g" in text:
        raise DesignError(f"{text!r} is over GF(2), so its coefficients cannot use g")
    return sum(bit << degree for degree, bit in enumerate(parse_over(FlatField(0b11), text)))


def parse_over(field: FlatField, text: str) -> list[int]:
    """Read coefficients, from the constant term up. `g` is the root of the field's polynomial."""
    coefficients = [0] * (MAX_DEGREE + 1)
    for term in (part.strip() for part in text.lower().split("+")):
        match = _TERM.fullmatch(term)
        if not term or not match:
            raise DesignError(
                f"cannot read the term {term!r} in {text!r}; terms look like x^2, g^34 x or 36*x"
            )
        degree = int(match["degree"] or 1) if match["x"] else 0
        _check_degree(degree)
        if match["g"]:
            coefficient = field.power(field.reduce(0b10), int(match["log"] or 1))
        else:
            coefficient = _number(match["number"] or "1")
        if coefficient >> field.bits:
            raise DesignError(f"the coefficient in {term!r} is not in GF(2^{field.bits})")
        coefficients[degree] ^= coefficient
    while coefficients and not coefficients[-1]:
        coefficients.pop()
    return coefficients


def format_binary(polynomial: int) -> str:
    return format_over([polynomial >> degree & 1 for degree in range(polynomial.bit_length())])


def format_over(coefficients: Sequence[int]) -> str:
    terms = []
    for degree, coefficient in reversed(list(enumerate(coefficients))):
        power = {0: "", 1: "x"}.get(degree, f"x^{degree}")
        if coefficient:
            terms.append(power if coefficient == 1 and power else f"{coefficient} {power}".strip())
    return " + ".join(terms) or "0"


def _number(text: str) -> int:
    return int(text) if text.isdigit() else int(text, 0)


def _check_degree(degree: int) -> None:
    if degree > MAX_DEGREE:
        raise DesignError(f"degree {degree} is above the limit of {MAX_DEGREE}")
