"""Histories that are easy to judge wrongly, through the store and `compare`."""

import json
from itertools import count
from pathlib import Path

import pytest

from benchyard.model import runfile
from benchyard.model.measurement import Measurement
from benchyard.model.run import Hardware
from benchyard.store.folder import FolderBackend
from benchyard.store.runs import Store
from support.cli import benchyard
from support.data import Suite, make_run, measurements, write_results

CAUGHT = ("regressed", "inconclusive")


class History:
    def __init__(self):
        self.store, self.numbers, self.newest = Store(FolderBackend(Path("store"))), count(), None

    def run(self, values, cpu, **fields):
        rows = measurements(values) if isinstance(values, dict) else tuple(values)
        return make_run(next(self.numbers), measurements=rows, hardware=Hardware(cpu), **fields)

    def add(self, values, cpu="A"):
        self.store.add(run := self.run(values, cpu))
        self.newest = run.commit

    def judge(self, values, cpu="A", flags=("--json",)):
        Path("head").write_bytes(runfile.encode(self.run(values, cpu)))
        where = ("--store", "store", "--base", self.newest)
        return benchyard("compare", "head", *where, *flags, code=None)


@pytest.fixture
def history():
    return History()


@pytest.fixture(params=range(3))
def suite(request):
    return Suite(count=20, seed=request.param)


def counted(name, unit, value):
    return Measurement.of(name, unit, unit, "lower", [value])


def test_undoing_part_of_a_recent_gain(history, suite):
    for gain in [1] * 20 + [0.1] * 2:
        history.add(suite.measure(b1=gain))
    assert history.judge(suite.measure(b1=0.3)).verdicts["b1"] in CAUGHT
    assert history.judge(suite.measure(b1=0.1)).verdicts["b1"] not in CAUGHT


def test_undoing_what_only_another_cpu_has_seen(history, suite):
    for _ in range(10):
        history.add(suite.measure(), "A")
        history.add(suite.measure(runner=1.3), "B")
    for _ in range(3):
        history.add({**suite.measure(runner=1.3, b1=0.2), "added": 1.3}, "B")
    verdicts = history.judge({**suite.measure(), "added": 5}, "A").verdicts
    assert verdicts["b1"] in CAUGHT and verdicts["added"] in CAUGHT
    assert "regressed" not in history.judge({**suite.measure(b1=0.2), "added": 1}).verdicts.values()


@pytest.mark.parametrize(
    ("unit", "past", "head"), [("B/op", [4096] * 10 + [0] * 2, 112), ("allocs/op", [7] * 6, 8)]
)
def test_exact_numbers_need_one_run(history, unit, past, head):
    for value in past:
        history.add([counted("a", unit, value)])
    assert history.judge([counted("a", unit, head)]).verdicts == {"a": "regressed"}
    assert history.judge([counted("a", unit, past[-1])]).verdicts == {"a": "unchanged"}


def test_a_gain_in_most_benchmarks_is_not_taken_for_a_fast_runner(history, suite):
    for _ in range(30):
        history.add(suite.measure(suite.random.lognormvariate(0, 0.06)))
    gains = {f"b{number}": 0.5 for number in range(14)}
    assert "regressed" not in history.judge(suite.measure(1.05, **gains)).verdicts.values()


def test_a_slow_runner_is_not_red_for_what_the_newest_base_runs_show_too(history, suite):
    for factor in [1] * 10 + [2.5]:
        history.add(suite.measure(b1=factor))
    assert history.judge(suite.measure(2.5)).verdicts["b1"] != "regressed"


def test_a_commit_that_is_recorded_file_by_file(repo):
    suite = Suite(count=9)
    for _ in range(6):
        repo.commit()
        for name, value in suite.measure().items():
            benchyard("record", write_results({name: value}))
    repo.commit()
    result = benchyard("compare", write_results(suite.measure(b1=10)), "--json", code=1)
    assert [name for name, said in result.verdicts.items() if said != "unchanged"] == ["b1"]


def test_a_benchmark_that_lost_one_metric(history):
    rows = [*measurements({"a": 1, "b": 1}), counted("a", "B", 64), counted("b", "B", 64)]
    for _ in range(6):
        history.add(rows)
    missing = [line for line in history.judge(rows[1:]).lines if line["verdict"] == "missing"]
    assert [(line["name"], line["metric"]) for line in missing] == [("a", "time")]
    assert "1 missing" in history.judge(rows[1:], flags=()).out


def test_one_run_is_red_if_it_beats_every_spike(history, suite):
    for _ in range(40):
        history.add(suite.measure())
    assert history.judge(suite.measure(b1=1.15)).verdicts["b1"] == "regressed"


def test_one_run_is_only_a_suspect_if_the_suite_has_had_such_spikes(history, suite):
    for number in range(40):
        history.add(suite.measure(b7=1.5 if number == 20 else 1))
    assert history.judge(suite.measure(b1=1.15)).verdicts["b1"] == "inconclusive"


def test_a_slowdown_that_may_be_mains_says_so_and_turns_settle_it(team):
    team.project.push(team.times(b1=3))
    event = team.project.propose()
    lead = team.job(event, code=1).summary.partition("|")[0]
    assert "or in commits of the base branch that were not measured" in lead
    assert team.job(event, command="cat times").outputs["verdict"] == "unchanged"


def test_only_an_interval_below_the_threshold_clears(history):
    noises = {"quiet": Suite(1, 0.002), "noisy": Suite(1, 0.08)}
    for _ in range(30):
        history.add({name: suite.measure()["b0"] for name, suite in noises.items()})
    quiet, noisy = history.judge({"quiet": 1, "noisy": 1}).lines
    assert quiet["low"] < 0 < quiet["high"] < 0.03 < 0.1 < noisy["high"]
    assert [(line["verdict"], line["cleared"]) for line in (quiet, noisy)] == [
        ("unchanged", True),
        ("unchanged", False),
    ]
    shown = " ".join(history.judge({"quiet": 1, "noisy": 1}, flags=()).out.split())
    assert "1 cleared to 3%; in 1, up to" in shown and "% could hide" in shown


def test_series_have_intervals_too():
    suite = Suite(1, 0.05)
    base = [[suite.measure()["b0"]] for _ in range(40)]
    Path("series").write_text(json.dumps({"id": "a", "better": "lower", "base": base, "head": [1]}))
    line = benchyard("compare", "--series", "series", "--json").json
    assert line["low"] < -0.05 and line["high"] > 0.05 and not line["cleared"]


@pytest.fixture
def noisy(team):
    """b1 varies by a tenth on main, and the others by next to nothing."""
    team.suite.noise = 0.001
    for number in range(40):
        team.merge(b1=1.1 if number % 2 else 0.9)
    team.project.repo.write(team.times())
    team.merge()
    return team


@pytest.mark.parametrize(
    ("settle", "verdict"),
    [("true", "regressed"), ("suspects", "unchanged"), ("false", "unchanged")],
)
def test_what_history_cannot_clear_is_run_in_turns(noisy, settle, verdict):
    step = noisy.check({"b1": 1.08}, command="cat times", settle=settle, code=None)
    assert step.outputs["verdict"] == verdict
    assert ("could hide" in step.summary) == (verdict == "unchanged")
    if verdict == "unchanged":
        assert "::warning" not in step.out and noisy.project.github.comments == []


def test_tables_fit_80_columns(history, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    name = "tests/test_benchmarks.py::test_structure_nested_collections[Converter-strategy-dict]"
    suite = Suite(3)
    for _ in range(10):
        history.add({f"{name}{key}": value for key, value in suite.measure().items()})
    head = {f"{name}{key}": value for key, value in suite.measure(b1=3).items()}
    shown = history.judge(head, flags=()).out
    rows = [line for line in shown.splitlines() if not line.startswith(name)]
    assert max(map(len, rows)) <= 80 and f"{name}b1" in shown.splitlines()
    assert any(row.split()[:1] == ["regressed"] and "% to +" in row for row in rows)
