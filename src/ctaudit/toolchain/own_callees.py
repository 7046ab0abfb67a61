"""Keeps the optimiser from specialising a harness's own functions for what CT_RUN passes.

Clang does so even for an unoptimised target, and both compilers do for an optimised helper. Inline
code is left alone, since it is meant to be specialised, unless it wraps a plain function. A plain
function or a wrapper is called through an opaque pointer, or marked as used elsewhere. A helper
that may call any other is left unoptimised.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from ctaudit.toolchain.call_sites import Call, find_calls, is_callee, qualified
from ctaudit.toolchain.package import TARGET_PREFIX
from ctaudit.toolchain.regions import OUT_OF_LINE, Region, declaration_head, declarations_of
from ctaudit.toolchain.tokens import Edit, Tokens, is_name
from ctaudit.toolchain.wrappers import GENERIC, INLINE, Route, Wrappers, is_outer, may_be_internal

# A declaration with one of these stands for a function that has another name.
_ALIAS = re.compile(r"_*(alias|weakref)_*")
_POINTER = '; __asm__("" : "+r"(ctaudit_callee)); ctaudit_callee; }))'


class _Holder(NamedTuple):
    """The innermost function around a CT_RUN."""

    head: range
    # The offset at which it takes an attribute.
    offset: int
    is_target: bool


class _Sites(NamedTuple):
    """The CT_RUNs whose callees are to be hidden."""

    # By the statements of each CT_RUN that stands in a helper.
    helpers: dict[range, _Holder]
    inside: set[int]
    calls: list[Call]
    # By the wrapper's name, which is empty for operators and constructors.
    routes: dict[str, list[Route]]


def hiding(
    tokens: Tokens, regions: Sequence[Region], is_clang: bool, is_cxx: bool
) -> list[list[Edit]]:
    """Sets of edits, each of which hides every callee, to be tried until one compiles.

    The second takes no function's address: an overloaded function has no one address, and the
    tokens do not always show that it is one. The third changes no wrapper, since one may build
    only for constant arguments or for some types. It keeps the plain functions out of line instead.
    """
    holders = {region.body: _holder(tokens, region.body.start) for region in regions}
    helpers = {body: each for body, each in holders.items() if each and not each.is_target}
    inside = {at for body in holders if is_clang or body in helpers for at in body}
    calls = [*find_calls(tokens, sorted(inside))]
    wrappers = Wrappers(tokens)
    passed = wrappers.named_in(at for at in inside if not is_callee(tokens, at))
    routes = {name: wrappers.routes(name, passed) for call in calls for name in call.names if name}
    routes[""] = wrappers.nameless_routes() if is_cxx and inside else []
    sites = _Sites(helpers, inside, calls, routes)

    def edits(hidden: list[Edit], pointed: set[str], may_mark_wrappers: bool) -> list[Edit]:
        others = [route for name in routes.keys() - pointed for route in routes[name] if is_clang]
        return sorted([*hidden, *_marking_routes(tokens, others, may_mark_wrappers)])

    by_pointer = _hiding(tokens, sites, is_clang, is_cxx, may_point=True)
    by_mark = _hiding(tokens, sites, is_clang, is_cxx, may_point=False)
    return [edits(*by_pointer, True), edits(*by_mark, True), edits(*by_mark, False)]


def _marking_routes(tokens: Tokens, routes: list[Route], may_mark_wrappers: bool) -> Iterator[Edit]:
    marked = {each for route in routes for each in route.plain}
    if may_mark_wrappers:
        marked.update(wrapper for wrapper, _ in routes if may_be_internal(tokens, wrapper))
    attribute = "used" if may_mark_wrappers else "used, noinline"
    return ((each.offset, each.offset, f" __attribute__(({attribute})) ") for each in marked)


def _hiding(
    tokens: Tokens, sites: _Sites, is_clang: bool, is_cxx: bool, may_point: bool
) -> tuple[list[Edit], set[str]]:
    """Also gives the names of the functions that a pointer hides."""
    helpers, inside, calls, routes = sites
    in_targets = {at for at in inside.difference(*helpers) if not _is_in_lambda(tokens, at, is_cxx)}
    edits: list[Edit] = []
    through_pointers: dict[str, list[range]] = {}
    # The functions that a helper calls although no pointer hides them, and those that it may.
    exposed = {""}
    # The attributes that Clang needs on each function that is marked noinline.
    marks: dict[str, list[str]] = {}
    for name in sorted({name for call in calls for name in call.names if name}):
        declared = {
            at: end for at, end in declarations_of(tokens, name).items() if at not in inside
        }
        bodies = [at for at, end in declared.items() if tokens[end] == "{"]
        # In a function, a call may look like a declaration.
        outer = {at: end for at, end in declared.items() if at in bodies or is_outer(tokens, at)}
        heads = [w for at, end in outer.items() for w in declaration_head(tokens, at, end)]
        # An attribute leaves the call direct, so that its tail calls can be traced. But the one
        # that forbids copies would also change the function's other callers.
        is_ours = is_clang and all(at in in_targets or at in outer for at in tokens.places[name])
        marks[name] = ["used", "noduplicate"][: 1 + is_ours]
        is_plain = len(bodies) == 1 and is_outer(tokens, bodies[0])
        is_inline = any(map(INLINE.fullmatch, heads))
        is_wrapper = bool(routes[name])
        # Unless it is static, an inline function of C may lack a body to point to.
        has_address = (is_cxx or "static" in heads) and not any(map(GENERIC.fullmatch, heads))
        if not is_plain or (is_inline and not (is_wrapper and has_address)):
            exposed.update([name] * (is_wrapper or not outer or any(map(_ALIAS.fullmatch, heads))))
            continue
        callees = [call.callee for call in calls if name in call.names]
        is_member = any(tokens[callee.start - 1] in (".", "->") for callee in callees)
        # A pointer takes neither a default argument nor an object.
        if not may_point or "=" in heads or is_member:
            exposed.add(name)
            if is_wrapper:
                continue
        elif is_wrapper or not is_ours:
            through_pointers[name] = callees
            del marks[name]
            continue
        start = tokens.offsets(qualified(tokens, bodies[0]))[0]
        edits += [(start, start, f" __attribute__(({', '.join(marks[name])})) ")] * is_clang
    pointed = {callee for callees in through_pointers.values() for callee in callees}
    edits += (edit for callee in pointed for edit in _pointer(tokens, callee, is_cxx))
    out_of_line = [*_out_of_line(tokens, marks, is_cxx)] if inside else []
    edits += (_marking(tokens, at, marks.get(n, ["used"])) for at, n in out_of_line if is_clang)
    exposed.update(name for _, name in out_of_line)
    # An operator or a constructor may be called from anywhere.
    places = [call.callee.start for call in calls if call.names & exposed]
    places += inside if routes[""] or any(not name for _, name in out_of_line) else ()
    for holder in {each for body, each in helpers.items() if any(at in body for at in places)}:
        edits += _unoptimising(tokens, holder, is_clang)
    return edits, {*through_pointers}


def _out_of_line(tokens: Tokens, names: Collection[str], is_cxx: bool) -> Iterator[tuple[int, str]]:
    """Each noinline of a function with one of these names, or of one that is called by no name.

    Those are operators, lambdas and constructors.
    """
    for at in sorted(
        p for w in [*tokens.places] if OUT_OF_LINE.fullmatch(w) for p in tokens.places[w]
    ):
        opening = [p for p in _leading(tokens, at, ";{}") if tokens.partner.get(p, 0) > at][1:2]
        if not opening or tokens[at - 1] not in ("(", "[", ",", "::", ":"):
            continue
        start = min(_leading(tokens, opening[0], ";{}("), default=opening[0])
        rest = tokens.outermost(range(tokens.partner.get(start, start), len(tokens.words)))
        head = [*takewhile(lambda p: tokens[p] not in (";", "{"), rest)]
        name = next((tokens[p] for p in head if is_callee(tokens, p)), "")
        is_class = any(tokens[p - 1] in ("struct", "class", "union") for p in tokens.places[name])
        is_lambda = _captures(tokens, opening[0]) is not None
        if is_cxx and (is_class or is_lambda or any(tokens[p] == "operator" for p in head)):
            yield at, ""
        elif name in names:
            yield at, name


def _marking(tokens: Tokens, noinline: int, attributes: list[str]) -> Edit:
    scopes = {"used": "gnu::", "noduplicate": "clang::"} if tokens[noinline - 1] == "::" else {}
    end = tokens.offsets(range(noinline, noinline + 1))[1]
    return end, end, "".join(f", {scopes.get(each, '')}{each}" for each in attributes)


def _leading(tokens: Tokens, at: int, stops: str) -> list[int]:
    """The positions before this one, nearest first. A group counts as its closing."""
    return [*takewhile(lambda p: tokens[p] not in stops, tokens.outwards(at))]


def _captures(tokens: Tokens, at: int) -> int | None:
    """The end of the captures, if the token lies in the head of a lambda."""
    closings = (p for p in _leading(tokens, at, ";{}(") if tokens[p] == "]")
    return next((p for p in closings if tokens[p - 1] != "]"), None)


def _is_in_lambda(tokens: Tokens, at: int, is_cxx: bool) -> bool:
    """Unlike the target around it, a lambda is optimised. Only names are asked about."""
    holder = _holder(tokens, at) if is_cxx and is_name(tokens[at]) else None
    return holder is not None and not holder.is_target


def _holder(tokens: Tokens, inside: int) -> _Holder | None:
    for block in (at for at in tokens.enclosing(inside) if tokens[at] == "{"):
        before = _leading(tokens, block, ";{}(")
        head = range(min(before, default=block), block)
        if (captures := _captures(tokens, block)) is not None:
            last = tokens.partner[captures + 1] if tokens[captures + 1] == "(" else captures
            return _Holder(head, tokens.offsets(range(last, last + 1))[1], False)
        for at in reversed(before):
            if tokens[at + 1] == "(" and is_callee(tokens, at):
                offset = tokens.offsets(qualified(tokens, at))[0]
                return _Holder(head, offset, tokens[at].startswith(TARGET_PREFIX))
    return None


def _unoptimising(tokens: Tokens, holder: _Holder, is_clang: bool) -> Iterator[Edit]:
    attribute = "optnone, noinline" if is_clang else 'optimize("O0"), noipa'
    yield holder.offset, holder.offset, f" __attribute__(({attribute})) "
    for at in holder.head:
        if tokens[at].strip("_") == "always_inline":
            yield *tokens.offsets(range(at, at + 1)), "unused"


def _pointer(tokens: Tokens, callee: range, is_cxx: bool) -> Iterator[Edit]:
    start, end = tokens.offsets(callee)
    yield start, start, f"(__extension__({{ {'auto' if is_cxx else '__auto_type'} ctaudit_callee = "
    yield end, end, _POINTER
