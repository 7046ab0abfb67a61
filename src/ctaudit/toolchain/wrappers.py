"""Tells inline code from plain functions, and finds the inline code that leads to a plain one."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ctaudit.toolchain.call_sites import is_callee, qualified, values_of
from ctaudit.toolchain.regions import OUT_OF_LINE, declaration_head, declarations_of
from ctaudit.toolchain.tokens import Tokens, is_name

# Inline code of these kinds may have no address, or more than one.
GENERIC = re.compile(r"_*gnu_inline_*|consteval|template|overloadable")
INLINE = re.compile(rf"_*(always_)?inline_*|constexpr|{GENERIC.pattern}")
_BEFORE_NO_DEFINITION = (",", ":", "~", "=", ".", "->", "return")


class Definition(NamedTuple):
    # Where it takes an attribute.
    offset: int
    # All that follows its name, since a constructor's initialisers may hold calls.
    code: range
    is_plain: bool


class Route(NamedTuple):
    wrapper: Definition
    plain: frozenset[Definition]


def is_outer(tokens: Tokens, name: int) -> bool:
    """Whether it is declared in no bracket but those of a namespace or a linkage."""
    return all({"namespace", '"C"', '"C++"'} & {*head} for head in _heads_around(tokens, name))


def may_be_internal(tokens: Tokens, wrapper: Definition) -> bool:
    """If not, another file may call it too, and so Clang does not specialise it."""
    at = wrapper.code.start
    heads = [declaration_head(tokens, at, at + 1), *_heads_around(tokens, at)]
    return any({"static", "template", "=", "["} & {*head} for head in heads) or (
        any("(" in head for head in heads[1:])
        or any(tokens[p + 1] == "{" and not tokens.is_system(p) for p in tokens.places["namespace"])
    )


class Wrappers:
    """Follows names, so it may see a route that no call takes. System headers hold none."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._definitions = cache(lambda name: [*_definitions(tokens, name)])
        self._values = cache(lambda name: values_of(tokens, name))
        self._named_by = cache(lambda definition: self.named_in(definition.code))

    def named_in(self, code: Iterable[int]) -> set[Definition]:
        """The functions that it calls or passes on, itself or through a table or a variable."""
        names = [*filter(is_name, {self._tokens[at] for at in code})]
        for name in names:
            names += self._values(name).difference(names)
        return {definition for name in names for definition in self._definitions(name)}

    def routes(self, name: str, passed: Iterable[Definition]) -> list[Route]:
        """From each inline definition of this name, which may also call what it is `passed`."""
        inline = (each for each in self._definitions(name) if not each.is_plain)
        routes = (Route(each, self._plain_behind([each, *passed])) for each in inline)
        return [route for route in routes if route.plain]

    def nameless_routes(self) -> list[Route]:
        """Those of operators and constructors, since no name shows where they are called."""
        tokens = self._tokens
        keys = (at for key in ("struct", "class", "union") for at in tokens.places[key])
        classes = {tokens[at + 1] for at in keys if not tokens.is_system(at)}
        names = filter(is_name, {"operator", *classes})
        return [route for name in names for route in self.routes(name, ())]

    def _plain_behind(self, found: list[Definition]) -> frozenset[Definition]:
        seen = {*found}
        for caller in (each for each in found if not each.is_plain):
            found += self._named_by(caller) - seen
            seen |= self._named_by(caller)
        return frozenset(each for each in seen if each.is_plain)


def _heads_around(tokens: Tokens, inside: int) -> Iterator[list[str]]:
    around = (at for at in tokens.enclosing(inside) if tokens.partner.get(at, 0) > inside + 1)
    return (declaration_head(tokens, at, at) for at in around)


def _definitions(tokens: Tokens, name: str) -> Iterator[Definition]:
    places = [at for at in tokens.places[name] if not tokens.is_system(at)]
    # These include a definition in the old style, and one whose name is in brackets.
    declared = declarations_of(tokens, name) if places else {}
    for at in places:
        is_lambda = tokens[at + 1] in "={" and tokens[at + 2] == "[" and tokens[at + 3] != "["
        if is_lambda and (body := _body(tokens, at + 2)):
            # An attribute follows the parameters, or the captures if there are none.
            groups = [p for p in tokens.outermost(range(at + 2, body)) if tokens[p] == "("]
            last = tokens.partner[min(groups, default=at + 2)]
            code = range(at + 1, tokens.partner[body])
            yield Definition(tokens.offsets(range(last, last + 1))[1], code, False)
            continue
        body = _body(tokens, at) if _may_define(tokens, at) else None
        body = body or (declared[at] if tokens[declared.get(at, at)] == "{" else None)
        if body and tokens[at - 1] not in ("operator", "case"):
            head = declaration_head(tokens, at, body)
            is_plain = is_outer(tokens, at) and not any(map(INLINE.fullmatch, head))
            yield Definition(
                tokens.offsets(qualified(tokens, at))[0],
                range(at + 1, tokens.partner[body]),
                is_plain or any(map(OUT_OF_LINE.fullmatch, head)),
            )


def _may_define(tokens: Tokens, name: int) -> bool:
    """A member that a constructor initialises comes before a body too."""
    if tokens[name] != "operator" and not is_callee(tokens, name):
        return False
    before = qualified(tokens, name).start - 1
    is_label = tokens[before - 1] in ("public", "protected", "private")
    return is_label or tokens[before] not in _BEFORE_NO_DEFINITION


def _body(tokens: Tokens, name: int) -> int | None:
    """The brace that opens it. One that initialises a member has a comma or the body after it."""
    for at in tokens.outermost(range(name, len(tokens.words))):
        if tokens[at] in (";", ")", "]", "}"):
            break
        if tokens[at] == "{" and tokens[tokens.after(at)] not in (",", "{", ".", ")"):
            return at
    return None
