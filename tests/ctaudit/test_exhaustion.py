"""Answers by exhaustion, and the conditions for a division's fault, against plain numbers."""

import itertools
import random

import pytest

from ctaudit.ir.models import Model
from ctaudit.ir.primitives import signed
from ctaudit.ir.words import constant, ite, public_like, select, variable
from ctaudit.isa.x86.scalar import signed_overflow, unsigned_overflow
from ctaudit.solve.exhaustion import Exhaustion

STEPS = (
    *(lambda a, b: a & b, lambda a, b: a | b, lambda a, b: a ^ b, lambda a, b: a + b),
    *(lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a << b, lambda a, b: a >> b),
    *(lambda a, b: a // b, lambda a, b: a % b, lambda a, b: a.sar(b)),
    lambda a, b: ite(a.less(b), a, b),
    lambda a, b: a.bits(1, 5).sext(a.width),
    lambda a, b: a.replaced(3, b.bits(0, 4)),
)


@pytest.mark.parametrize("width", [8, 64])
def test_exhaustion_finds_exactly_the_possible_values(width):
    rng, exhaustion, answers = random.Random(width), Exhaustion(), set()
    x = variable("x", 4, True)
    y = public_like((variable("z", 8, True) % 5 + 1) << 1, "y")
    ys = [v for v in range(y.low, y.high + 1) if v & ~y.unknown == y.value]
    for _ in range(60):
        pool = [x.zext(width), y.zext(width), constant(rng.getrandbits(width), width)]
        for _ in range(6):
            pool.append(rng.choice(STEPS)(*rng.sample(pool, 2)))
        table = [constant(rng.randrange(100), width) for _ in range(19)] + pool[-1:]
        word = select(x.zext(8) + y, table) ^ pool[-2]
        values = {Model({"x": a, "y": b}).value(word) for a in range(16) for b in ys}
        for wanted in (*sorted(values)[:3], *range(20)):
            found = exhaustion.solutions([word.eq(wanted)])
            if found is not None:
                assert bool(found) == (wanted in values)
                assert all(Model(values).value(word) == wanted for values in found)
                answers.add(bool(found))
    assert answers == {False, True}


def test_exhaustion_finds_two_runs_exactly_when_they_exist():
    rng, exhaustion, answers = random.Random(5), Exhaustion(), set()
    secret, public = variable("s", 64, True).bits(9, 3), variable("p", 3, False)
    for _ in range(200):
        pool = [secret.zext(8), public.zext(8), constant(rng.getrandbits(8), 8)]
        for _ in range(4):
            pool.append(rng.choice(STEPS)(*rng.sample(pool, 2)))
        word, condition = pool[-1] * pool[1] >> rng.randrange(8), pool[-2].less(pool[-3])
        found = exhaustion.solutions([condition], word)
        if found is None:
            continue
        runs = [[Model({"s": s << 9, "p": p}) for s in range(8)] for p in range(8)]
        seen = [{run.value(word) for run in row if run.value(condition)} for row in runs]
        assert bool(found) == any(len(values) > 1 for values in seen)
        if found:
            assert len({Model(run).value(word) for run in found}) == 2
            assert all(Model(run).value(condition) for run in found)
            assert found[0].get("p") == found[1].get("p")
        answers.add(bool(found))
    assert answers == {False, True}


def test_a_division_faults_when_its_quotient_does_not_fit():
    for a, b in itertools.product(range(256), range(16)):
        pair = constant(a, 8), constant(b, 4)
        assert unsigned_overflow(*pair).value == (b == 0 or a // b > 15)
        assert signed_overflow(*pair).value == (
            b == 0 or not -8 <= int(signed(a, 8) / signed(b, 4)) <= 7
        )
