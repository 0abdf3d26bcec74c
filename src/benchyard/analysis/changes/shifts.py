"""Turns one series' steps into shifts, each with its size and the commits that may have made it.

The limits were chosen, with no fit of their own. benchmarks/loop.py measures those about commits,
and no benchmark those about a change of setup.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import eq
from statistics import median

from benchyard.analysis.changes.locating import Location, locate
from benchyard.analysis.changes.smoothed import SHORTEST_AT_THE_END
from benchyard.analysis.changes.steps import FEWEST_POINTS, exact_steps, find_steps
from benchyard.analysis.changes.timeline import Column, Succession, Timeline
from benchyard.analysis.stats import mean, robust_sigma
from benchyard.model.measurement import Measurement

_LEVEL_POINTS = 20  # on each side of a step, that show its size
_SPLIT_AT_THE_ENDS = 6  # so many runs at each end of a series are points of their own

# A regression has recovered when less than the threshold is left of it, within these shares.
_ALWAYS_RECOVERED = 1 / 5
_NEVER_RECOVERED = 1 / 2

# The noise of a run's score, which is 0 at the old level and 1 at the new one.
_MOST_SCORE_ERROR = 0.7  # a larger error is a spike, or a run on the wrong side
_LUCKY_RUNS = 3  # a few runs may be calm by luck: n runs raise the noise by this over n

# Doubts: what is nearly a step in a sparse history.
_DOUBT_RECENT_POINTS = 60  # only so many newest points are searched
_DOUBT_SIDE_POINTS = 6  # on each side are compared, and must lie between it and a known step
_DOUBT_RERUN_POINTS = 2  # on each side are measured again
_SIGMAS_PER_MEDIAN_GAP = 1.05  # of normal noise: 1 / (0.6745 * sqrt(2))
_LEAST_NOISE_SHARE = 1 / 10  # of the threshold, added to the noise

# A change of setup.
_SETUP_Z = 4  # the standard errors by which the two setups must differ
_SETUP_ERROR_FACTOR = 1.5  # widens that error, which is one of medians of few runs
_TINY_ERROR = 1e-9  # keeps a z finite


@dataclass(frozen=True)
class Shift:
    """One series' step, from the value `before` to the value `after`."""

    item: Measurement
    before: float
    after: float
    size: float
    """Relative, and positive is worse."""
    z: float
    """The step in standard errors."""
    number: int = 0
    """How many steps the series made before."""
    has_recovered: bool = False

    @property
    def is_worse(self) -> bool:
        return self.size > 0

    @property
    def change(self) -> float | None:
        """The relative change, after / before - 1; None where that has no value."""
        ratio = self.after / self.before if self.before else math.inf
        return ratio - 1 if math.isfinite(ratio) else None


@dataclass(frozen=True)
class LocatedShift:
    """A shift, with the evidence on where it lies."""

    shift: Shift
    family: int
    """The index in `Timeline.families` of the runs that show it."""
    scores: dict[int, float]
    """For each run near it: 0 at the old level, and 1 at the new one."""
    noise: float
    """The standard deviation of a score."""
    location: Location


class SeriesSteps:
    """The steps of one series within one family of runs. Each commit's runs make one point.

    `values` has the series in every run of the timeline, on the `badness` scale like `threshold`.
    A series that `is_exact` is the same on any hardware, so the runs of all families count.
    """

    def __init__(
        self,
        timeline: Timeline,
        family: int,
        column: Column,
        values: list[float],
        threshold: float,
        *,
        is_exact: bool = False,
    ) -> None:
        self._timeline = timeline
        self._family = family
        self._column = column
        self._values = values
        self._threshold = threshold
        self._level_points = 1 if is_exact else _LEVEL_POINTS
        runs = range(len(values)) if is_exact else timeline.families[family]
        self._runs = [run for run in runs if not math.isnan(values[run])]
        self._starts = _starts_of_points(list(map(timeline.places.__getitem__, self._runs)))
        self._points = list(map(values.__getitem__, self._runs))  # quicker than a comprehension
        if len(self._starts) <= len(self._runs):  # some runs share a point
            by_run = self._points
            self._points = [
                by_run[start] if end - start == 1 else median(by_run[start:end])
                for start, end in pairwise(self._starts)
            ]
        self._steps = exact_steps(self._points, threshold) if is_exact else find_steps(self._points)

    def shifts(self) -> Iterator[LocatedShift]:
        """The steps that are beyond the threshold, oldest first."""
        if not self._steps:
            return
        points, places = self._points, self._timeline.places
        edges = [0, *(step.index for step in self._steps), len(points)]
        levels = [median(points[start:end]) for start, end in pairwise(edges)]
        count = 0
        for number, step in enumerate(self._steps):
            start = max(edges[number], step.index - self._level_points)
            end = min(edges[number + 2], step.index + self._level_points)
            old_level = median(points[start : step.index])
            size = median(points[step.index : end]) - old_level
            old_runs = self._runs_in(start, step.index)
            new_runs = self._runs_in(step.index, end)
            is_within_a_commit = places[old_runs[0]] == places[new_runs[-1]]
            if abs(size) <= self._threshold or is_within_a_commit:
                continue

            may_be_left = max(
                min(size * _NEVER_RECOVERED, self._threshold), size * _ALWAYS_RECOVERED
            )
            comes_back = any(level - old_level < may_be_left for level in levels[number + 2 :])
            shift = Shift(
                self._column.latest,
                before=_median_in(self._column.values, old_runs),
                after=_median_in(self._column.values, new_runs),
                size=size,
                z=step.z,
                number=count,
                has_recovered=size > 0 and comes_back,
            )
            count += 1
            scores = {run: (self._values[run] - old_level) / size for run in old_runs + new_runs}
            noise = noise_of_scores(scores, first_new=new_runs[0])
            location = locate_runs(self._timeline, scores, noise)
            yield LocatedShift(shift, self._family, scores, noise, location)

    def doubts(self, z_limit: float) -> set[int]:
        """The commits around what is nearly a step, where commits between them are unmeasured."""
        points = self._points
        if len(points) < FEWEST_POINTS:
            return set()
        first = max(len(points) - _DOUBT_RECENT_POINTS, 0)
        usual_gap = median(abs(b - a) for a, b in pairwise(points[first:]))
        sigma = _SIGMAS_PER_MEDIAN_GAP * usual_gap + self._threshold * _LEAST_NOISE_SHARE

        scores = {}
        for cut in range(first + 1, len(points)):
            if self._place(cut) - self._place(cut - 1) <= 1:
                continue
            if any(abs(cut - step.index) < _DOUBT_SIDE_POINTS for step in self._steps):
                continue
            old = points[max(cut - _DOUBT_SIDE_POINTS, 0) : cut]
            new = points[cut : cut + _DOUBT_SIDE_POINTS]
            gap = abs(median(new) - median(old))
            if gap > self._threshold:
                scores[cut] = gap / sigma / math.sqrt(1 / len(old) + 1 / len(new))
        if not scores or max(scores.values()) <= z_limit:
            return set()
        cut = max(scores, key=lambda cut: scores[cut])
        start = max(cut - _DOUBT_RERUN_POINTS, 0)
        end = min(cut + _DOUBT_RERUN_POINTS, len(points))
        return {self._place(point) for point in range(start, end)}

    def _runs_in(self, start: int, end: int) -> list[int]:
        """The runs that make a stretch of points."""
        return self._runs[self._starts[start] : self._starts[end]]

    def _place(self, point: int) -> int:
        """The commit of a point."""
        return self._timeline.places[self._runs[self._starts[point]]]


def _starts_of_points(places: list[int]) -> Sequence[int]:
    """Given each run's commit, the index of each point's first run, and then the number of runs."""
    count = len(places)
    if not any(map(eq, places, places[1:])):
        return range(count + 1)
    starts = {run for run in range(1, count) if places[run] != places[run - 1]}
    # At either end, runs of one commit stand in for the neighbours that it lacks.
    starts.update(range(min(_SPLIT_AT_THE_ENDS, count)))
    starts.update(range(max(count - _SPLIT_AT_THE_ENDS + 1, 0), count + 1))
    return sorted(starts)


def _median_in(values: Sequence[float], runs: list[int]) -> float:
    return median(values[run] for run in runs)


def noise_of_scores(scores: dict[int, float], first_new: int) -> float:
    """The standard deviation of a run's score, if the new level begins with the run `first_new`."""
    squares = []
    for run, score in scores.items():
        expected = 1 if run >= first_new else 0
        error = min(abs(score - expected), _MOST_SCORE_ERROR)
        squares.append(error * error)
    return math.sqrt(mean(squares)) * (1 + _LUCKY_RUNS / len(squares))


def locate_runs(timeline: Timeline, scores: dict[int, float], noise: float) -> Location:
    """Locates a change from the scores of runs."""
    by_commit: dict[int, list[float]] = {}
    for run, score in scores.items():
        by_commit.setdefault(timeline.places[run], []).append(score)
    return locate(by_commit, noise)


def shift_between_setups(
    succession: Succession,
    column: Column,
    raw: list[float],
    levelled: list[float],
    threshold: float,
) -> Shift | None:
    """The shift that a series made when one setup took another's place, if the setups explain it.

    `raw` is the series on the `badness` scale, and `levelled` the same without the setups' offsets.
    """
    old = [run for run in succession.old if not math.isnan(raw[run])]
    new = [run for run in succession.new if not math.isnan(raw[run])]
    if min(len(old), len(new)) < SHORTEST_AT_THE_END:
        return None
    old_level, new_level = _median_in(raw, old), _median_in(raw, new)
    size = new_level - old_level
    errors = [raw[run] - old_level for run in old] + [raw[run] - new_level for run in new]
    error = _SETUP_ERROR_FACTOR * robust_sigma(errors) * math.sqrt(1 / len(old) + 1 / len(new))
    z = abs(size) / (error + _TINY_ERROR)
    if abs(size) <= threshold or z < _SETUP_Z:
        return None

    # Where the two setups can be compared, what they do not explain is a commit's doing.
    old_offset = raw[old[0]] - levelled[old[0]]
    new_offset = raw[new[0]] - levelled[new[0]]
    setups_differ = abs(new_offset - old_offset) > threshold  # False if an offset is NaN
    if (old_offset or new_offset) and not setups_differ:
        return None
    before, after = _median_in(column.values, old), _median_in(column.values, new)
    return Shift(column.latest, before, after, size, z)
