"""Pairs regressions with the issues that were opened for them, and says what each needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from benchyard.analysis.changes.detecting import Change
from benchyard.analysis.changes.smoothed import SHORTEST
from benchyard.analysis.changes.timeline import Timeline
from benchyard.model.run import digest

State = Literal["open", "closed", "kept"]
"""What we last did: `closed` it ourselves, or saw that a person reopened that (`kept`)."""
Action = Literal["open", "update", "reopen", "close", "leave"]

# These were chosen, and not fitted.
_MOST_BENCHMARKS = 300  # that a record lists
_DIGITS = 6  # of the hash that stands for a benchmark's name
# Where older runs were left out, a step among the first runs may not be found again.
_MOST_BLIND_RUNS = 20
_MOST_BLIND_SHARE = 1 / 4


@dataclass(frozen=True)
class Record:
    """What an issue says of itself in a hidden comment, in hex digits alone."""

    timeline: str
    good: str
    bad: str
    benchmarks: frozenset[str]
    state: State = "open"


@dataclass(frozen=True)
class Tracked:
    """An issue that was opened for a regression."""

    number: int
    is_open: bool
    record: Record

    @property
    def is_dismissed(self) -> bool:
        """Whether a person closed it."""
        return not self.is_open and self.record.state != "closed"


@dataclass(frozen=True)
class Duty:
    """What to do about an issue, or about a regression that has none."""

    action: Action
    issue: Tracked | None
    change: Change | None


def mark_of(timeline: Timeline) -> str:
    """The hash by which a record names its suite and machine."""
    return digest(timeline.suite, timeline.machine)


def record_of(change: Change, state: State = "open") -> Record:
    commits = change.timeline.commits
    names = sorted({digest(shift.item.name, length=_DIGITS) for shift in change.shifts})
    return Record(
        mark_of(change.timeline),
        good=commits[change.good],
        bad=commits[change.bad],
        benchmarks=frozenset(names[:_MOST_BENCHMARKS]),
        state=state,
    )


def duties(
    timeline: Timeline, changes: Sequence[Change], issues: Sequence[Tracked]
) -> Iterator[Duty]:
    """Says what to do for each of a timeline's regressions, and for issues that fit none."""
    places = {commit: place for place, commit in enumerate(timeline.commits)}
    ours = {issue.number: issue for issue in issues if issue.record.timeline == mark_of(timeline)}
    worse = [change for change in changes if change.direction == "regressed" and not change.setups]

    # An issue stands for one regression, but one that a person closed silences all that fit it.
    unpaired = dict(ours)
    issue_of: dict[int, Tracked] = {}
    for fit in _fits(ours.values(), worse, places):
        issue = ours[fit.issue_number]
        if fit.change_index not in issue_of and (issue.number in unpaired or issue.is_dismissed):
            issue_of[fit.change_index] = issue
            unpaired.pop(issue.number, None)

    for index, change in enumerate(worse):
        if index in issue_of:
            issue = issue_of[index]
            yield Duty(_action(issue, stands=change.is_regression), issue, change)
        elif change.is_regression:
            yield Duty("open", None, change)

    seen_from = 0
    if timeline.is_cut:
        blind_runs = min(_MOST_BLIND_RUNS, int(len(timeline.places) * _MOST_BLIND_SHARE))
        seen_from = timeline.places[blind_runs]
    for issue in unpaired.values():
        # Where its range is out of sight, not finding it says nothing.
        is_in_sight = places.get(issue.record.good, -1) >= seen_from and issue.record.bad in places
        if is_in_sight and _action(issue, stands=False) == "close":
            yield Duty("close", issue, None)


class _Fit(NamedTuple):
    """An issue and a regression that may be the same."""

    distance: int
    shared_benchmarks: int
    issue_number: int
    change_index: int


def _fits(
    issues: Iterable[Tracked], changes: Sequence[Change], places: Mapping[str, int]
) -> list[_Fit]:
    """The pairs that share a benchmark and nearly a range, best first."""
    records = [record_of(change) for change in changes]
    fits = []
    for issue in issues:
        good, bad = places.get(issue.record.good), places.get(issue.record.bad)
        if good is None or bad is None:
            continue
        for index, change in enumerate(changes):
            shared = issue.record.benchmarks & records[index].benchmarks
            # More runs can move a range a little, but two steps of one series are a level apart.
            if shared and (distance := _distance(change, good, bad)) < SHORTEST:
                fits.append(_Fit(distance, len(shared), issue.number, index))
    return sorted(fits, key=lambda fit: (fit.distance, -fit.shared_benchmarks, fit.issue_number))


def _distance(change: Change, good: int, bad: int) -> int:
    """How many measured commits lie between a change's range and another; -1 if they overlap."""
    if good < change.bad and change.good < bad:
        return -1
    low, high = min(bad, change.bad), max(good, change.good)
    return len({place for place in change.timeline.places if low <= place <= high})


def _action(issue: Tracked, *, stands: bool) -> Action:
    """What an issue needs, given whether its regression still stands."""
    if not issue.is_open:
        return "reopen" if stands and issue.record.state == "closed" else "leave"
    return "update" if stands or issue.record.state != "open" else "close"
