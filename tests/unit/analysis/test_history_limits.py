"""Pins the rule against history with small cases, so that a change to any of its limits shows.

Values are in percent off a series' usual level, and lower is better. When a limit is changed on
purpose, run benchmarks/verdicts.py, and then move the rows that fail.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from benchyard.analysis.verdict.against_history import judge_history
from benchyard.analysis.verdict.baseline import choose_baseline
from benchyard.analysis.verdict.judge import judge_run, values_of
from benchyard.analysis.verdict.series import SeriesEvidence
from benchyard.model.config import Config
from benchyard.model.measurement import Measurement
from benchyard.model.run import Hardware, Round
from benchyard.store.keys import key_of, parse_key
from support.data import make_run, measurements

UNROUNDED = 1.2345678  # a level with too many digits to look rounded

WITHIN_THRESHOLD = "unchanged: within the threshold of 3%"
NOISE = "unchanged: within the usual noise"
INHERITED = "unchanged: the newest base run has already moved this way"
WITH_THE_SUITE = "unchanged: it moved with the rest of the suite, as on a slower or faster runner"
SUSPECT = "inconclusive: beyond the usual noise, but in one run only"
SUSPECT_TWICE = "inconclusive: worse in two jobs, but noise can still do that"
SUSPECT_SUITE = "inconclusive: the whole suite is worse: a slow runner, or a change to all of it"
GAIN_UNDONE = "inconclusive: worse than the newest base run, which gained by luck or by a change"
YOUNG = "inconclusive: too little history: 1 more run needed"
YOUNG_SUSPECT = "inconclusive: worse than the base, with too little history: 1 more run needed"
RED_TWICE = "regressed: beyond the usual noise in two separate jobs"
RED_SHARPEST = "regressed: further out than any spike in the suite's history"
RED_LARGEST = "regressed: larger than any spike in the suite's history"
RED_ENORMOUS = "regressed: far beyond anything in its history"
RED_EXACT = "regressed: it does not vary from run to run, and now it has moved"
RED_SUITE = "regressed: the whole suite is worse, by more than a slow runner explains"
RED_SUITE_TWICE = "regressed: the whole suite is worse, in two separate jobs"
IMPROVED = "improved: better, beyond the usual noise"


def noise(swing, runs=40, around=0):
    """A history that lies `swing` above and below `around`, in turns."""
    return [around + (-swing if run % 2 else swing) for run in range(runs)]


def spiked(past, size, at=(10,)):
    """The history with the runs `at` replaced by spikes of `size`."""
    return [size if run in at else value for run, value in enumerate(past)]


@dataclass(frozen=True)
class Other:
    """Another benchmark of the suite. With no `head` of its own, it moves like the first."""

    past: Sequence[float]
    head: float | None = None
    is_main: bool = False
    """Only main metrics take part in measuring the suite's shift."""


def mains(count, past, head=None):
    return [Other(past, head, is_main=True)] * count


@dataclass(frozen=True)
class Case:
    """The history of the benchmark that is judged, and its circumstances."""

    past: Sequence[float]
    others: Sequence[Other] = ()
    jobs: int = 1
    rerun: float | None = None
    """The second job's value, if it is not the same as the first's."""
    elsewhere: Sequence[float] = ()
    is_new_hardware: bool = False
    level: float = UNROUNDED
    unit: str = "s"

    def judge(self, head):
        suite = [self._evidence(self.past, head, self.rerun, is_main=True)]
        for other in self.others:
            own_head = head if other.head is None else other.head
            suite.append(self._evidence(other.past, own_head, None, other.is_main))
        return judge_history(suite)[0]

    def ruling(self, head):
        found = self.judge(head)
        return f"{found.verdict}: {found.reason}"

    def _evidence(self, past, head, rerun, is_main):
        def value(percent):
            return self.level + self.level * percent / 100

        item = Measurement.of("a", "metric", self.unit, "lower", [value(head)])
        second = value(head if rerun is None else rerun)
        return SeriesEvidence(
            item,
            Config().policy(item),
            dict(enumerate(map(value, past))),
            is_main=is_main,
            rerun=second if self.jobs == 2 else None,
            elsewhere=list(map(value, self.elsewhere)),
            is_new_hardware=self.is_new_hardware,
        )


def suite_that_stepped(size):
    """Nine series that all rose by `size`. Each one's noise hides that; their median shows it."""
    swings = [-2, 0, 2]
    steps = [-size] * 6 + [0] * 9
    pasts = [[step + swings[(run + n) % 3] for run, step in enumerate(steps)] for n in range(9)]
    return Case(pasts[0], [Other(past, is_main=True) for past in pasts[1:]], jobs=2)


class Edge(NamedTuple):
    """A head just under `at` percent gets the ruling `below`, and one just over it `above`."""

    case: Case
    below: str
    at: float
    above: str


# fmt: off
EDGES = {
    # One run.
    "on a quiet series, the threshold decides what is looked at":
        Edge(Case(noise(0.1)), WITHIN_THRESHOLD, 3, SUSPECT),
    "one run is a suspect from 2.5 standard deviations":
        Edge(Case(noise(2)), NOISE, 5.34, SUSPECT),
    "with no spikes, one run is red from 5 times its noise and the 1.5% floor combined":
        Edge(Case(noise(2)), SUSPECT, 13.7, RED_SHARPEST),
    "one run is an improvement from 5 standard deviations":
        Edge(Case(noise(2)), IMPROVED, -9.93, NOISE),
    "on a very quiet series, a floor under the noise keeps a small step from being a record":
        Edge(Case(noise(0.1)), SUSPECT, 8.08, RED_SHARPEST),
    "one run must be a quarter sharper than another series' spike":
        Edge(Case(noise(1), [Other(spiked(noise(1), 20), 0)]), SUSPECT, 26.55, RED_SHARPEST),
    "one run must reach 0.6 of a noisy series' outlier, here of 4.5 standard deviations":
        Edge(Case(noise(1), [Other(spiked(noise(10), 57), 0)]), SUSPECT, 31.67, RED_SHARPEST),
    "a noisy series' spike of 3.5 standard deviations is no outlier, and holds nothing back":
        Edge(Case(noise(1), [Other(spiked(noise(10), 42), 0)]), SUSPECT, 9.74, RED_SHARPEST),
    "beside a spike that is too sharp to beat, one run is red if it is half as large again":
        Edge(Case(noise(5), [Other(spiked(noise(0.1), 60), 0)]), SUSPECT, 102.14, RED_LARGEST),
    "such a run must also be 80% worse":
        Edge(Case(noise(5), [Other(spiked(noise(0.1), 30), 0)]), SUSPECT, 79.77, RED_LARGEST),
    "such a run must also be 8 standard deviations out":
        Edge(Case(noise(10), [Other(spiked(noise(0.1), 30), 0)]), SUSPECT, 126.73, RED_LARGEST),
    "four times the time is red on a short and noisy history":
        Edge(Case(noise(20, 6)), SUSPECT, 291.92, RED_ENORMOUS),
    "on a still noisier one it takes twice the history's whole range":
        Edge(Case(noise(40, 6)), SUSPECT, 398.99, RED_ENORMOUS),

    # Two runs from separate jobs.
    "two runs are red from 2.5 standard deviations":
        Edge(Case(noise(2), jobs=2), NOISE, 5.34, RED_TWICE),
    "among 200 series, two runs need 3.4 standard deviations":
        Edge(Case(noise(2), [Other(noise(2), 0)] * 199, jobs=2), NOISE, 7.24, RED_TWICE),
    "another series that has regressed eases that limit":
        Edge(Case(noise(2), [Other(noise(2), 50)] + [Other(noise(2), 0)] * 99, jobs=2),
             NOISE, 5.92, RED_TWICE),
    "two runs that disagree must be further out":
        Edge(Case(noise(2), jobs=2, rerun=30), NOISE, 10.85, RED_TWICE),
    "five runs of history make the limit 2.6 times as high":
        Edge(Case(noise(2, 5), jobs=2), SUSPECT_TWICE, 18.94, RED_TWICE),

    # The noise.
    "noise that has grown in the last 12 runs counts in full":
        Edge(Case(noise(1, 30) + noise(4, 10)), NOISE, 7.95, SUSPECT),
    "in 30 runs, one spike is clipped and does not widen the noise":
        Edge(Case(spiked(noise(2, 30), 30), jobs=2), SUSPECT_TWICE, 5.77, RED_TWICE),
    "in 29 runs it does":
        Edge(Case(spiked(noise(2, 29), 30), jobs=2), SUSPECT_TWICE, 16.56, RED_TWICE),
    "spikes widen the noise, but a head 5 deviations from the bulk of runs is still a suspect":
        Edge(Case(spiked(noise(1), 80, at=(5, 15, 25))), NOISE, 12.92, SUSPECT),
    "that needs the head to be above all but three of 40 runs":
        Edge(Case(spiked(spiked(noise(1), 80, at=(5, 15, 25)), 30)), NOISE, 30, SUSPECT),
    "or above all but two of 39":
        Edge(Case(spiked(spiked(noise(1, 39), 80, at=(5, 15)), 30)), NOISE, 30, SUSPECT),
    "a time in whole seconds that never varied must move by more than rounding can":
        Edge(Case([0] * 40, level=25.0), SUSPECT, 11.85, RED_EXACT),
    "rounding is taken to be 5% at most":
        Edge(Case([0] * 40, level=2.0), SUSPECT, 15.03, RED_EXACT),

    # Levels, and what main has just done.
    "three runs at a new level are the baseline":
        Edge(Case(noise(1, 20) + noise(1, 3, around=-20)), WITHIN_THRESHOLD, -16.57, SUSPECT),
    "two runs at a new level are not, and giving up their gain is a suspect":
        Edge(Case(noise(1, 20) + noise(1, 2, around=-20)), INHERITED, -18.08, GAIN_UNDONE),
    "a head that is as slow as main's newest run is not blamed for it":
        Edge(Case([*noise(1, 20), 20]), INHERITED, 25.16, SUSPECT),
    "a head that shares half of main's newest slowdown has inherited it":
        Edge(Case([*noise(1, 20), 20]), NOISE, 9.54, INHERITED),
    "main's newest run counts from 3 standard deviations: here it is just over":
        Edge(Case([*noise(2, 39), 7]), INHERITED, 10.21, SUSPECT),
    "main's newest run counts from 3 standard deviations: here it is just under":
        Edge(Case([*noise(2, 39), 6]), NOISE, 6, SUSPECT),
    "main's two newest runs count together":
        Edge(Case([*noise(2, 38), 20, 14]), INHERITED, 25.95, SUSPECT),
    "main's four newest runs count together, so a recent spike raises the bar":
        Edge(Case([*noise(2, 36), 40, -2, 2, -2]), INHERITED, 16.51, SUSPECT),
    "a newest run that is over twice as deep as an earlier dip is a gain":
        Edge(Case([*spiked(noise(1, 39), -10), -19]), INHERITED, -16.05, GAIN_UNDONE),
    "a newest run that is less deep is no gain, so giving it up is no suspect":
        Edge(Case([*spiked(noise(1, 39), -10), -17]), NOISE, -3.88, WITHIN_THRESHOLD),
    "a gain that only other hardware has seen makes a suspect too":
        Edge(Case(noise(1), elsewhere=[51, 49, 50, 20]), INHERITED, -17.09, GAIN_UNDONE),
    "on a noisy series, giving up half of such a gain is enough":
        Edge(Case(noise(5), elsewhere=[51, 49, 50, 20]), INHERITED, -10.67, GAIN_UNDONE),

    # The whole suite.
    "a suite that is slower all over is a suspect":
        Edge(Case(noise(2), mains(3, noise(2))), WITH_THE_SUITE, 5.34, SUSPECT_SUITE),
    "in one job, it is red from 80%":
        Edge(Case(noise(2), mains(3, noise(2))), SUSPECT_SUITE, 79.96, RED_SUITE),
    "in two jobs, it is red from 5 standard deviations":
        Edge(Case(noise(2), mains(3, noise(2)), jobs=2), SUSPECT_SUITE, 10.99, RED_SUITE_TWICE),
    "a series takes part in the suite's shift from 2 of its own standard deviations":
        Edge(Case(noise(5), mains(8, noise(1), 30), jobs=2), NOISE, 10.53, RED_SUITE_TWICE),
    "of 8 series, the median is the suite's shift although one stayed behind":
        Edge(Case(noise(1), mains(6, noise(1)) + mains(1, noise(1), 0)),
             WITHIN_THRESHOLD, 2.99, SUSPECT_SUITE),
    "of 7 series all must have moved, so each of these is judged by itself":
        Edge(Case(noise(1), mains(5, noise(1)) + mains(1, noise(1), 0)),
             SUSPECT, 8.06, RED_SHARPEST),
    "the quietest quarter weigh alike, so 3 very quiet series of 12 do not set the shift":
        Edge(Case(noise(2), mains(8, noise(2)) + mains(3, noise(0.1), 0)),
             WITH_THE_SUITE, 5.34, SUSPECT_SUITE),
    "4 very quiet series of 15 do":
        Edge(Case(noise(2), mains(10, noise(2)) + mains(4, noise(0.1), 0)),
             SUSPECT, 8.04, RED_SHARPEST),
    "on a runner that is 30% slow, a series' own share of that is in doubt":
        Edge(Case(noise(2, 20) + noise(-2, 20), mains(8, noise(0.5), 30)),
             SUSPECT_SUITE, 55.1, SUSPECT),
    "some doubt is left even if the series has always moved just like the suite":
        Edge(Case(noise(2), mains(8, noise(2), 30)), SUSPECT_SUITE, 38.92, SUSPECT),
    "a lasting shift of the suite by 1.1% is a new level, so its noise stays small":
        Edge(suite_that_stepped(1.1), WITH_THE_SUITE, 3.64, RED_SUITE_TWICE),
    "a lasting shift of the suite by 0.9% is noise, so red takes more":
        Edge(suite_that_stepped(0.9), SUSPECT_SUITE, 5.97, RED_SUITE_TWICE),

    # Young series, and counts.
    "with 4 runs of history nothing is red, and 20% worse is a suspect":
        Edge(Case([0, 1, -1, 0]), YOUNG, 20, YOUNG_SUSPECT),
    "a size that stepped once in 5 runs is exact, and red beyond the threshold":
        Edge(Case([-9, -9, 0, 0, 0], level=1000.0, unit="B"), WITHIN_THRESHOLD, 3, RED_EXACT),
    "a size that stepped twice in 9 runs may be noisy":
        Edge(Case([-9, -9, -5, -5, 0, 0, 0, 0, 0], level=1000.0, unit="B"),
             SUSPECT, 26.08, RED_SHARPEST),
    "a whole number with no unit may be a rounded time, and is exact only beyond 10%":
        Edge(Case([0] * 10, level=20.0, unit=""), SUSPECT, 10, RED_EXACT),
}

# The slowdown in percent that could hide in a head of 0, which shows the level and noise that the
# rule sees in a history.
INTERVALS = {
    "a series with 2% of noise is not cleared":
        (Case(noise(2)), 4.336),
    "a series with 1% of noise is cleared":
        (Case(noise(1)), 2.253),
    "a short history may not have shown all of its noise":
        (Case(noise(0.1, 5)), 3.08),
    "a young series is taken to have at least 2.5% of noise":
        (Case(noise(0.1, 4)), 9.313),
    "hardware that the history lacks may be 30% off":
        (Case(noise(1), is_new_hardware=True), 30.129),
    "a value with four digits may be rounded":
        (Case([0] * 5, level=1.001), 0.097),
    "a value with five digits is not":
        (Case([0] * 5, level=1.0001), 0),
    "a shift of over a third of the threshold is a new level":
        (Case(noise(0.1, 20, around=1.1) + noise(0.1, 20)), 0.831),
    "a smaller shift is noise":
        (Case(noise(0.1, 20, around=0.9) + noise(0.1, 20)), 0.798),
    "a long shift of 3.1 standard deviations is a new level":
        (Case(noise(2, 20, around=6.5) + noise(2, 20)), 4.337),
    "a long shift of 2.9 is noise":
        (Case(noise(2, 20, around=6) + noise(2, 20)), 4.527),
    "a shift after three runs takes more: this one is a new level":
        (Case(noise(2, 3, around=10) + noise(2, 37)), 3.954),
    "a shift after three runs takes more: this one is noise":
        (Case(noise(2, 3, around=9.5) + noise(2, 37)), 5.343),
    "two slow runs in a row are spikes":
        (Case(spiked(noise(1), 30, at=(20, 21))), 11.718),
    "three slow runs in a row are a level":
        (Case(spiked(noise(1), 30, at=(20, 21, 22))), 4.144),
    "a newest run that is 6.4 standard deviations out is kept out of the noise":
        (Case([*noise(2, 39), 16]), 3.952),
    "one that is 5.6 out is part of it":
        (Case([*noise(2, 39), 14]), 6.711),
    "in a short history, two leaps are shifts":
        (Case(noise(1, 4) + noise(1, 4, around=30) + noise(1, 4)), 3.224),
    "in a short history, three leaps are noise":
        (Case([*noise(1, 4), 30, *noise(1, 3), *noise(1, 4, around=30)]), 46.384),
    "in 40 runs, four leaps are shifts":
        (Case((noise(1, 8) + noise(1, 8, around=30)) * 2 + noise(1, 8)), 2.284),
    "in 39 runs, four leaps are noise":
        (Case((noise(1, 8) + noise(1, 8, around=30)) * 2 + noise(1, 7)), 38.65),
}
# fmt: on


@pytest.mark.parametrize("edge", EDGES.values(), ids=EDGES)
def test_where_the_ruling_changes(edge):
    assert edge.case.ruling(edge.at - 0.01) == edge.below
    assert edge.case.ruling(edge.at + 0.01) == edge.above


@pytest.mark.parametrize(("case", "percent"), INTERVALS.values(), ids=INTERVALS)
def test_what_could_hide(case, percent):
    assert case.judge(0).could_hide * 100 == pytest.approx(percent, abs=0.001)


# Stored runs by their CPU, oldest first; the CPUs of the baseline for a head on A; and those of the
# runs that show what main did elsewhere.
BASELINES = {
    "the baseline is the newest 40 runs": ("A" * 60, "A" * 40, ""),
    "10 runs of the head's CPU are enough": ("B" * 5 + "A" * 10, "A" * 10, ""),
    "with 9, other CPUs are pooled": ("B" * 5 + "A" * 9, "B" * 5 + "A" * 9, ""),
    "the head's CPU is looked for in the last 200 runs": ("A" * 30 + "B" * 188, "A" * 12, "B"),
    "a newest run on another CPU brings 5 earlier": ("B" * 9 + "A" * 10 + "B", "A" * 10, "B" * 6),
}


@pytest.mark.parametrize(("cpus", "baseline", "elsewhere"), BASELINES.values(), ids=BASELINES)
def test_which_runs_are_the_baseline(cpus, baseline, elsewhere):
    runs = [parse_key(key_of(make_run(n, hardware=Hardware(cpu)))) for n, cpu in enumerate(cpus)]
    cpu_of = dict(zip((run.hardware_class for run in runs), cpus, strict=True))
    chosen = choose_baseline(runs, runs[cpus.index("A")].hardware_class)
    assert "".join(cpu_of[run.hardware_class] for run in chosen.runs) == baseline
    assert "".join(cpu_of[run.hardware_class] for run in chosen.elsewhere) == elsewhere


def judged_with_rounds(head, gaps):
    """The finding on a history with 2% of noise, with a round for each of `gaps`."""

    def measured(percent):
        return measurements({"a": UNROUNDED * (1 + percent / 100)})

    past = [values_of(make_run(measurements=measured(percent))) for percent in noise(2)]
    rounds = tuple(Round(measured(0), measured(gap)) for gap in gaps)
    (found,) = judge_run(make_run(measurements=measured(head), rounds=rounds), Config(), past)
    return found


# History suspects 10%, and the rounds are too noisy to rule that out. Which evidence decides?
ROUNDS = {
    "6 rounds that show under half of it refute a suspect": (noise(10, 6, around=5), "paired"),
    "6 rounds that show over half of it do not": (noise(10, 6, around=6), "history"),
    "5 rounds that show under half of it do not": (noise(10, 5, around=2), "history"),
}


@pytest.mark.parametrize(("gaps", "basis"), ROUNDS.values(), ids=ROUNDS)
def test_rounds_against_a_suspect(gaps, basis):
    assert judged_with_rounds(10, gaps).basis == basis


def test_a_finding_carries_the_newest_12_runs():
    assert len(judged_with_rounds(0, ()).trend) == 12
