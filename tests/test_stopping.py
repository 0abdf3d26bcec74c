"""What base against head measures next and when it stops, on made-up noise."""

import math
import random
from types import SimpleNamespace

import pytest

from benchyard.analysis.paired import Tally
from benchyard.analysis.sequential import bounds
from benchyard.model.config import Config
from benchyard.model.measurement import Results
from benchyard.model.run import Round
from benchyard.runner.against import Plan, Turns
from benchyard.runner.bench import Bench
from benchyard.runner.site import Site
from support.data import measurements

ROUNDS_BETWEEN_ALL = 8  # as in the turns, the suspects get three times as many as the rest
NOISES = {
    "normal": lambda dice: dice.gauss(0, 0.05),
    "bursts": lambda dice: dice.gauss(0, 0.01) + (dice.random() < 0.3) * dice.uniform(0, 0.7),
}


@pytest.mark.parametrize("noise", NOISES)
def test_bounds_hold_when_looked_at_after_every_round(noise):
    dice, missed = random.Random(1), 0
    for _ in range(300):
        gaps, wrong = [], False
        for _ in range(150):
            gaps = sorted([*gaps, NOISES[noise](dice) - NOISES[noise](dice)])
            wrong |= bounds(gaps, 0.05)[0] > 0
        missed += wrong
    assert 0 < missed <= 15


def compared(dice, noise, factors, better="lower", second=1.0, most=120):
    """`second` is what going second does to a side."""
    tally, names = Tally(Config()), set(factors)
    for number in range(most):
        if number % 2 == 0:
            if number:
                undecided, suspects = tally.wanted()
                is_for_all = number % ROUNDS_BETWEEN_ALL == 0
                names = undecided if is_for_all or not suspects else suspects
            head_first = dice.random() < 0.5
        head_first = not head_first

        def side(is_second, factor, names=names):
            scale = second if is_second else 1
            values = {n: scale * factor(n) * math.exp(NOISES[noise](dice)) for n in sorted(names)}
            return measurements(values, better)

        tally.add(Round(side(head_first, lambda n: 1), side(not head_first, factors.get)))
    return {f.name: f for f in tally.findings(measurements(factors, better)).values()}


@pytest.mark.parametrize("second", [1, 1.08])
@pytest.mark.parametrize("noise", NOISES)
def test_identical_code_is_rarely_red(noise, second):
    dice, same = random.Random(2), dict.fromkeys("abcdefghij", 1)
    trials = [compared(dice, noise, same, second=second, most=most) for most in (4, 10, 60) * 20]
    assert sum(any(f.verdict == "regressed" for f in found.values()) for found in trials) <= 2


@pytest.mark.parametrize(("better", "factor"), [("lower", 1.06), ("higher", 0.94)])
def test_a_small_slowdown_is_found_within_its_interval(better, factor):
    dice = random.Random(3)
    trials = [compared(dice, "bursts", {"slow": factor, "same": 1}, better) for _ in range(20)]
    assert sum(found["slow"].verdict == "regressed" for found in trials) >= 18
    assert sum(found["slow"].low < factor - 1 < found["slow"].high for found in trials) >= 18


def test_what_looks_slower_is_a_suspect_and_the_rest_stays_undecided():
    tally = Tally(Config())
    for noise in (0.99, 1, 1.01) * 2:
        head = {"slow": 1.05 * noise, "same": noise, "size": 1}
        tally.add(Round(measurements(dict.fromkeys(head, 1)), measurements(head)))
    assert tally.wanted() == ({"slow", "same"}, {"slow"})


def test_too_few_noisy_rounds_are_not_green():
    tally = Tally(Config())
    for head in (0.5, 1.0, 2.0, 1.0):
        tally.add(Round(measurements({"a": 1}), measurements({"a": head})))
    (found,) = tally.findings(measurements({"a": 1})).values()
    assert (found.verdict, found.reason) == ("inconclusive", "too noisy to tell in 4 paired rounds")


class Program:
    """Three benchmarks, each of which takes one second of a made-up clock."""

    name, can_pause, names, now = "program", False, frozenset("abc"), 0.0

    def share(self, names):
        return set(names) & self.names

    def measure(self, site, only=None):
        self.now += len(only or self.names)
        return Results(tuple(measurements(dict.fromkeys(sorted(only or self.names), 1))))


def test_suspects_run_first_and_longest_and_the_rest_is_not_forgotten(monkeypatch, tmp_path):
    program = Program()
    for module in ("against", "pair"):
        clock = SimpleNamespace(monotonic=lambda: program.now)
        monkeypatch.setattr(f"benchyard.runner.{module}.time", clock)
    referee = SimpleNamespace(add=lambda turn: None, wanted=lambda: ({"a", "b"}, {"b"}))
    site = Site(tmp_path, {}, None, SimpleNamespace(info=print))
    turns, sites = Turns(referee, Plan(400, first={"c"}), Bench()), {"base": site, "head": site}
    turns.build(SimpleNamespace(tasks=lambda site: [program]), None, sites)
    turns.take(sites)
    ran = ["".join(item.name for item in turn.head) for turn in turns.rounds]
    assert ran[:8] == ["c"] * 6 + ["abc"] * 2 and set(ran[8:]) == {"b", "ab"}
    seconds_of_suspects, seconds_of_rest = ran.count("b"), 2 * ran.count("ab") + 3 * 2
    assert seconds_of_suspects / seconds_of_rest == pytest.approx(3, rel=0.15)
    assert 390 < program.now <= 400
