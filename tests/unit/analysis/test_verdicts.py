"""The analysis alone, on made-up noise."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchyard.analysis.stats import t_tail
from benchyard.analysis.verdict.baseline import WINDOW, choose_baseline
from benchyard.analysis.verdict.judge import judge_files, judge_run, values_of
from benchyard.analysis.verdict.paired import PairedRounds
from benchyard.analysis.verdict.report import Report
from benchyard.model.config import Config
from benchyard.model.measurement import Measurement
from benchyard.model.run import Hardware, Round
from benchyard.render import markdown, terminal
from benchyard.store.keys import key_of, parse_key
from support.data import Suite, make_run, measurements


def run_of(values, better="lower", **fields):
    return make_run(measurements=measurements(values, better), **fields)


def judge(past, head, rerun=None, better="lower", **fields):
    return judge_run(
        run_of(head, better, **fields),
        Config(),
        [values_of(run_of(values)) for values in past],
        rerun=rerun and values_of(run_of(rerun)),
    )


def news(findings):
    return {item.name: item.verdict for item in findings if item.verdict != "unchanged"}


@pytest.fixture(params=range(5))
def suite(request):
    return Suite(seed=request.param)


@pytest.fixture
def past(suite):
    return [suite.measure() for _ in range(30)]


def test_one_run_is_red_only_beyond_the_suites_spikes(suite, past):
    past[10]["b5"] *= 1.3
    assert news(judge(past, suite.measure(b1=2, b2=1.1, b3=0.5))) == {
        "b1": "regressed",
        "b2": "inconclusive",
        "b3": "improved",
    }


def test_a_second_job_confirms_or_clears_a_suspect(suite, past):
    head = suite.measure(b1=1.1, b2=1.1)
    assert news(judge(past, head, suite.measure(b1=1.1))) == {"b1": "regressed"}


def test_direction_belongs_to_the_metric(suite, past):
    found = judge(past, suite.measure(b1=2, b2=0.5), better="higher")
    assert news(found) == {"b1": "improved", "b2": "regressed"}


def test_a_runner_that_is_slow_all_over_is_not_red(suite, past):
    found = judge(past, suite.measure(runner=1.4))
    assert set(news(found).values()) == {"inconclusive"}
    assert "slow runner" in found[0].reason
    assert news(judge(past, suite.measure(runner=1.4), suite.measure())) == {}


def test_a_slow_runner_hides_no_regression(suite, past):
    found = judge(past, suite.measure(runner=1.4, b1=6, b2=2))
    red = {item.name for item in found if item.verdict == "regressed"}
    assert {"b1"} <= red <= {"b1", "b2"} and found[2].reason.startswith(("beyond", "further"))


def test_a_change_that_slows_everything_is_not_taken_for_the_runner(suite, past):
    twice = judge(past, suite.measure(runner=1.2), suite.measure(runner=1.2))
    assert {item.verdict for item in twice} == {"regressed"}
    assert {item.verdict for item in judge(past, suite.measure(runner=3))} == {"regressed"}


@pytest.mark.parametrize("runs_since", [1, 2, 3, 10])
def test_what_main_has_merged_is_not_the_heads_fault(suite, past, runs_since):
    past += [suite.measure(b1=2) for _ in range(runs_since)]
    assert news(judge(past, suite.measure(b1=2), suite.measure(b1=2))) == {}
    assert news(judge(past, suite.measure(b1=5))) == {"b1": "regressed"}


def test_a_level_shift_resets_the_baseline(suite, past):
    past += [suite.measure(b1=0.5) for _ in range(4)]
    found = judge(past, suite.measure())
    assert news(found) == {"b1": "regressed"}
    assert found[1].change == pytest.approx(1, abs=0.1)


def test_undoing_the_newest_base_runs_gain_is_a_suspect(suite, past):
    assert news(judge([*past, suite.measure(b1=0.5)], suite.measure())) == {"b1": "inconclusive"}


def test_an_enormous_change_is_red_on_a_short_noisy_history():
    past = [{"a": value} for value in (1.0, 1.5, 0.9, 1.6, 1.1, 1.0, 1.7, 1.2)]
    assert news(judge(past, {"a": 40})) == {"a": "regressed"}
    assert news(judge(past, {"a": 1.8})) == {}


def test_exact_counts_and_zeros():
    past = [{"size": 10_000, "tiny": 10_000, "allocations": 0, "none": 0}] * 6
    head = {"size": 10_500, "tiny": 10_100, "allocations": 3, "none": 0}
    assert news(judge(past, head)) == {"size": "regressed", "allocations": "regressed"}


def test_too_little_history_says_how_much_is_missing():
    (found,) = judge([{"a": 1}] * 2, {"a": 1})
    assert (found.verdict, found.reason) == (
        "inconclusive",
        "too little history: 3 more runs needed",
    )


def test_new_and_vanished_benchmarks():
    assert news(judge([{"a": 1, "b": 1}] * 6, {"a": 1, "c": 1})) == {"b": "missing", "c": "new"}


def test_a_disturbed_run_cannot_be_red(suite, past):
    found = news(judge(past, suite.measure(b1=9), outcome="disturbed"))
    assert found == {f"b{number}": "inconclusive" for number in range(suite.count)}


def test_false_alarms_are_held_per_pull_request():
    reds = 0
    for seed in range(40):
        suite = Suite(count=100, noise=0.03, seed=seed)
        *past, head, rerun = (
            suite.measure(suite.random.lognormvariate(0, 0.05)) for _ in range(42)
        )
        reds += "regressed" in news(judge(past, head, rerun)).values()
    assert reds <= 4


def test_paired_rounds_see_through_drift_and_a_disturbed_round(suite):
    rounds = []
    for number in range(10):
        drift, disturbance = 1 + number / 10, 3 if number == 4 else 1
        base, head = suite.measure(drift), suite.measure(drift * disturbance, b1=1.1)
        rounds.append(Round(measurements(base), measurements(head)))
    assert news(judge([], head, rounds=tuple(rounds))) == {"b1": "regressed"}


def test_paired_rounds_clear_what_history_suspects(suite, past):
    slow = [measurements(suite.measure(b1=2)) for _ in range(20)]
    rounds = tuple(map(Round, slow[:10], slow[10:]))
    assert news(judge(past, suite.measure(b1=2), rounds=rounds)) == {}


@pytest.mark.parametrize(
    ("head", "verdict"),
    [
        ([100, 101, 102], "unchanged"),
        ([110, 111, 112], "inconclusive"),
        ([130, 131, 132], "regressed"),
        ([130], "inconclusive"),
        ([200], "regressed"),
        ([50], "improved"),
    ],
)
def test_two_files(head, verdict):
    base, head = (
        make_run(measurements=(Measurement.of("a", "time", "s", "lower", samples),))
        for samples in ([99, 100, 101], head)
    )
    assert judge_files(base, head, Config())[0].verdict == verdict


@pytest.mark.parametrize(("t", "freedom"), [(12.706, 1), (4.303, 2), (2.365, 7), (2.042, 30)])
def test_students_t_matches_its_table(t, freedom):
    assert t_tail(t, freedom) == pytest.approx(0.025, abs=1e-4)


def listed(number, cpu, outcome="ok"):
    return parse_key(key_of(make_run(number, hardware=Hardware(cpu), outcome=outcome)))


def test_a_baseline_prefers_like_hardware_and_is_bounded():
    runs = [listed(number, "AB"[number % 2]) for number in range(500)]
    chosen = choose_baseline([*runs, listed(500, "A", "disturbed")], runs[0].hardware_class)
    assert chosen.runs == tuple(runs[::2][-WINDOW:])
    assert (chosen.commit, chosen.elsewhere[-1]) == (runs[-1].commit, runs[-1])
    pooled = choose_baseline(runs[:8], runs[0].hardware_class)
    assert pooled.is_pooled and pooled.runs == tuple(runs[:8])


def test_a_regression_merged_on_other_hardware_is_not_the_heads_fault(suite, past):
    other = [suite.measure(runner=1.5), suite.measure(runner=1.5, b1=2)]
    found = judge_run(
        run_of(suite.measure(b1=2, b2=2)),
        Config(),
        [values_of(run_of(values)) for values in past],
        elsewhere=[values_of(run_of(values)) for values in other],
    )
    assert [item.verdict for item in found[1:3]] == ["unchanged", "regressed"]


numbers = st.floats(-1e90, 1e90) | st.sampled_from([0.0, 1.0, 2.0, 1e-9, 5e-324])


@given(st.lists(st.lists(numbers, min_size=3, max_size=3), min_size=2, max_size=12), st.booleans())
def test_any_numbers_get_a_verdict_with_a_reason(table, twice):
    *past, head = (dict(zip("abc", row, strict=True)) for row in table)
    rounds = tuple(Round(measurements(values), measurements(head)) for values in past)
    for found in (
        judge(past, head, past[0] if twice else None),
        judge(past, head, rounds=rounds),
        judge_files(run_of(past[0]), run_of(head), Config()),
    ):
        assert len(found) == 3 and all(item.reason for item in found)
        report = Report(run_of(head), tuple(found), "")
        assert markdown.report(report, 65_000) and terminal.report(report)


@given(st.integers(0, 10**6), st.sampled_from([1e-9, 1e-3, 1e6]))
def test_verdicts_do_not_depend_on_the_unit_or_the_order(seed, scale):
    suite = Suite(count=4, noise=0.05, seed=seed)
    *past, head = [*(suite.measure() for _ in range(8)), suite.measure(b1=1.5)]

    def changed(values):
        return {name: values[name] * scale for name in random.Random(seed).sample(list(values), 4)}

    assert news(judge(list(map(changed, past)), changed(head))) == news(judge(past, head))


def test_one_slowdown_is_one_row():
    first = Measurement.of("a", "real_time", "s", "lower", [1.0])
    base = (first, replace(first, metric="cpu_time"))
    head = make_run(measurements=tuple(replace(item, value=3.0) for item in base))
    report = Report(head, tuple(judge_files(make_run(measurements=base), head, Config())), "")
    assert [(row.metric, row.verdict) for row in report.rows] == [("real_time", "regressed")]


def test_a_decided_benchmark_runs_again_when_more_series_begin_to_vary():
    tally, counts = PairedRounds(Config()), {f"count {n}": 1 for n in range(200)}
    for number in range(12):
        head = {"a": 2 + number / 100, **counts}
        tally.add(Round(measurements({"a": 1, **counts}), measurements(head)))
    assert tally.wanted()[0] == set()
    tally.add(Round(measurements(counts), measurements(dict.fromkeys(counts, 1.01))))
    assert "a" in tally.wanted()[1]


def test_the_same_code_in_a_large_suite_seldom_gets_a_warning():
    warned = 0
    for seed in range(40):
        suite = Suite(count=100, noise=0.06, seed=seed)
        sides = [suite.measure(b1=suite.random.lognormvariate(0, 0.5)) for _ in range(24)]
        rounds = tuple(map(Round, map(measurements, sides[:12]), map(measurements, sides[12:])))
        found = judge([suite.measure()], suite.measure(b2=1.4), rounds=rounds)
        warned += "inconclusive" in news(found).values()
    assert warned <= 8
