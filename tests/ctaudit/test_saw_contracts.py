"""Which calls SAW is told to override, and that it is told to assume nothing unproved."""

import re

import pytest
from saw_support import CLANG, bitcode_of, needs
from support import PRELUDE

from ctaudit.engines.saw.bitcode import entry_point
from ctaudit.engines.saw.calls import Constant, trace
from ctaudit.engines.saw.contracts import Alias, Memory, Planner, Scalar
from ctaudit.engines.saw.script import Goal, write_script

pytestmark = needs(CLANG)
HARNESS = r"""
#define INLINE static inline __attribute__((always_inline))
static const uint8_t tables[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
static uint8_t hidden;

INLINE uint8_t box_plain(uint8_t x) { return x * x; }
INLINE uint8_t box_fast(uint8_t x) { return x * (x - 1) + x; }
INLINE void layer_plain(uint8_t *y, const uint8_t *x, size_t count, const uint8_t *table) {
    for (size_t i = 0; i < count; i++) y[i] = box_plain(x[i]) ^ table[i % 4];
}
INLINE void layer_fast(uint8_t *y, const uint8_t *x, size_t count, const uint8_t *table) {
    for (size_t i = 0; i < count; i++) y[i] = x[i] * x[i] ^ table[i % 4];
}
INLINE uint8_t stateful_plain(uint8_t x) { return hidden += x; }
INLINE uint8_t stateful_fast(uint8_t x) { return hidden += x; }
CT_STAND_IN(box_fast, box_plain, 1, 1)
CT_STAND_IN(layer_fast, layer_plain, 4, 0)
CT_STAND_IN(stateful_fast, stateful_plain, 1, 1)

#define CLAIM(name, ours, theirs)           \
    CT_TARGET(name) {                       \
        uint8_t x[9], a[9] = {0}, b[9] = {0}; \
        ct_secret(x, 9);                    \
        ours, theirs;                       \
        ct_equal(a, b, 9);                  \
    }
#define TWICE(f, y) f(y, x, 8, tables[1]), f(y, y, 4, tables[0])
CLAIM(both_sides, TWICE(layer_fast, a), TWICE(layer_plain, b))
CLAIM(one_side, a[0] = x[0] * x[0], b[0] = box_plain(x[0]))
CLAIM(null, layer_fast(NULL, x, 0, tables[0]), layer_fast(a, x, 8, tables[0]))
CLAIM(stateful, a[0] = stateful_fast(x[0]), b[0] = stateful_plain(0))
"""


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    targets = ["both_sides", "one_side", "null", "stateful"]
    bitcode = bitcode_of(tmp_path_factory.mktemp("c"), {"harness.c": PRELUDE + HARNESS}, targets)

    def plan(target, false=()):
        """Returns the plan and its script, if every lemma holds but those on `false`."""
        module, entry = bitcode.module, entry_point(target)
        samples = trace(bitcode.clang, module, entry, 9)
        made = Planner(module, entry, samples, lambda x, _: x.stand_in.fast not in false).plan()
        return made, write_script(module, Goal(target, 9, 1), made, "rme").text

    return plan


def named(command, script):
    return re.findall(rf'llvm_{command} m "(\w+)"', script)


def test_a_contract_has_the_sizes_counts_and_constants_of_its_calls(planned):
    plan, _ = planned("both_sides")
    assert [lemma.override.summary.shape for lemma in plan.lemmas] == [
        (
            Memory(8, 1, reads=False, writes=True, content=None),
            Memory(8, 1, reads=True, writes=False, content=None),
            Scalar(64, 8),
            Constant("tables", 8, 4),
        ),
        (Memory(4, 1, True, True, None), Alias(0), Scalar(64, 4), Constant("tables", 8, 0)),
    ]


def test_what_both_sides_apply_to_the_same_data_is_uninterpreted(planned):
    plan, script = planned("both_sides")
    assert [(each.specification, each.shape) for each in plan.opaque] == [
        ("box_plain", (Scalar(8, None),))
    ]
    assert named("unsafe_assume_spec", script) == ["layer_fast", "layer_fast"]
    assert "llvm_alloc_readonly (bytes 8)" not in script


def test_a_specification_on_one_side_is_replaced_by_its_stand_in(planned):
    plan, script = planned("one_side")
    assert plan.opaque == []
    assert named("compositional_extract", script) == ["box_fast"]
    assert named("unsafe_assume_spec", script) == ["box_plain"]


@pytest.mark.parametrize(
    ("target", "false"), [("both_sides", "layer_fast"), ("one_side", "box_fast")]
)
def test_nothing_is_assumed_of_a_stand_in_whose_lemma_fails(planned, target, false):
    plan, script = planned(target, [false])
    assert plan.opaque == []
    assert false not in script


@pytest.mark.parametrize("target", ["null", "stateful"])
def test_a_call_that_no_contract_describes_is_left_alone(planned, target):
    plan, _ = planned(target)
    assert plan.overrides == []
