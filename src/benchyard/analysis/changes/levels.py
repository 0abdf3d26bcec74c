"""The levels that one series held between its moves, and how much of a slowdown is left today.

The limits were chosen, with no fit of their own.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from benchyard.analysis.changes.drifts import Drift, Moves, without_drifts
from benchyard.analysis.changes.ramps import share_done
from benchyard.analysis.stats import robust_sigma, sigma_of_neighbours

_ERROR_OF_A_MEDIAN = 1.25  # times that of a mean, for normal noise
_LOWER_TODAY_Z = 2  # the standard errors by which the newest points must lie below their level
_LEFT_Z = 3  # those by which what is left of a slowdown must lie above the old level
_NEVER_RECOVERED = 1 / 2  # a slowdown stands while this share of it is left, however small
_BRIEF = range(2, 6)  # points of a level that may have had a quick runner; one point has no noise
_LEFT_OF_A_BRIEF_LEVEL = 1 / 5  # of a slowdown from it must be left, or else...
_THRESHOLDS_FROM_A_BRIEF_LEVEL = 3  # ...so many times the threshold
_FEWEST_IN_A_DRIFT = 3  # points on each side that show a level there
_DRIFT_SIGMAS = 4  # more count while the drift between them is within so many times their noise
_LEAST_WON_BACK = 1 / 2  # of the threshold; less is taken for noise


class Level(NamedTuple):
    value: float
    sigma: float
    """The standard deviation of the points that show it."""
    points: int

    def error(self, least_sigma: float = 0.0) -> float:
        """The standard error."""
        return _ERROR_OF_A_MEDIAN * max(self.sigma, least_sigma) / math.sqrt(self.points)


class Levels:
    """A series' points with its moves. `width` points on a side show the level at a point."""

    def __init__(
        self, points: Sequence[float], places: Sequence[int], moves: Moves, width: int
    ) -> None:
        self._points = points
        self._places = places
        self._drifts = moves.drifts
        self._width = width
        self._edges = [0, *(step.index for step in moves.steps), len(points)]

    def around(self, point: int) -> range:
        """The points near one that no step parts from it."""
        after = bisect_right(self._edges, point)
        start, end = self._edges[after - 1], self._edges[after]
        return range(max(start, point - self._width + 1), min(end, point + self._width))

    def at(self, point: int) -> Level:
        """The level at a point, from those around it."""
        near = self._steady(self.around(point), point)
        points = without_drifts(self._points, self._places, self._drifts, near.start, near.stop)
        drifted = self._points[point] - points[point - near.start]
        return Level(median(points) + drifted, robust_sigma(points), len(points))

    def _steady(self, near: range, point: int) -> range:
        """Fewer of the points around one, where a drift outruns their noise: it may be uneven."""
        own = [d for d in self._drifts if d.start < near.stop and near.start < d.end]
        if not own or len(near) <= _FEWEST_IN_A_DRIFT:
            return near
        points = self._points[near.start : near.stop]
        sigma = sigma_of_neighbours(points)
        slope = max(abs(drift.size) / (drift.end - drift.start) for drift in own)
        width = max(int(min(_DRIFT_SIGMAS * sigma / slope, self._width)), _FEWEST_IN_A_DRIFT)
        return range(max(near.start, point - width + 1), min(near.stop, point + width))

    @cached_property
    def today(self) -> Level:
        return self.at(len(self._points) - 1)

    @cached_property
    def _held(self) -> list[tuple[int, float]]:
        """Each level with the last point at which it held: one between two steps, or a turn's."""
        held = []
        for start, end in pairwise(self._edges):
            own = [d for d in self._drifts if d.start < end - 1 and start < d.end]
            if own:
                turns = {start, end - 1, *(d.start for d in own), *(d.end for d in own)}
                held += [(at, self.at(at).value) for at in sorted(turns) if start <= at < end]
            else:
                held.append((end - 1, median(self._points[start:end])))
        return held

    def lowest_after_a_step(self, step: int) -> float:
        """The lowest level since a step, so that a revert within a drift undoes all of it."""
        lowest = self.lowest_from(step)
        following = self._edges[bisect_right(self._edges, step)]
        for drift in self._drifts:
            if drift.start < step <= drift.end and following < len(self._points):
                ends = self._places[drift.start], self._places[drift.end]
                share = share_done(self._places[following], *ends)
                share -= share_done(self._places[step], *ends)
                lowest = min(lowest, self.at(following).value - drift.size * share)
        return lowest

    def floor_of(self, drift: Drift) -> Level:
        """The level at a drift's start, or a lower one that a step within it led to.

        Such a step undoes something older, and the rest of the drift stands all the same.
        """
        starts = [drift.start, *(edge for edge in self._edges if drift.start < edge <= drift.end)]
        return min(map(self.at, starts))

    def lowest_from(self, point: int) -> float:
        """The lowest level that the series has held from a point on."""
        lowest = min(level for last, level in self._held if last >= point)
        today = self.today
        if today.value + _LOWER_TODAY_Z * today.error() < lowest:
            return today.value
        return lowest


def what_stands(size: float, old: Level, lowest: float, today: Level, threshold: float) -> float:
    """How much of a slowdown from the level `old` stands today; 0 if it has recovered.

    It is what was left at the `lowest` level since. So each of several slowdowns keeps only its own
    part, and one that came back is a new one.
    """
    # A brief level may have been calm by luck.
    error = math.hypot(old.error(least_sigma=today.sigma), today.error())
    least = min(size * _NEVER_RECOVERED, max(threshold, _LEFT_Z * error))
    if old.points in _BRIEF:
        doubt = min(size * _LEFT_OF_A_BRIEF_LEVEL, threshold * _THRESHOLDS_FROM_A_BRIEF_LEVEL)
        least = max(least, doubt)
    left = lowest - old.value
    if left < least:
        return 0.0
    left_today = max(today.value - old.value, least)
    if left - left_today > threshold:
        left = left_today
    return left if size - left > threshold * _LEAST_WON_BACK else size
