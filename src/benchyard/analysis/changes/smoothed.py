"""Takes the spikes out of a series, and finds the best places to cut it into levels.

A cut is the index of a level's first point. `start` and `end` are the cuts beside it.

The detector was tuned as a whole on the series of `benchmarks/changes.py accuracy`. No number has a
fit of its own, and a comment says where one follows from mathematics.

The loops over all points use `map` and `zip`, which keeps them quick without NumPy.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from operator import sub

SHORTEST = 3
"""The fewest points that make a level."""
SHORTEST_AT_THE_END = 2
"""The fewest that make the newest level, so that a fresh step is found soon."""

# The noise around each point, from the differences of neighbours.
_BLOCK = 20  # points that share one estimate, which is made from their block and the two beside it
_LEAST_LOCAL_SHARE = 0.7  # of the whole series' noise, as a block may be calm by luck
_SIGMAS_PER_QUARTILE = 1.627  # of normal noise: 3 differences in 4 are within 1.150 * sqrt(2)
_ONE_WAY_ONE_IN = 8  # noise sends at least one difference in so many each way
_MOST_OVER_LESSER_WAY = 2.5  # the quartile counts as at most this times the smaller of those ways

# Spikes.
_SPIKE_SIGMAS = 2.8  # a point this far from the running median of five is replaced by that median
_LAST_TWO_SIGMAS = 2  # the last two points are kept if they agree, and are this far from it

# Candidates for cuts.
_SCAN_WIDTHS = (3, 8, 24)  # the means of so many points on each side are compared
_SCAN_Z = 3.0  # a gap between them of so many standard errors is a candidate
_LEAP_SIGMAS = 4.0  # so is a difference between two neighbours of this size
_NEWEST_PLACES = 24  # and so is the best cut among so many newest points...
_NEWEST_POINTS = 30  # ...judged on so many
_MERGE_AHEAD = 4  # points from the later of two close candidates on that help to choose one
_TINY_JUMP = 1e-9  # anything less is only the error of floating point

# Moving a cut.
_REACH = 8  # how far it moves at a time
_MOVING_POINTS = 30  # on each side, that decide where it goes when a neighbour is dropped
_PLACING_POINTS = 20  # on each side, that give the levels for its final place
_PLACING_MARGIN = 2  # points that its final place leaves on each side
# A point's distance from a level counts up to the greater of these, so a spike cannot pull the cut.
_CAP_SIGMAS = 3
_CAP_SHARE_OF_STEP = 0.7


class SmoothedSeries:
    """A series with its noise and its running totals, so that any stretch's mean is quick."""

    def __init__(self, values: Sequence[float]) -> None:
        first = values[0]
        self.raw = [value - first for value in values]
        self.count = len(values)
        self.sigmas = _local_sigmas(self.raw)
        """The standard deviation of the noise around each point."""
        self.calm = _without_spikes(self.raw, self.sigmas)
        self._sums = [0.0, *accumulate(self.calm)]

    def mean(self, start: int, end: int) -> float:
        return (self._sums[end] - self._sums[start]) / (end - start)

    def candidates(self) -> list[int]:
        """Every cut that may be a step, in order. Most are noise."""
        count = self.count
        newest = range(max(count - _NEWEST_PLACES, SHORTEST), count - SHORTEST_AT_THE_END + 1)
        found = {self._best_cut(max(count - _NEWEST_POINTS, 0), count, newest)}
        for width in _SCAN_WIDTHS:
            found |= self._peaks(width)
        found |= self.leaps()

        cuts: list[int] = []
        for cut in sorted(found):
            if cuts and cut - cuts[-1] < SHORTEST:  # too close for a level, so they become one
                rival = cuts.pop()
                start = max(cuts[-1] if cuts else 0, cut - _REACH)
                end = min(cut + _MERGE_AHEAD, count)
                cuts.append(self._best_cut(start, end, range(rival, cut + 1)))
            else:
                cuts.append(cut)
        return cuts

    def moved(self, start: int, cut: int, end: int) -> int:
        """The best place near a cut, now that the cuts beside it have changed."""
        start = max(start, cut - _MOVING_POINTS)
        end = min(end, cut + _MOVING_POINTS)
        last = end - (SHORTEST_AT_THE_END if end == self.count else SHORTEST)
        places = range(max(start + SHORTEST, cut - _REACH), min(last, cut + _REACH) + 1)
        return self._best_cut(start, end, places) if places else cut

    def exact_place(self, start: int, cut: int, end: int) -> int:
        """A cut's final place, by the raw points. Taking out spikes can move a step by one."""
        start = max(start, cut - _PLACING_POINTS)
        end = min(end, cut + _PLACING_POINTS)
        first = max(start + _PLACING_MARGIN, cut - _REACH)
        last = min(end - _PLACING_MARGIN, cut + _REACH)
        if first > last:
            return cut
        old, new = self.mean(start, cut), self.mean(cut, end)
        cap = max(_CAP_SIGMAS * self.sigmas[cut], _CAP_SHARE_OF_STEP * abs(new - old)) ** 2
        # What it costs to give each point to the old level instead of the new one.
        extra = (min((x - old) ** 2, cap) - min((x - new) ** 2, cap) for x in self.raw[first:last])
        costs = [0.0, *accumulate(extra)]
        return min(range(first, last + 1), key=lambda at: (costs[at - first], abs(at - cut)))

    def _best_cut(self, start: int, end: int, places: range) -> int:
        """The one of `places` that splits a stretch best, by least squares."""
        sums = self._sums
        level = self.mean(start, end)

        def explained(cut: int) -> float:
            excess = sums[cut] - sums[start] - level * (cut - start)
            return excess**2 / ((cut - start) * (end - cut))

        return max(places, key=explained)

    def _peaks(self, width: int) -> set[int]:
        """The cuts where the `width` points on each side differ clearly, and more than nearby."""
        totals = list(map(sub, self._sums[width:], self._sums))
        jumps = list(map(abs, map(sub, totals[width:], totals)))
        least_sigmas = _SCAN_Z * math.sqrt(2 * width)
        nearby = width // 2 + 1
        return {
            index + width
            for index, (jump, sigma) in enumerate(zip(jumps, self.sigmas[width:], strict=False))
            if jump > least_sigmas * sigma + _TINY_JUMP
            and jump >= max(jumps[max(index - nearby, 0) : index + nearby + 1])
        }

    def leaps(self) -> set[int]:
        """The cuts where a point is far from the one before it."""
        gaps = map(abs, map(sub, self.calm[1:], self.calm))
        allowed = range(SHORTEST, self.count - SHORTEST_AT_THE_END + 1)
        return {
            cut
            for cut, (leap, sigma) in enumerate(zip(gaps, self.sigmas, strict=False), 1)
            if leap > _LEAP_SIGMAS * sigma and sigma > 0 and cut in allowed
        }


def _local_sigmas(values: Sequence[float]) -> list[float]:
    """The noise around each point, from the differences of neighbours, which steps hardly move."""
    gaps = list(map(sub, values[1:], values))
    least = _LEAST_LOCAL_SHARE * _sigma(gaps)
    found: list[float] = []
    for start in range(0, len(values), _BLOCK):
        first = max(min(start - _BLOCK, len(gaps) - 3 * _BLOCK), 0)
        found += [max(_sigma(gaps[first : start + 2 * _BLOCK]), least)] * _BLOCK
    return found[: len(values)]


def _sigma(gaps: list[float]) -> float:
    """The standard deviation of one point, from the upper quartile of its neighbours' gaps."""
    count = len(gaps)
    ordered = sorted(gaps)
    sizes = sorted(map(abs, ordered))
    quartile = count * 3 // 4
    if count < _ONE_WAY_ONE_IN:  # of so few, the gap at the quartile may be a step
        quartile -= 1
    # Noise goes both ways, so a staircase, which goes one way, cannot pass for it.
    tail = count // _ONE_WAY_ONE_IN
    down, up = -ordered[tail], ordered[-1 - tail]
    lesser_way = max(min(down, up), sizes[count // 2])
    return min(sizes[quartile], _MOST_OVER_LESSER_WAY * lesser_way) / _SIGMAS_PER_QUARTILE


def _without_spikes(raw: list[float], sigmas: list[float]) -> list[float]:
    """Replaces each point that is far from the running median of five by that median."""
    fives = zip(raw, raw[1:], raw[2:], raw[3:], raw[4:], strict=False)
    medians = [sorted(five)[2] for five in fives]
    medians = [medians[0]] * 2 + medians + [medians[-1]] * 2
    calm = [
        value if abs(value - usual) <= _SPIKE_SIGMAS * sigma else usual
        for value, usual, sigma in zip(raw, medians, sigmas, strict=True)
    ]
    # The last two are no spikes if they agree with each other.
    one, other = raw[-2] - medians[-1], raw[-1] - medians[-1]
    least = max(_LAST_TWO_SIGMAS * sigmas[-1], abs(one - other))
    if one * other > 0 and min(abs(one), abs(other)) > least:
        calm[-2:] = raw[-2:]
    return calm
