"""The two forms in which the statements of CT_RUN are compiled.

In the literal form a target is unoptimised, so that all its work stays where it was written. Nor
are the file's own functions specialised for its arguments (own_callees.py).

That is not how a user of its macros and inline functions would compile them. In the optimised form,
each CT_RUN that does more than call becomes a function of its own, at the level that was asked
for. That function reaches the target's variables through memory and cannot be inlined, so none of
its work can move across the ends of CT_RUN or be found to be useless.

In both, a value that the statements throw away is handed to empty assembly, which keeps the code
that computes it. Edits keep each line's number, so places in the source stay as they are.

Link-time optimisation acts on a harness only in the optimised form. A program with a main of its
own has that form for this reason alone.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctaudit.toolchain.own_callees import hiding
from ctaudit.toolchain.package import TARGET_PREFIX
from ctaudit.toolchain.regions import Region, find_marking_blocks, find_regions
from ctaudit.toolchain.tokens import Edit, Tokens

# How the functions that hold a CT_RUN show in a call stack.
OUTLINED = re.compile(r"ct_run_outlined.*|__captured_stmt.*|(.*lambda.*|.*\$_\d+::)?operator\(\).*")
# The variable that takes a value which the statements throw away.
KEPT = "ctaudit_kept"
_KEEP = '__asm__ __volatile__("" : : "m"({}));'
# A scalar is passed by value, so that it is loaded. The built-in comma takes what is void.
_CXX_KEEPER = (
    "struct ctaudit_keeper {}; "
    "template <class T> struct ctaudit_is { enum { object = __is_class(T) || __is_union(T) }; }; "
    "template <class T, int = ctaudit_is<T>::object> struct ctaudit_if { typedef void object; }; "
    "template <class T> struct ctaudit_if<T, 0> { typedef void scalar; }; "
) + "".join(
    f"template <class T> __attribute__((always_inline)) inline typename ctaudit_if<T>::{kind} "
    f"operator,({parameter}value, ctaudit_keeper) {{ {_KEEP.format('value')} }} "
    for kind, parameter in (("object", "const T &"), ("scalar", "T "))
)
_CXX_KEEPING = "((void)((", "), ctaudit_keeper()))"
_UNOPTIMISED = {
    False: ["optimize", "(", '"O0"', ")", ",", "noipa"],
    True: ["optnone", ",", "noinline"],
}


class Forms(NamedTuple):
    # Empty if the file as it stands is that form. The second is for a file that the first breaks.
    literal: list[str]
    # Empty if it would be the same code. The second is for statements that cannot be outlined.
    optimised: list[str]
    # Those whose optimised form differs. None stands for all.
    targets: list[str | None]


def write_forms(text: str, is_clang: bool, is_cxx: bool, is_lto: bool = False) -> Forms:
    """`text` is a preprocessed file."""
    tokens = Tokens(text)
    regions = find_regions(tokens, is_cxx, is_lto)
    is_program = not regions and not any(word.startswith(TARGET_PREFIX) for word in tokens.places)
    if is_program:
        regions = find_marking_blocks(tokens)
    busy = [region for region in regions if not region.only_calls]
    start = tokens.offsets(range(1))[0]
    prelude = [(start, start, _CXX_KEEPER)] * is_cxx

    def kept(is_optimised: bool) -> list[Edit]:
        return [
            edit for region in regions for edit in _keeping(tokens, region, is_optimised, is_cxx)
        ]

    edits = kept(is_optimised=False)
    hidden = hiding(tokens, regions * (not is_program), is_clang, is_cxx)
    variants = dict.fromkeys((*edits, *each) for each in hidden)
    literal = [tokens.edited([*prelude, *each]) for each in variants] if any(variants) else []
    if not busy:
        return Forms(literal, [], [None] * (is_program and is_lto))
    keeping, optimising = kept(is_optimised=True), [*_optimising(tokens, is_clang)]
    optimised = [tokens.edited(prelude + keeping + optimising)]
    if not any({"return", "goto"} & {*tokens.within(region.body)} for region in busy):
        opening, closing = _outlining(tokens, busy, is_clang, is_cxx)
        # gcc would pass the target's level on to the function inside it.
        outlined = prelude + opening + keeping + closing + ([] if is_clang else optimising)
        optimised.insert(0, tokens.edited(outlined))
    return Forms(literal, optimised, [*dict.fromkeys(region.target for region in busy)])


def _keeping(tokens: Tokens, region: Region, is_optimised: bool, is_cxx: bool) -> list[Edit]:
    # Without optimisation, every store is made.
    may_lose_stores = not region.only_calls and (is_optimised or not region.target)
    edits: list[Edit] = []
    # One value may lie within another, so the short ones come first.
    for value in sorted(region.discarded + region.unread_assigned * may_lose_stores, key=len):
        start, end = tokens.offsets(value)
        before, after = _CXX_KEEPING if is_cxx else _c_keeping(tokens.edited(edits, value))
        edits = [(start, start, before), *edits, (end, end, after)]
    for name, declaration in region.unread_declared * may_lose_stores:
        end = tokens.offsets(declaration)[1]
        edits.append((end, end, f"; {_KEEP.format(name).removesuffix(';')}"))
    for name, block in region.outputs * may_lose_stores:
        end = tokens.offsets(block)[1]
        edits.append((end, end, f" {_KEEP.format(name)}"))
    return edits


def _c_keeping(expression: str) -> tuple[str, str]:
    """What goes around it. C needs copies to tell whether it is void, and a label can have none."""
    if re.search(r"\bgoto\b|#pragma", expression):
        return "", ""
    copy = re.sub(r"(?m)^#.*|\n", " ", expression)
    is_void = f"__builtin_types_compatible_p(__typeof__(((void)0, {copy})), void)"
    choice = f"__builtin_choose_expr({is_void}, ({copy}, 0), ((void)0, "
    return (
        f"__extension__({{ __auto_type {KEPT} = {choice}",
        f")); {_KEEP.format(KEPT)} }})",
    )


def _optimising(tokens: Tokens, is_clang: bool) -> Iterator[Edit]:
    """Takes from the targets the attribute of ctaudit.h that keeps them unoptimised."""
    words = _UNOPTIMISED[is_clang]
    for at in tokens.places[words[0]]:
        if tokens.within(range(at, at + len(words))) == words:
            yield *tokens.offsets(range(at, at + len(words) - 1)), ""


def _outlining(
    tokens: Tokens, regions: Sequence[Region], is_clang: bool, is_cxx: bool
) -> tuple[list[Edit], list[Edit]]:
    """What goes before the statements, and what goes after them."""
    apart = f"__attribute__(({'noinline' if is_clang else 'noipa'}))"
    helpers: set[int] = set()
    if is_cxx:
        before, after = f"[&]() {apart} {{ ", " }();"
    elif is_clang:
        # The function that this makes takes no attribute, but is not inlined into one with optnone.
        # Clang 22 takes no _Pragma in preprocessed text.
        before, after = "\n#pragma clang __debug captured\n# LINE\n{ ", " }"
        helpers = {region.function for region in regions if not region.target}
    else:
        before, after = f"{{ {apart} void ct_run_outlined(void) {{ ", " } ct_run_outlined(); }"
    bodies = [tokens.offsets(region.body) for region in regions]
    starts = [tokens.offsets(range(at, at + 1))[0] for at in helpers]
    return (
        [(start, start, "__attribute__((optnone, noinline)) ") for start in starts]
        + [(start, start, before.replace("LINE", str(tokens.line(start)))) for start, _ in bodies],
        [(end, end, after) for _, end in bodies],
    )
