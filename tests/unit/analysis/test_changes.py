"""Change points and the search for their commits, on made-up series."""

import json
import math
import random
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchyard.analysis.changes.detecting import find_changes
from benchyard.analysis.changes.moves import find_moves
from benchyard.analysis.changes.planning import Holding, narrowing
from benchyard.model.config import Config
from support.cli import benchyard
from support.data import sha
from support.programs import shared
from support.simulation import History, timeline_of


@pytest.mark.parametrize(("noise", "least"), [((), 0.86), (("--noise", "real-noise.jsonl"), 0.82)])
def test_the_yardstick(tmp_path, noise, least):
    def script(*arguments):
        return subprocess.check_output([sys.executable, "-B", *arguments], cwd=shared("yardstick"))

    script("make.py", tmp_path / "truth", "--seed", "5", "--series", "384", *noise)
    (tmp_path / "found").write_text(benchyard("detect", "--series", "truth", "--json").out)
    score = json.loads(script("score.py", tmp_path / "truth", tmp_path / "found"))
    assert score["f1"] >= least and score["false_alarms_per_1000"] <= 0.5


numbers = st.sampled_from([0.0, 1.0, 2.0]) | st.floats(-200, 200)


@given(st.lists(st.tuples(numbers, st.integers(1, 9)), max_size=25))
def test_steps_of_any_series_are_in_order_and_inside_it(stretches):
    values = [value for value, count in stretches for _ in range(count)]
    cuts = [step.index for step in find_moves(values, range(len(values)), 0).steps]
    assert cuts == sorted(set(cuts)) and all(0 < cut < len(values) for cut in cuts)


@given(
    st.lists(
        st.tuples(st.integers(0, 30), numbers, numbers, st.sampled_from("aab")),
        min_size=1,
        max_size=60,
    )
)
def test_any_runs_give_ranges_and_work_that_make_sense(rows):
    runs = [(place, {"a": a + 50 * (place > 15), "b": b or math.nan}) for place, a, b, _ in rows]
    timeline = timeline_of(runs, 31, [row[3] for row in rows])
    for change in find_changes(timeline, Config())[0]:
        assert change.good < change.bad or change.setups
        asked = [item.commit for item in narrowing(change, {}, 3)]
        assert len(set(asked)) == len(asked) <= 3 * (not change.culprit)


def measure(dice, places, factor, names="a"):
    return [(n, {name: factor(n, name) * dice.gauss(1, 0.01) for name in names}) for n in places]


def found(runs, setups=None):
    return find_changes(timeline_of(runs, 300, setups), Config())[0]


@pytest.fixture(params=range(3))
def dice(request):
    return random.Random(request.param)


def test_series_that_moved_together_are_one_finding(dice):
    steps = {"a": (105, 1.2), "b": (105, 1.1), "c": (105, 0.8), "d": (205, 1.2), "e": (105, 1.015)}
    runs = measure(
        dice, range(0, 300, 10), lambda n, name: steps[name][1] ** (n >= steps[name][0]), steps
    )
    assert [(c.direction, c.good, c.bad, {s.item.name for s in c.shifts}) for c in found(runs)] == [
        ("improved", 100, 110, {"c"}),
        ("regressed", 100, 110, {"a", "b"}),
        ("regressed", 200, 210, {"d"}),
    ]


def test_a_staircase_is_no_noise(dice):
    stairs = (35, 65, 95, 125, 155)
    runs = measure(dice, range(0, 200, 10), lambda n, _: 1.2 ** sum(n >= at for at in stairs))
    assert [(c.good, c.bad) for c in found(runs)] == [(at - 5, at + 5) for at in stairs]


def test_a_commit_without_the_benchmark_is_not_asked_for_again(dice):
    runs = [*measure(dice, range(0, 300, 10), lambda n, _: 1.2 ** (n >= 95)), (95, {"b": 1})]
    (item,) = narrowing(found(runs)[0], {sha(95): Holding(1)}, 1)
    assert item.commit in (sha(94), sha(96))


def test_a_new_driver_is_not_a_commits_fault(dice):
    runs = measure(dice, range(0, 300, 10), lambda n, _: 1.2 ** (n >= 150))
    (change,) = found(runs, ["old"] * 15 + ["new"] * 15)
    assert (change.setups, change.is_regression, narrowing(change, {}, 1)) == (
        ("old", "new"),
        False,
        [],
    )


def test_mixed_runners_hide_no_change_and_make_none(dice):
    setups = [dice.choice("xxyz") for _ in range(100)]
    speeds = {"x": 1, "y": 1.4, "z": 0.7}
    runs = measure(dice, range(100), lambda n, _: speeds[setups[n]] * 1.1 ** (n >= 60))
    (change,) = found(runs, setups)
    assert change.setups is None and change.location.likeliest[0] == 60


def test_an_old_regression_is_narrowed_on_todays_driver(dice):
    def factor(number, driver):
        return 1.1 ** (number >= 73) * (1.25 if driver == "new" else 1)

    setups = ["old"] * 20 + ["new"] * 10
    runs = measure(dice, range(0, 300, 10), lambda n, _: factor(n, setups[n // 10]))
    numbers = {sha(number): number for number in range(300)}
    for _ in range(20):
        (change,) = (each for each in found(runs, setups) if each.is_regression)
        held = {sha(n): Holding(count) for n, count in Counter(n for n, _ in runs).items()}
        places = [numbers[item.commit] for item in narrowing(change, held, 1)]
        runs += measure(dice, places, lambda n, _: factor(n, "new"))
        setups += ["new"] * len(places)
    assert change.culprit == sha(73) and len(runs) < 45


def test_the_loop_names_the_commit():
    games = [History(seed).play() for seed in range(100)]
    endings = Counter(ending for ending, _ in games)
    assert endings["right"] >= 95 and endings["wrong"] <= 2
    assert sum(runs for _, runs in games) <= 30 * 100


def test_the_loop_ends_behind_broken_commits_and_on_noise_alone():
    endings = Counter(History(seed, broken=0.3, hides=True).play()[0] for seed in range(30))
    assert endings["behind a broken commit"] > 5 and not endings["wrong"]
    assert {History(seed, size=0, samples=1).play()[0] for seed in range(30)} == {"missed"}
