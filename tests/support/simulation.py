"""The loop of detect, plan and measure on a made-up branch, with no store and no processes."""

import math
import random

from benchyard.analysis.changes.detecting import find_changes
from benchyard.analysis.changes.planning import Holding, anchors, confirming, narrowing, plan
from benchyard.analysis.changes.timeline import Column, Timeline
from benchyard.model.config import Config
from support.data import START, measurements, sha


def timeline_of(runs, count, setups=None):
    """`runs` are pairs of a commit's number and its values by name."""
    order = sorted(range(len(runs)), key=lambda index: runs[index][0])
    runs, setups = [runs[n] for n in order], [setups[n] if setups else "box" for n in order]
    names = dict.fromkeys(name for _, values in runs for name in values)
    columns = [
        Column(item, [values.get(item.name, math.nan) for _, values in runs])
        for item in measurements(dict.fromkeys(names, 1))
    ]
    commits = [sha(number) for number in range(count)]
    return Timeline("default", "box", commits, True, [n for n, _ in runs], setups, columns)


class History:
    """Five commits a day. The culprit is anywhere between the first anchor and the last."""

    def __init__(
        self, seed, count=1000, size=0.1, noise=0.02, broken=0.02, samples=3, spikes=0, hides=False
    ):
        self.dice = dice = random.Random(seed)
        self.count, self.size, self.noise, self.samples, self.spikes = (
            count,
            size,
            noise,
            samples,
            spikes,
        )
        times = {sha(number): START + number * 86400 // 5 for number in range(count)}
        self.numbers = {commit: number for number, commit in enumerate(times)}
        self.anchors = sorted(anchors(times, "week"), key=times.get, reverse=True)
        self.broken = {number for number in range(count) if dice.random() < broken}
        working = [n for commit in self.anchors if (n := self.numbers[commit]) not in self.broken]
        self.culprit = dice.randint(working[-1] + 1, working[0])
        if not hides:  # no search can name a commit that is broken, or follows a broken one
            self.broken -= {self.culprit - 1, self.culprit}
        self.runs, self.held, self.spent = [], {}, 0

    def measure(self, commit):
        number, had = self.numbers[commit], self.held.get(commit, Holding())
        self.spent += 1
        if number in self.broken:
            self.held[commit] = Holding(broken=1)
            return
        level = 1 + self.size if number >= self.culprit else 1
        value = level * self.dice.gauss(1, self.noise)
        self.runs.append((number, {"a": value * (1.3 if self.dice.random() < self.spikes else 1)}))
        self.held[commit] = Holding(had.good + 1)

    def round(self):
        """The regressions, and whether anything was left to do."""
        changes, first = [], []
        if self.runs:
            timeline = timeline_of(self.runs, self.count)
            changes, odd = find_changes(timeline, Config())
            first = [item for change in changes for item in narrowing(change, self.held, 1)]
            first += confirming(timeline, odd, self.held)
        lines = plan(first, self.anchors, self.samples, {"box": self.held})
        wanted = [line.commit for line in lines if line.item for _ in line.item.samples]
        for commit in wanted:
            self.measure(commit)
        return [change for change in changes if change.is_regression], bool(wanted)

    def play(self):
        """How it ended, and the runs past the anchors."""
        self.round()
        self.spent, is_busy = 0, True
        while is_busy:
            regressions, is_busy = self.round()
            assert self.spent < 1000, "the loop does not end"
        return self.ending(regressions), self.spent

    def ending(self, regressions):
        named = {self.numbers[change.culprit] for change in regressions if change.culprit}
        if named:
            return "right" if named == {self.culprit} else "wrong"
        ranges = [
            range(c.good + 1, c.bad + 1) for c in regressions if c.good < self.culprit <= c.bad
        ]
        if not ranges:
            return "missed"
        is_hidden = all(number in self.broken for number in ranges[0][:-1])
        return "behind a broken commit" if is_hidden else "range"
