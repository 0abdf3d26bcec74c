"""Models one series' history as a level and a noise, and says how far the head stands from both.

The limits were chosen, with no fit of their own. benchmarks/verdicts.py measures the whole rule.
"""

import math
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from benchyard.analysis.stats import (
    TAIL,
    mean,
    robust_sigma,
    sum_of_products,
    sum_of_squares,
    t_quantile,
    winsorised,
)
from benchyard.analysis.verdict.levels import SHORTEST_LEVEL, level_starts

# The noise.
_UNSEEN_NOISE = 0.025  # counted as one more run of history, so it fades as history grows
_RECENT_RUNS = 12  # if these are noisier than the whole history, their noise counts
_CLIP_FROM_RUNS = 30  # from so many runs, the highest and the lowest do not widen the noise
_ROUNDING_SIGMAS = 0.35  # the error that rounding makes, as a share of one step
_TINY = 1e-12  # a sum of squares below this is only the error of floating point

# A short history seldom shows a series' rare moods, so it makes each limit stricter.
_FULL_HISTORY = 38  # from so many runs, nothing is added
_STRICTNESS_PER_RUN = 9  # this over the number of runs is added: 5 runs make a limit 2.6 times

# A series' share of the suite's shift.
_SHARE_VARIANCE = 0.25  # how far from 1 it is expected to be, before its history is fitted
_LEAST_SHARE_VARIANCE = 0.01  # the doubt that is left after even a perfect fit

# Where the head stands.
_LATELY_RUNS = (1, 2, 4)  # the mean of each number of newest runs shows what main did lately
_LATELY_Z = 3.0  # such a mean counts when it is so many standard errors from the level
_INHERITED_SHARE = 1 / 2  # a head that has this share of what main did lately has inherited it
_DISAGREEMENT = 0.05  # the share of two head runs' squared gap that is added to the variance
_UNUSUAL_Z = 5  # an unusual head is so far from the bulk of history, in the bulk's own sigmas
_RUNS_PER_OUTLIER = 20  # and above all runs but one, and one more for each so many


@dataclass(frozen=True)
class Standing:
    """How far the head is beyond the baseline, on one side of it."""

    size: float
    """The mean excess of the head's runs."""
    z: float
    """The lesser run's excess, in standard deviations."""
    is_unusual: bool
    """Far outside the bulk of history, though outliers there may keep `z` low."""
    is_inherited: bool
    """The newest base runs have moved this way, and the head shows much of that move."""


class Standings(NamedTuple):
    worse: Standing
    better: Standing


class Spike(NamedTuple):
    """The worst run of a history."""

    size: float
    """How far it lies above the mean of the other runs."""
    sigma: float
    """The standard deviation of those."""


def _centred(values: Sequence[float]) -> list[float]:
    """Each value's distance from the mean of all."""
    centre = mean(values)
    return [value - centre for value in values]


class NoiseModel:
    """A series' history and head, each value as its distance from the level that it belongs to.

    All numbers are on the `badness` scale. The head belongs to the last level that is long enough
    to believe. `raw_past` and `raw_heads` stay as measured, while `remove_shift` takes the suite's
    shift out of `past` and `heads`.
    """

    def __init__(
        self,
        past: Mapping[int, float],
        heads: Sequence[float],
        least_shift: float,
        rounding_step: float = 0.0,
    ) -> None:
        """`past` has the series' values by the position of their baseline run, oldest first."""
        self.positions = list(past)
        points = list(past.values())
        edges = [*level_starts(points, least_shift), len(points)]
        if edges[-1] - edges[-2] < SHORTEST_LEVEL:
            edges.pop()
        self.level_start = edges[-2]
        """The index in `past` at which the last level begins."""
        self.settled = edges[-1]
        """How many runs belong to a level. Any after those are `fresh`."""
        self._level_count = len(edges) - 1
        self._rounding_step = rounding_step

        distances: list[float] = []
        for start, end in pairwise(edges):
            level = median(points[start:end])
            distances += [point - level for point in points[start:end]]
        distances += [point - level for point in points[self.settled :]]
        self.past = array("d", distances)  # a quarter of the memory of a list
        self.heads = [head - level for head in heads]
        self.raw_past = self.past
        self.raw_heads = self.heads

        self.is_exact = not any(self.past[: self.settled])
        """It has never varied within a level."""
        _, errors = self._centre_and_errors()
        self.raw_sigma = math.sqrt(self._variance(errors))
        self.newest_elsewhere: float | None = None
        """What the newest base run shows, when it is of other hardware and so not in `past`."""
        self._share_doubt = 0.0
        self._removed_shift = 0.0
        self._runner_variance = 0.0

    @property
    def fresh(self) -> Sequence[float]:
        """The newest runs as measured, if they stand apart and are too few to be a level yet."""
        return self.raw_past[self.settled :]

    @property
    def has_two_jobs(self) -> bool:
        return len(self.heads) > 1

    @property
    def strictness(self) -> float:
        """The factor by which a short history raises a limit."""
        return 1 + _STRICTNESS_PER_RUN * max(1 / self.settled - 1 / _FULL_HISTORY, 0)

    def remove_shift(self, in_past: Mapping[int, float], in_heads: Sequence[float]) -> None:
        """Takes out this series' own share of what the whole suite did in each run."""
        if self.is_exact:
            return
        shifts = [in_past[position] for position in self.positions]
        # The share is the slope of a least-squares line from the shifts (x) to this series (y).
        xs = _centred(shifts[: self.settled])
        sxx = sum_of_squares(xs)
        share, trust = 1.0, 0.0
        if sxx > _TINY:
            ys = _centred(self.past[: self.settled])
            sxy = sum_of_products(xs, ys)
            unexplained = max(sum_of_squares(ys) - sxy * sxy / sxx, 0)
            slope_variance = unexplained / max(len(xs) - 2, 1) / sxx
            # The less sure the fit is, the more it is drawn towards a share of 1.
            trust = _SHARE_VARIANCE / (_SHARE_VARIANCE + slope_variance)
            share += trust * (sxy / sxx - 1)
        self.past = array("d", [y - share * x for x, y in zip(shifts, self.past, strict=True)])
        self.heads = [y - share * x for x, y in zip(in_heads, self.heads, strict=False)]

        # The share is not known exactly, which matters when the head's shift is a large one.
        least_shift = min(in_heads, key=abs)
        share_variance = _SHARE_VARIANCE * (1 - trust) + _LEAST_SHARE_VARIANCE
        self._share_doubt = share_variance * (least_shift * least_shift)
        self._removed_shift = share * least_shift
        self._runner_variance = share * share * sxx / max(len(xs) - 1, 1)

    def reach(self) -> float:
        """How far from the level one more run of the same code falls, 19 times in 20.

        The suite's shift and the spikes stay in. A change that slows everything looks just like
        a slow runner, so taking that out would clear it.
        """
        variance = self._variance(self.raw_past[: self.settled])
        variance = variance * self._level_doubt() + self._least_variance()
        return t_quantile(TAIL, max(self.settled - self._level_count, 1)) * math.sqrt(variance)

    def standings(self) -> Standings:
        """Where the head stands, on the worse side of the level and on the better."""
        centre, errors = self._centre_and_errors()
        # Neighbouring runs that resemble each other make two head runs less of a confirmation.
        likeness = 0.0
        if power := sum_of_squares(errors):
            likeness = max(sum_of_products(errors, errors[1:]) / power, 0)
        floor = self._least_variance() + self._share_doubt
        variance = self._variance(errors) * (1 + likeness) * self._level_doubt()
        sigma = math.sqrt(variance + floor)
        bulk_sigma = math.sqrt(robust_sigma(errors) ** 2 + floor)
        ordered = sorted(self.past[: self.settled])
        outliers = 1 + self.settled // _RUNS_PER_OUTLIER
        return Standings(
            worse=self._standing(1, centre, sigma, bulk_sigma, ordered[-1 - outliers]),
            better=self._standing(-1, centre, sigma, bulk_sigma, ordered[outliers]),
        )

    def tallest_spike(self) -> Spike:
        *others, top = sorted(self.past[: self.settled])
        return Spike(top - mean(others), math.sqrt(sum_of_squares(_centred(others)) / len(others)))

    def _centre_and_errors(self) -> tuple[float, list[float]]:
        """The mean of the last level, and each settled run's distance from the mean of all."""
        settled = self.past[: self.settled].tolist()
        if len(settled) >= _CLIP_FROM_RUNS:
            settled = winsorised(settled, each_end=1)
        return mean(settled[self.level_start :]), _centred(settled)

    def _variance(self, errors: Sequence[float]) -> float:
        """The greater of the long-run variance and the recent one, since noise can grow."""
        overall = sum_of_squares(errors) / max(len(errors) - self._level_count, 1)
        recent = errors[-_RECENT_RUNS:]
        return max(overall, sum_of_squares(recent) / len(recent))

    def _level_doubt(self) -> float:
        """The factor on a variance that allows for the level being an estimate too."""
        return 1 + 1 / (self.settled - self.level_start)

    def _least_variance(self) -> float:
        """The variance that rounding can add, and moods that the history is too short to show."""
        rounding = (_ROUNDING_SIGMAS * self._rounding_step) ** 2 + _TINY
        return rounding if self.is_exact else rounding + _UNSEEN_NOISE**2 / self.settled

    def _standing(
        self, sign: int, centre: float, sigma: float, bulk_sigma: float, edge_of_bulk: float
    ) -> Standing:
        """The standing on one side: `sign` is 1 for the worse and -1 for the better.

        `edge_of_bulk` is the run that lies furthest to that side, but for the outliers.
        """
        newest = [sign * (value - centre) for value in self.past[-max(_LATELY_RUNS) :]]
        heads = [sign * (value - centre) for value in self.heads]
        if (contrary := -sign * self._removed_shift) > 0:
            # The suite moved the other way. That may be the change's doing and not the runner's,
            # and then it says nothing of the runner: what stayed behind has not moved.
            heads = [head - contrary for head in heads]
            sigma = math.sqrt(sigma**2 + min(contrary**2, self._runner_variance))

        # What main did lately is not the head's doing, even before it counts as a level.
        lately = self._moved_lately(sign, newest, sigma)
        least = min(heads)
        excess = least - lately
        if least <= newest[-1]:  # it is no further out than the newest base run
            excess = min(excess, 0.0)

        # Two runs that disagree look like two spikes; a real change moves both alike.
        widened = math.sqrt(sigma**2 + _DISAGREEMENT * (max(heads) - least) ** 2)
        if lately:
            widened *= math.sqrt(2)  # that rests on as little as one run, with noise of its own
        top_of_bulk = sign * (edge_of_bulk - centre)
        return Standing(
            size=mean(heads) - lately,
            z=excess / widened,
            is_unusual=least > top_of_bulk and excess > _UNUSUAL_Z * bulk_sigma,
            is_inherited=lately > 0 and least > lately * _INHERITED_SHARE,
        )

    def _moved_lately(self, sign: int, newest: list[float], sigma: float) -> float:
        """How far main's newest runs have moved to this side; 0 if noise explains it."""
        moves = [(mean(newest[-runs:]), runs) for runs in _LATELY_RUNS]
        if self.newest_elsewhere is not None:
            moves.append((sign * self.newest_elsewhere, 1))
        sure = [move for move, runs in moves if move * math.sqrt(runs) > _LATELY_Z * sigma]
        return max(sure, default=0.0)
