"""Tells inline code from plain functions, and finds the inline code that leads to a plain one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ctaudit.toolchain.call_sites import find_calls, is_callee, qualified
from ctaudit.toolchain.regions import OUT_OF_LINE, declaration_head, declarations_of
from ctaudit.toolchain.tokens import Tokens

# Inline code of these kinds may have no address, or more than one.
GENERIC = re.compile(r"_*gnu_inline_*|consteval|template|overloadable")
INLINE = re.compile(rf"_*(always_)?inline_*|constexpr|{GENERIC.pattern}")


class _Definition(NamedTuple):
    # Where it takes an attribute.
    offset: int
    # All that follows its name, since a constructor's initialisers may hold calls.
    code: range
    is_plain: bool


def is_outer(tokens: Tokens, name: int) -> bool:
    """Whether it is declared in no bracket but those of a namespace or a linkage."""
    around = (at for at in tokens.outwards(name) if tokens.partner.get(at, 0) > name + 1)
    return all({"namespace", '"C"', '"C++"'} & {*declaration_head(tokens, at, at)} for at in around)


def wrapped(tokens: Tokens, name: str) -> set[int]:
    """If inline code of this name leads to plain functions, where it and they take an attribute."""
    return {offset for each in _definitions(tokens, name) for offset in _route(tokens, each)}


def wrapped_namelessly(tokens: Tokens) -> set[int]:
    """The same for all operators and constructors, since no name shows where they are called."""
    keys = (at for key in ("struct", "class", "union") for at in tokens.places[key])
    classes = {tokens[at + 1] for at in keys if not tokens.is_system(at)}
    return {offset for name in {"operator", *classes} for offset in wrapped(tokens, name)}


def _route(tokens: Tokens, start: _Definition) -> list[int]:
    """Any number of inline functions, methods and lambdas may lie on the way."""
    found, names = [start], set[str]()
    for caller in (each for each in found if not each.is_plain):
        callees = {name for call in find_calls(tokens, caller.code) for name in call.names if name}
        found += (each for name in sorted(callees - names) for each in _definitions(tokens, name))
        names |= callees
    plain = [each.offset for each in found[1:] if each.is_plain]
    return [start.offset, *plain] if plain else []


def _definitions(tokens: Tokens, name: str) -> Iterator[_Definition]:
    """Those outside the system's headers."""
    places = [at for at in tokens.places[name] if not tokens.is_system(at)]
    # These include a definition in the old style, and one whose name is in brackets.
    bodies = {at: end for at, end in declarations_of(tokens, name).items() if tokens[end] == "{"}
    for at in places:
        is_lambda = tokens[at + 1] + tokens[at + 2] == "=["
        is_function = name == "operator" or (is_callee(tokens, at) and _may_define(tokens, at))
        body = (_body(tokens, at) if is_lambda or is_function else None) or bodies.get(at)
        if body is None or tokens[at - 1] in ("operator", "case"):
            continue
        code = range(at + 1, tokens.partner[body])
        if is_lambda:
            after = tokens.after(at + 2)
            after = tokens.after(after) if tokens[after] == "(" else after
            yield _Definition(tokens.offsets(range(after - 1, after))[1], code, False)
        else:
            head = declaration_head(tokens, at, body)
            is_plain = is_outer(tokens, at) and not any(map(INLINE.fullmatch, head))
            is_apart = any(map(OUT_OF_LINE.fullmatch, head))
            yield _Definition(tokens.offsets(qualified(tokens, at))[0], code, is_plain or is_apart)


def _may_define(tokens: Tokens, name: int) -> bool:
    """A member that a constructor initialises comes before a body too."""
    before = qualified(tokens, name).start - 1
    is_label = tokens[before - 1] in ("public", "protected", "private")
    return is_label or tokens[before] not in (",", ":", "~", "=", ".", "->", "return")


def _body(tokens: Tokens, name: int) -> int | None:
    """The brace that opens it. One that initialises a member has a comma or the body after it."""
    for at in tokens.outermost(range(name, len(tokens.words))):
        if tokens[at] in (";", ")", "]", "}"):
            break
        if tokens[at] == "{" and tokens[tokens.after(at)] not in (",", "{", ".", ")"):
            return at
    return None
