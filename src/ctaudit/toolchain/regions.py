"""Finds each CT_RUN of a preprocessed file, and what a compiler could do to its statements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

from ctaudit.toolchain.package import TARGET_PREFIX
from ctaudit.toolchain.tokens import Tokens, is_name

_WITH_CONDITION = ("if", "for", "while", "switch", "catch")
_BEFORE_STATEMENT = ("else", "do", "try")
_NO_EXPRESSION = re.compile(
    r"_*(asm|typeof(_unqual)?|attribute|label)_*|_?([Ss]tatic_assert|[Aa]lignas|Atomic|BitInt)"
    r"|break|continue|return|throw|delete|struct|union|enum|class|decltype|auto|using|typedef"
    r"|void|char|short|int|long|signed|unsigned|const|volatile|static"
)
# With these, arguments only name their data. Other operators compute, and may select by a secret.
_PASSING = {*"()[],.+", "->", "::"}
_CONSTANT_OPERAND = {"*", "-"}
_STORING = ("=", "|=", "+=", "^=")
_AFTER_TYPE = ("*", "&", ">", ")", "::")
_NO_STORAGE = {"static", "constexpr", "using", "register", "typedef", "extern"}
_COUNTING_LOOP = re.compile(
    r"for \( [\w ]+ = \w+ ; \w+ <=? \w+ ; (\w+ \+\+|\+\+ \w+|\w+ \+= \w+) \)"
)
OUT_OF_LINE = re.compile(r"_*no(inline|ipa)_*")
_NO_EFFECT = re.compile(r"_*(pure|const)_*")
_MARKS = ("ctaudit_classify_named", "ct_poison", "VG_USERREQ__MAKE_MEM_UNDEFINED")


@dataclass(frozen=True)
class Region:
    # The statements, with the last semicolon.
    body: range
    # None in a helper function, which any target may call.
    target: str | None
    # Where the definition of the outermost function around it starts, in C.
    function: int
    # It only passes data to functions that are compiled apart, so no level changes what it does.
    only_calls: bool
    # The expressions whose value nothing takes.
    discarded: list[range]
    # The code that gives a variable a value which the region does not read.
    unread_assigned: list[range]
    unread_declared: list[tuple[str, range]]
    # The variables that it declares for a callee to fill, each with the block where it lives.
    outputs: list[tuple[str, range]]


def find_regions(tokens: Tokens, is_cxx: bool, is_lto: bool) -> list[Region]:
    """A CT_RUN inside another counts as part of that one."""
    regions: list[Region] = []
    for at in tokens.places["ctaudit_run_begin"]:
        is_nested = bool(regions) and at in regions[-1].body
        if tokens.within(range(at + 3, at + 6)) == [")", "{", "__asm__"] and not is_nested:
            # The macro puts one assembly statement before the body, and one after it.
            inside = [*tokens.outermost(range(at + 5, tokens.partner[at + 4]))]
            last = max(place for place in inside if tokens[place] == "__asm__")
            regions.append(_region(tokens, range(inside[4], last), is_cxx, is_lto))
    return regions


def find_marking_blocks(tokens: Tokens) -> list[Region]:
    """The functions that mark a secret, in a program that was written for another tool.

    Their statements are the user's to compile. Only a call that stands alone counts as discarded.
    """
    marks = (at for mark in _MARKS for at in tokens.places[mark])
    blocks = ([p for p in tokens.enclosing(at) if _opens_function(tokens, p)] for at in marks)
    bodies = {range(around[-1] + 1, tokens.partner[around[-1]]) for around in blocks if around}
    return [
        Region(body, None, 0, True, [*_lone_calls(tokens, body)], [], [], [])
        for body in sorted(bodies, key=lambda body: body.start)
    ]


def _opens_function(tokens: Tokens, at: int) -> bool:
    return tokens[at] == "{" and tokens[at - 1] == ")"


def _lone_calls(tokens: Tokens, body: range) -> Iterator[range]:
    for statement in _statements(tokens, body):
        if not _is_declaration(tokens, statement):
            call = _bare(tokens, statement)
            outer = [tokens[at] for at in tokens.outermost(call)]
            is_call = is_name(outer[0]) and outer[1:] == ["("] and outer[0] != "__extension__"
            if is_call and _has_lost_value(tokens, call):
                yield call


def _region(tokens: Tokens, body: range, is_cxx: bool, is_lto: bool) -> Region:
    blocks = [at for at in tokens.enclosing(body.start) if tokens[at] == "{"]
    names = (tokens[tokens.partner[at - 1] - 1] for at in blocks if tokens[at - 1] == ")")
    target = next((name for name in names if name.startswith(TARGET_PREFIX)), None)
    function = next((at + 1 for at in tokens.outwards(blocks[-1]) if tokens[at] in ";}"), 0)
    statements = [*_statements(tokens, body)]
    declarations = [each for each in statements if _is_declaration(tokens, each)]
    expressions = [
        _bare(tokens, part)
        for statement in statements
        if statement not in declarations
        for part in _operands(tokens, statement)
    ]
    conditions = (at for at in body if tokens[at] in _WITH_CONDITION)
    is_straight = all(_is_counting(tokens, at) for at in conditions)
    return Region(
        body,
        target and target.removeprefix(TARGET_PREFIX),
        function,
        only_calls=is_straight
        and all(_only_calls(tokens, each, is_cxx, in_helper=not target) for each in statements)
        # The linker may inline other files' code into any function of this one.
        and not (is_lto and any(_is_own(tokens, name) for name in _callees(tokens, body))),
        discarded=[
            each
            for each in dict.fromkeys([*expressions, *_inner_discards(tokens, body)])
            if _has_lost_value(tokens, each)
        ],
        unread_assigned=[e for e in expressions if _unread(tokens, e, body) == e.start],
        unread_declared=[
            (tokens[at], statement)
            for statement in declarations
            for part in _operands(tokens, statement)
            if (at := _unread(tokens, part, body)) and not _NO_STORAGE & {*tokens.within(statement)}
        ],
        outputs=[*_outputs(tokens, body, declarations)],
    )


def _outputs(tokens: Tokens, body: range, declarations: list[range]) -> Iterator[tuple[str, range]]:
    """Arrays, and variables whose address is taken. Those of inner blocks are a macro's own."""
    is_block = tokens[body.start] == "{" and tokens.after(body.start) == body.stop - 1
    block = range(body.start + 1, body.stop - 2) if is_block else body
    outer = {*tokens.outermost(block)}
    for statement in declarations:
        if statement.start not in outer or _NO_STORAGE & {*tokens.within(statement)}:
            continue
        for part in _operands(tokens, statement):
            end = next((at for at in tokens.outermost(part) if tokens[at] in "[=({"), part.stop)
            name = tokens[end - 1]
            uses = [at for at in tokens.places[name] if statement.stop <= at < block.stop]
            is_filled = tokens[end] == "[" or any(tokens[at - 1] == "&" for at in uses)
            if uses and is_filled and is_name(name) and not _NO_EXPRESSION.fullmatch(name):
                yield name, block


def _statements(tokens: Tokens, span: range) -> Iterator[range]:
    """The simple statements, however deep in blocks and loops, without their semicolons."""
    at = span.start
    while at < span.stop:
        word = tokens[at]
        if word in ("{", "}", ";", *_BEFORE_STATEMENT):
            at += 1
        elif word in _WITH_CONDITION:
            at = tokens.after(at + 1 + (tokens[at + 1] == "constexpr"))
        else:
            is_label = word == "case" or tokens[at + 1] == ":"
            ends = (
                p for p in tokens.outermost(range(at, span.stop)) if tokens[p] == ";:"[is_label]
            )
            end = next(ends, span.stop)
            if not is_label:
                yield range(at, end)
            at = end + 1


def _inner_discards(tokens: Tokens, body: range) -> Iterator[range]:
    """Those inside an expression: before a comma, after (void), and in a statement expression."""
    for at in (at for at in body if tokens[at] == "("):
        inside = range(at + 1, tokens.partner[at])
        is_grouping = not (is_name(tokens[at - 1]) or tokens[at - 1] in ")]>")
        found: list[range] = []
        if tokens[at + 1] == "{":
            # The last statement gives the value.
            block = _statements(tokens, range(at + 2, inside.stop - 1))
            found = [
                s for s in block if s.stop < inside.stop - 2 and not _is_declaration(tokens, s)
            ]
        elif is_grouping and tokens.within(inside) == ["void"]:
            end = tokens.after(at + 3)
            end = tokens.after(end) if tokens[end] in "([" else end
            found = [range(at + 3, end)] * (tokens[end] in ":,);")
        elif is_grouping and inside and not tokens[at - 2].startswith("__attribute"):
            found = _operands(tokens, inside)[:-1]
        yield from (_bare(tokens, each) for each in found)


def _is_declaration(tokens: Tokens, statement: range) -> bool:
    """Or any other statement that is no expression. A declaration starts with a type and a name."""
    words = tokens.within(statement)
    if _NO_EXPRESSION.fullmatch(words[0]) or words[0] == "[":
        return True
    if words[1:3] == ["(", "*"] and tokens[tokens.after(statement.start + 1)] in ("(", "["):
        return True
    head = [*takewhile(lambda word: word[0].isalnum() or word[0] in "_:<>*&,", words)]
    return is_name(words[0]) and any(
        is_name(word) and (is_name(before) or before in (">", ">>", "*", "&", "&&"))
        for before, word in pairwise(head)
    )


def _operands(tokens: Tokens, expression: range) -> list[range]:
    """Of the comma operator. A comma after < may be a template's."""
    outer = [*tokens.outermost(expression)]
    commas = [at for at in takewhile(lambda p: tokens[p] not in "<?", outer) if tokens[at] == ","]
    starts = [expression.start, *(at + 1 for at in commas)]
    return [*map(range, starts, [*commas, expression.stop])]


def _bare(tokens: Tokens, expression: range) -> range:
    """Without the casts to void and the parentheses around it."""
    start, stop = expression.start, expression.stop
    words = tokens.within(expression)
    if words[:3] == ["(", "void", ")"]:
        return _bare(tokens, range(start + 3, stop))
    if words[:4] == ["static_cast", "<", "void", ">"]:
        return _bare(tokens, range(start + 4, stop))
    if words[0] == "(" and words[1] != "{" and tokens.after(start) == stop:
        return _bare(tokens, range(start + 1, stop - 1))
    return expression


def _has_lost_value(tokens: Tokens, expression: range) -> bool:
    outer = [tokens[at] for at in tokens.outermost(expression)]
    words = tokens.within(expression)
    is_store = any(re.fullmatch(r"([-+*/%&|^]|<<|>>)?=|\+\+|--", word) for word in outer)
    is_void = outer[1:] == ["("] and any(tokens[at - 1] == "void" for at in tokens.places[outer[0]])
    is_ours = words[0].startswith("ctaudit_") or "ctaudit_declassify" in words
    is_number = len(words) == 1 and words[0][0].isdigit()
    return not (is_store or is_void or is_ours or is_number)


def _unread(tokens: Tokens, code: range, body: range) -> int | None:
    """The place of the variable that this code sets, unless the region goes on to read it."""
    sign = next((at for at in tokens.outermost(code) if tokens[at] == "="), None)
    if sign is None or not is_name(tokens[sign - 1]):
        return None
    use = next((at for at in tokens.places[tokens[sign - 1]] if code.stop <= at < body.stop), None)
    is_set_again = use is not None and tokens[use + 1] == "=" and tokens[use - 1] in ";{}),"
    return sign - 1 if use is None or is_set_again else None


def _is_counting(tokens: Tokens, keyword: int) -> bool:
    header = tokens.within(range(keyword, tokens.after(keyword + 1)))
    return bool(_COUNTING_LOOP.fullmatch(" ".join(header)))


def _only_calls(tokens: Tokens, statement: range, is_cxx: bool, in_helper: bool) -> bool:
    if "ctaudit_declassify" in tokens.within(statement):
        return tokens[statement.start] in ("__extension__", "ctaudit_declassify")
    callees = _callees(tokens, statement)
    return (
        bool(callees)
        and all(_is_passing(tokens, at) for at in statement)
        and all(_is_apart(tokens, name, is_cxx, in_helper) for name in callees)
    )


def _callees(tokens: Tokens, code: range) -> list[str]:
    return [
        tokens[at]
        for at in code
        if is_name(tokens[at])
        and tokens[at + 1] == "("
        and tokens[at] not in ("sizeof", "for", "__extension__", "__volatile__")
    ]


def _is_passing(tokens: Tokens, at: int) -> bool:
    word, before, after = tokens[at], tokens[at - 1], tokens[at + 1]
    # As in f(index & 7): a whole argument, which no further operator turns into a mask.
    is_argument = tokens[at - 2] == "," or (tokens[at - 2] == "(" and is_name(tokens[at - 3]))
    if word in ("&", ">>") and is_argument and after[0].isdigit() and tokens[at + 2] in ",)":
        return True
    is_unary = before in ("(", ",", "sizeof", ";")
    return (
        word in _PASSING
        or word in _STORING
        or word[-1] in "\"'"
        or word[0].isalnum()
        or is_name(word)
        or (word in "&*" and (is_unary or after == ")" or (before == ")" and word == "*")))
        or (word in _CONSTANT_OPERAND and not is_unary and any(map(_is_constant, (before, after))))
        or (word == "/" and _divides_constant(tokens, at))
    )


def _divides_constant(tokens: Tokens, slash: int) -> bool:
    """The level decides whether a division by a constant becomes a multiplication."""
    start = next(at for at in tokens.outwards(slash) if tokens[at] in "([,;{")
    return all(
        tokens[at] == "sizeof"
        or tokens[at - 1] == "sizeof"
        or not any(map(is_name, tokens.within(range(at, tokens.after(at)))))
        for at in tokens.outermost(range(start + 1, slash))
    )


def _is_constant(word: str) -> bool:
    return word[0].isdigit() or word.isupper() or word == "sizeof"


def declarations_of(tokens: Tokens, name: str) -> dict[int, int]:
    """Where a function is declared, and the token that ends each declaration or opens its body."""

    def end(opening: int) -> int:
        def first(ends: str) -> int:
            rest = tokens.outermost(range(opening, len(tokens.words)))
            return next((p for p in rest if tokens[p] in ends), opening)

        # An old-style definition lists bare names, and declares them before its body.
        tail = [tokens[p] for p in tokens.outermost(range(tokens.after(opening), first(";{})")))]
        is_old = tokens[opening + 2] in ",)" and tokens[opening + 1] in tail
        return first("{" if is_old and is_name(tail[0]) else ";{})")

    # Brackets around the name keep a macro of that name from being expanded.
    brackets = {at: tokens[at - 1] + tokens[at + 1] == "()" for at in tokens.places[name]}
    return {
        at: end(at + 1 + n)
        for at, n in brackets.items()
        if tokens[at + 1 + n] == "("
        and (is_name(tokens[at - 1 - n]) or tokens[at - 1 - n] in _AFTER_TYPE)
    }


def declaration_head(tokens: Tokens, at: int, end: int) -> list[str]:
    """From the start of the declaration that holds a token."""
    start = next((p + 1 for p in tokens.outwards(at) if tokens[p] in ";{}"), 0)
    return tokens.within(range(start, end))


def _is_own(tokens: Tokens, name: str) -> bool:
    """Whether the function may be one of this file's. One without a declaration is a pointer."""
    ends = [tokens[end] for end in declarations_of(tokens, name).values()]
    return not ends or "{" in ends


def _is_apart(tokens: Tokens, name: str, is_cxx: bool, in_helper: bool) -> bool:
    """Whether no optimiser can inline a call of this function, nor move it."""
    if name.startswith(("__builtin", "__asm", "__atomic", "__sync")) or name in ("asm", "_Generic"):
        return False
    declared = declarations_of(tokens, name)
    for at, end in declared.items():
        words = declaration_head(tokens, at, end)
        if tokens[end] == "{" and not any(map(OUT_OF_LINE.fullmatch, words)):
            return False
        # A helper is optimised, and so may delay or drop a call that has no effects.
        if in_helper and any(
            _NO_EFFECT.fullmatch(tokens[p]) and tokens[p - 1] in "(,:" and tokens[p + 1] in "),]"
            for p in range(end - len(words), end)
        ):
            return False
    # What has no declaration is a variable: a pointer in C, but perhaps a lambda in C++.
    return not is_cxx or any(tokens[at - 1] != ")" for at in declared)
