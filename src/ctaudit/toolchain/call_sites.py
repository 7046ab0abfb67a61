"""Finds the calls among some tokens, and the names that each may call, however it is spelled."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from ctaudit.toolchain.regions import declaration_head, declarations_of
from ctaudit.toolchain.tokens import Tokens, is_name

_KEYWORD = re.compile(
    r"if|for|while|switch|catch|return|sizeof|operator|decltype|noexcept|constexpr|__extension__"
    r"|_*(asm|attribute|volatile|typeof|[aA]lign(as|of))_*|__(builtin|atomic|sync)_\w+|_Generic"
)
_TYPE_WORD = re.compile(
    r"void|_?[bB]ool|char|short|int|long|float|double|(un)?signed|const|volatile|struct|union|enum"
    r"|__int128|_*typeof_*|decltype"
)
_SELECTORS = ("_Generic", "__builtin_choose_expr")
_BEFORE_EXPRESSION = ("return", "else", "do", "__extension__")


class Call(NamedTuple):
    # The expression before the arguments, or only its last part if that is a member or an index.
    callee: range
    # Of functions, or of variables. An empty name stands for any code.
    names: frozenset[str]


def find_calls(tokens: Tokens, positions: Iterable[int]) -> Iterator[Call]:
    for at in positions:
        if is_callee(tokens, at):
            yield Call(qualified(tokens, at), _with_values(tokens, [tokens[at]]))
        elif tokens[at] == "]" and tokens[at + 1] == "(":
            yield Call(range(at, at + 1), frozenset([""]))
        elif tokens[at] == ")" and tokens[at + 1] == "(":
            yield from _bracketed(tokens, range(tokens.partner[at], at + 1))


def _bracketed(tokens: Tokens, group: range) -> Iterator[Call]:
    """The brackets may instead hold a cast, a condition, or the arguments of another call."""
    before = tokens[group.start - 1]
    if before in _SELECTORS:
        group = range(group.start - 1, group.stop)
    elif before == ">":  # With one operand, this may be a cast in C++.
        is_one = all(tokens[at] != "," for at in tokens.outermost(group[1:]))
        yield Call(group, _with_values(tokens, _unapplied(tokens, group if is_one else ())) | {""})
        return
    elif is_name(before) and before not in _BEFORE_EXPRESSION:
        if not _KEYWORD.fullmatch(before) and not _is_type(tokens, before):
            yield Call(group, frozenset([""]))
        return
    elif _is_type(tokens, tokens[group.start + 1]):
        return
    yield Call(group, _with_values(tokens, _unapplied(tokens, group)))


def _unapplied(tokens: Tokens, positions: Iterable[int]) -> Iterator[str]:
    words = (tokens[at] for at in positions if is_name(tokens[at]) and tokens[at + 1] != "(")
    return (word for word in words if not _KEYWORD.fullmatch(word) and not _is_type(tokens, word))


def _with_values(tokens: Tokens, names: Iterable[str]) -> frozenset[str]:
    """Adds what these are set to, since a compiler calls directly through a constant pointer."""
    found = [*dict.fromkeys(names)]
    for name in found:
        found += values_of(tokens, name).difference(found)
    return frozenset(found)


def values_of(tokens: Tokens, name: str) -> set[str]:
    """The names that are not called in what this one is set to, anywhere."""
    values = (_value_after(tokens, at) for at in tokens.places[name])
    return {word for value in values for word in _unapplied(tokens, value)}


def _value_after(tokens: Tokens, name: int) -> Iterable[int]:
    """What initialises it or is assigned to it here, if anything."""
    rest = tokens.outermost(range(name + 1, len(tokens.words)))
    sign = next((at for at in rest if tokens[at] not in "()"), name)
    if tokens[sign] == "=":
        return takewhile(lambda at: tokens[at] != ";", range(sign, len(tokens.words)))
    braces = range(sign, tokens.after(sign))
    return braces if tokens[sign] == "{" and ";" not in tokens.within(braces) else ()


def _is_type(tokens: Tokens, word: str) -> bool:
    """A name's first place is where it is declared."""
    if not is_name(word):
        return False
    leading = takewhile(lambda p: tokens[p] not in ";{,", tokens.outwards(tokens.places[word][0]))
    return bool(_TYPE_WORD.fullmatch(word)) or any(tokens[p] == "typedef" for p in leading)


def is_callee(tokens: Tokens, at: int) -> bool:
    """Whether this is a name, with arguments after it."""
    is_applied = tokens[at + 1] == "(" or (tokens[at + 1] == "<" and _is_template(tokens, at))
    return is_applied and is_name(tokens[at]) and not _KEYWORD.fullmatch(tokens[at])


def _is_template(tokens: Tokens, name: int) -> bool:
    if not tokens.places.get("template"):
        return False
    heads = (
        declaration_head(tokens, *each) for each in declarations_of(tokens, tokens[name]).items()
    )
    return any("template" in head for head in heads)


def qualified(tokens: Tokens, name: int) -> range:
    start = name
    while tokens[start - 1] == "::":
        scope = _before_arguments(tokens, start - 2)
        start = scope if is_name(tokens[scope]) else start - 1
    return range(start, name + 1)


def _before_arguments(tokens: Tokens, last: int) -> int:
    """Steps back over a template's arguments, if they end here."""
    depth = 0
    for at in takewhile(lambda p: tokens[p] not in ";{}(", tokens.outwards(last + 1)):
        depth += {">": 1, ">>": 2, "<": -1}.get(tokens[at], 0)
        if depth <= 0:
            return at - (at != last)
    return last
