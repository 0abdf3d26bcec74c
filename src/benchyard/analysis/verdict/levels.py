"""Splits a baseline into levels, so that a lasting shift on main is not taken for noise.

The limits were chosen, with no fit of their own. benchmarks/verdicts.py measures the whole rule.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import sub
from statistics import median

SHORTEST_LEVEL = 3
"""Fewer runs than this that stand apart are spikes, or a shift that is not yet proven."""

_SHIFT_SIGMAS = 3.0  # the least gap between the medians of two levels
_CUT_Z = 6.0  # the least gap between the means on either side of a cut, in standard errors
_FRESH_SIGMAS = 6.0  # how far the newest runs must stand apart to be kept out of the last level

# The noise is read from the differences of neighbouring runs, without the largest, which may be
# shifts. A high quantile is blind to those, but not to noise that has two modes.
_FEWEST_LEAPS = 2  # so many of the largest differences are always left out
_RUNS_PER_LEAP = 10  # a long history leaves out one for so many runs
_SIGMAS_PER_DIFFERENCE = 2.0  # the largest that remains is taken to be this many sigmas

_SMOOTHING = 5  # runs in the running median that takes spikes out before cuts are looked for


def level_starts(points: Sequence[float], least_shift: float) -> list[int]:
    """The index at which each level begins. Levels differ by more than `least_shift`.

    The last may be too short to believe: a fresh shift or a spike.
    """
    sigma = _sigma(points)
    least_gap = max(least_shift, _SHIFT_SIGMAS * sigma)
    if max(points) - min(points) <= least_gap:
        return [0]
    smoothed = _smoothed(points)
    # No cut scores higher than one in the middle, between the lowest and the highest point.
    highest_score = (max(smoothed) - min(smoothed)) * math.sqrt(len(points)) / 2
    cuts = []
    if highest_score >= _CUT_Z * sigma:
        cuts = _cuts([0.0, *accumulate(smoothed)], 0, len(points), sigma)

    # A short bump is found in two cuts, so weak cuts are dropped only once all are made.
    starts = [0]
    for start, end in pairwise([*cuts, len(points)]):
        gap = abs(median(points[start:end]) - median(points[starts[-1] : start]))
        if gap > least_gap:
            starts.append(start)

    if fresh := _count_fresh(points[starts[-1] :], max(least_shift, _FRESH_SIGMAS * sigma)):
        starts.append(len(points) - fresh)
    return starts


def _sigma(points: Sequence[float]) -> float:
    """The noise of one run, which shifts of the level do not widen."""
    differences: list[float] = sorted(map(abs, map(sub, points[1:], points)))
    leaps = max(_FEWEST_LEAPS, len(points) // _RUNS_PER_LEAP)
    index = max(len(differences) - 1 - leaps, len(differences) // 2)  # never below the median
    return differences[index] / _SIGMAS_PER_DIFFERENCE


def _smoothed(points: Sequence[float]) -> Sequence[float]:
    """A running median. The points near either end get that of the nearest whole window."""
    if len(points) < _SMOOTHING:
        return points
    half = _SMOOTHING // 2
    starts = range(len(points) - _SMOOTHING + 1)
    medians = [sorted(points[start : start + _SMOOTHING])[half] for start in starts]
    return [medians[0]] * half + medians + [medians[-1]] * half


def _cuts(sums: Sequence[float], start: int, end: int, sigma: float) -> list[int]:
    """Cuts a stretch where its means differ most, and each part again, while they differ enough.

    `sums` are the running totals of the points.
    """
    best, best_score = 0, 0.0
    for cut in range(start + SHORTEST_LEVEL, end - SHORTEST_LEVEL + 1):
        left, right = cut - start, end - cut
        gap = abs((sums[end] - sums[cut]) / right - (sums[cut] - sums[start]) / left)
        score = gap * math.sqrt(left * right / (end - start))
        if score > best_score:
            best, best_score = cut, score
    if best_score <= _CUT_Z * sigma:
        return []
    return [*_cuts(sums, start, best, sigma), best, *_cuts(sums, best, end, sigma)]


def _count_fresh(level: Sequence[float], least_gap: float) -> int:
    """Counts the newest points of a level that all stand apart from it, on the same side."""
    for count in reversed(range(1, SHORTEST_LEVEL)):
        before = level[:-count]
        if len(before) >= SHORTEST_LEVEL:
            usual = median(before)
            gaps = [point - usual for point in level[-count:]]
            if min(gaps) > least_gap or max(gaps) < -least_gap:
                return count
    return 0
