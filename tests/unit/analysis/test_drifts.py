"""Slow creep, what stands of a regression, and long series, on made-up values."""

import math
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchyard.analysis.ancestry import busiest_line
from benchyard.analysis.changes.detecting import find_changes
from benchyard.analysis.changes.moves import find_moves
from benchyard.analysis.changes.planning import narrowing
from benchyard.analysis.changes.since import differences
from benchyard.model.config import Config, Rule
from support.branch import creep, step
from support.simulation import timeline_of

EXACT = Config(rules=(Rule("*", exact=True),))
USUAL = Config()


@pytest.fixture(params=range(3))
def dice(request):
    return random.Random(request.param)


def measured(dice, level, places, noise=0.03, setups=None):
    runs = [(n, {"a": level(n) * dice.lognormvariate(0, noise)}) for n in places]
    return timeline_of(runs, max(places) + 1, setups)


def found(dice, level, count, noise=0.03, config=USUAL):
    return find_changes(measured(dice, level, range(count), noise), config).changes


def standing(changes):
    return [change.shifts[0].standing for change in changes if change.is_regression]


@pytest.mark.parametrize(("start", "count"), [(40, 160), (40, 121), (0, 81)])
@pytest.mark.parametrize("noise", [0.03, 0.003, 0])
def test_a_creep_is_one_change_with_its_whole_size(dice, start, count, noise):
    (change,) = found(dice, creep(start, 80, 0.005), count, noise)
    assert change.is_gradual and change.is_regression and not narrowing(change, {}, 1)
    assert (change.good, change.bad) == pytest.approx((start, start + 80), abs=10)
    assert change.shifts[0].change == pytest.approx(0.49, abs=0.06)


def test_a_creep_is_found_where_only_some_commits_are_measured(dice):
    timeline = measured(dice, creep(200, 400, 0.001), range(0, 800, 10), noise=0.01)
    (change,), doubts = find_changes(timeline, Config())
    assert change.is_gradual and not doubts


def test_a_rate_that_sinks_is_a_creep(dice):
    timeline = measured(dice, creep(40, 80, -0.005), range(160))
    (column,) = timeline.columns
    rate = replace(column, latest=replace(column.latest, better="higher"))
    changes = find_changes(replace(timeline, columns=[rate]), Config()).changes
    assert standing(changes) == pytest.approx([-0.33], abs=0.03)


@pytest.mark.parametrize(("noise", "config"), [(0.0005, USUAL), (0, EXACT)])
def test_steps_below_the_threshold_add_up(dice, noise, config):
    (change,) = found(dice, lambda n: 1.02 ** min(n // 30, 6), 240, noise, config)
    assert change.is_gradual and (change.good, change.bad) == pytest.approx((29, 180), abs=15)
    assert change.shifts[0].change == pytest.approx(0.126, abs=0.015)


@pytest.mark.parametrize(("noise", "config"), [(0.01, USUAL), (0, EXACT)])
def test_a_step_within_a_creep_keeps_its_commit_and_its_own_size(dice, noise, config):
    changes = found(dice, lambda n: creep(40, 80, 0.005)(n) * step(80, 1.3)(n), 160, noise, config)
    assert [change.is_gradual for change in changes] == [False, True]
    assert changes[0].bad == 80
    assert standing(changes) == pytest.approx([0.3, 0.49], abs=0.04)


def test_a_step_behind_unmeasured_commits_is_no_creep(dice):
    timeline = measured(dice, step(150, 1.5), [*range(50), *range(250, 300)])
    (change,) = find_changes(timeline, Config()).changes
    assert not change.is_gradual and narrowing(change, {}, 1)


def levels(*factors):
    """A level for each forty commits."""
    return lambda number: factors[number // 40]


@pytest.mark.parametrize(
    ("factors", "left"),
    [
        ((1, 2, 1.3), [0.3]),
        ((1, 10, 1.3), [0.3]),
        ((1, 2, 1), []),
        ((1, 2, 1, 1.5), [0.5]),
        ((1, 1.2, 1.8), [0.2, 0.5]),
        ((1, 1.5, 3, 1.2), [0.2]),
        ((1, 2, 1.2, 1.8), [0.2, 0.5]),
    ],
)
def test_each_slowdown_keeps_the_part_that_stands(dice, factors, left):
    changes = found(dice, levels(*factors), 40 * len(factors), noise=0.005)
    assert standing(changes) == pytest.approx(left, abs=0.015)


@pytest.mark.parametrize(("today", "left"), [(1.05, []), (1.5, [0.5])])
def test_after_a_brief_dip_only_a_small_rest_is_put_down_to_luck(today, left):
    values = [2] * 60 + [1] * 4 + [1.8] * 30 + [today] * 30
    changes = found(random.Random(0), values.__getitem__, len(values), noise=0.002)
    assert standing(changes) == pytest.approx(left, abs=0.02)


@pytest.mark.parametrize("noise", [0.003, 0.01, 0.03])
@pytest.mark.parametrize(
    ("other", "left"),
    [
        (step(120, 1.5), [0.49, 0.5]),
        (step(120, 1 / 1.49), []),
        (lambda n: 2 if 70 <= n < 78 else 1, [0.49]),
        (lambda n: 2 if 15 <= n < 80 else 1, [0.22, 0.22]),
    ],
    ids=["a step follows", "it is mended", "a step is reverted", "an older step is"],
)
def test_steps_beside_a_creep_are_found_and_accounted_for(dice, noise, other, left):
    changes = found(dice, lambda n: creep(40, 80, 0.005)(n) * other(n), 128, noise)
    assert math.prod(1 + size for size in standing(changes)) == pytest.approx(
        math.prod(1 + size for size in left), rel=0.02 + 2 * noise
    )
    assert len(standing(changes)) == len(left)


def test_a_creep_that_is_far_from_even_has_its_whole_size(dice):
    changes = found(dice, lambda n: 1 + max(n - 30, 0) / 30, 160, noise=0.003)
    assert standing(changes) == pytest.approx([4.3], abs=0.2)


def test_a_creep_that_is_too_slow_for_a_window_is_found():
    changes = found(random.Random(0), creep(0, 5000, 0.0001), 5000)
    assert standing(changes) == pytest.approx([0.65], abs=0.04)


def test_an_old_zero_hides_no_later_step(dice):
    values = [1000] * 10 + [0] + [1000] * 10 + [10] * 50 + [20] * 30
    assert standing(found(dice, values.__getitem__, len(values), 0.01)) == pytest.approx(
        [1], abs=0.03
    )


def test_a_creep_wins_back_a_step_and_a_step_a_creep(dice):
    changes = found(dice, lambda n: step(30, 2)(n) / creep(60, 80, 0.005)(n), 180, noise=0.005)
    assert standing(changes) == pytest.approx([2 / 1.49 - 1], abs=0.02)
    assert standing(found(dice, lambda n: creep(30, 80, 0.005)(n) if n < 130 else 1, 160)) == []


def test_what_is_mended_on_new_hardware_has_recovered(dice):
    timeline = measured(dice, levels(1, 2, 3, 1.5), range(160), 0.01, ["old"] * 80 + ["new"] * 80)
    states = [change.state for change in find_changes(timeline, Config()).changes]
    assert states == ["recovered", "setup", "improved"]


def test_mixed_runners_do_not_change_the_size(dice):
    setups = ["x", "y"] * 20 + ["y"] * 30 + ["x", "y"] * 10
    speed = {"x": 1, "y": 1.5}
    timeline = measured(
        dice, lambda n: speed[setups[n]] * step(40, 1.1)(n), range(90), 0.005, setups
    )
    assert standing(find_changes(timeline, Config()).changes) == pytest.approx([0.1], abs=0.01)


@pytest.mark.parametrize(
    ("is_measured", "state"),
    [
        (lambda n: n < 197, "regressed"),
        (lambda n: n < 190, "gone"),
        (lambda n: n % 12 == 0, "regressed"),  # only now and then, and 7 commits ago
    ],
)
def test_a_benchmark_is_gone_when_it_misses_more_than_it_used_to(is_measured, state):
    runs = [(n, {"a": step(90, 2)(n) if is_measured(n) else math.nan}) for n in range(200)]
    (change,) = find_changes(timeline_of(runs, 200), Config()).changes
    assert change.state == state


@pytest.mark.parametrize("at", [851, 950, 999, 1000, 1001, 1050, 1149])
def test_a_step_near_the_border_of_two_windows_is_found_once(at):
    changes = found(random.Random(at), step(at, 1.5), 1400, noise=0.005)
    assert [change.bad for change in changes] == [at]


@pytest.mark.parametrize(("start", "length"), [(800, 80), (960, 80), (1100, 80), (500, 2000)])
def test_a_creep_across_windows_is_one(start, length):
    (change,) = found(random.Random(start), creep(start, length, 0.4 / length), 2800, noise=0.01)
    assert (change.good, change.bad) == pytest.approx((start, start + length), abs=length / 10)
    assert change.shifts[0].change == pytest.approx(0.49, abs=0.02)


def test_a_memo_changes_no_answer_and_spares_all_but_the_newest_window():
    dice = random.Random(1)
    setups = [dice.choice("xxy") for _ in range(3501)]

    def level(number):
        return (
            {"x": 1, "y": 1.4}[setups[number]]
            * step(700, 1.2)(number)
            * creep(1960, 80, 0.005)(number)
        )

    def history(count):
        return measured(random.Random(2), level, range(count), setups=setups[:count])

    memo = {}
    find_changes(history(3500), Config(), memo)
    windows = len(memo)
    longer = history(3501)
    assert find_changes(longer, Config(), memo) == find_changes(longer, Config())
    assert windows == 5 and len(memo) <= windows + 3
    wide = Config(threshold=0.6)
    assert find_changes(longer, wide, memo) == find_changes(longer, wide)


numbers = st.sampled_from([0.0, 1.0, 2.0]) | st.floats(-200, 200)
ramps = st.lists(st.tuples(numbers, numbers, st.integers(1, 30), st.integers(0, 2)), max_size=8)


def points_of(stretches):
    """Values on straight lines, and the places of their commits, which may repeat."""
    values, places = [], [0]
    for level, slope, count, gap in stretches:
        values += [level + slope * number for number in range(count)]
        places += [places[-1] + gap * (number + 1) for number in range(count)]
    return values, places[1:]


@given(ramps)
def test_drifts_of_any_series_lie_inside_it(stretches):
    values, places = points_of(stretches)
    for drift in find_moves(values, places, 0.03).drifts:
        assert 0 <= drift.start < drift.end < len(values) and abs(drift.size) > 0.03


@given(ramps.filter(bool), st.sampled_from([USUAL, EXACT]), st.integers(0, 100), st.booleans())
def test_any_runs_give_findings_and_intervals_that_make_sense(stretches, config, base, is_mixed):
    values, places = points_of(stretches)
    runs = [(place, {"a": value}) for place, value in zip(places, values, strict=True)]
    setups = ["xy"[is_mixed and place % 7 < 3] for place in places]
    timeline = timeline_of(runs, places[-1] + 1, setups)
    changes = find_changes(timeline, config).changes
    for shift in (shift for change in changes for shift in change.shifts):
        assert 0 <= shift.today.size <= max(shift.size, 0) and math.isfinite(shift.today.now)
    if base < places[-1]:
        (rows,) = differences(timeline, changes, config, [base], places[-1])
        assert all(row.low is None or row.low <= row.high for row in rows)


@pytest.mark.parametrize(
    ("measured_commits", "line"),
    [("", "MLA"), ("B", "MFEDCBA"), ("LBCDEF", "MFEDCBA"), ("LBCDE", "MLA"), ("MA", "MLA")],
)
def test_the_line_follows_another_side_only_if_that_has_many_more_runs(measured_commits, line):
    parents = {"M": "LF", "L": "A", "A": "", **dict(zip("FEDCB", "EDCBA", strict=True))}
    assert "".join(busiest_line("MLA", parents, set(measured_commits))) == line


def test_a_side_that_leads_out_of_sight_is_not_followed():
    assert "".join(busiest_line("MLA", {"M": "LC", "C": "B"}, {"C"})) == "MLA"
