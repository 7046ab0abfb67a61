"""The chains of the library's baseline layers, as the tables that chain.h describes."""

from dataclasses import dataclass

from char2.baselines import algebraic, crv
from char2.baselines.chain import Chain, identity
from char2.csource import render
from char2.fields import FlatField

_SEED = 1
_PRESENT = [12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2]
_AES_FIELD = FlatField(0x11B)


@dataclass(frozen=True)
class _Term:
    slot: int
    is_identity: bool
    columns: list[str]


@dataclass(frozen=True)
class _Tables:
    gadget: str
    chain: Chain
    constants: list[str]
    terms_by_value: list[list[_Term]]


def _tables(gadget: str, chain: Chain) -> _Tables:
    def in_each_lane(element: int) -> str:
        return f"{sum(element << shift for shift in range(0, 32, chain.bits)):#010x}"

    slots = [*(operand for step in chain.steps for operand in step), chain.output]
    terms: list[list[_Term]] = [[] for _ in range(len(chain.steps) + 1)]
    for slot, affine in enumerate(slots):
        for value, matrix in affine.matrices.items():
            is_identity = matrix == identity(chain.bits)
            terms[value].append(_Term(slot, is_identity, list(map(in_each_lane, matrix))))
    return _Tables(gadget, chain, [in_each_lane(affine.constant) for affine in slots], terms)


def _aes_sbox(byte: int) -> int:
    """FIPS 197's affine map multiplies by x^4 + x^3 + x^2 + x + 1, modulo x^8 + 1."""
    inverse = _AES_FIELD.power(byte, 254)
    spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4
    return (spread ^ spread >> 8 ^ 0x63) & 0xFF


def files() -> dict[str, str]:
    aes = [_aes_sbox(byte) for byte in range(256)]
    chains = {
        "present_crv": _tables("product", crv.decompose(_PRESENT, FlatField(0x13), _SEED)),
        "present_algebraic": _tables("quadratic", algebraic.decompose(_PRESENT, _SEED)),
        "aes_crv": _tables("product", crv.decompose(aes, _AES_FIELD, _SEED)),
    }
    return {"lib/src/masking_baselines/chains.c": render("baseline_chains.c.j2", chains=chains)}
