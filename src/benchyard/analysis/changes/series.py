"""Turns one series' moves into shifts, each with its size and the commits that may have made it.

The limits were chosen, with no fit of their own. benchmarks/loop.py measures them together.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from operator import eq
from statistics import median

from benchyard.analysis.changes.drifts import Drift, without_drifts
from benchyard.analysis.changes.levels import Level, Levels, what_stands
from benchyard.analysis.changes.locating import Location, Range, locate
from benchyard.analysis.changes.moves import (
    LEVEL_POINTS,
    Memo,
    exact_moves,
    find_moves,
)
from benchyard.analysis.changes.scale import Scale
from benchyard.analysis.changes.shifts import LocatedShift, Shift, Today
from benchyard.analysis.changes.steps import FEWEST_POINTS, Step
from benchyard.analysis.changes.timeline import Timeline
from benchyard.analysis.stats import mean
from benchyard.model.measurement import Measurement

_SPLIT_AT_THE_ENDS = 6  # so many runs at each end of a series are points of their own

# The noise of a run's score, which is 0 at the old level and 1 at the new one.
_MOST_SCORE_ERROR = 0.7  # a larger error is a spike, or a run on the wrong side
_LUCKY_RUNS = 3  # a few runs may be calm by luck: n runs raise the noise by this over n

# Doubts: what is nearly a step in a sparse history.
_DOUBT_RECENT_POINTS = 60  # only so many newest points are searched
_DOUBT_SIDE_POINTS = 6  # on each side are compared, and must lie between it and a known step
_DOUBT_RERUN_POINTS = 2  # on each side are measured again
_SIGMAS_PER_MEDIAN_GAP = 1.05  # of normal noise: 1 / (0.6745 * sqrt(2))
_LEAST_NOISE_SHARE = 1 / 10  # of the threshold, added to the noise


@dataclass(frozen=True)
class Series:
    """A series in every run of a timeline, on its `scale` like the `threshold`."""

    item: Measurement
    scale: Scale
    values: list[float]
    threshold: float
    is_exact: bool
    """It has no noise and is the same on any hardware, so the runs of all families count."""
    is_gone: bool


class SeriesMoves:
    """The moves of one series within one family of runs. Each commit's runs make one point."""

    def __init__(self, timeline: Timeline, family: int, series: Series, memo: Memo | None) -> None:
        self._timeline = timeline
        self._family = family
        self._series = series
        values = series.values
        runs = range(len(values)) if series.is_exact else timeline.families[family]
        points = list(map(values.__getitem__, runs))  # quicker than a comprehension
        is_known = list(map(eq, points, points))  # NaN is not equal to itself
        self._runs = list(compress(runs, is_known))
        self._points = list(compress(points, is_known))
        self._places = list(map(timeline.places.__getitem__, self._runs))
        self._starts = _starts_of_points(self._places)
        if len(self._starts) <= len(self._runs):  # some runs share a point
            by_run = self._points
            self._points = [
                by_run[start] if end - start == 1 else median(by_run[start:end])
                for start, end in pairwise(self._starts)
            ]
            self._places = list(map(self._places.__getitem__, self._starts[:-1]))
        if series.is_exact:
            self._moves = exact_moves(self._points, series.threshold)
        else:
            self._moves = find_moves(self._points, self._places, series.threshold, memo)
        width = 1 if series.is_exact else LEVEL_POINTS
        self._levels = Levels(self._points, self._places, self._moves, width)

    @property
    def has_moved(self) -> bool:
        return any(self._moves)

    @property
    def last_run(self) -> int:
        return self._runs[-1]

    def steps(self, later: Sequence["SeriesMoves"]) -> Iterator[LocatedShift]:
        """The steps that are beyond the threshold, oldest first.

        `later` has the same series in the families that took this one's place, in order.
        """
        count = 0
        for step in self._moves.steps:
            if located := self._located(step, count, later):
                count += 1
                yield located

    def drifts(self, later: Sequence["SeriesMoves"]) -> Iterator[Shift]:
        """The drifts, oldest first."""
        for number, drift in enumerate(self._moves.drifts):
            span = Range(self._places[drift.start], self._places[drift.end])
            if span.good < span.bad:
                old = self._levels.at(drift.start)
                floor = self._levels.floor_of(drift)
                lowest = self._levels.lowest_from(drift.end)
                today = self._today(old.value, floor, drift.size, lowest, later)
                yield self._shift(old.value, drift.size, drift.z, today, number, span)

    def _located(
        self, step: Step, number: int, later: Sequence["SeriesMoves"]
    ) -> LocatedShift | None:
        start = self._levels.around(step.index - 1).start
        end = self._levels.around(step.index).stop
        drifts = [] if self._series.is_exact else self._moves.drifts
        points = without_drifts(self._points, self._places, drifts, start, end)
        old_points, new_points = points[: step.index - start], points[step.index - start :]
        old_level = median(old_points)
        size = median(new_points) - old_level
        is_within_a_commit = self._places[start] == self._places[end - 1]
        if abs(size) <= self._series.threshold or is_within_a_commit:
            return None

        old = self._levels.at(step.index - 1)
        lowest = self._levels.lowest_after_a_step(step.index)
        today = self._today(old.value, old, size, lowest, later)
        shift = self._shift(old.value, size, step.z, today, number)
        scores = {}
        for point, level in enumerate(points, start):
            drifted = self._points[point] - level
            for run in self._runs[self._starts[point] : self._starts[point + 1]]:
                scores[run] = (self._series.values[run] - drifted - old_level) / size
        noise = noise_of_scores(scores, first_new=self._runs[self._starts[step.index]])
        location = locate_runs(self._timeline, scores, noise)
        return LocatedShift(shift, self._family, scores, noise, location)

    def _shift(
        self,
        old: float,
        size: float,
        z: float,
        today: Today,
        number: int,
        drift: Range | None = None,
    ) -> Shift:
        series = self._series
        before, after = series.scale.value_of(old), series.scale.value_of(old + size)
        return Shift(series.item, before, after, size, z, today, number, series.is_gone, drift)

    def _today(
        self, old: float, floor: Level, size: float, lowest: float, later: Sequence["SeriesMoves"]
    ) -> Today:
        """What has become of a move from `old`: how far above `floor` the series has stayed.

        `lowest` is its lowest level since then in this family. Later families cannot be compared
        with this one, so only the moves within them count.
        """
        now = self._levels.today.value
        last_run = self.last_run
        for other in later:
            first = bisect_left(other._starts, bisect_left(other._runs, last_run))
            first = min(first, len(other._points) - 1)
            offset = now - other._levels.at(first).value
            lowest = min(lowest, other._levels.lowest_from(first) + offset)
            now = other._levels.today.value + offset
            last_run = other.last_run
        stands = 0.0
        if size > 0:
            today = self._levels.today._replace(value=now)
            stands = what_stands(size, floor, lowest, today, self._series.threshold)
        value_of = self._series.scale.value_of
        return Today(stands, value_of(old + stands), value_of(now))

    def doubts(self, z_limit: float) -> set[int]:
        """The commits around what is nearly a step, where commits between them are unmeasured."""
        points = self._points
        if len(points) < FEWEST_POINTS:
            return set()
        first = max(len(points) - _DOUBT_RECENT_POINTS, 0)
        usual_gap = median(abs(b - a) for a, b in pairwise(points[first:]))
        sigma = _SIGMAS_PER_MEDIAN_GAP * usual_gap + self._series.threshold * _LEAST_NOISE_SHARE

        scores = {}
        for cut in range(first + 1, len(points)):
            if self._places[cut] - self._places[cut - 1] <= 1:
                continue
            if any(abs(cut - step.index) < _DOUBT_SIDE_POINTS for step in self._moves.steps):
                continue
            if any(_is_near(drift, cut) for drift in self._moves.drifts):
                continue
            old = points[max(cut - _DOUBT_SIDE_POINTS, 0) : cut]
            new = points[cut : cut + _DOUBT_SIDE_POINTS]
            gap = abs(median(new) - median(old))
            if gap > self._series.threshold:
                scores[cut] = gap / sigma / math.sqrt(1 / len(old) + 1 / len(new))
        if not scores or max(scores.values()) <= z_limit:
            return set()
        cut = max(scores, key=lambda cut: scores[cut])
        start = max(cut - _DOUBT_RERUN_POINTS, 0)
        end = min(cut + _DOUBT_RERUN_POINTS, len(points))
        return set(self._places[start:end])


def _is_near(drift: Drift, cut: int) -> bool:
    return drift.start - _DOUBT_SIDE_POINTS < cut < drift.end + _DOUBT_SIDE_POINTS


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
