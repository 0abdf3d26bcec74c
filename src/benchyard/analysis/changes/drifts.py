"""Finds where one series crept to a new level. docs/history.md gives the method and its reasons.

The limits were fitted on the series of `benchmarks/changes.py accuracy` and `creep.py drifts`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import mul, sub
from typing import NamedTuple

from benchyard.analysis.changes.ramps import Stretch
from benchyard.analysis.changes.smoothed import SmoothedSeries
from benchyard.analysis.changes.steps import CERTAIN_Z, Step
from benchyard.analysis.stats import clamped, mean

_SHORTEST = 10  # points from a drift's start to its end
_WIDEST_GAP = 1 / 3  # of its commits; what happened in a longer unmeasured stretch may be a step
_FEWEST_SMALL_STEPS = 3  # that add up to a drift
_LARGEST_SHARE = 1 / 2  # of their sum, that one of them may make

# A sharp step is one that a slope on both of its sides does not explain.
_SHARP_POINTS = 12  # on each side
_SHARP_Z = 5.5

# Where to look.
_BLOCK = 5  # points whose mean is followed
_TURN_SIGMAS = 3.0  # a swing of those means is this large, and ends when they come back so far
_MARGIN_BLOCKS = 8  # on each side of a swing, that show its old and its new level

# What a ramp must show. A runner's speed wanders too, by several times its noise from run to run.
_LEAST_SIGMAS = 5.0  # its size
_LEAST_SIGMAS_FOR_STEPS = 4.0  # the same, where steps would be reported in its place
_LEAST_Z = 6.0  # its size in standard errors
_MOST_STAIRS = 4  # in the staircases that are its rivals
_LEAD = 8.0  # over the best single step, as twice the log of their likelihoods' ratio
_COST_OF_A_STAIR = 12.0  # what each further step must gain, on that scale
_MOST_MEMORY = 0.8  # the highest correlation between neighbouring errors that is believed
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
    """Finds a series' drifts, and takes out of `steps` those that are only stairs of one."""
    edges = [0, *(step.index for step in steps), series.count]
    sharp = [
        step
        for step, start, end in zip(steps, edges, edges[2:], strict=False)
        if _is_sharp(series, places, range(start, end), step.index, threshold)
    ]
    kept = list(steps)
    drifts: list[Drift] = []
    for start, end in pairwise([0, *(step.index for step in sharp), series.count]):
        for span in _places_to_look(series, start, end, threshold):
            stairs = [step for step in kept if span.start < step.index < span.stop]
            drift = _drift_in(series, places, span, [step.index - span.start for step in stairs])
            if drift and abs(drift.size) > threshold:
                kept = [step for step in kept if step not in stairs]
                drifts.append(drift)
    return Moves(kept, drifts)


def _is_sharp(
    series: SmoothedSeries, places: Sequence[int], levels: range, cut: int, threshold: float
) -> bool:
    """Whether a step is a jump beyond the threshold, even if both of its `levels` slope."""
    sides = (
        range(max(levels.start, cut - _SHARP_POINTS), cut),
        range(cut, min(levels.stop, cut + _SHARP_POINTS)),
    )
    mean_places = [mean(places[side.start : side.stop]) for side in sides]
    mean_values = [series.mean(side.start, side.stop) for side in sides]
    spread = covariation = 0.0
    for side, place, value in zip(sides, mean_places, mean_values, strict=True):
        spread += sum((places[point] - place) ** 2 for point in side)
        covariation += sum((places[point] - place) * (series.calm[point] - value) for point in side)
    if not spread:
        return True
    distance = mean_places[1] - mean_places[0]
    jump = mean_values[1] - mean_values[0] - covariation / spread * distance
    share = 1 / len(sides[0]) + 1 / len(sides[1]) + distance**2 / spread
    return abs(jump) > max(_SHARP_Z * series.sigmas[cut] * math.sqrt(share), threshold)


def _swings(levels: Sequence[float], turn: float) -> Iterator[_Swing]:
    """The rises and falls of more than `turn`, each from one extreme to the next."""
    lowest = highest = 0
    direction = 0
    for index, level in enumerate(levels):
        if level > levels[highest]:
            highest = index
        if level < levels[lowest]:
            lowest = index
        if direction <= 0 and level - levels[lowest] > turn:
            if direction:
                yield _Swing(highest, lowest)
            direction, highest = 1, index
        elif direction >= 0 and levels[highest] - level > turn:
            if direction:
                yield _Swing(lowest, highest)
            direction, lowest = -1, index
    if direction:
        yield _Swing(min(lowest, highest), max(lowest, highest))


def _places_to_look(
    series: SmoothedSeries, start: int, end: int, threshold: float
) -> Iterator[range]:
    """The points of each large swing between two sharp steps, with some of the levels beside it."""
    if end - start <= _SHORTEST:
        return
    edges = [*range(start, end - _BLOCK + 1, _BLOCK), end]
    levels = [series.mean(first, last) for first, last in pairwise(edges)]
    turn = max(_TURN_SIGMAS * mean(series.sigmas[start:end]), threshold / 2)

    def widened(block: int, way: int) -> int:
        """The farthest block that is still at this one's level."""
        farthest = block
        for other in range(block + way, block + way * (_MARGIN_BLOCKS + 1), way):
            if not 0 <= other < len(levels) or abs(levels[other] - levels[block]) > turn:
                break
            farthest = other
        return farthest

    for swing in _swings(levels, turn):
        yield range(edges[widened(swing.start, -1)], edges[widened(swing.end, 1) + 1])


def _drift_in(
    series: SmoothedSeries, places: Sequence[int], span: range, cuts: list[int]
) -> Drift | None:
    """The ramp that fits these points, if it is large and fits better than steps do.

    `cuts` are those of the steps that were found here, counted from the first point.
    """
    if len(span) <= _SHORTEST:
        return None
    stretch = Stretch(series.calm[span.start : span.stop], places[span.start : span.stop])
    ramp = stretch.best_ramp()
    variance = max(ramp.unexplained / (len(span) - 1), _TINY_VARIANCE)
    least = _LEAST_SIGMAS_FOR_STEPS if cuts else _LEAST_SIGMAS
    if ramp.end - ramp.start < _SHORTEST or abs(ramp.size) < least * math.sqrt(variance):
        return None
    own = places[span.start + ramp.start : span.start + ramp.end + 1]
    if max(map(sub, own[1:], own)) > _WIDEST_GAP * (own[-1] - own[0]):
        return None

    def loses_to(unexplained: float, stairs: int, inflation: float) -> bool:
        """Whether a staircase is about as likely, for its number of steps."""
        ratio = max(unexplained, _TINY_VARIANCE) / max(ramp.unexplained, _TINY_VARIANCE)
        lead = len(span) * math.log(ratio) / inflation
        return lead + (stairs - 1) * _COST_OF_A_STAIR < _LEAD

    inflation = _inflation(stretch.errors(ramp))
    for stairs, unexplained in enumerate(stretch.staircases(_MOST_STAIRS), 1):
        if loses_to(unexplained, stairs, inflation):
            return None
    if cuts:
        errors = stretch.errors_of_steps(cuts)
        if loses_to(sum(map(mul, errors, errors)), len(cuts), _inflation(errors)):
            return None
    # The slope of n even points has the variance 12 / n³, so their rise has 12 / n.
    z = abs(ramp.size) / math.sqrt(12 * variance * inflation / (ramp.end - ramp.start))
    if z < _LEAST_Z:
        return None
    return Drift(span.start + ramp.start, span.start + ramp.end, ramp.size, min(z, CERTAIN_Z))


def _inflation(errors: list[float]) -> float:
    """How much more a sum of these errors varies than if they were independent."""
    squares = max(sum(map(mul, errors, errors)), _TINY_VARIANCE)
    memory = sum(map(mul, errors, errors[1:])) / squares
    memory = max(clamped(memory, _MOST_MEMORY), 0.0)
    return (1 + memory) / (1 - memory)


def added_up(
    indexes: Sequence[int], sizes: Sequence[float], threshold: float, z: float
) -> Iterator[Drift]:
    """The drifts that small steps make together, given the index and the size of each step."""
    levels = [0.0, *accumulate(sizes)]
    for start, end in _swings(levels, threshold):
        size = levels[end] - levels[start]
        is_spread = max(map(abs, sizes[start:end])) <= _LARGEST_SHARE * abs(size)
        if end - start >= _FEWEST_SMALL_STEPS and is_spread:
            yield Drift(indexes[start] - 1, indexes[end - 1], size, z)
