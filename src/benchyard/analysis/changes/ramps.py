"""Fits a ramp, or a staircase, to a stretch of a series by least squares.

A ramp is level, then rises or falls evenly from commit to commit, and then is level again.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from operator import mul
from typing import NamedTuple

from benchyard.analysis.stats import mean, sum_of_squares

_GRID = 12  # places for each end of a ramp that are tried first
_CLEARLY_WORSE = 5  # variances of the noise
_MOST_REFINEMENTS = 4  # each moves both ends to their best places


class Ramp(NamedTuple):
    start: int
    """The last point at the old level."""
    end: int
    """The first point at the new level."""
    size: float
    unexplained: float
    """The sum of the squared errors that are left."""


def share_done(place: float, start: float, end: float) -> float:
    """How much of a ramp between two commits lies behind a third, from 0 to 1."""
    return min(max((place - start) / (end - start), 0.0), 1.0)


def _totals(values: Sequence[float]) -> list[float]:
    return [0.0, *accumulate(values)]


class Stretch:
    """Points with the places of their commits, and running totals that make each fit quick."""

    def __init__(self, values: Sequence[float], places: Sequence[int]) -> None:
        self.count = len(values)
        level = mean(values)
        self._values = [value - level for value in values]
        self._places = [place - places[0] for place in places]
        self._sum = _totals(self._values)
        self._place_sum = _totals(self._places)
        self._square_sum = _totals(list(map(mul, self._places, self._places)))
        self._product_sum = _totals(list(map(mul, self._places, self._values)))
        self._variation = sum_of_squares(self._values)

    def ramp(self, start: int, end: int) -> Ramp:
        """The best ramp between two points: a regression of the values on the share done."""
        origin = self._places[start]
        length = self._places[end] - origin
        if length <= 0:
            return Ramp(start, end, 0.0, self._variation)
        inside, after = end - start, self.count - end
        places = self._place_sum[end] - self._place_sum[start]
        squares = self._square_sum[end] - self._square_sum[start]
        values = self._sum[end] - self._sum[start]
        products = self._product_sum[end] - self._product_sum[start]

        shares = (places - inside * origin) / length + after
        share_squares = (squares - 2 * origin * places + inside * origin**2) / length**2 + after
        covariation = (products - origin * values) / length + self._sum[-1] - self._sum[end]
        size = covariation / (share_squares - shares**2 / self.count)
        return Ramp(start, end, size, max(self._variation - size * covariation, 0.0))

    def best_ramp(self) -> Ramp:
        """The ramp that fits best: the best of a grid, with its ends then moved in turns."""

        def unexplained(ramp: Ramp) -> float:
            return ramp.unexplained

        last = self.count - 1
        grid = sorted({last * number // _GRID for number in range(_GRID + 1)})
        best = min((self.ramp(a, b) for a in grid for b in grid if a < b), key=unexplained)
        reach = self.count // _GRID + 1
        for _ in range(_MOST_REFINEMENTS):
            before = best
            starts = range(max(best.start - reach, 0), min(best.start + reach + 1, best.end))
            best = min((self.ramp(start, best.end) for start in starts), key=unexplained)
            ends = range(max(best.end - reach, best.start + 1), min(best.end + reach, last) + 1)
            best = min((self.ramp(best.start, end) for end in ends), key=unexplained)
            if best == before:
                break
        return self._widened(best)

    def _widened(self, ramp: Ramp) -> Ramp:
        """The ramp from the first point on, or up to the last, unless that fits clearly worse.

        Noise alone shows a short level at the end of a ramp that is still going on.
        """
        most = ramp.unexplained * (1 + _CLEARLY_WORSE / self.count)
        last = self.count - 1
        for start, end in ((0, last), (ramp.start, last), (0, ramp.end)):
            if (wider := self.ramp(start, end)).unexplained <= most:
                return wider
        return ramp

    def errors(self, ramp: Ramp) -> list[float]:
        """Each point's distance from a ramp."""
        start, end = self._places[ramp.start], self._places[ramp.end]
        rises = [ramp.size * share_done(place, start, end) for place in self._places]
        mean_rise = mean(rises)
        return [value - rise + mean_rise for value, rise in zip(self._values, rises, strict=True)]

    def errors_of_steps(self, cuts: Sequence[int]) -> list[float]:
        """Each point's distance from the staircase with these cuts."""
        errors: list[float] = []
        for start, end in pairwise([0, *cuts, self.count]):
            level = (self._sum[end] - self._sum[start]) / (end - start)
            errors += [value - level for value in self._values[start:end]]
        return errors

    def staircases(self, most: int) -> Iterator[float]:
        """What the best staircase leaves unexplained with one step, two, and so on up to `most`."""
        edges = [0, self.count]
        for _ in range(min(most, self.count - 1)):
            splits = (self._best_split(a, b) for a, b in pairwise(edges) if b - a > 1)
            _, cut = max(splits)
            edges = sorted([*edges, cut])
            for number in range(1, len(edges) - 1):  # the new step may displace the others
                _, edges[number] = self._best_split(edges[number - 1], edges[number + 1])
            explained = sum(self._explained(a, b) for a, b in pairwise(edges))
            yield self._variation - explained

    def _explained(self, start: int, end: int) -> float:
        """How much of the variation one level for these points explains."""
        return (self._sum[end] - self._sum[start]) ** 2 / (end - start)

    def _best_split(self, start: int, end: int) -> tuple[float, int]:
        """How much more the best cut of these points explains, and that cut."""
        whole = self._explained(start, end)
        return max(
            (self._explained(start, cut) + self._explained(cut, end) - whole, cut)
            for cut in range(start + 1, end)
        )
