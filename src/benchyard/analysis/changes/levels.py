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

from benchyard.analysis.changes.drifts import Moves
from benchyard.analysis.changes.moves import without_drifts
from benchyard.analysis.stats import robust_sigma

_ERROR_OF_A_MEDIAN = 1.25  # times that of a mean, for normal noise
_LOWER_TODAY_Z = 2  # the standard errors by which the newest points must lie below their level
_LEFT_Z = 3  # those by which what is left of a slowdown must lie above the old level
_NEVER_RECOVERED = 1 / 2  # a slowdown stands while this share of it is left, however small
_LASTING = 6  # points of a level that is no run of luck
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
        near = self.around(point)
        points = without_drifts(self._points, self._places, self._drifts, near.start, near.stop)
        drifted = self._points[point] - points[point - near.start]
        return Level(median(points) + drifted, robust_sigma(points), len(points))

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

    def is_a_past_dip(self, point: int, threshold: float) -> bool:
        """Whether a point's level was brief, and today's is better than all that lasted before it.

        A few quick runs may have had a quick runner, so their end is then no news.
        """
        earlier = [(start, end) for start, end in pairwise(self._edges) if start <= point]
        start, end = earlier.pop()
        if end - start >= _LASTING:
            return False
        lasting = [median(self._points[a:b]) for a, b in earlier if b - a >= _LASTING]
        return bool(lasting) and self.today.value < min(lasting) - threshold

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
    left = lowest - old.value
    if left < least:
        return 0.0
    left_today = max(today.value - old.value, least)
    if left - left_today > threshold:
        left = left_today
    return left if size - left > threshold * _LEAST_WON_BACK else size
