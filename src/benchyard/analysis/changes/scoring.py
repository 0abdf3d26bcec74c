"""Scores a cut: how many standard errors its step stands out from the series' noise.

The noise may change in size, have a short memory, and wander like a random walk. Each of these is
estimated from the series with its steps taken out.

The detector was tuned as a whole on the series of `benchmarks/changes.py accuracy`. No number has a
fit of its own, and a comment says where one follows from mathematics.

The loops over all points use `map` and `zip`, which keeps them quick without NumPy.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import mul, sub

from benchyard.analysis.changes.smoothed import SmoothedSeries
from benchyard.analysis.stats import mean

_SURE_Z = 4.1  # the score that makes a step
_LUCKY_POINTS = 3  # a short series may have been calm by luck: n points raise that by this over n
_WIDTHS = (6, 14, 40)  # points on each side; few see through wander, and many through noise

# The noise.
_JUMP_POINTS = 10  # on each side of a cut, whose means give the jump that is taken out
_UNCUT_LEAP_SIGMAS = 7.0  # a larger gap between neighbours is a step, though it has no cut yet
_NEARBY_POINTS = 20  # on each side of a cut, that show how large the noise is there
_NEARBY_WEIGHT = 0.6  # of that noise; the rest is the whole series'
_LEAST_SHARE = 0.08  # of the variance of the raw points, below which the noise is never put
_TAIL_PERCENT = 5  # that variance is read from the range that leaves this out at each end
_SIGMAS_IN_RANGE = 3.3  # of normal noise, that range is 2 * 1.645 sigmas
_TINY_VARIANCE = 1e-20  # keeps a score finite

# Its memory and its wander, from how much more distant points differ than neighbours do.
_NEAR_LAGS = (4, 7)  # at these distances the memory has faded
_FAR_LAGS = (22, 36)  # what grows from those to these is wander
_WANDER_FROM = 61  # points; fewer cannot show it
_MOST_MEMORY = 0.85  # the highest correlation between neighbours that is believed
_WANDER_SHARE = 1 / 2  # of the wander that is seen; the rest may be small real steps
_UNSEEN_WANDER = 0.0015  # always added: a random walk's variance per point, in those of the noise

# A brief level, which may be a few spikes in a row. Rarity is minus the log of the chance of that.
_BRIEF = 12  # the most points of a level that is in doubt
_RARITY = 8.0  # that it needs
_RARITY_AT_THE_END = 4.0  # that the newest level needs
_PROVABLE_SHARE = 0.6  # a short series needs at most this share of the rarity that it could show
_AS_FAR_SHARE = 0.8  # a spike of this share of a point's distance counts as like it
_RARITY_DISCOUNT = 0.5  # is taken off each point's rarity
_STAIR_POINTS = 2  # it is a stair if so many points on its far side...
_STAIR_SHARE = 0.3  # ...go on the same way by this share of its step


def sure_z(count: int) -> float:
    """The score that a step needs in a series of `count` points."""
    return _SURE_Z * (1 + _LUCKY_POINTS / count)


class Scorer:
    """Scores cuts against the noise that is left when the steps at `cuts` are taken out.

    With `is_plain`, that noise is taken to have no memory and no wander.
    """

    def __init__(self, series: SmoothedSeries, cuts: list[int], *, is_plain: bool = False) -> None:
        self._series = series
        edges = [0, *cuts, series.count]
        gaps = _gaps_without_steps(series, edges)
        self._squares = [0.0, *accumulate(map(mul, gaps, gaps))]
        self._between_neighbours = max(self._squares[-1] / 2 / len(gaps), _TINY_VARIANCE)
        """A point's variance, as the differences of neighbours show it."""

        self._variance = self._between_neighbours
        memory = wander = 0.0
        if not is_plain:
            flat = [0.0, *accumulate(gaps)]
            near = _variance_at(flat, _NEAR_LAGS)
            # A random walk adds half of its variance per point for each point of distance.
            near_walks, far_walks = mean(_NEAR_LAGS) / 2, mean(_FAR_LAGS) / 2
            walk = 0.0
            if series.count >= _WANDER_FROM:
                walk = max(_variance_at(flat, _FAR_LAGS) - near, 0) / (far_walks - near_walks)
            self._variance = max(near - near_walks * walk, self._between_neighbours)
            memory = min(1 - self._between_neighbours / self._variance, _MOST_MEMORY)
            wander = walk / self._variance * _WANDER_SHARE + _UNSEEN_WANDER
        self._of_a_mean = _variances_of_means(memory, wander)

        self._errors = _sorted_errors(series, edges)
        low = self._errors[series.count * _TAIL_PERCENT // 100]
        high = self._errors[series.count * (100 - _TAIL_PERCENT) // 100]
        raw_variance = ((high - low) / _SIGMAS_IN_RANGE) ** 2
        self._least_variance = max(_LEAST_SHARE * raw_variance, _TINY_VARIANCE)

    def z(self, start: int, cut: int, end: int) -> float:
        """The step at a cut in standard errors, at the width that shows it best."""
        series = self._series
        low = max(cut - _NEARBY_POINTS, 0)
        high = min(cut + _NEARBY_POINTS, series.count - 1)
        nearby = (self._squares[high] - self._squares[low]) / (2 * (high - low))
        factor = _NEARBY_WEIGHT * (nearby / self._between_neighbours) + (1 - _NEARBY_WEIGHT)
        variance = max(self._variance * factor, self._least_variance)
        best = 0.0
        for width in _WIDTHS:
            left, right = min(width, cut - start), min(width, end - cut)
            jump = series.mean(cut, cut + right) - series.mean(cut - left, cut)
            share = self._of_a_mean[left] + self._of_a_mean[right]
            best = max(best, abs(jump) / math.sqrt(variance * share))
        return best

    def cautious_z(self, start: int, cut: int, end: int) -> float:
        """The same, but too low for a step if a brief level may be a few spikes in a row."""
        series = self._series
        z = self.z(start, cut, end)
        left, right = min(_WIDTHS[-1], cut - start), min(_WIDTHS[-1], end - cut)
        if min(left, right) > _BRIEF:
            return z
        old, new = series.mean(cut - left, cut), series.mean(cut, cut + right)
        if left < right:  # the old level is the brief one
            usual, brief = new, old
            points = series.raw[start:cut]
            far_side = series.calm[max(start - _STAIR_POINTS, 0) : start]
            needed = _RARITY
        else:
            usual, brief = old, new
            points = series.raw[cut:end]
            far_side = series.calm[end : end + _STAIR_POINTS]
            needed = _RARITY_AT_THE_END if end == series.count else _RARITY

        step = brief - usual or 1
        if far_side and all((value - brief) / step > _STAIR_SHARE for value in far_side):
            return z  # a stair, since spikes come back
        # A short series cannot show anything to be that rare.
        needed = min(needed, _PROVABLE_SHARE * min(left, right) * math.log(series.count + 1))
        rarity = self._rarity(points, usual, brief)
        if rarity >= needed:
            return z
        return min(z, sure_z(series.count) * math.sqrt(max(rarity, 0) / needed))

    def _rarity(self, points: list[float], usual: float, brief: float) -> float:
        """Minus the log of the chance that the series' own spikes make all of a brief level."""
        errors = self._errors
        size = abs(brief - usual)
        rarity = 0.0
        for value in points:
            if brief > usual:
                as_far = len(errors) - bisect_left(errors, _AS_FAR_SHARE * min(value - usual, size))
            else:
                as_far = bisect_right(errors, -_AS_FAR_SHARE * min(usual - value, size))
            chance = (as_far + 0.5) / (len(errors) + 1)  # Jeffreys' estimate, which is never 0
            rarity -= math.log(chance) + _RARITY_DISCOUNT
        return rarity


def _gaps_without_steps(series: SmoothedSeries, edges: list[int]) -> list[float]:
    """The differences of neighbours. Only each jump goes, so the wander within a level stays."""
    flat = series.calm[: edges[1]]
    offset = 0.0
    for start, cut, end in zip(edges, edges[1:], edges[2:], strict=False):
        before = series.mean(max(cut - _JUMP_POINTS, start), cut)
        after = series.mean(cut, min(cut + _JUMP_POINTS, end))
        offset += after - before
        flat += [value - offset for value in series.calm[cut:end]]
    # A leap that no cut accounts for yet is a step too, and must not pass for noise.
    return [
        gap if abs(gap) <= _UNCUT_LEAP_SIGMAS * sigma or not sigma else 0.0
        for gap, sigma in zip(map(sub, flat[1:], flat), series.sigmas, strict=False)
    ]


def _sorted_errors(series: SmoothedSeries, edges: list[int]) -> list[float]:
    """Each raw point's distance from its level, spikes included."""
    errors: list[float] = []
    for start, end in pairwise(edges):
        level = series.mean(start, end)
        errors += [value - level for value in series.raw[start:end]]
    return sorted(errors)


def _variance_at(values: list[float], lags: Sequence[int]) -> float:
    """A point's variance, as the differences of points that lie `lags` apart show it."""
    mean_squares = []
    for lag in lags:
        gaps = list(map(sub, values[lag:], values))
        mean_squares.append(sum(map(mul, gaps, gaps)) / max(len(gaps), 1))
    return mean(mean_squares) / 2


def _variances_of_means(memory: float, wander: float) -> list[float]:
    """At index n: the variance of a mean of n points in a row, as a share of one point's.

    These are the formulas for first-order autoregressive noise and for a random walk.
    """
    variances = [0.0]
    for n in range(1, _WIDTHS[-1] + 1):
        inflation = 1 + 2 * memory / (1 - memory) * (1 - (1 - memory**n) / (n * (1 - memory)))
        variances.append(inflation / n + wander * n / 3)
    return variances
