"""Works out which commit made a change, and which to measure next to find out.

Commits are numbered along their branch. A run's score is 0 at the old level and 1 at the new one.
Each run makes a side more likely without proving it, so a misleading one is outvoted later.

The limits were chosen, with no fit of their own. benchmarks/loop.py measures them together.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from benchyard.analysis.stats import clamped

_SHOWN_TAIL = 0.025  # the chance left on each side of the range that is reported
_SEARCHED_TAIL = 0.005  # and of the range that is searched, until it is one commit
_MOST_PROOF = math.log(100)  # the odds that one run can give, since any run may be a spike
_MIDWAY = 0.5  # the score that favours neither side
_TINY_VARIANCE = 1e-12  # keeps the proof finite


class Range(NamedTuple):
    """The change came after the commit `good`, and no later than `bad`."""

    good: int
    bad: int


class Likeliest(NamedTuple):
    commit: int
    chance: float


@dataclass(frozen=True)
class Location:
    """The chance of each commit to have made a change. Between two marks it is spread evenly."""

    marks: tuple[int, ...]
    """The measured commits, in order."""
    chances: tuple[float, ...]
    """For each mark, the chance that the change came with it or with an earlier commit."""

    def chance_by(self, commit: int) -> float:
        """The chance that the change came with this commit or with an earlier one."""
        after = min(max(bisect_left(self.marks, commit), 1), len(self.marks) - 1)
        start, end = self.marks[after - 1], self.marks[after]
        low, high = self.chances[after - 1], self.chances[after]
        share = min(max((commit - start) / (end - start), 0), 1)
        return low + (high - low) * share

    def _range(self, tail: float) -> Range:
        """The narrowest range between marks that leaves at most `tail` on each side."""
        pairs = list(zip(self.marks, self.chances, strict=True))
        return Range(
            good=max(mark for mark, chance in pairs if chance <= tail),
            bad=min(mark for mark, chance in pairs if chance >= 1 - tail),
        )

    @cached_property
    def good(self) -> int:
        """The newest measured commit at the old level. With `bad`, it bounds 95% of the chance."""
        return self._range(_SHOWN_TAIL).good

    @cached_property
    def bad(self) -> int:
        """The oldest measured commit at the new level."""
        return self._range(_SHOWN_TAIL).bad

    @cached_property
    def is_sure(self) -> bool:
        """Whether one commit has 99% of the chance."""
        good, bad = self._range(_SEARCHED_TAIL)
        return bad - good == 1

    @property
    def likeliest(self) -> Likeliest:
        """The commit with the greatest chance; of several, the newest."""
        gaps = zip(pairwise(self.marks), pairwise(self.chances), strict=True)
        ends = [Likeliest(end, (high - low) / (end - start)) for (start, end), (low, high) in gaps]
        return max(ends, key=lambda end: (end.chance, end.commit))

    def probes(self, is_usable: Callable[[int], bool], count: int = 1) -> list[int]:
        """Up to `count` commits to measure next: those that split the chance most evenly.

        The list is empty once no usable commit can tell more.
        """
        good, bad = self._range(_SEARCHED_TAIL)
        chances = {c: self.chance_by(c) for c in range(good + 1, bad) if is_usable(c)}
        chosen = []
        for part in range(1, min(count, len(chances)) + 1):
            nearest = min(chances, key=lambda c: abs(chances[c] - part / (count + 1)))
            chosen.append(nearest)
            del chances[nearest]
        return chosen


def locate(scores: Mapping[int, Sequence[float]], noise: float) -> Location:
    """Locates a change from each commit's scores. `noise` is one score's standard deviation.

    The change is taken to lie between the first and the last commit.
    """
    marks = sorted(scores)
    variance = noise * noise + _TINY_VARIANCE
    proof = 0.0
    log_weights = []  # of the change lying in each gap between marks
    for start, end in pairwise(marks):
        for score in scores[start]:  # a change in this gap means that `start` is still good
            proof -= clamped((score - _MIDWAY) / variance, _MOST_PROOF)
        log_weights.append(proof + math.log(end - start))
    top = max(log_weights)
    totals = list(accumulate(math.exp(log_weight - top) for log_weight in log_weights))
    return Location(tuple(marks), (0.0, *(total / totals[-1] for total in totals)))
