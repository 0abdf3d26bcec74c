"""What base against head measures next and when it stops, on made-up noise."""

import math
import random
from itertools import chain, repeat
from types import SimpleNamespace

import pytest

from benchyard.analysis.verdict.paired import PairedRounds
from benchyard.analysis.verdict.sequential import bounds
from benchyard.model.config import Config
from benchyard.model.measurement import Results
from benchyard.model.run import Round
from benchyard.runner.bench import Bench
from benchyard.runner.turns import Budget, Turns
from benchyard.runner.workspace import Workspace
from support.data import measurements

ROUNDS_BETWEEN_ALL = 8  # as in the turns, the suspects get three times as many as the rest
BUDGET = 2000
ALL = "abcdefghijklmnopqrst"
UNDECIDED = ALL[:-1]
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
    tally, names = PairedRounds(Config()), set(factors)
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
    tally = PairedRounds(Config())
    for noise in (0.99, 1, 1.01) * 2:
        head = {"slow": 1.05 * noise, "same": noise, "size": 1}
        tally.add(Round(measurements(dict.fromkeys(head, 1)), measurements(head)))
    assert tally.wanted() == ({"slow", "same"}, {"slow"})


def test_too_few_noisy_rounds_are_not_green():
    tally = PairedRounds(Config())
    for head in (0.5, 1.0, 2.0, 1.0):
        tally.add(Round(measurements({"a": 1}), measurements({"a": head})))
    (found,) = tally.findings(measurements({"a": 1})).values()
    assert (found.verdict, found.reason) == ("inconclusive", "too noisy to tell in 4 paired rounds")


class Program:
    """Twenty benchmarks, each of which takes one second of a made-up clock."""

    name, can_pause, names = "program", False, frozenset(ALL)

    def __init__(self, can_narrow):
        self.can_narrow, self.now = can_narrow, 0.0

    def share(self, names):
        return set(names) & self.names

    def measure(self, workspace, only=None):
        names = only or self.names
        self.now += len(names if self.can_narrow else self.names)
        return Results(tuple(measurements(dict.fromkeys(sorted(names), 1))))


@pytest.fixture
def schedule(monkeypatch, tmp_path):
    """Returns the benchmarks of each round. The last of `suspects` stands until the end."""

    def run(*suspects, can_narrow=True):
        program, answers = Program(can_narrow), chain(suspects, repeat(suspects[-1]))
        clock = SimpleNamespace(monotonic=lambda: program.now)
        for module in ("turns", "pair"):
            monkeypatch.setattr(f"benchyard.runner.{module}.time", clock)
        referee = SimpleNamespace(
            add=lambda turn: None, wanted=lambda: (set(UNDECIDED), set(next(answers)))
        )
        workspace = Workspace(tmp_path, {}, None, SimpleNamespace(info=print))
        workspaces = {"base": workspace, "head": workspace}
        turns = Turns(referee, Budget(BUDGET, first={"t"}), Bench())
        turns.build(SimpleNamespace(programs=lambda workspace: [program]), None, workspaces)
        turns.take(workspaces)
        assert 0.95 * BUDGET < program.now <= BUDGET
        return ["".join(item.name for item in turn.head) for turn in turns.rounds]

    return run


def test_suspects_run_first_and_longest_and_the_rest_is_not_forgotten(schedule):
    ran = schedule("b")
    assert ran[:8] == ["t"] * 6 + [ALL] * 2 and set(ran[8:]) == {"b", UNDECIDED}
    seconds_of_rest = sum(len(names) for names in ran[6:] if names != "b")
    assert ran.count("b") / seconds_of_rest == pytest.approx(3, rel=0.15)


def test_a_round_of_many_suspects_does_not_end_the_narrowing(schedule):
    ran = schedule(UNDECIDED[:-1], "b")
    assert ran.count("b") > 10 * ran.count(UNDECIDED)


def test_all_run_where_narrowing_saves_no_time(schedule):
    assert schedule("b", can_narrow=False).count("b") == 2
