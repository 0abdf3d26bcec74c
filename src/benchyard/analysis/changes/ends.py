"""Estimates one series' level at a commit from the runs around it, and the error of such a level.

The allowance for wander was fitted on `benchmarks/creep.py since`. The other limits were chosen.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import compress
from operator import eq
from typing import NamedTuple

from benchyard.analysis.changes.locating import Range
from benchyard.analysis.changes.ramps import share_done
from benchyard.analysis.changes.timeline import Timeline
from benchyard.analysis.stats import inflation_of, mean, sum_of_squares, t_quantile, winsorised

MOST_RUNS = 15
"""That show the level at one end."""
FEWEST_RUNS = 3
"""With fewer, a level may be a spike, and its noise is taken from the other end."""

_NOISE_RUNS = 40  # near an end, that show its noise
_MOST_STRAY_RUNS = 10  # on other hardware may follow a family's last run before an end
_TRIMMED_ONE_IN = 5  # of the runs are set aside as the highest, and as many as the lowest
_MOST_MEMORY = 0.7  # the highest correlation between neighbouring runs that is believed
_WANDER = 0.2  # the runners' speed around an end is off by this share of one run's noise


class Noise(NamedTuple):
    sigma: float
    """Divided by the root of a number of runs, it gives the standard error of their level."""
    freedom: int


class End(NamedTuple):
    """The level of a series at one commit."""

    level: float
    runs: Sequence[int]
    noise: Noise | None
    newest: float
    """The value in the last of its runs."""


class Ends:
    """One series in every run of a timeline, with the ranges of its steps and its drifts' sizes."""

    def __init__(
        self,
        timeline: Timeline,
        values: Sequence[float],
        steps: Sequence[Range],
        drifts: Sequence[tuple[Range, float]],
        *,
        is_exact: bool,
    ) -> None:
        self._places = timeline.places
        self._values = values
        self._steps = steps
        self._drifts = () if is_exact else drifts
        self._most = 1 if is_exact else MOST_RUNS
        self._fewest = 1 if is_exact else FEWEST_RUNS
        self._families = []
        for runs in [range(len(values))] if is_exact else timeline.families:
            own = list(map(values.__getitem__, runs))
            self._families.append(list(compress(runs, map(eq, own, own))))  # NaN equals nothing

    def count_up_to(self, runs: Sequence[int], place: float) -> int:
        """How many of these runs are of a commit or of earlier ones."""
        return bisect_right(runs, place, key=self._places.__getitem__)

    def family_at(self, place: int) -> list[int]:
        """The runs that can be compared with the newest one up to a commit, if there is one."""
        by_newest = {
            runs[count - 1]: runs
            for runs in self._families
            if (count := self.count_up_to(runs, place))
        }
        return by_newest[max(by_newest)] if by_newest else []

    def shared_family(self, base: int, head: int) -> list[int]:
        """The largest family that was in use at both commits, if there is one."""
        shared = (
            runs
            for runs in self._families
            if self._was_in_use(runs, base)
            and self._was_in_use(runs, head)
            and self.count_up_to(runs, head) > self.count_up_to(runs, base)
        )
        return max(shared, key=len, default=[])

    def _was_in_use(self, family: list[int], place: int) -> bool:
        """Whether a family has one of the series' last runs up to a commit."""
        count = self.count_up_to(family, place)
        if not count:
            return False
        last = family[count - 1]
        later = (
            self.count_up_to(runs, place) - bisect_right(runs, last) for runs in self._families
        )
        return sum(later) <= _MOST_STRAY_RUNS

    def at(self, family: list[int], place: int, usable: range) -> list[End]:
        """The level at a commit, from the runs of the `usable` commits that no step parts from it.

        If a step may have come just before the commit or just after it, both levels are given.
        """
        first = max((step.bad for step in self._steps if step.bad <= place), default=0)
        last = min((step.good for step in self._steps if step.good >= place), default=math.inf)
        if unsure := [step for step in self._steps if step.good < place < step.bad]:
            old = self._between(family, first, min(step.good for step in unsure), place)
            new = self._between(family, max(step.bad for step in unsure), last, place)
            shown = [(old[-self._most :], old), (new[: self._most], new)]
            return [self._end(place, runs, near) for runs, near in shown if runs]

        near = self._between(family, first, last, place)
        candidates = [run for run in near if self._places[run] in usable]
        count = self.count_up_to(candidates, place)
        if first:  # a step was found just before, so the runs after the commit share its level
            count = max(count, self._fewest)
        runs = candidates[:count][-self._most :]
        return [self._end(place, runs, near)] if runs else []

    def _between(self, family: list[int], first: int, last: float, place: int) -> list[int]:
        """The runs near a commit, among those from the commit `first` to `last`.

        Those up to the commit are taken first.
        """
        start = bisect_left(family, first, key=self._places.__getitem__)
        end = self.count_up_to(family, last)
        start = max(start, min(self.count_up_to(family, place), end) - _NOISE_RUNS)
        return family[start : min(start + _NOISE_RUNS, end)]

    def _end(self, place: int, runs: list[int], near: list[int]) -> End:
        values = self._as_at(place, runs)
        return End(_trimmed_mean(values), runs, _noise(self._as_at(place, near)), values[-1])

    def _as_at(self, place: int, runs: Sequence[int]) -> list[float]:
        """The values in some runs, with any drift between each run and a commit made up for."""
        values = [self._values[run] for run in runs]
        for span, size in self._drifts:
            for index, run in enumerate(runs):
                done = share_done(self._places[run], *span)
                values[index] += size * (share_done(place, *span) - done)
        return values


def _trimmed_mean(values: list[float]) -> float:
    """The mean without the highest and the lowest values, so that a spike does not move it."""
    trimmed = max(len(values) // _TRIMMED_ONE_IN, 1) if len(values) >= FEWEST_RUNS else 0
    return mean(sorted(values)[trimmed : len(values) - trimmed])


def _noise(values: list[float]) -> Noise | None:
    """The noise of a trimmed mean by Yuen's formula, widened if neighbouring runs are alike."""
    if len(values) < FEWEST_RUNS:
        return None
    trimmed = len(values) // _TRIMMED_ONE_IN
    kept = len(values) - 2 * trimmed
    clipped = winsorised(values, trimmed)
    level = mean(clipped)
    errors = [value - level for value in clipped]
    variance = sum_of_squares(errors) * len(values) / (kept * (kept - 1))
    variance *= inflation_of(errors, _MOST_MEMORY)
    return Noise(math.sqrt(variance), kept - 1)


def margin(base: End, head: End, tail: float) -> float | None:
    """How far the gap between two ends may be off; None if neither shows its noise."""
    old, new = base.noise or head.noise, head.noise or base.noise
    if not (old and new):
        return None
    old_part = old.sigma**2 * (1 / len(base.runs) + _WANDER**2)
    new_part = new.sigma**2 * (1 / len(head.runs) + _WANDER**2)
    variance = old_part + new_part
    if not variance:
        return 0.0
    freedom = old.freedom
    if old is not new:  # Welch's formula
        shares = old_part / variance, new_part / variance
        freedom = int(1 / (shares[0] ** 2 / old.freedom + shares[1] ** 2 / new.freedom))
    return t_quantile(tail, max(freedom, 1)) * math.sqrt(variance)
