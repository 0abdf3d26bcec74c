"""Tells a sharp jump from a stair of a drift, and takes such jumps out of a series.

The limits were fitted on the series of `benchmarks/changes.py accuracy` and `creep.py drifts`.
"""

import math
from collections.abc import Collection, Sequence
from itertools import accumulate
from operator import sub
from typing import NamedTuple

from benchyard.analysis.changes.smoothed import SmoothedSeries
from benchyard.analysis.stats import mean

_SIDE_POINTS = 12
_SHARP_Z = 5.5  # for a jump at a step that was found
_BLATANT_Z = 8.0  # for one elsewhere, which a drift beside it may have hidden from that search


class Jump(NamedTuple):
    size: float
    variance: float
    """Of the size, in those of one point."""


def sharp_jumps(
    series: SmoothedSeries, places: Sequence[int], cuts: Collection[int], threshold: float
) -> dict[int, Jump]:
    """The jumps beyond the threshold that no slope on their two sides explains, by index.

    They are sought at the `cuts` of steps, and wherever a point leaps from the one before.
    """
    leaps = {leap for leap in series.leaps() if all(abs(leap - cut) > 1 for cut in cuts)}
    blatant = _jumps(series, places, sorted({*cuts, *leaps}), threshold, _BLATANT_Z)
    # Leaps that proved to be noise no longer cut short the sides of the others.
    hidden = leaps & blatant.keys()
    return _jumps(series, places, sorted({*cuts, *hidden}), threshold, _SHARP_Z)


def without_jumps(values: Sequence[float], jumps: dict[int, Jump]) -> list[float]:
    sizes = (jumps[at].size if at in jumps else 0.0 for at in range(len(values)))
    return list(map(sub, values, accumulate(sizes)))


def _jumps(
    series: SmoothedSeries, places: Sequence[int], cuts: list[int], threshold: float, z: float
) -> dict[int, Jump]:
    """Those of the jumps at these cuts that measure `z` standard errors."""
    edges = [0, *cuts, series.count]
    found = {}
    for start, cut, end in zip(edges, cuts, edges[2:], strict=False):
        before = range(max(start, cut - _SIDE_POINTS), cut)
        after = range(cut, min(end, cut + _SIDE_POINTS))
        jump = _jump(series, places, before, after)
        if abs(jump.size) > max(z * series.sigmas[cut] * math.sqrt(jump.variance), threshold):
            found[cut] = jump
    return found


def _jump(series: SmoothedSeries, places: Sequence[int], before: range, after: range) -> Jump:
    """The gap between parallel lines through two sides."""
    sides = before, after
    mean_places = [mean(places[side.start : side.stop]) for side in sides]
    mean_values = [series.mean(side.start, side.stop) for side in sides]
    spread = covariation = 0.0
    for side, place, value in zip(sides, mean_places, mean_values, strict=True):
        spread += sum((places[point] - place) ** 2 for point in side)
        covariation += sum((places[point] - place) * (series.calm[point] - value) for point in side)
    jump = mean_values[1] - mean_values[0]
    variance = 1 / len(before) + 1 / len(after)
    if spread:
        distance = mean_places[1] - mean_places[0]
        jump -= covariation / spread * distance
        variance += distance**2 / spread
    return Jump(jump, variance)
