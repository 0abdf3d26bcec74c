"""A count of instructions as a second witness to time."""

import random
from dataclasses import replace

import pytest

from benchyard.analysis.profiles.counting import count_of, least_threshold, uses_threads
from benchyard.analysis.verdict.counts import RECOUNTS, is_up, unheeded
from benchyard.analysis.verdict.judge import judge_run, unused_rules
from benchyard.analysis.verdict.report import Report
from benchyard.model.callgraph import Call, Dump, Node, Place, Trace
from benchyard.model.config import Config, Rule
from benchyard.model.profile import Count
from benchyard.model.run import Round
from support.data import make_run, measurements

QUIET, NOISY = 0.002, 0.15


def count(*rises, least=0.005):
    return Count("b", (1000.0,) * len(rises), tuple(1000 * (1 + rise) for rise in rises), least)


def report(counted, time=1.0, noise=QUIET, config=None):
    """Judges thirty rounds in which the head takes `time` times as long, give or take `noise`."""
    factors = [1 + noise * (1 + step / 15) / 2 for step in range(15)]
    heads = [time * each for factor in factors for each in (factor, 1 / factor)]
    rounds = tuple(Round(measurements({"b": 1}), measurements({"b": head})) for head in heads)
    run = make_run(values={"b": time}, rounds=rounds, counts=(counted,))
    return Report(run, tuple(judge_run(run, config or Config())), "")


@pytest.mark.parametrize(
    ("rise", "time", "verdict", "said"),
    [
        pytest.param(0, 141, "regressed", "caches, branches or waiting", id="scattered loads"),
        pytest.param(0, 40, "regressed", "caches, branches or waiting", id="a sleep"),
        pytest.param(0, 14, "regressed", "caches, branches or waiting", id="unpredictable branch"),
        pytest.param(0, 2.2, "regressed", "caches, branches or waiting", id="threads made serial"),
        pytest.param(0.25, 8.3, "regressed", "more instructions, and more time", id="division"),
        pytest.param(0.75, 0.99, "unchanged", "surely within", id="beside a dependency chain"),
        pytest.param(0.089, 1.01, "unchanged", "surely within", id="a Go loop one longer"),
    ],
)
def test_where_counts_mislead(rise, time, verdict, said):
    judged = report(count(rise, rise), time)
    assert judged.verdict == verdict
    assert any(said in item.reason for item in judged.findings)
    assert judged.rows[0].metric == "time"
    assert bool(unheeded(judged.findings)) == (verdict == "unchanged")


def test_a_count_convicts_where_time_is_undecided():
    judged = report(count(0.04, 0.04), noise=NOISY)
    assert (judged.verdict, judged.rows[0].metric) == ("regressed", "instructions")
    assert judged.rows[0].change == pytest.approx(0.04)


@pytest.mark.parametrize("rise", [0, -0.5])
def test_a_count_never_clears_and_never_overrules(rise):
    undecided = report(count(rise), noise=NOISY)
    assert list(undecided.uncleared) == ["b"] and not undecided.cleared
    assert not any(item.cleared for item in undecided.findings)
    assert report(count(rise), time=1.2).verdict == "regressed"
    assert len(report(count(rise)).cleared) == 1


@pytest.mark.parametrize("rises", [(0.2,), (0.2, 0.0), (0.05, 0.3, 0.1), (0.2, -0.2)])
def test_a_count_that_does_not_repeat_convicts_no_one(rises):
    assert report(count(*rises), noise=NOISY).verdict != "regressed"


def test_two_recounts_must_agree_closely_and_three_roughly():
    verdicts = {(0.1, 0.1): "regressed", (0.1, 0.12): "unchanged", (0.1, 0.12, 0.11): "regressed"}
    assert {rises: report(count(*rises), noise=NOISY).verdict for rises in verdicts} == verdicts


def test_three_lucky_rounds_do_not_outweigh_a_count():
    judged = report(count(0.1, 0.1))
    few = judge_run(replace(judged.head, rounds=judged.head.rounds[:3]), Config())
    assert judged.verdict == "unchanged" and few[0].cleared and few[1].verdict == "regressed"


def test_a_count_needs_no_recount_if_time_convicts():
    assert report(count(0.2), time=1.2).findings[-1].verdict == "regressed"


@pytest.mark.parametrize(
    "draw", [lambda dice: dice.lognormvariate(0, 0.05), lambda dice: dice.choice((1, 2))]
)
def test_random_input_seldom_convicts(draw):
    dice = random.Random(1)
    red = 0
    for _ in range(2000):
        base, head = (tuple(1000 * draw(dice) for _ in range(1 + RECOUNTS)) for _ in range(2))
        if is_up(Count("b", base[:1], head[:1], 0.005), Config()):
            run = make_run(values={"b": 1}, counts=(Count("b", base[1:], head[1:], 0.005),))
            red += judge_run(run, Config())[-1].verdict == "regressed"
    assert red <= 2000 * 0.01


def test_no_threshold_is_below_what_the_harness_can_show():
    fine = Config(threshold=0.005)
    assert report(count(0.015, 0.015), noise=NOISY, config=fine).verdict == "regressed"
    assert report(count(0.015, 0.015, least=0.02), noise=NOISY, config=fine).verdict != "regressed"


def test_an_unused_rule_is_named_with_its_metric():
    config = Config(rules=(Rule("*", "cache_hits"), Rule("nothing/*"), Rule("*")))
    measurements = report(count(0.0, 0.0)).head.measurements
    assert unused_rules(config, measurements) == ["* (metric cache_hits)", "nothing/*"]


def test_rules_for_instructions():
    tight = Config(threshold=0.2, rules=(Rule("*", "instructions", threshold=0.01),))
    judged = report(count(0.02, 0.02), time=1.02, config=tight)
    assert judged.verdict == "regressed" and judged.findings[0].cleared
    assert unused_rules(tight, judged.head.measurements) == []
    ignored = Config(rules=(Rule("*", "instructions", ignore=True),))
    judged = report(count(0.5, 0.5), noise=NOISY, config=ignored)
    assert judged.verdict != "regressed" and not unheeded(judged.findings)


def dump(own, calls=()):
    def place(function):
        return Place(Node("program", function))

    made = [Call(place(a), place(b).node, times, cost) for a, b, times, cost in calls]
    return Dump("", {place(function): cost for function, cost in own.items()}, made)


@pytest.mark.parametrize("within", [300, 9000])
def test_the_allocator_costs_the_same_whatever_its_state(within):
    own = {"work": 1000, "realloc": 20, "malloc": 40, "_int_malloc": within}
    calls = [
        ("work", "realloc", 2, within + 60),
        ("realloc", "malloc", 2, within + 40),
        ("malloc", "_int_malloc", 2, within),
    ]
    assert count_of(Trace([[dump(own, calls)]], iterations=2)) == (1000 + 2 * 50) / 2


def test_go_keeps_its_maps_and_loses_its_scheduler():
    own = {"main.work": 5000, "runtime.mapassign": 500, "runtime.mallocgc": 70, "runtime.futex": 9}
    trace = Trace([[dump(own)]])
    assert (count_of(trace), least_threshold(trace)) == (5500, 0.02)


def test_the_middle_sample_counts_and_a_tiny_count_needs_more():
    trace = Trace([[dump({"work": cost})] for cost in (90, 9000, 80)])
    assert (count_of(trace), least_threshold(trace)) == (90, 16 / 90)


def test_a_thread_counts_only_if_it_ran():
    idle, busy = (dump({"work": 9}, [("start_thread", "worker", 0, cost)]) for cost in (0, 5))
    assert not uses_threads(Trace([[idle]])) and uses_threads(Trace([[busy]]))
