"""The changes in a timeline: each series' steps, with those that came together as one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import eq
from statistics import median
from typing import Literal

from benchyard.analysis.changes.locating import Location, locate
from benchyard.analysis.changes.steps import SHORTEST, SHORTEST_AT_THE_END, find_steps
from benchyard.analysis.changes.timeline import Column, Timeline
from benchyard.analysis.stats import badness, mean, robust_sigma
from benchyard.model.config import Config
from benchyard.model.measurement import Measurement
from benchyard.model.run import digest

Direction = Literal["regressed", "improved"]

_WINDOW = 20  # measured commits on each side that show a level
_RECENT, _NEAR = 60, 6  # points that are searched for doubts, and that are compared for one
_MOST_VOTERS = 20


@dataclass(frozen=True)
class Shift:
    """One series' step. `size` is relative, and positive is worse. `z` is in standard errors."""

    item: Measurement
    before: float
    after: float
    size: float
    z: float
    number: int = 0
    """How many steps the series made before."""
    has_recovered: bool = False

    @property
    def change(self) -> float | None:
        ratio = self.after / self.before if self.before else math.inf
        return ratio - 1 if math.isfinite(ratio) else None


@dataclass(frozen=True)
class Change:
    """It came after commit `good` and no later than `bad`. The surest shift is first."""

    timeline: Timeline = field(repr=False)
    shifts: tuple[Shift, ...]
    good: int
    bad: int
    location: Location | None = None
    setups: tuple[str, str] | None = None
    """The hardware or driver before and after, if that is what changed."""
    needs_bridge: bool = False
    """New runs come from a setup that cannot be compared with those that show it."""

    @property
    def direction(self) -> Direction:
        return "regressed" if self.shifts[0].size > 0 else "improved"

    @property
    def has_recovered(self) -> bool:
        return all(shift.has_recovered for shift in self.shifts)

    @property
    def is_regression(self) -> bool:
        """One that a commit made and that still stands."""
        return self.direction == "regressed" and not self.setups and not self.has_recovered

    @property
    def culprit(self) -> str | None:
        is_named = self.location and self.timeline.is_whole and self.location.is_sure
        return self.timeline.commits[self.bad] if is_named else None

    @property
    def weight(self) -> float:
        sizes = {shift.item.name: abs(shift.size) for shift in reversed(self.shifts)}
        return math.sqrt(len(sizes)) * median(sizes.values())

    @property
    def id(self) -> str:
        """Nothing in it changes as the range narrows."""
        first = min((shift.item.series, shift.number) for shift in self.shifts)
        return digest(
            self.timeline.suite, self.timeline.machine, self.direction, first, self.setups
        )


@dataclass(frozen=True)
class _Found:
    shift: Shift
    family: int
    scores: dict[int, float]
    """By run."""
    noise: float
    location: Location


def find_changes(timeline: Timeline, config: Config) -> tuple[list[Change], set[int]]:
    """The changes, oldest first, and the commits around what may be another."""
    found: list[_Found] = []
    odd: set[int] = set()
    limit = math.sqrt(2 * math.log(15 * max(len(timeline.columns), 1)))
    by_setup: dict[tuple[int, bool], list[Shift]] = {}
    for column in timeline.columns:
        policy = config.policy(column.latest)
        known = [value for value in column.values if value == value]
        if policy.ignore or not policy.better or not known:
            continue
        raw = list(map(badness(known, policy.better), column.values))
        values, least = timeline.levelled(raw), math.log1p(policy.threshold)
        for number, family in enumerate(timeline.families):
            runs = [run for run in family if values[run] == values[run]]
            track = _SeriesSteps(timeline, column, values, runs, least)
            found += track.shifts(number)
            odd |= track.doubts(limit)
        for number, (old, new) in enumerate(timeline.successions):
            if shift := _between(column, raw, values, old, new, least):
                by_setup.setdefault((number, shift.size > 0), []).append(shift)

    changes = list(_grouped(found, timeline))
    for (number, _), shifts in by_setup.items():
        last, first = timeline.successions[number][0][-1], timeline.successions[number][1][0]
        ends = timeline.places[last], timeline.places[first]
        setups = timeline.setups[last], timeline.setups[first]
        changes.append(
            Change(timeline, tuple(sorted(shifts, key=lambda s: -s.z)), *ends, setups=setups)
        )
    return sorted(changes, key=lambda change: (change.bad, change.direction)), odd


class _SeriesSteps:
    """A series over runs that can be compared, with a point for each commit."""

    def __init__(
        self, timeline: Timeline, column: Column, values: list[float], runs: list[int], least: float
    ) -> None:
        self._timeline, self._column, self._values, self._least = timeline, column, values, least
        self._runs = runs
        self._cuts: list[int] = []
        places = list(map(timeline.places.__getitem__, runs))
        self._starts: Sequence[int] = range(len(runs) + 1)
        """Where in `runs` each point's begin, and their end."""
        self._points = list(map(values.__getitem__, runs))
        if not any(map(eq, places, places[1:])):
            return
        starts = {0, len(runs), *(n + 1 for n, (a, b) in enumerate(pairwise(places)) if a != b)}
        # At either end, runs of one commit stand in for the neighbours that it lacks.
        starts |= {*range(min(_NEAR, len(runs))), *range(max(len(runs) - _NEAR + 1, 0), len(runs))}
        self._starts = sorted(starts)
        each = self._points
        self._points = [
            each[a] if b - a == 1 else median(each[a:b]) for a, b in pairwise(self._starts)
        ]

    def _runs_in(self, start: int, end: int) -> list[int]:
        return self._runs[self._starts[start] : self._starts[end]]

    def shifts(self, family: int) -> Iterator[_Found]:
        steps, points = find_steps(self._points), self._points
        edges = [0, *(step.index for step in steps), len(points)]
        self._cuts = edges[1:-1]
        levels = [median(points[start:end]) for start, end in pairwise(edges)] if steps else []
        count = 0
        for number, step in enumerate(steps):
            start = max(edges[number], step.index - _WINDOW)
            end = min(edges[number + 2], step.index + _WINDOW)
            old, new = median(points[start : step.index]), median(points[step.index : end])
            sides = self._runs_in(start, step.index), self._runs_in(step.index, end)
            places = self._timeline.places
            size = new - old
            if abs(size) <= self._least or places[sides[0][0]] == places[sides[1][-1]]:
                continue
            scores = {run: (self._values[run] - old) / size for side in sides for run in side}
            noise = _noise(scores, sides[1][0])
            left = max(min(size / 2, self._least), size / 5)
            has_recovered = size > 0 and any(level - old < left for level in levels[number + 2 :])
            before, after = (median(self._column.values[run] for run in side) for side in sides)
            shift = Shift(self._column.latest, before, after, size, step.z, count, has_recovered)
            count += 1
            yield _Found(shift, family, scores, noise, _located(self._timeline, scores, noise))

    def doubts(self, limit: float) -> set[int]:
        """In a sparse history, the commits around what may be a step, until they are run again."""
        points, count = self._points, len(self._points)
        if count < SHORTEST + SHORTEST_AT_THE_END:
            return set()
        first = max(count - _RECENT, 0)
        recent = points[first:]
        sigma = 1.05 * median(abs(b - a) for a, b in pairwise(recent)) + self._least / 10

        def place(index: int) -> int:
            return self._timeline.places[self._runs[self._starts[index]]]

        scores = {}
        for cut in range(first + 1, count):
            if place(cut) - place(cut - 1) > 1 and all(abs(cut - at) >= _NEAR for at in self._cuts):
                old, new = points[max(cut - _NEAR, 0) : cut], points[cut : cut + _NEAR]
                gap = abs(median(new) - median(old))
                if gap > self._least:
                    scores[cut] = gap / sigma / math.sqrt(1 / len(old) + 1 / len(new))
        if scores and scores[cut := max(scores, key=scores.__getitem__)] > limit:
            return set(map(place, range(max(cut - 2, 0), min(cut + 2, count))))
        return set()


def _noise(scores: dict[int, float], first_new: int) -> float:
    errors = [min(abs(score - (run >= first_new)), 0.7) for run, score in scores.items()]
    return math.sqrt(mean([error * error for error in errors])) * (1 + 3 / len(errors))


def _located(timeline: Timeline, scores: dict[int, float], noise: float) -> Location:
    by_commit: dict[int, list[float]] = {}
    for run, score in scores.items():
        by_commit.setdefault(timeline.places[run], []).append(score)
    return locate(by_commit, noise)


def _between(
    column: Column,
    raw: list[float],
    levelled: list[float],
    old: list[int],
    new: list[int],
    least: float,
) -> Shift | None:
    old, new = ([run for run in side if not math.isnan(raw[run])] for side in (old, new))
    if min(len(old), len(new)) < SHORTEST_AT_THE_END:
        return None
    sides = [[raw[run] for run in side] for side in (old, new)]
    size = median(sides[1]) - median(sides[0])
    sigma = robust_sigma([value - median(side) for side in sides for value in side])
    z = abs(size) / (1.5 * sigma * math.sqrt(1 / len(old) + 1 / len(new)) + 1e-9)
    # Where the two setups can be compared, what they do not explain is a commit's doing.
    offsets = [raw[side[0]] - levelled[side[0]] for side in (old, new)]
    if abs(size) <= least or z < 4 or (any(offsets) and not abs(offsets[1] - offsets[0]) > least):
        return None
    before, after = (median(column.values[run] for run in side) for side in (old, new))
    return Shift(column.latest, before, after, size, z)


def _grouped(found: list[_Found], timeline: Timeline) -> Iterator[Change]:
    groups: list[tuple[int, int, list[_Found]]] = []
    for each in sorted(
        found, key=lambda each: (each.location.bad - each.location.good, -each.shift.z)
    ):
        good, bad = each.location.good, each.location.bad
        for start, end, group in groups:
            is_alike = (group[0].shift.size > 0) == (each.shift.size > 0)
            if good < end and start < bad and is_alike:
                group.append(each)
                break
        else:
            groups.append((good, bad, [each]))
    for *_, group in groups:
        leader = group[0]
        location = _together([each for each in group if each.family == leader.family], timeline)
        family = set(timeline.families[leader.family])
        strangers = (
            run
            for number, runs in enumerate(timeline.families)
            for run in runs * (number != leader.family)
            if location.good < timeline.places[run] < location.bad
        )
        needs_bridge = len(timeline.places) - 1 not in family or any(True for _ in strangers)
        shifts = tuple(sorted((each.shift for each in group), key=lambda shift: -shift.z))
        yield Change(
            timeline, shifts, location.good, location.bad, location, needs_bridge=needs_bridge
        )


def _together(group: list[_Found], timeline: Timeline) -> Location:
    """One score per run, since a slow run misleads all of its series alike."""
    leader, voters = group[0], sorted(group, key=lambda each: each.noise)[:_MOST_VOTERS]
    if len(group) == 1:
        return leader.location
    scores = {}
    for run, own in leader.scores.items():
        votes = [(v.scores[run], 1 / (v.noise**2 + 1e-6)) for v in voters if run in v.scores]
        total = sum(weight for _, weight in votes)
        scores[run] = sum(score * weight for score, weight in votes) / total if votes else own
    bad = leader.location.likeliest[0]
    first_new = min(run for run in scores if timeline.places[run] >= bad)
    return _located(timeline, scores, _noise(scores, first_new))
