"""The timing engine's reasoning, on made-up samples."""

import json

import numpy as np
import pytest

from ctaudit.engines.timing.engine import Classes, conclude
from ctaudit.engines.timing.paired import Pairs
from ctaudit.engines.timing.sequence import STAGES, investigate
from ctaudit.model.results import Kind, Verdict

KEYED = Classes(chosen_by_target=False, differing=["key"], alike=[])


class Machine:
    """Answers each request with noise, plus `shift(request)` ticks in the fixed class."""

    def __init__(self, shift=lambda request: 0, seconds_per_pair=1e-6):
        self.shift, self.seconds_per_pair = shift, seconds_per_pair
        self.requests, self.now = [], 0.0
        self.rng = np.random.default_rng(1)

    def sample(self, request):
        self.requests.append(request)
        cost = self.seconds_per_pair * (3 if request.purpose == "confirm" else 1)
        wanted = min(request.pairs, max(64, request.soft_seconds / cost))
        count = max(1, int(min(wanted, request.hard_seconds / cost)))
        self.now += count * cost
        fixed, random = self.rng.normal(1000, 10, (2, count)).round()
        return Pairs(fixed + self.shift(request), random)

    def check(self, classes=KEYED):
        return conclude(investigate(self.sample, 20, lambda: self.now), classes)

    def purposes(self):
        return [request.purpose for request in self.requests]


def only(*purposes, stage=STAGES[0]):
    return lambda request: 30 * (request.stage == stage and request.purpose in purposes)


def test_clean_states_the_smallest_shift_for_each_cache_mode():
    machine = Machine()
    check = machine.check()
    assert (check.verdict, check.detail) == (Verdict.CLEAN, None)
    assert [request.stage for request in machine.requests] == list(STAGES)
    figures = check.measurements
    assert set(figures["detectable_shifts"]) == {stage.cache for stage in STAGES}
    # About 6.3 standard errors of a mean of 4,000 differences: arbitrary secrets get no more.
    assert 1.2 < figures["detectable_shifts"]["warm"] < 1.9
    assert figures["detectable_shift"] == min(figures["detectable_shifts"].values())
    assert f"{figures['detectable_shifts']['warm']} ticks (warm)" in check.scope
    assert figures["pairs"] == sum(stage.pairs for stage in STAGES)
    assert len(json.dumps(figures, allow_nan=False)) < 3000


@pytest.mark.parametrize("stage", STAGES, ids=str)
def test_a_leak_in_any_one_stage_is_confirmed_with_twice_the_sample(stage):
    machine = Machine(only("search", "confirm", stage=stage))
    check = machine.check()
    (finding,) = check.findings
    assert (check.verdict, finding.kind, finding.secrets) == (Verdict.LEAK, Kind.TIMING, ["key"])
    assert f"ticks more, in cache mode {stage.cache}" in finding.detail
    assert machine.requests[-1].pairs == 2 * stage.pairs
    assert check.measurements["welch_t"] > 10


@pytest.mark.parametrize("stage", STAGES, ids=str)
def test_a_shift_above_the_stated_one_is_found_with_any_fixed_values(stage):
    ticks = 1.3 * Machine().check().measurements["detectable_shifts"][stage.cache]
    machine = Machine(lambda r: ticks * (r.stage == stage and r.purpose not in ("set-up", "copy")))
    assert machine.check().verdict is Verdict.LEAK


def test_the_third_confirmation_counts_with_either_sign():
    shifts = iter([30, 0, 0, -30])
    assert Machine(lambda request: next(shifts)).check().verdict is Verdict.LEAK


@pytest.mark.parametrize("purposes", [("search",), ("search", "repeat", "set-up")])
def test_an_alarm_from_chance_or_set_up_is_reported_and_is_no_leak(purposes):
    machine = Machine(only(*purposes))
    check = machine.check()
    assert check.verdict is Verdict.CLEAN
    assert "unconfirmed alarm" in check.detail
    assert check.measurements["unconfirmed_alarms"] == 1
    assert machine.purposes().count("confirm") == 3
    assert machine.purposes().count("search") == len(STAGES)


def test_an_alarm_that_repeats_without_explanation_is_not_clean():
    check = Machine(only("search", "repeat")).check()
    assert check.verdict is Verdict.UNKNOWN
    assert "an alarm repeats" in check.reason


@pytest.mark.parametrize(
    ("shifts", "verdict"),
    [
        ({"confirm": 1.5}, Verdict.LEAK),
        ({"confirm": 30, "set-up": 30}, Verdict.LEAK),
        ({"confirm": 1.5, "set-up": 30}, Verdict.CLEAN),
        ({"confirm": 1.5, "set-up": 30, "confirm deeply": 1.5}, Verdict.UNKNOWN),
    ],
)
def test_a_faint_confirmation_is_a_leak_only_if_set_up_is_innocent(shifts, verdict):
    ticks = {"search": 30, **shifts}
    machine = Machine(lambda request: ticks.get(request.purpose, 0) * (request.stage == STAGES[0]))
    assert machine.check().verdict is verdict


def with_clock(target, copy, more=lambda request: 0):
    """Shifts of the zero secrets in the warm stages, in ticks of a thousand."""
    ticks = {"set-up": 0, "copy": copy}
    return Machine(
        lambda r: more(r) + ticks.get(r.purpose, target) * (r.stage in (STAGES[0], *STAGES[-2:]))
    )


def test_a_shift_that_a_plain_copy_shows_too_is_neither_a_leak_nor_clean():
    machine = with_clock(target=-1.5, copy=-1.8)
    check = machine.check()
    assert (check.verdict, check.findings) == (Verdict.UNKNOWN, [])
    assert "plain copy" in check.reason
    assert machine.purposes().count("search") == len(STAGES)


@pytest.mark.parametrize(("target", "copy"), [(-1.5, 0), (-1.5, 1.8), (-1.5, -0.6), (-3, -30)])
def test_a_copy_explains_no_opposite_larger_or_gross_shift(target, copy):
    assert with_clock(target, copy).check().verdict is Verdict.LEAK


@pytest.mark.parametrize(
    ("copy", "verdict"), [(-1.8, Verdict.UNKNOWN), (0, Verdict.LEAK), (1.8, Verdict.LEAK)]
)
def test_the_copy_is_timed_when_a_busy_host_leaves_only_the_sign_test(copy, verdict):
    machine = with_clock(-1.5, copy)
    quiet = machine.sample

    def busy(request):
        pairs = quiet(request)
        # Bursts hit the classes in turn, so they cancel in the mean but drown the clipped score.
        bursts = np.resize([500 * (request.purpose != "copy"), *[0] * 9], len(pairs))
        return Pairs(pairs.fixed + bursts, pairs.random + np.roll(bursts, 1))

    machine.sample = busy
    check = machine.check()
    confirmed = [s["z"] for s in check.measurements["stages"] if s["purpose"] == "confirm"]
    assert any(z["sign"] < -5 and abs(z["clipped"]) < 3 for z in confirmed)
    assert "copy" in machine.purposes()
    assert check.verdict is verdict


def test_the_clock_hides_no_leak_of_another_stage():
    machine = with_clock(-1.5, -1.8, only("search", "confirm", stage=STAGES[4]))
    assert machine.check().verdict is Verdict.LEAK


def test_a_later_stage_can_settle_such_an_alarm():
    early, late = only("search", "repeat"), only("search", "confirm", stage=STAGES[1])
    assert Machine(lambda request: early(request) + late(request)).check().verdict is Verdict.LEAK


def test_a_slow_target_gets_fewer_stages_and_says_so():
    machine = Machine(seconds_per_pair=0.2)
    check = machine.check()
    assert check.verdict is Verdict.CLEAN
    assert check.scope.startswith("64 pairs")
    assert "too slow for the later stages" in check.scope
    assert "flush" not in check.scope
    assert machine.now <= 20


def test_too_few_pairs_give_unknown():
    check = Machine(seconds_per_pair=1).check()
    assert check.verdict is Verdict.UNKNOWN
    assert "too few pairs" in check.reason


def test_an_alarm_that_there_is_no_time_to_confirm_gives_unknown():
    check = Machine(lambda request: 100, seconds_per_pair=0.3).check()
    assert check.verdict is Verdict.UNKNOWN
    assert "too slow to confirm" in check.reason


def test_a_secret_that_never_varies_forbids_clean_but_not_leak():
    classes = Classes(chosen_by_target=False, differing=["nonce"], alike=["key"])
    check = Machine().check(classes)
    assert check.verdict is Verdict.UNKNOWN
    assert "`key`" in check.reason
    assert Machine(lambda request: 30).check(classes).verdict is Verdict.LEAK
