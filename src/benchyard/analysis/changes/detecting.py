"""Finds the changes in a timeline: each series' shifts, with those that came together as one.

The limits were chosen, with no fit of their own. benchmarks/loop.py measures the whole search, on
one series.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from benchyard.analysis.changes.locating import Location, Range
from benchyard.analysis.changes.moves import Memo
from benchyard.analysis.changes.scale import Scale
from benchyard.analysis.changes.series import Series, SeriesMoves, locate_runs, noise_of_scores
from benchyard.analysis.changes.setups import shift_between_setups
from benchyard.analysis.changes.shifts import LocatedShift, Shift, State
from benchyard.analysis.changes.timeline import Succession, Timeline
from benchyard.model.config import Config
from benchyard.model.run import digest

Direction = Literal["regressed", "improved"]

_WORST_FIRST: tuple[State, ...] = ("regressed", "gone", "recovered", "improved")
_LOOKS_PER_SERIES = 15  # a doubt must beat what noise reaches in so many looks at each series
_MOST_VOTERS = 20  # only so many series of a change, the quietest, say where it lies
_SHARED_RANGE = 1 / 2  # of the longer one's, that two drifts of one change have in common
_TINY_VARIANCE = 1e-6  # keeps a vote's weight finite


class Setups(NamedTuple):
    before: str
    after: str


@dataclass(frozen=True)
class Change:
    """Shifts of one or more series that came after the commit `good`, and no later than `bad`."""

    timeline: Timeline = field(repr=False)
    shifts: tuple[Shift, ...]
    """The surest first."""
    good: int
    bad: int
    location: Location | None = None
    setups: Setups | None = None
    """The hardware or driver before and after, if that is what changed."""
    needs_bridge: bool = False
    """New runs come from a setup that cannot be compared with those that show it."""

    @property
    def direction(self) -> Direction:
        return "regressed" if self.shifts[0].is_worse else "improved"

    @property
    def state(self) -> State | Literal["setup"]:
        """What it is today. A slowdown stands while it does in any of its series."""
        if self.setups:
            return "setup"
        states = {shift.state for shift in self.shifts}
        return next(state for state in _WORST_FIRST if state in states)

    def state_of(self, shift: Shift) -> State | Literal["setup"]:
        """What one of its shifts is today."""
        return "setup" if self.setups else shift.state

    @property
    def is_regression(self) -> bool:
        """Whether it is a slowdown that commits made and that still stands."""
        return self.state == "regressed"

    @property
    def is_gradual(self) -> bool:
        """Whether it is spread over its whole range, so that no one commit is to blame."""
        return self.shifts[0].drift is not None

    @property
    def culprit(self) -> str | None:
        """The commit that made it, once that is sure."""
        is_named = self.location and self.timeline.is_whole and self.location.is_sure
        return self.timeline.commits[self.bad] if is_named else None

    @property
    def weight(self) -> float:
        """How much it matters, for sorting: the largest slowdown that stands, or else shift."""
        standing = [shift for shift in self.shifts if shift.stands]
        return max(shift.weight for shift in standing or self.shifts)

    @property
    def id(self) -> str:
        """A name for it that stays the same as its range narrows."""
        first = min((shift.item.series, shift.number) for shift in self.shifts)
        timeline = self.timeline
        kind = "gradual" if self.is_gradual else self.setups
        return digest(timeline.suite, timeline.machine, self.direction, first, kind)


class Detected(NamedTuple):
    changes: list[Change]
    """Oldest first."""
    doubts: set[int]
    """The commits around what may be another change, which more runs would settle."""


def find_changes(timeline: Timeline, config: Config, memo: Memo | None = None) -> Detected:
    """Finds the changes that commits made, and those that came with new hardware or drivers.

    A `memo` that an earlier call filled saves time, and changes no answer.
    """
    located: list[LocatedShift] = []
    drifts: list[Shift] = []
    by_setups: dict[tuple[Succession, bool], list[Shift]] = {}
    doubts: set[int] = set()
    # The largest of n normal values is about sqrt(2 ln n).
    doubt_z = math.sqrt(2 * math.log(_LOOKS_PER_SERIES * max(len(timeline.columns), 1)))
    for column in timeline.columns:
        policy = config.policy(column.latest)
        if policy.ignore or not policy.better:
            continue
        scale = Scale(column.values, policy.better)
        raw = scale.levels(column.values)
        series = Series(
            column.latest,
            scale,
            raw if policy.exact else timeline.levelled(raw),
            threshold=math.log1p(policy.threshold),
            is_exact=bool(policy.exact),
            is_gone=timeline.is_gone(column),
        )
        families = [timeline.newest_family] if series.is_exact else range(len(timeline.families))
        searched = [SeriesMoves(timeline, family, series, memo) for family in families]
        moved = sorted((own for own in searched if own.has_moved), key=lambda own: own.last_run)
        for number, own in enumerate(moved):
            located += own.steps(later=moved[number + 1 :])
            drifts += own.drifts(later=moved[number + 1 :])
        if series.is_exact:
            continue
        for own in searched:
            doubts |= own.doubts(doubt_z)
        for succession in timeline.successions:
            if shift := shift_between_setups(succession, series, raw):
                by_setups.setdefault((succession, shift.is_worse), []).append(shift)

    changes = [_change_by_a_commit(timeline, group) for group in _grouped(located)]
    changes += _gradual_changes(timeline, drifts)
    for (succession, _), shifts in by_setups.items():
        changes.append(_change_of_setup(timeline, succession, shifts))
    changes.sort(key=lambda change: (change.bad, change.direction))
    return Detected(changes, doubts)


def _surest_first(shifts: Iterable[Shift]) -> tuple[Shift, ...]:
    return tuple(sorted(shifts, key=lambda shift: -shift.z))


def _change_of_setup(timeline: Timeline, succession: Succession, shifts: list[Shift]) -> Change:
    last, first = succession.old[-1], succession.new[0]
    return Change(
        timeline,
        _surest_first(shifts),
        good=timeline.places[last],
        bad=timeline.places[first],
        setups=Setups(timeline.setups[last], timeline.setups[first]),
    )


def _gradual_changes(timeline: Timeline, drifts: list[Shift]) -> list[Change]:
    """Makes one change of the drifts that go the same way over much the same commits.

    The surest of them gives the range.
    """
    groups: dict[tuple[Range, bool], list[Shift]] = {}
    for shift in _surest_first(drifts):
        assert shift.drift
        alike = (
            (span, is_worse)
            for span, is_worse in groups
            if is_worse == shift.is_worse and _are_alike(span, shift.drift)
        )
        groups.setdefault(next(alike, (shift.drift, shift.is_worse)), []).append(shift)
    return [Change(timeline, tuple(shifts), *span) for (span, _), shifts in groups.items()]


def _are_alike(one: Range, other: Range) -> bool:
    shared = min(one.bad, other.bad) - max(one.good, other.good)
    return shared >= _SHARED_RANGE * max(one.bad - one.good, other.bad - other.good)


@dataclass(frozen=True)
class _Group:
    """Shifts that go the same way as their leader, and whose ranges overlap its range."""

    leader: LocatedShift
    good: int
    bad: int
    members: list[LocatedShift]


def _grouped(located: list[LocatedShift]) -> list[_Group]:
    """Groups the shifts that came together. Those with the narrowest ranges lead."""

    def narrowest_first(each: LocatedShift) -> tuple[int, float]:
        return each.location.bad - each.location.good, -each.shift.z

    groups: list[_Group] = []
    for each in sorted(located, key=narrowest_first):
        good, bad = each.location.good, each.location.bad
        for group in groups:
            overlaps = good < group.bad and group.good < bad
            if overlaps and each.shift.is_worse == group.leader.shift.is_worse:
                group.members.append(each)
                break
        else:
            groups.append(_Group(each, good, bad, members=[each]))
    return groups


def _change_by_a_commit(timeline: Timeline, group: _Group) -> Change:
    location = _locate_together(timeline, group)
    good, bad = location.good, location.bad
    between = slice(bisect_right(timeline.places, good), bisect_left(timeline.places, bad))
    needs_bridge = {timeline.newest_family, *timeline.family_of[between]} != {group.leader.family}
    shifts = _surest_first(each.shift for each in group.members)
    return Change(timeline, shifts, good, bad, location, needs_bridge=needs_bridge)


def _locate_together(timeline: Timeline, group: _Group) -> Location:
    """Locates a group's change by a vote of its series.

    Each run gets one score, since a slow run misleads all of its series alike.
    """
    leader = group.leader
    comparable = [each for each in group.members if each.family == leader.family]
    if len(comparable) == 1:
        return leader.location
    voters = sorted(comparable, key=lambda each: each.noise)[:_MOST_VOTERS]
    scores = dict(leader.scores)
    for run in scores:
        votes = [
            (voter.scores[run], 1 / (voter.noise**2 + _TINY_VARIANCE))
            for voter in voters
            if run in voter.scores
        ]
        if votes:
            total_weight = sum(weight for _, weight in votes)
            scores[run] = sum(score * weight for score, weight in votes) / total_weight
    likeliest = leader.location.likeliest.commit
    first_new = min(run for run in scores if timeline.places[run] >= likeliest)
    return locate_runs(timeline, scores, noise_of_scores(scores, first_new))
