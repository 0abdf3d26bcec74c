"""Finds where one series crept to a new level. docs/history.md gives the method and its reasons.

The limits were fitted on the series of `benchmarks/changes.py accuracy` and `creep.py drifts`.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, repeat
from operator import sub
from statistics import median
from typing import NamedTuple

from benchyard.analysis.changes.jumps import Jump, sharp_jumps, without_jumps
from benchyard.analysis.changes.ramps import Stretch, share_done
from benchyard.analysis.changes.smoothed import SmoothedSeries
from benchyard.analysis.changes.steps import CERTAIN_Z, Step, find_steps
from benchyard.analysis.stats import inflation_of, mean, sum_of_squares

_SHORTEST = 8  # points after a drift's start, up to its end
_EDGE = 10  # points beside a drift, in which a step that is not sharp may be part of it
_WIDEST_GAP = 1 / 3  # of its commits; what happened in a longer unmeasured stretch may be a step
_FEWEST_SMALL_STEPS = 3  # that add up to a drift
_LARGEST_SHARE = 1 / 2  # of their sum, that one of them may make

# Where to look.
_BLOCK = 5  # points whose mean is followed
_TURN_SIGMAS = 3.0  # a swing of those means is this large, and ends when they come back so far
_MARGIN_BLOCKS = 8  # on each side of a swing, that show its old and its new level

# What a ramp must show. A runner's speed wanders too, by several times its noise from run to run.
LEAST_SIGMAS = 5.0  # its size
_LEAST_SIGMAS_FOR_STEPS = 4.5  # the same, where steps would be reported in its place
_LEAST_Z = 6.0  # its size in standard errors
_BLATANT_SIGMAS = 8.0  # a rise this large in which no step was found need only beat a single step
_SHORTEST_BLATANT = 3  # and may be this short
_ABRUPT_SHARE = 0.6  # of a rise must come right at its steps, for many of them to be a rival
_MOST_STAIRS = 4  # in the staircases that are its rivals
_LEAD = 8.0  # over the best single step, as twice the log of their likelihoods' ratio
_COST_OF_A_STAIR = 12.0  # what each further step must gain, on that scale
_MOST_MEMORY = 0.8  # the highest correlation between neighbouring errors that is believed
_MISFIT = 4.0  # a ramp that leaves this many times the noise's variance has the wrong shape
_END_POINTS = 3  # at each end of such a swing, that show its levels
_TINY_VARIANCE = 1e-20  # keeps a score finite


@dataclass(frozen=True)
class Drift:
    """A move to a new level that is spread over many points."""

    start: int
    """The last point at the old level."""
    end: int
    """The first point at the new level."""
    size: float
    z: float
    """The size in standard errors."""

    def covers(self, step: Step) -> bool:
        return self.start < step.index <= self.end

    def part(self, start: int, end: int) -> "Drift":
        return Drift(start, end, self.size * (end - start) / (self.end - self.start), self.z)


class Moves(NamedTuple):
    """How a series moved, oldest first. A step within a drift's range is no part of that drift."""

    steps: list[Step]
    drifts: list[Drift]


class _Swing(NamedTuple):
    """A rise or a fall from one index to another."""

    start: int
    end: int


def with_drifts(
    series: SmoothedSeries, places: Sequence[int], steps: list[Step], threshold: float
) -> Moves:
    """Finds a series' drifts, and the steps that are left beside them."""
    cuts = [step.index for step in steps]
    jumps = sharp_jumps(series, places, cuts, threshold)
    points = without_jumps(series.calm, jumps)
    drifts: list[Drift] = []
    for span in _places_to_look(points, series.sigmas, threshold):
        drift = _Fit(points, places, series.sigmas, span).drift(cuts, jumps)
        if drift and abs(drift.size) > threshold:
            drifts.append(_up_to_jumps(drift, jumps))
    if not drifts:
        return Moves(steps, [])

    # A drift passes for noise in the search for steps, and so hides some. Hence a second one.
    level = SmoothedSeries(without_drifts(series.raw, places, drifts, 0, series.count))
    again = find_steps(level)
    sharp = sharp_jumps(level, places, [step.index for step in again], threshold)
    kept = [
        step
        for step in again
        if step.index in sharp
        or not any(drift.start - _EDGE < step.index <= drift.end + _EDGE for drift in drifts)
    ]
    for step in steps:
        if step.index in jumps and all(abs(step.index - other.index) > 1 for other in kept):
            kept.append(step)
    return Moves(sorted(kept, key=lambda step: step.index), drifts)


def _up_to_jumps(drift: Drift, jumps: Collection[int]) -> Drift:
    """A drift without the few points at either end that a jump parts from the rest."""
    early = [at for at in jumps if drift.start < at <= drift.start + 2 * _EDGE]
    late = [at for at in jumps if drift.end - 2 * _EDGE < at <= drift.end]
    start, end = drift.start, drift.end
    if len(early) == 1 and early[0] <= start + _EDGE:  # two would be a change and its revert
        start = early[0]
    if len(late) == 1 and late[0] > end - _EDGE:
        end = late[0] - 1
    return drift.part(start, end) if end - start > _EDGE else drift


def without_drifts(
    values: Sequence[float], places: Sequence[int], drifts: Sequence[Drift], start: int, end: int
) -> list[float]:
    """Some points as they would be, had no drift gone on after the first of them."""
    points = list(values[start:end])
    for drift in drifts:
        if drift.start < end and start < drift.end:
            ends = places[drift.start], places[drift.end]
            first = share_done(places[start], *ends)
            for index, place in enumerate(places[start:end]):
                points[index] -= drift.size * (share_done(place, *ends) - first)
    return points


def _swings(levels: Sequence[float], turns: Iterable[float]) -> Iterator[_Swing]:
    """The rises and falls, each from one extreme to the next.

    `turns` says for each level how far it must be from an extreme to begin a swing.
    """
    lowest = highest = 0
    direction = 0
    for index, (level, turn) in enumerate(zip(levels, turns, strict=False)):
        if direction <= 0 and level - levels[lowest] > turn:
            if direction:
                yield _Swing(highest, lowest)
            direction, highest = 1, index
        elif direction >= 0 and levels[highest] - level > turn:
            if direction:
                yield _Swing(lowest, highest)
            direction, lowest = -1, index
        elif direction >= 0 and level > levels[highest]:
            highest = index
        elif direction <= 0 and level < levels[lowest]:
            lowest = index
    if direction:
        yield _Swing(min(lowest, highest), max(lowest, highest))


def _places_to_look(
    points: Sequence[float], sigmas: Sequence[float], threshold: float
) -> Iterator[range]:
    """The points of each large swing, with some of the levels beside it."""
    edges = [*range(0, len(points) - _BLOCK + 1, _BLOCK), len(points)]
    levels = [mean(points[first:last]) for first, last in pairwise(edges)]
    turns = [max(_TURN_SIGMAS * sigmas[first], threshold / 2) for first in edges[:-1]]

    def widened(block: int, way: int) -> int:
        """The farthest block that is still at this one's level."""
        farthest = block
        for other in range(block + way, block + way * (_MARGIN_BLOCKS + 1), way):
            if not 0 <= other < len(levels) or abs(levels[other] - levels[block]) > turns[block]:
                break
            farthest = other
        return farthest

    for swing in _swings(levels, turns):
        yield range(edges[widened(swing.start, -1)], edges[widened(swing.end, 1) + 1])


class _Fit:
    """The best ramp through a span of points. `sigmas` has the noise that neighbours show."""

    def __init__(
        self, points: Sequence[float], places: Sequence[int], sigmas: Sequence[float], span: range
    ) -> None:
        self._span = span
        self._points = points[span.start : span.stop]
        self._places = places[span.start : span.stop]
        self._sigma = mean(sigmas[span.start : span.stop])
        self._stretch = Stretch(self._points, self._places)
        self._ramp = self._stretch.best_ramp()
        self._variance = max(self._ramp.unexplained / (len(span) - 1), _TINY_VARIANCE)

    def drift(self, cuts: Sequence[int], jumps: Mapping[int, Jump]) -> Drift | None:
        """The ramp, if it is large and sure, and fits better than steps do.

        `cuts` are those of the series' steps, and `jumps` what was taken out of its points.
        """
        ramp, first = self._ramp, self._span.start
        stairs = [cut - first for cut in cuts if cut in self._span[1:] and cut not in jumps]
        error = math.sqrt(self._variance)
        own_jumps = [jump for at, jump in jumps.items() if at in self._span[1:]]
        has_steps = bool(stairs or own_jumps)
        is_blatant = not has_steps and abs(ramp.size) > _BLATANT_SIGMAS * min(self._sigma, error)
        if ramp.end - ramp.start < (_SHORTEST_BLATANT if is_blatant else _SHORTEST):
            return None
        if abs(ramp.size) < (_LEAST_SIGMAS_FOR_STEPS if stairs else LEAST_SIGMAS) * error:
            return None
        own = self._places[ramp.start : ramp.end + 1]
        if max(map(sub, own[1:], own)) > _WIDEST_GAP * (own[-1] - own[0]):
            return None

        inflation = inflation_of(self._stretch.errors(ramp), _MOST_MEMORY)
        rivals = self._stretch.staircases(1 if is_blatant else _MOST_STAIRS)
        if any(self._loses_to(left, count, inflation) for count, left in enumerate(rivals, 1)):
            return None
        if stairs and self._loses_to_found(stairs):
            return None

        # The slope of n even points has the variance 12 / n³, so their rise has 12 / n.
        share = 12 / (ramp.end - ramp.start)
        share += sum(jump.variance for jump in own_jumps)
        z = min(abs(ramp.size) / (error * math.sqrt(share * inflation)), CERTAIN_Z)
        if z < _LEAST_Z and not is_blatant:
            return None
        even = Drift(first + ramp.start, first + ramp.end, ramp.size, z)
        return self._curved(even) if self._variance > _MISFIT * self._sigma**2 else even

    def _loses_to(self, unexplained: float, stairs: int, inflation: float) -> bool:
        """Whether a staircase is about as likely, for its number of steps."""
        ratio = max(unexplained, _TINY_VARIANCE) / max(self._ramp.unexplained, _TINY_VARIANCE)
        lead = len(self._span) * math.log(ratio) / inflation
        return lead + (stairs - 1) * _COST_OF_A_STAIR < _LEAD

    def _loses_to_found(self, cuts: list[int]) -> bool:
        """The same for the steps that were found. Many that are not abrupt only trace a curve."""
        at_the_cuts = sum(self._points[cut] - self._points[cut - 1] for cut in cuts)
        if len(cuts) > _MOST_STAIRS and at_the_cuts / self._ramp.size < _ABRUPT_SHARE:
            return False
        errors = self._stretch.errors_of_steps(cuts)
        return self._loses_to(sum_of_squares(errors), len(cuts), inflation_of(errors, _MOST_MEMORY))

    def _curved(self, even: Drift) -> Drift:
        """An uneven drift, from where it leaves its old level to where it reaches the new one."""
        old, new = median(self._points[:_END_POINTS]), median(self._points[-_END_POINTS:])
        numbered = list(enumerate(self._points, self._span.start))
        start = max(at for at, value in numbered if abs(value - old) <= self._sigma)
        end = min(at for at, value in numbered if abs(value - new) <= self._sigma)
        return Drift(start, end, new - old, even.z) if end - start >= _SHORTEST else even


def added_up(
    indexes: Sequence[int], sizes: Sequence[float], threshold: float, z: float
) -> Iterator[Drift]:
    """The drifts that small steps make together, given the index and the size of each step."""
    levels = [0.0, *accumulate(sizes)]
    for start, end in _swings(levels, repeat(threshold)):
        size = levels[end] - levels[start]
        is_spread = max(map(abs, sizes[start:end])) <= _LARGEST_SHARE * abs(size)
        if end - start >= _FEWEST_SMALL_STEPS and is_spread:
            yield Drift(indexes[start] - 1, indexes[end - 1], size, z)
